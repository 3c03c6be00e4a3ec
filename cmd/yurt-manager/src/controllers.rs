//! The one list of controllers.

use yurt_runtime::Registration;

const CRATES: &[&[Registration]] = &[
    yurt_cloudcore_installer::CONTROLLERS,
    yurt_coordinator::CONTROLLERS,
    yurt_csrapprover::CONTROLLERS,
    yurt_daemonpods::CONTROLLERS,
    yurt_envbinding::CONTROLLERS,
    yurt_hubleader::CONTROLLERS,
    yurt_loadbalancerset::CONTROLLERS,
    yurt_nodeconversion::CONTROLLERS,
    yurt_nodelifecycle::CONTROLLERS,
    yurt_nodepool::CONTROLLERS,
    yurt_podbinding::CONTROLLERS,
    yurt_raven::CONTROLLERS,
    yurt_rolloutpolicy::CONTROLLERS,
    yurt_servicetopology::CONTROLLERS,
    yurt_yurtappdaemon::CONTROLLERS,
    yurt_yurtappset::CONTROLLERS,
    yurt_yurtstaticset::CONTROLLERS,
];

/// Upstream's controllers that have no counterpart here, by their names and the `x` of `--concurrent-x-workers`. They
/// are accepted and skipped.
pub(crate) const NOT_BUILT: &[(&[&str], &str)] = &[
    (&["csr-approver-controller", "csrapprover"], "csr-approver"),
    (&["daemon-pod-updater-controller", "daemonpodupdater"], "daemonpod-updater"),
    (&["image-preheat-controller", "imagepreheat"], "nodepool"),
    (&["node-life-cycle-controller", "nodelifecycle"], "nodepool"),
    (&["pod-binding-controller", "podbinding"], "podbinding"),
    (&["yurt-node-conversion-controller", "yurtnodeconversion"], "yurtnodeconversion"),
    (&["service-topology-endpoints-controller", "servicetopologyendpoints", "servicetopology"], "endpoints"),
    (&["service-topology-endpointslice-controller", "servicetopologyendpointslices"], "endpointslice"),
    (&["yurt-app-set-controller", "yurtappset"], "yurtappset"),
    (&["yurt-static-set-controller", "yurtstaticset"], "yurtstaticset"),
    (&["platform-admin-controller", "platformadmin"], "platform-administrator"),
    (&["load-balancer-set-controller", "loadbalancerset"], "load-balancer-set"),
    (&["gateway-pickup-controller", "gatewaypickup", "ravenl3"], "gateway-pickup"),
    (&["gateway-dns-controller", "gatewaydns"], "gateway-dns"),
    (&["gateway-internal-service-controller", "gatewayinternalservice"], "gateway-internal-svc"),
    (&["gateway-public-service-controller", "gatewaypublicservice"], "gateway-public-svc"),
    (&["hubleader-controller", "hubleader"], "hubleader"),
    (&["hubleaderconfig-controller", "hubleaderconfig"], "hubleaderconfig"),
    (&["hubleaderrbac-controller", "hubleaderrbac"], "hubleaderrbac"),
    (&["delegate-lease-controller", "delegatelease"], "delegatelease"),
    (&["yurt-coordinator-cert-controller", "yurtcoordinatorcert", "poolcoordinatorcert"], "coordinator-cert"),
    (&["yurt-app-daemon-controller", "yurtappdaemon"], "yurtappdaemon"),
    (&["yurt-app-overrider-controller", "yurtappoverrider"], "yurtappoverrider"),
];

pub(crate) fn all() -> impl Iterator<Item = &'static Registration> {
    CRATES.iter().copied().flatten()
}
