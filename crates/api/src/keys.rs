//! Labels and annotations that more than one controller, or another program, reads.

/// On a node: the pool that it belongs to.
pub const NODE_POOL: &str = "apps.openyurt.io/nodepool";
/// On a node: the older way to ask for a pool. Admission copies it to [`NODE_POOL`].
pub const DESIRED_NODE_POOL: &str = "apps.openyurt.io/desired-nodepool";
/// On a node: `true` once it runs yurthub.
pub const EDGE_WORKER: &str = "openyurt.io/is-edge-worker";
/// A label on the nodes of a host-network pool, and an annotation on such a pool in v1alpha1.
pub const HOST_NETWORK: &str = "nodepool.openyurt.io/hostnetwork";
/// On a node: what its pool last gave it, as JSON.
pub const POOL_ATTRIBUTES: &str = "nodepool.openyurt.io/previous-attributes";
/// On a pool: its type in lower case.
pub const POOL_TYPE: &str = "nodepool.openyurt.io/type";
/// On a bucket: its pool. yurthub selects by it.
pub const BUCKET_POOL: &str = "openyurt.io/pool-name";
/// On a DaemonSet: how this manager upgrades its pods.
pub const UPDATE_STRATEGY: &str = "apps.openyurt.io/update-strategy";
/// kubectl's copy of the whole object: large, and for a Secret as secret as the rest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The prefix of every key that upstream does not have.
pub const FLEET_PREFIX: &str = "fleet.yurtmanager.io/";

