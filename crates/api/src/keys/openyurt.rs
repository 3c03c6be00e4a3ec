//! The keys that OpenYurt defined. Its programs on the nodes read many of them, so their names never change.

keys! {
    /// The name of the NodePool that the node belongs to. Set it to join a pool, and remove it to leave.
    NODE_POOL = "apps.openyurt.io/nodepool": Label on [Node] by User;
    /// The older way to join a pool. The manager copies it to `apps.openyurt.io/nodepool`, so remove both to leave.
    DESIRED_NODE_POOL = "apps.openyurt.io/desired-nodepool": Label on [Node] by User;
    /// It is `true` once the node runs yurthub. Only the node itself and the manager can set it to `true`.
    EDGE_WORKER = "openyurt.io/is-edge-worker": Label on [Node] by System;
    /// The label is `true` on the nodes of a pool that has `spec.hostNetwork`. In NodePool v1alpha1, which lacks that
    /// field, the annotation stands for it.
    HOST_NETWORK = "nodepool.openyurt.io/hostnetwork": Label | Annotation on [Node, NodePool] by System;
    /// Set it to `true` in a pod's template to keep the pod off the nodes of host-network pools.
    EXCLUDE_HOST_NETWORK_POOL = "apps.openyurt.io/exclude-host-network-pool": Annotation on [Pod] by User;
    /// The labels, annotations and taints that the pool last gave the node, as JSON. Only these are taken back.
    POOL_ATTRIBUTES = "nodepool.openyurt.io/previous-attributes": Annotation on [Node] by System;
    /// The pool's `spec.type` in lower case, so that a selector can choose pools by type.
    POOL_TYPE = "nodepool.openyurt.io/type": Label on [NodePool] by System;
    /// The name of the pool. yurthub finds its own pool and that pool's buckets by it.
    BUCKET_POOL = "openyurt.io/pool-name": Label on [NodePool, NodeBucket, PoolService] by System;
    /// The name of a ConfigMap that lists a pool's leader hubs. yurthub finds the ConfigMap by it.
    CONFIGMAP_NAME = "openyurt.io/configmap-name": Label on [ConfigMap] by System;
    /// The node on which the Job installs or removes yurthub.
    CONVERSION_NODE = "openyurt.io/conversion-node": Label on [Job] by System;
    /// It keeps a conversion Job until the manager has recorded the result on the node.
    CONVERSION_FINALIZER = "openyurt.io/node-conversion": Finalizer on [Job] by System;

    /// Set it to `true` on an edge node to keep its pods there for as long as it is out of touch.
    NODE_AUTONOMY = "node.beta.openyurt.io/autonomy": Annotation on [Node] by User;
    /// Another name for `node.beta.openyurt.io/autonomy`.
    NODE_BINDING = "apps.openyurt.io/binding": Annotation on [Node] by User;
    /// How long an edge node keeps its pods after it stops being Ready, such as `10m` or `48h`. A duration of `0` or
    /// less sets no limit.
    AUTONOMY_DURATION = "node.openyurt.io/autonomy-duration": Annotation on [Node] by User;
    /// For how many seconds the pod tolerated a node that is not ready, before autonomy lengthened that time.
    ORIGINAL_NOT_READY_TOLERATION =
        "apps.openyurt.io/original-not-ready-toleration-duration": Annotation on [Pod] by System;
    /// For how many seconds the pod tolerated an unreachable node, before autonomy lengthened that time.
    ORIGINAL_UNREACHABLE_TOLERATION =
        "apps.openyurt.io/original-unreachable-toleration-duration": Annotation on [Pod] by System;
    /// It is `true` while another node of the site renews the Lease for a node that cannot reach the cloud.
    DELEGATE_HEARTBEAT = "openyurt.io/delegate-heartbeat": Annotation on [Lease] by System;
    /// It keeps new pods off a node whose Lease another node renews.
    DELEGATED_TAINT = "node.openyurt.io/unschedulable": Taint on [Node] by System;

    /// The YurtAppSet that the object belongs to. A workload that loses it is released, and its pool gets another.
    REF_YURTAPPSET = "apps.openyurt.io/ref-yurtappset": Label on [Deployment, StatefulSet, ControllerRevision] by System;
    /// The pool that the workload or pod was made for. Select by it to see what runs at one site.
    WORKLOAD_POOL = "apps.openyurt.io/pool-name": Label on [Deployment, StatefulSet, Pod] by System;
    /// The pool that the workload was made for.
    REF_NODEPOOL = "apps.openyurt.io/ref-nodepool": Annotation on [Deployment, StatefulSet] by System;
    /// On a workload it names the revision that it has. On a pod it names the revision that last changed the pod
    /// template.
    CONTROLLER_REVISION_HASH =
        "apps.openyurt.io/controller-revision-hash": Label on [Deployment, StatefulSet, Pod] by System;
    /// Has the manager upgrade the DaemonSet's pods. `AdvancedRollingUpdate` replaces them node by node and skips
    /// nodes that are offline. `OTA` offers the upgrade and lets each site decide when to take it.
    UPDATE_STRATEGY = "apps.openyurt.io/update-strategy": Annotation on [DaemonSet] by User;
    /// How many of the DaemonSet's pods may be down during an `AdvancedRollingUpdate`, as a number or a percentage.
    /// If it is absent or 0, the limit is 10%.
    MAX_UNAVAILABLE = "apps.openyurt.io/max-unavailable": Annotation on [DaemonSet] by User;
    /// The hash of the YurtStaticSet template that a manifest, a static pod or an upgrade worker stands for.
    STATIC_POD_HASH = "openyurt.io/static-pod-hash": Annotation on [ConfigMap, Pod] by System;

    /// Limits which endpoints yurthub shows to a node. With `openyurt.io/nodepool` or `kubernetes.io/zone` a node
    /// sees those in its own pool, and with `kubernetes.io/hostname` only those on itself.
    TOPOLOGY_KEYS = "openyurt.io/topologyKeys": Annotation on [Service] by User;
    /// The manager changes it after a Service's topology has changed, so that every node receives the endpoints again.
    UPDATE_TRIGGER = "openyurt.io/update-trigger": Annotation on [Endpoints, EndpointSlice] by System;
    /// The pools that each get a load balancer for the Service, as a label selector such as `tier in (store, factory)`.
    NODEPOOL_LABELSELECTOR = "service.openyurt.io/nodepool-labelselector": Annotation on [Service] by User;
    /// The Service that the PoolService stands for.
    POOL_SERVICE_NAME = "openyurt.io/service-name": Label on [PoolService] by System;
    /// The controller that made the PoolService. The manager changes only those that name its own.
    POOL_SERVICE_MANAGED_BY = "poolservice.openyurt.io/managed-by": Label on [PoolService] by System;
    /// It keeps a Service until its PoolServices are gone.
    POOL_SERVICE_FINALIZER = "poolservice.openyurt.io/resources": Finalizer on [Service] by System;

    /// Set it on a node to the name of the Gateway that the node belongs to. The manager also sets it on that
    /// gateway's public Services.
    GATEWAY = "raven.openyurt.io/gateway": Label on [Node, Service] by User;
    /// Further networks that lie behind the gateway's active tunnel endpoint, as CIDRs separated by commas.
    EXTRA_ALLOWED_SOURCE_CIDRS = "raven.openyurt.io/extra-allowed-source-cidrs": Annotation on [Gateway] by User;
    /// Whether a gateway's public Service carries `tunnel` or `proxy` traffic.
    GATEWAY_TYPE = "raven.openyurt.io/gateway-type": Label on [Service, Endpoints] by System;
    /// The node that a gateway's public Service leads to.
    GATEWAY_ENDPOINT = "raven.openyurt.io/endpoints-name": Label on [Service, Endpoints] by System;
    /// Further addresses of a gateway's public Service, separated by commas. raven-agent adds them to its certificate.
    PUBLIC_SERVICE_EXTERNAL_IP = "raven.openyurt.io/public-service-external-ip": Annotation on [Service] by User;
    /// Further DNS names of a gateway's public Service, separated by commas. raven-agent adds them to its certificate.
    PUBLIC_SERVICE_EXTERNAL_DNS_NAME =
        "raven.openyurt.io/public-service-external-dns-name": Annotation on [Service] by User;
    /// The public host and port of yurt-tunnel-server, which may then stand in its certificate.
    TUNNEL_ADDRESS = "x-tunnel-server-external-addr": Annotation on [Service] by User;
    /// Has yurthub hide the Service, so that edge nodes dial its public address and not its cluster address.
    DISCARD_SERVICE = "svc.openyurt.io/discard": Annotation on [Service] by System;

    /// Marks an object that belongs to a PlatformAdmin, and says which part of the platform it is.
    IOT_GENERATED = "iot.openyurt.io/generate": Label on [ConfigMap, Service, YurtAppSet] by System;
    /// The pools after the first, as a JSON list. It is read only in v1alpha2, which has a field for one pool.
    ADDITIONAL_NODEPOOLS = "AdditionalNodepools": Annotation on [PlatformAdmin] by User;
    /// A JSON list of templates whose names are further components to run. OpenYurt v1.4 read it.
    ADDITIONAL_DEPLOYMENTS = "AdditionalDeployments": Annotation on [PlatformAdmin] by User;
    /// The same as `AdditionalDeployments`, for components that have a Service.
    ADDITIONAL_SERVICES = "AdditionalServices": Annotation on [PlatformAdmin] by User;
    /// It keeps a PlatformAdmin until its components have been taken out of its pools.
    PLATFORM_ADMIN_FINALIZER = "iot.openyurt.io": Finalizer on [PlatformAdmin] by System;
    /// It keeps the ConfigMap `platformadmin-framework` while a PlatformAdmin uses it.
    FRAMEWORK_FINALIZER = "kubernetes.io/platformadmin-framework": Finalizer on [ConfigMap] by System;
    /// The object's name in EdgeX, if that differs from its name in Kubernetes.
    EDGEX_NAME_LABEL = "yurt-iot-dock/edgex-object.name": Label on [Device, DeviceService, DeviceProfile] by User;
    /// It keeps a Device until the dock has dealt with its entry in EdgeX.
    DEVICE_FINALIZER = "iot.openyurt.io/device": Finalizer on [Device] by System;
    /// It keeps a DeviceService until the dock has dealt with its entry in EdgeX.
    DEVICE_SERVICE_FINALIZER = "iot.openyurt.io/deviceservice": Finalizer on [DeviceService] by System;
    /// It keeps a DeviceProfile until the dock has dealt with its entry in EdgeX.
    DEVICE_PROFILE_FINALIZER = "iot.openyurt.io/deviceprofile": Finalizer on [DeviceProfile] by System;

    /// OpenYurt's own list of webhooks. This manager never writes it, so that OpenYurt finds it after a rollback.
    WEBHOOK_TEMPLATE = "yurt-manager-template":
        Annotation on [MutatingWebhookConfiguration, ValidatingWebhookConfiguration] by System;
    /// It keeps an EnvBinding until what it delivered has been removed. The name is KubeVela's.
    ENV_BINDING_FINALIZER = "envbinding.oam.dev/resource-tracker-finalizer": Finalizer on [EnvBinding] by System;
}
