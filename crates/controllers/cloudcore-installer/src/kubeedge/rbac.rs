//! The rights of CloudCore and its helpers, and ours. We hold all of theirs, which lets us grant them.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use yurt_api::{
    Kind,
    kind::{
        CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, CUSTOM_RESOURCE_DEFINITION, DAEMON_SET, DEPLOYMENT, ENDPOINTS,
        EVENT, LEASE, NAMESPACE, NODE, POD, SECRET, SERVICE, SERVICE_ACCOUNT,
    },
};
use yurt_runtime::{
    Grant,
    Verb::{self, Create, Delete, Get, List, Patch, Update, Watch},
};

use super::{
    crds::{self, Use},
    older_release,
    version::Version,
};

const VOLUME: &Kind = &Kind::cluster("", "v1", "PersistentVolume", "persistentvolumes");
const CLAIM: &Kind = &Kind::namespaced("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims");
const ISTIO: &Kind = &Kind::namespaced("networking.istio.io", "v1alpha3", "*", "*");

const READ: &[Verb] = &[Get, List, Watch];
const WRITE: &[Verb] = &[Get, List, Watch, Create, Update];
const ALL: &[Verb] = &[Get, List, Watch, Create, Update, Patch, Delete];

fn each(verbs: &[Verb], kinds: &[&'static Kind]) -> Vec<Grant> {
    kinds.iter().map(|kind| Grant::new(verbs, kind)).collect()
}

pub(super) fn cloudcore(release: Version) -> Vec<Grant> {
    let mut grants = each(WRITE, &[NODE, CONFIG_MAP, POD, SECRET, ENDPOINTS, SERVICE, VOLUME, CLAIM, LEASE]);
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
        let grant = match definition.used() {
            Use::Owns => Grant::new(ALL, &definition.kind),
            Use::Runs => Grant::new(&[Get, List, Watch, Update, Patch], &definition.kind),
            Use::Nothing => continue,
        };
        grants.extend([grant.clone().on("status"), grant]);
    }
    grants
}

pub(super) fn iptables(release: Version) -> Vec<Grant> {
    let mut grants = each(READ, &[CONFIG_MAP]);
    if release.minor > 13 {
        grants.extend([Grant::new(&[Update], CONFIG_MAP), Grant::new(READ, POD)]);
    }
    grants
}

pub(super) fn edgeservice() -> Vec<Grant> {
    each(READ, &[NODE, CONFIG_MAP, SECRET, SERVICE])
}

/// One rule for each API group and set of verbs.
pub(super) fn rules(grants: &[Grant]) -> Vec<Value> {
    let mut rules = BTreeMap::<_, Vec<String>>::new();
    for grant in grants {
        let verbs: Vec<&str> = grant.verbs.iter().map(|verb| verb.as_str()).collect();
        rules.entry((grant.kind.group, verbs)).or_default().push(grant.resource());
    }
    let rule = |((group, verbs), resources)| json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
    rules.into_iter().map(rule).collect()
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
    own.into_iter().chain([cloudcore(Version::NEWEST), iptables(Version::NEWEST), edgeservice()]).flatten()
}
