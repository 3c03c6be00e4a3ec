//! The keys that OpenYurt does not have.

keys! {
    /// Set it to `Site` to keep the pool's pods in place, and in service, when the whole site goes silent.
    POOL_AUTONOMY = "fleet.yurtmanager.io/autonomy": Annotation on [NodePool] by User;
    /// An autonomous site counts as cut off while fewer than this percentage of its nodes are alive. The default is
    /// `35%`.
    AUTONOMY_THRESHOLD = "fleet.yurtmanager.io/autonomy-threshold": Annotation on [NodePool] by User;
    /// Set it to `true` to install yurthub on a node that was in an Edge pool without it before the takeover.
    CONVERT = "fleet.yurtmanager.io/convert": Annotation on [NodePool, Node] by User;
    /// Set it to `true` to have the manager act on a YurtAppDaemon that it left alone at the takeover. An edit of the
    /// spec sets it too.
    MANAGED = "fleet.yurtmanager.io/managed": Annotation on [YurtAppDaemon] by User;
    /// The RolloutPolicy, in the same namespace, that the workload's changes follow.
    ROLLOUT_POLICY =
        "fleet.yurtmanager.io/rollout-policy": Annotation on [YurtAppSet, YurtAppDaemon, YurtStaticSet, DaemonSet] by User;
    /// Give it any new value to try a failed change again.
    ROLLOUT_RETRY =
        "fleet.yurtmanager.io/rollout-retry": Annotation on [YurtAppSet, YurtAppDaemon, YurtStaticSet, DaemonSet] by User;
    /// The time zone in which windows, freezes and the end of a pin are read for this pool, such as `Europe/Berlin`.
    TIME_ZONE = "fleet.yurtmanager.io/time-zone": Annotation on [NodePool] by User;
    /// It is `true` while the manager has cordoned the node to convert it. Set it to `false` meanwhile to keep the
    /// cordon afterwards.
    UNCORDON_AFTER_CONVERSION = "fleet.yurtmanager.io/uncordon-after-conversion": Annotation on [Node] by User;
    /// The StorageClass for EdgeX's data, where the cluster's default class does not reach the sites. An empty value
    /// keeps the data in a folder on a node.
    STORAGE_CLASS = "fleet.yurtmanager.io/storage-class": Annotation on [PlatformAdmin] by User;

    /// The node's own values for keys that its pool has overwritten. They come back when the pool no longer sets them.
    DISPLACED_ATTRIBUTES = "fleet.yurtmanager.io/displaced-attributes": Annotation on [Node] by System;
    /// Says that the record of the nodes that differed from their pools at the takeover covers every kind of taint.
    COVERS_ALL_TAINTS = "fleet.yurtmanager.io/covers-all-taints": Annotation on [ConfigMap] by System;
    /// The pool that a converted node was last in. After the node has left, the removal of yurthub counts against
    /// that pool's limit.
    LAST_POOL = "fleet.yurtmanager.io/last-pool": Annotation on [Node] by System;
    /// Marks a node of an autonomous site that was lost while the site stayed connected, so that its pods may move.
    /// It is removed when the node's Ready condition changes.
    RELEASED = "fleet.yurtmanager.io/released": Annotation on [Node] by System;
    /// The pods, separated by commas, that are listed as ready because of autonomy.
    OVERRIDDEN_PODS = "fleet.yurtmanager.io/overridden-pods": Annotation on [Endpoints, EndpointSlice] by System;
    /// Marks the requests that the manager makes for the coordinator's certificates.
    COORDINATOR = "fleet.yurtmanager.io/coordinator": Label on [CertificateSigningRequest] by System;

    /// Digests of what the workload was last given. The manager tells a hand edit from its own write by them.
    RENDERED = "fleet.yurtmanager.io/rendered": Label on [Deployment, StatefulSet] by System;
    /// What was running when the manager first saw the DaemonSet, or the revision's workloads. It lets the manager take
    /// them over without a restart.
    ADOPTED = "fleet.yurtmanager.io/adopted": Annotation on [DaemonSet, ControllerRevision] by System;
    /// The entries that the YurtAppOverrider had under this revision.
    OVERRIDES = "fleet.yurtmanager.io/overrides": Annotation on [ControllerRevision] by System;
    /// The entries that the set's v1alpha1 topology had under this revision.
    TOPOLOGY = "fleet.yurtmanager.io/topology": Annotation on [ControllerRevision] by System;
    /// Marks the ConfigMaps that hold a rollout's progress. Its value is the kind of their workload.
    ROLLOUT_OF = "fleet.yurtmanager.io/rollout-of": Label on [ConfigMap] by System;
    /// Marks an action that `yurt-manager rollout` created. Only such an action is deleted once it is old.
    CREATED_BY_COMMAND = "fleet.yurtmanager.io/created-by-command": Label on [RolloutAction] by System;
    /// Marks a pod that pulls a workload's next images. Its value is the UID of the workload.
    PRE_PULL_OF = "fleet.yurtmanager.io/pre-pull-of": Label on [Pod] by System;
    /// Which images a pre-pull pod is for, and at which site.
    PRE_PULL = "fleet.yurtmanager.io/pre-pull": Annotation on [Pod] by System;
    /// A copy of the last good revision and of recent failures. The other workload kinds keep this in
    /// `status.rolloutCheckpoint`.
    ROLLOUT_CHECKPOINT = "fleet.yurtmanager.io/rollout-checkpoint": Annotation on [DaemonSet] by System;
    /// The API server's answer, while it refuses to store the record of the DaemonSet's rollout.
    ROLLOUT_REFUSAL = "fleet.yurtmanager.io/rollout-refusal": Annotation on [DaemonSet] by System;
    /// Marks a ConfigMap that holds the manifest of a YurtStaticSet. Its value is `current` or `revision`.
    STATIC_POD_MANIFEST = "fleet.yurtmanager.io/static-pod-manifest": Label on [ConfigMap] by System;
    /// The hashes that OpenYurt gave to a YurtStaticSet's templates. Keeping them spares the static pods a restart.
    INHERITED_HASHES = "fleet.yurtmanager.io/inherited-hashes": Annotation on [ConfigMap] by System;
    /// The containers, separated by commas, for which you asked for `imagePullPolicy: Always` yourself.
    ALWAYS_PULLED = "fleet.yurtmanager.io/always-pulled": Annotation on [YurtStaticSet] by System;

    /// The Service's topology at the time when the endpoints were last sent to the nodes.
    DELIVERED_TOPOLOGY = "fleet.yurtmanager.io/delivered-topology": Annotation on [Endpoints, EndpointSlice] by System;
    /// Marks a gateway whose Go client sent 0 for counts of replicas that it had not set. It goes when a count is set.
    REPLICAS_UNSET = "fleet.yurtmanager.io/replicas-unset": Annotation on [Gateway] by System;
    /// The types of endpoint, separated by commas, whose count of replicas was set to 0 on purpose.
    REPLICAS_ZEROED = "fleet.yurtmanager.io/replicas-zeroed": Annotation on [Gateway] by System;

    /// Marks a set that a PlatformAdmin made or adopted, and holds what an adopted set keeps from before.
    INHERITED = "fleet.yurtmanager.io/inherited": Annotation on [YurtAppSet] by System;
    /// The pool whose EdgeX data the claim or volume holds.
    EDGEX_POOL = "fleet.yurtmanager.io/edgex-pool": Label on [PersistentVolumeClaim, PersistentVolume] by System;
    /// The object's name in EdgeX. Unlike the label, it can hold any name. The dock sets it on everything that it
    /// imports, and you may set it too.
    EDGEX_NAME = "fleet.yurtmanager.io/edgex-name": Annotation on [Device, DeviceService, DeviceProfile] by System;
    /// Digests of the fields on which Kubernetes and EdgeX last agreed. They tell the dock which side has changed.
    EDGEX_DIGESTS =
        "fleet.yurtmanager.io/edgex-digests": Annotation on [Device, DeviceService, DeviceProfile] by System;
    /// What the entry in EdgeX holds beyond the spec, such as its tags, so that the dock can restore the entry whole.
    EDGEX_REMAINDER =
        "fleet.yurtmanager.io/edgex-remainder": Annotation on [Device, DeviceService, DeviceProfile] by System;

    /// The signed name of the user with whose rights the binding is delivered. Admission replaces any value that you
    /// write, so writing one makes you the author.
    AUTHOR = "fleet.yurtmanager.io/author": Annotation on [EnvBinding] by System;
    /// The time from which authors' signatures carry a date. An older signature counts as made then.
    AUTHORS_DATED_SINCE = "fleet.yurtmanager.io/authors-dated-since": Annotation on [Secret] by System;
    /// Marks what an EnvBinding has delivered. The annotation is the binding's namespace and name, and the label is a
    /// digest of them.
    ENV_BINDING = "fleet.yurtmanager.io/envbinding": Label | Annotation on [] by System;
    /// Marks the ConfigMaps that list what an EnvBinding has delivered, in the same form as the key `envbinding`.
    ENV_BINDING_RECORD = "fleet.yurtmanager.io/envbinding-record": Label | Annotation on [ConfigMap] by System;
    /// The environment that the work delivers.
    ENV = "fleet.yurtmanager.io/env": Annotation on [ManifestWork, Work] by System;
    /// A copy of the binding's `status.earlierRendering`, because a restored backup has no status.
    EARLIER_RENDERING = "fleet.yurtmanager.io/earlier-rendering": Annotation on [ConfigMap] by System;
    /// The digest of the manifest in a Karmada Work as the manager wrote it, before Karmada's webhook edited it.
    WORK_DIGEST = "fleet.yurtmanager.io/digest": Annotation on [Work] by System;
    /// The bindings and environments that deliver the object in a Karmada Work.
    WORK_HELD_BY = "fleet.yurtmanager.io/held-by": Annotation on [Work] by System;
    /// Marks a Karmada Work that more than one binding has delivered, so that each of them finds it.
    WORK_SHARED = "fleet.yurtmanager.io/shared": Label on [Work] by System;

    /// Marks what the manager keeps for KubeEdge's CloudCore. Only objects that have it are removed when the edge
    /// runtime is disabled.
    EDGERUNTIME = "fleet.yurtmanager.io/edgeruntime": Label on [] by System;
    /// The choices for CloudCore that must not change by themselves, and what was found when it was adopted.
    EDGERUNTIME_CHOICES = "fleet.yurtmanager.io/edgeruntime-choices": Annotation on [Namespace] by System;
    /// The settings of an adopted CloudCore object that now come from the ClusterConfiguration.
    OVERRIDDEN_FIELDS = "fleet.yurtmanager.io/overridden-fields": Annotation on [] by System;
    /// A digest of the configuration that CloudCore reads at start. When it changes, the pod restarts.
    INPUTS = "fleet.yurtmanager.io/inputs": Annotation on [Pod] by System;
    /// How often CloudCore was restarted to get a certificate for its present addresses.
    CERTIFICATE_RENEWALS = "fleet.yurtmanager.io/certificate-renewals": Annotation on [Pod] by System;

    /// Marks this manager's pods, which tells them from OpenYurt's during a takeover.
    MANAGER = "fleet.yurtmanager.io/manager": Label on [Pod] by System;
    /// The webhook entries that are switched off. They wait here with your edits until they are switched on again.
    PARKED_WEBHOOKS = "fleet.yurtmanager.io/parked-webhooks":
        Annotation on [MutatingWebhookConfiguration, ValidatingWebhookConfiguration] by System;
    /// The chart gives it a new value at each takeover, and a rollback removes it.
    TAKEOVER = "fleet.yurtmanager.io/takeover":
        Annotation on [MutatingWebhookConfiguration, ValidatingWebhookConfiguration] by System;
    /// The takeover for which the webhooks' timeouts have been shortened. That is done once, so later edits are kept.
    TIMEOUTS_SHORTENED = "fleet.yurtmanager.io/timeouts-shortened":
        Annotation on [MutatingWebhookConfiguration, ValidatingWebhookConfiguration] by System;

    /// Fields of another API version that this version cannot hold. They return when the object is converted back, so
    /// keep these annotations when you replace an object.
    PARKED_FIELDS = "fleet.yurtmanager.io/parked-*": Annotation on [] by System;
    /// The tweaks of a set that is read as v1alpha1, which has no field for them.
    CARRIED_TWEAKS = "fleet.yurtmanager.io/carried-tweaks": Annotation on [YurtAppSet] by System;
    /// The topology of a set that was written as v1alpha1, for which v1beta1 has no field.
    CARRIED_TOPOLOGY = "fleet.yurtmanager.io/carried-topology": Annotation on [YurtAppSet] by System;
    /// The endpoint fields of a gateway that is read as v1alpha1, which lacks them.
    ENDPOINT_FIELDS = "fleet.yurtmanager.io/endpoint-fields": Annotation on [Gateway] by System;
    /// Stands in for parked fields that did not fit into the annotations. Such an object cannot be converted back.
    TOO_LARGE = "fleet.yurtmanager.io/too-large": Annotation on [] by System;
    /// Stands in, during a conversion, for a part of an object that is nested too deeply to be read.
    FOLDED = "fleet.yurtmanager.io/folded": Annotation on [] by System;
}