pub const NODE_AUTONOMY: &str = "node.beta.openyurt.io/autonomy";
/// On an edge node: how long its autonomy lasts. Zero or less is without limit.
pub const AUTONOMY_DURATION: &str = "node.openyurt.io/autonomy-duration";
pub const NODE_BINDING: &str = "apps.openyurt.io/binding";
/// yurthub selects by this label, whose value is the ConfigMap's name.
pub const CONFIGMAP_NAME: &str = "openyurt.io/configmap-name";
/// On a workload: its revision. On its pods: the revision that last changed them.
pub const CONTROLLER_REVISION_HASH: &str = "apps.openyurt.io/controller-revision-hash";
pub const CONVERSION_NODE: &str = "openyurt.io/conversion-node";
/// On a Lease: `true` while another node of the site renews it for a node that cannot reach the cloud.
pub const DELEGATE_HEARTBEAT: &str = "openyurt.io/delegate-heartbeat";
/// Tells yurthub to hide the Service, so that edge nodes dial its cloud address and not the cluster's.
pub const DISCARD_SERVICE: &str = "svc.openyurt.io/discard";
pub const EDGEX_NAME_LABEL: &str = "yurt-iot-dock/edgex-object.name";
pub const GATEWAY_ENDPOINT: &str = "raven.openyurt.io/endpoints-name";
/// On a pod: `true` to stay out of host-network pools.
pub const EXCLUDE_HOST_NETWORK_POOL: &str = "apps.openyurt.io/exclude-host-network-pool";
/// On a gateway: further networks that lie behind its active tunnel endpoint.
pub const EXTRA_ALLOWED_SOURCE_CIDRS: &str = "raven.openyurt.io/extra-allowed-source-cidrs";
/// On a node, and on a public Service: the gateway that it belongs to.
pub const GATEWAY: &str = "raven.openyurt.io/gateway";
pub const GATEWAY_TYPE: &str = "raven.openyurt.io/gateway-type";
/// The label that marks a child. Its value is the child's `Child::PART`.
pub const IOT_GENERATED: &str = "iot.openyurt.io/generate";
pub const POOL_SERVICE_MANAGED_BY: &str = "poolservice.openyurt.io/managed-by";
pub const MAX_UNAVAILABLE: &str = "apps.openyurt.io/max-unavailable";
/// On a Service: the pools that get a load balancer, as label-selector text.
pub const NODEPOOL_LABELSELECTOR: &str = "service.openyurt.io/nodepool-labelselector";
/// On a workload and its pods: their pool.
pub const WORKLOAD_POOL: &str = "apps.openyurt.io/pool-name";
/// An annotation on a workload: its pool.
pub const REF_NODEPOOL: &str = "apps.openyurt.io/ref-nodepool";
/// On a workload and a revision: the set that it belongs to.
pub const REF_YURTAPPSET: &str = "apps.openyurt.io/ref-yurtappset";
pub const POOL_SERVICE_NAME: &str = "openyurt.io/service-name";
/// The annotation that names the template of a static pod, its ConfigMap or its upgrade worker.
pub const STATIC_POD_HASH: &str = "openyurt.io/static-pod-hash";
/// The annotation by which yurthub chooses the endpoints that a node sees.
pub const TOPOLOGY_KEYS: &str = "openyurt.io/topologyKeys";
/// Changing it makes the API server send the object again. Nothing reads its value.
pub const UPDATE_TRIGGER: &str = "openyurt.io/update-trigger";
pub const ADOPTED: &str = "fleet.yurtmanager.io/adopted";
/// On a set: the containers, separated by commas, whose author asked for `Always`.
pub const ALWAYS_PULLED: &str = "fleet.yurtmanager.io/always-pulled";
pub const AUTHOR: &str = "fleet.yurtmanager.io/author";
/// When signatures began to carry their time. Those of earlier releases count as made then.
pub const AUTHORS_DATED_SINCE: &str = "fleet.yurtmanager.io/authors-dated-since";
/// On a pool: `SITE` makes it an autonomous site.
pub const POOL_AUTONOMY: &str = "fleet.yurtmanager.io/autonomy";
/// On a pool: the site is dark while fewer than this percentage of its nodes are alive.
pub const AUTONOMY_THRESHOLD: &str = "fleet.yurtmanager.io/autonomy-threshold";
pub const CARRIED_TOPOLOGY: &str = "fleet.yurtmanager.io/carried-topology";
pub const CARRIED_TWEAKS: &str = "fleet.yurtmanager.io/carried-tweaks";
pub const CERTIFICATE_RENEWALS: &str = "fleet.yurtmanager.io/certificate-renewals";
/// On a node or its pool: `true` converts a node that the record holds back.
pub const CONVERT: &str = "fleet.yurtmanager.io/convert";
/// On our CertificateSigningRequests.
pub const COORDINATOR: &str = "fleet.yurtmanager.io/coordinator";
/// On a ledger that was drawn up with the taints of `Outfit::once_withheld` in view.
pub const COVERS_ALL_TAINTS: &str = "fleet.yurtmanager.io/covers-all-taints";
/// The topology under which the object was last sent.
pub const DELIVERED_TOPOLOGY: &str = "fleet.yurtmanager.io/delivered-topology";
/// Karmada's webhook edits the manifests, so their digest is kept beside them.
pub const WORK_DIGEST: &str = "fleet.yurtmanager.io/digest";
/// On a node: its own values for keys that the pool has overwritten, to be restored when the pool lets go.
pub const DISPLACED_ATTRIBUTES: &str = "fleet.yurtmanager.io/displaced-attributes";
/// A copy of `status.earlierRendering`, since a restored backup has no status.
pub const EARLIER_RENDERING: &str = "fleet.yurtmanager.io/earlier-rendering";
/// On everything that we keep. Only what has it is watched, or removed on disabling.
pub const EDGERUNTIME: &str = "fleet.yurtmanager.io/edgeruntime";
/// On the namespace, which outlives a disabled install.
pub const EDGERUNTIME_CHOICES: &str = "fleet.yurtmanager.io/edgeruntime-choices";
/// An annotation with the result of `Mirrored::agreement`.
pub const EDGEX_DIGESTS: &str = "fleet.yurtmanager.io/edgex-digests";
/// The same as an annotation, which can hold any name. Every import has it.
pub const EDGEX_NAME: &str = "fleet.yurtmanager.io/edgex-name";
/// Marks the claims and volumes that we made. Its value is their pool.
pub const EDGEX_POOL: &str = "fleet.yurtmanager.io/edgex-pool";
pub const EDGEX_REMAINDER: &str = "fleet.yurtmanager.io/edgex-remainder";
/// The newer fields of each endpoint. They travel per endpoint, so that editing the list costs no endpoint its type.
pub const ENDPOINT_FIELDS: &str = "fleet.yurtmanager.io/endpoint-fields";
pub const ENV: &str = "fleet.yurtmanager.io/env";
/// A label with a digest of the binding's key, and an annotation with the key itself.
pub const ENV_BINDING: &str = "fleet.yurtmanager.io/envbinding";
/// The same, on the ConfigMaps that hold a binding's record.
pub const ENV_BINDING_RECORD: &str = "fleet.yurtmanager.io/envbinding-record";
/// The only key of a map that stands for a folded part.
pub const FOLDED: &str = "fleet.yurtmanager.io/folded";
/// An annotation with a Work's `Holder`s. It stands in for the annotation `marks::OWNER`, by which a release that
/// knows only bundles would take the Work for its own and delete it.
pub const WORK_HELD_BY: &str = "fleet.yurtmanager.io/held-by";
/// Marks a set that we created or adopted, and holds its `Inheritance`.
pub const INHERITED: &str = "fleet.yurtmanager.io/inherited";
/// A JSON map from the digests of templates to the hashes that they had before we came. Others need no record.
pub const INHERITED_HASHES: &str = "fleet.yurtmanager.io/inherited-hashes";
pub const INPUTS: &str = "fleet.yurtmanager.io/inputs";
/// On a converted node: the pool that its revert counts for, once its label is gone.
pub const LAST_POOL: &str = "fleet.yurtmanager.io/last-pool";
/// An annotation: `true` activates a daemon that was dormant at the takeover. Admission sets it on each new spec.
pub const MANAGED: &str = "fleet.yurtmanager.io/managed";
/// The chart and the kustomization put it on our pods.
pub const MANAGER: &str = "fleet.yurtmanager.io/manager";
/// On every adopted object. It names the settings that are not the object's own, and is written together with them.
pub const OVERRIDDEN_FIELDS: &str = "fleet.yurtmanager.io/overridden-fields";
/// The pods, separated by commas, whose readiness in this object comes from autonomy rather than from Kubernetes.
pub const OVERRIDDEN_PODS: &str = "fleet.yurtmanager.io/overridden-pods";
/// The overrider's entries under this revision. Upstream's revisions lack it until we first use them.
pub const OVERRIDES: &str = "fleet.yurtmanager.io/overrides";
/// Entries that are switched off wait here, with any edits. Upstream's own annotation is never written, so after a
/// rollback it still rebuilds upstream's list.
pub const PARKED_WEBHOOKS: &str = "fleet.yurtmanager.io/parked-webhooks";
/// On a node: its site no longer holds it. The value is `ready_changed`, so it counts for one silence or fault only.
pub const RELEASED: &str = "fleet.yurtmanager.io/released";
pub const RENDERED: &str = "fleet.yurtmanager.io/rendered";
/// On a Gateway whose Go client sent zeros for counts that it had not set, until somebody sets a count.
pub const REPLICAS_UNSET: &str = "fleet.yurtmanager.io/replicas-unset";
/// The types whose count was set to 0 under the present default, separated by commas. `managedFields` cannot tell:
/// Kubernetes 1.18 shows a webhook none for the stored object.
pub const REPLICAS_ZEROED: &str = "fleet.yurtmanager.io/replicas-zeroed";
/// An annotation on a DaemonSet, whose status is not ours: what `status.rolloutCheckpoint` holds on the other kinds.
pub const ROLLOUT_CHECKPOINT: &str = "fleet.yurtmanager.io/rollout-checkpoint";
/// On each of the ConfigMaps: the kind of their workload.
pub const ROLLOUT_OF: &str = "fleet.yurtmanager.io/rollout-of";
/// An annotation on a workload: the policy, in its namespace, that its revisions follow.
pub const ROLLOUT_POLICY: &str = "fleet.yurtmanager.io/rollout-policy";
/// An annotation on a DaemonSet, whose status is not ours: the message.
pub const ROLLOUT_REFUSAL: &str = "fleet.yurtmanager.io/rollout-refusal";
/// An annotation on a workload: each new value starts its rollout afresh.
pub const ROLLOUT_RETRY: &str = "fleet.yurtmanager.io/rollout-retry";
/// A label by which a binding finds a Work that another wrote. It stays, so that no listing misses a change of hands.
pub const WORK_SHARED: &str = "fleet.yurtmanager.io/shared";
/// The label that our watch selects. Its value is `current` or `revision`.
pub const STATIC_POD_MANIFEST: &str = "fleet.yurtmanager.io/static-pod-manifest";
/// On a PlatformAdmin, for a cluster whose default class does not reach its sites.
pub const STORAGE_CLASS: &str = "fleet.yurtmanager.io/storage-class";
/// The chart gives it a new value at each takeover, and a rollback removes it.
pub const TAKEOVER: &str = "fleet.yurtmanager.io/takeover";
/// An annotation on a pool: the time zone in which windows are read for it.
pub const TIME_ZONE: &str = "fleet.yurtmanager.io/time-zone";
/// The takeover whose timeouts have been shortened.
pub const TIMEOUTS_SHORTENED: &str = "fleet.yurtmanager.io/timeouts-shortened";
/// Stands for a value that was cut. Its key stays, so that server-side apply meets it too.
pub const TOO_LARGE: &str = "fleet.yurtmanager.io/too-large";
/// The same for the entries of a set's v1alpha1 topology.
pub const TOPOLOGY: &str = "fleet.yurtmanager.io/topology";
/// On a node: `true` while the cordon is ours. An administrator sets it to `false` to keep that cordon afterwards.
pub const UNCORDON_AFTER_CONVERSION: &str = "fleet.yurtmanager.io/uncordon-after-conversion";
