//! The rights of CloudCore and its helpers, and ours. We hold all of theirs, which lets us grant them.

use std::collections::BTreeMap;

use k8s_openapi::api::rbac::v1::{PolicyRule, RoleRef, Subject};
use serde_json::{Value, json};
use yurt_api::{
    Kind,
    kind::{
        CERTIFICATE_SIGNING_REQUEST, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, CUSTOM_RESOURCE_DEFINITION,
        DAEMON_SET, DEPLOYMENT, ENDPOINTS, EVENT, LEASE, NAMESPACE, NODE, PERSISTENT_VOLUME, PERSISTENT_VOLUME_CLAIM,
        POD, RBAC, ROLE, ROLE_BINDING, SECRET, SERVICE, SERVICE_ACCOUNT,
    },
};
use yurt_runtime::{
    Grant,
    Verb::{self, Approve, Create, Delete, Get, List, Patch, Update, Watch},
};

use super::{
    crds::{self, CloudCoreAccess},
    older_release,
    version::KubeEdgeVersion,
};

const SIGNER: &Kind = &Kind::cluster("certificates.k8s.io", "v1", "Signer", "signers");
const ISTIO: &Kind = &Kind::namespaced("networking.istio.io", "v1alpha3", "*", "*");

const READ: &[Verb] = &[Get, List, Watch];
const WRITE: &[Verb] = &[Get, List, Watch, Create, Update];
const ALL: &[Verb] = &[Get, List, Watch, Create, Update, Patch, Delete];

fn each(verbs: &[Verb], kinds: &[&'static Kind]) -> Vec<Grant> {
    kinds.iter().map(|kind| Grant::new(verbs, kind)).collect()
}

pub(super) fn cloudcore(release: KubeEdgeVersion) -> Vec<Grant> {
    let mut grants = each(
        WRITE,
        &[NODE, CONFIG_MAP, POD, SECRET, ENDPOINTS, SERVICE, PERSISTENT_VOLUME, PERSISTENT_VOLUME_CLAIM, LEASE],
    );
    grants.extend([
        Grant::new(WRITE, NODE).on("status"),
        Grant::new(WRITE, POD).on("status"),
        Grant::new(WRITE, SERVICE_ACCOUNT).on("token"),
        Grant::new(&[Get, List, Watch, Create], NAMESPACE),
        Grant::new(&[Patch], NODE),
        Grant::status(NODE),
        Grant::status(POD),
        Grant::new(&[Delete], POD),
        Grant::new(ALL, CUSTOM_RESOURCE_DEFINITION),
        Grant::new(READ, ISTIO),
    ]);
    if release.minor > 13 {
        grants.extend([Grant::new(&[Create, Update, Patch], EVENT), Grant::new(&[Delete], CONFIG_MAP)]);
    }
    for definition in crds::ALL.iter().filter(|definition| definition.is_in(release)) {
        let grant = match definition.cloudcore_access() {
            CloudCoreAccess::Owns => Grant::new(ALL, &definition.kind),
            CloudCoreAccess::Runs => Grant::new(&[Get, List, Watch, Update, Patch], &definition.kind),
            CloudCoreAccess::Nothing => continue,
        };
        grants.extend([grant.clone().on("status"), grant]);
    }
    grants
}

/// What CloudCore needs besides, while its feature gate `requireAuthorization` is on. It then copies each account's
/// rights to the edge, and approves the serving certificates of edge nodes. KubeEdge's chart grants no `get` here,
/// but v1.23.1 reads single objects, and copies nothing without it.
pub(super) fn authorization() -> Vec<Grant> {
    let mut grants = each(READ, &[SERVICE_ACCOUNT, ROLE, ROLE_BINDING, CLUSTER_ROLE, CLUSTER_ROLE_BINDING]);
    let accesses = Grant::new(&[Get, List, Watch, Create, Update, Delete], &crds::ACCOUNT_ACCESS);
    grants.extend([
        accesses.clone().on("status"),
        accesses,
        Grant::new(&[Get, List, Watch, Create], CERTIFICATE_SIGNING_REQUEST),
        Grant::new(&[Update], CERTIFICATE_SIGNING_REQUEST).on("approval"),
        Grant::new(&[Approve], SIGNER).named("kubernetes.io/kubelet-serving"),
    ]);
    grants
}

pub(super) fn iptables(release: KubeEdgeVersion) -> Vec<Grant> {
    let mut grants = each(READ, &[CONFIG_MAP]);
    if release.minor > 13 {
        grants.extend([Grant::new(&[Update], CONFIG_MAP), Grant::new(READ, POD)]);
    }
    grants
}

pub(super) fn edgeservice() -> Vec<Grant> {
    each(READ, &[NODE, CONFIG_MAP, SECRET, SERVICE])
}

/// One rule for each API group, set of verbs and name.
pub(super) fn rules(grants: &[Grant]) -> Vec<PolicyRule> {
    let mut rules = BTreeMap::<_, Vec<String>>::new();
    for grant in grants {
        let verbs: Vec<&str> = grant.verbs.iter().map(|verb| verb.as_str()).collect();
        rules.entry((grant.kind.group, verbs, grant.name.as_deref())).or_default().push(grant.resource());
    }
    let rule = |((group, verbs, name), resources): ((&str, Vec<&str>, Option<&str>), _)| PolicyRule {
        api_groups: Some(vec![group.into()]),
        resources: Some(resources),
        resource_names: name.map(|name| vec![name.into()]),
        verbs: verbs.into_iter().map(Into::into).collect(),
        non_resource_urls: None,
    };
    rules.into_iter().map(rule).collect()
}

/// The fields of a ClusterRoleBinding that gives `role` to one of the install's ServiceAccounts.
pub(super) fn binding(role: &str, account: &str) -> Value {
    let role = RoleRef { api_group: RBAC.into(), kind: CLUSTER_ROLE.name.into(), name: role.into() };
    let subject = Subject {
        kind: SERVICE_ACCOUNT.name.into(),
        name: account.into(),
        namespace: Some(super::NAMESPACE.into()),
        api_group: None,
    };
    json!({"roleRef": role, "subjects": [subject]})
}

pub(crate) fn grants() -> impl Iterator<Item = Grant> {
    let kept =
        [CONFIG_MAP, SECRET, SERVICE, SERVICE_ACCOUNT, DEPLOYMENT, DAEMON_SET, CLUSTER_ROLE, CLUSTER_ROLE_BINDING];
    let own = [
        each(&[Get, List, Create, Patch, Delete], &kept),
        each(&[Patch], &[NAMESPACE]),
        each(&[List, Delete], &older_release::ROLE_KINDS),
        each(&[List, Patch], &older_release::CUSTOM_KINDS),
    ];
    own.into_iter()
        .chain([cloudcore(KubeEdgeVersion::NEWEST), authorization(), iptables(KubeEdgeVersion::NEWEST), edgeservice()])
        .flatten()
}
