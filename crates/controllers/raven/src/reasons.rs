//! What Raven's controllers report in conditions, Events and waits.

yurt_api::reports! {
    conditions {
        /// A Gateway has this condition while a setting keeps the endpoints that it lists from carrying traffic. That
        /// may be intended, so it does not change `Ready`.
        pub(crate) ENDPOINTS_IDLE = "EndpointsIdle";
    }
    reasons {
        /// The Gateway was stored with a spec that admission would refuse. Correct the field that the message names.
        pub(crate) INVALID_SPEC = "InvalidSpec", Invalid;
        /// None of the Gateway's endpoints can be elected for a type of traffic that it should carry. Check that a
        /// listed node exists, is Ready and has the label `raven.openyurt.io/gateway`.
        pub(crate) NO_ACTIVE_ENDPOINT = "NoActiveEndpoint", Waiting;
        /// An endpoint of the Gateway has begun to carry traffic.
        pub(crate) ACTIVE_ENDPOINT_ELECTED = "ActiveEndpointElected", Normal;
        /// An endpoint of the Gateway no longer carries traffic, and the message says why. Another endpoint takes over
        /// if the Gateway lists one that can be elected.
        pub(crate) ACTIVE_ENDPOINT_LOST = "ActiveEndpointLost", Waiting;
        /// The Gateway's `Replicas` is 0, which elects no endpoint, or negative, which elects every endpoint while
        /// raven-agent runs none. Set it to 1 to have one endpoint carry traffic.
        pub(crate) NO_REPLICAS = "NoReplicas", Waiting;
        /// The Gateway lists endpoints for a type of traffic that is switched off. To use them, set `enable-l7-proxy`
        /// or `enable-l3-tunnel` to `true` in the ConfigMap `kube-system/raven-cfg`.
        pub(crate) SWITCHED_OFF = "SwitchedOff", Waiting;
        /// An active endpoint that other sites should dial has no address. Wait until its load balancer has an IP, or
        /// set the endpoint's `publicIP`. A load balancer's hostname is not used.
        pub(crate) NO_PUBLIC_IP = "NoPublicIP", Waiting;
        /// The Gateway's annotation `raven.openyurt.io/extra-allowed-source-cidrs` has entries that cannot be routed.
        /// Correct those that the message names; the others are in use.
        pub(crate) INVALID_EXTRA_CIDR = "InvalidExtraCIDR", Invalid;
        /// An address in the ConfigMap `kube-system/raven-agent-config` cannot be read, so the default port is in use.
        /// Write the value as `host:port` or `:port`.
        pub(crate) INVALID_ADDRESS = "InvalidAddress", Invalid;
        /// No exposed Gateway lists a port for the proxy, so the cloud can reach no node through it. Set
        /// `spec.proxyConfig.proxyHTTPSPort` on any exposed Gateway; the kubelet's port is 10250.
        pub(crate) NO_PROXY_PORTS = "NoProxyPorts", Failing;
        /// One port is listed for both HTTP and HTTPS, by this Gateway or by several. List it for only one of them.
        pub(crate) PROXY_PORT_CONFLICT = "ProxyPortConflict", Failing;
        /// All Gateways together can have 2,000 proxy ports, and some of this Gateway's are left out. List fewer. The
        /// Gateways that list the fewest ports are served first.
        pub(crate) TOO_MANY_PROXY_PORTS = "TooManyProxyPorts", Failing;
        /// The Service `x-raven-proxy-internal-svc` is being deleted. It is created again as soon as it is gone.
        pub(crate) PROXY_SERVICE_TERMINATING = "ProxyServiceTerminating", Waiting;
        /// The node has no `InternalIP` that an Endpoints object can hold, so Raven's Services leave it out. Correct
        /// the kubelet's `--node-ip`.
        pub(crate) UNUSABLE_ADDRESS = "UnusableAddress", Failing;
        /// An active endpoint of a `LoadBalancer` Gateway gets no Service. Give it a port from 1 to 65535, and a node
        /// whose name has at most 63 characters.
        pub(crate) ENDPOINT_NOT_EXPOSED = "EndpointNotExposed", Failing;
        /// A Service or Endpoints object that its Gateway no longer needs could not be deleted. The message quotes the
        /// API server, and the deletion is tried again.
        pub(crate) DELETE_SERVICE_FAIL = "DeleteServiceFail", Failing;
        /// Raven's hosts file fills over 80% of the 1 MiB that a ConfigMap holds. Delete Nodes that no longer exist, or
        /// give nodes shorter names.
        pub(crate) HOSTS_FILE_NEARLY_FULL = "HostsFileNearlyFull", Failing;
        /// Raven's hosts file has no room for every node, and leaves out those with the longest names. Delete Nodes
        /// that no longer exist, or give nodes shorter names.
        pub(crate) HOSTS_FILE_TOO_LARGE = "HostsFileTooLarge", Failing;
        /// The node does not fit in Raven's hosts file, so the cloud cannot resolve its name. Delete Nodes that no
        /// longer exist, or give nodes shorter names.
        pub(crate) NOT_IN_HOSTS_FILE = "NotInHostsFile", Failing;
    }
}
