//! A claim in each pool for every volume whose `claimName` holds the pool's placeholder.
//!
//! ```text
//! missing claim ─► of a StorageClass, whose provisioner does the rest
//!               └► of no class ─► a PersistentVolume: a folder on one node of the pool
//! ```
//!
//! The claim and its volume are the record of that choice. They have no owner, and are never changed or deleted.

mod class;
mod node_folder;
pub(crate) mod template;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};
use smol_str::SmolStr;
use yurt_api::{Key, Kind, Object, Record, Uid, json, names, nodepool::NodePool};
use yurt_runtime::{Change, Declaration, FetchPending, Grant, Selection, Verb};

pub(crate) use self::node_folder::{BY_POOL, Volume};
use self::node_folder::{Folders, selector};
use crate::{
    children::{Ledger, State},
    framework::Framework,
    reasons,
    roster::{Platform, Remark},
};

/// Marks the claims and volumes that we made. Its value is their pool.
pub(crate) const LABEL: &str = "fleet.yurtmanager.io/edgex-pool";

/// Redis holds its data in memory too, so this is ample. Nothing enforces it on a node's folder.
const SIZE: &str = "2Gi";
const NAMED_IN_A_REMARK: usize = 5;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Claim {
    spec: ClaimSpec,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    storage_class_name: Option<SmolStr>,
    volume_name: SmolStr,
}

impl Record for Claim {
    const KIND: &'static Kind = yurt_api::kind::PERSISTENT_VOLUME_CLAIM;
}

pub(crate) fn declare(declaration: Declaration) -> Declaration {
    declaration
        .may(Grant::new(&[Verb::Create], Claim::KIND))
        .may(Grant::new(&[Verb::Create], Volume::KIND))
        .may(Grant::new(&[Verb::List], class::KIND))
}

#[derive(Default)]
pub(crate) struct Report<'f> {
    /// By PlatformAdmin and component, the worst of its claims.
    pub(crate) states: BTreeMap<(Uid, &'f str), State>,
    pub(crate) remarks: BTreeMap<Uid, Vec<Remark>>,
}

/// One claim that a component needs.
struct Need<'a> {
    platform: &'a Platform,
    pool: &'a str,
    key: Key,
    /// The spec of the component's pods.
    pod: &'a Value,
}

/// The claims of one PlatformAdmin that no pod can use.
#[derive(Default)]
struct Stuck {
    without_node: BTreeSet<String>,
    node_gone: BTreeSet<String>,
}

pub(crate) fn sync<'a>(ledger: &mut Ledger<'a>, framework: &'a Framework) -> Result<Report<'a>, FetchPending> {
    let (view, roster) = (ledger.view, ledger.roster);
    let (mut report, mut seen) = (Report::default(), BTreeSet::new());
    let mut claims = Claims { folders: Folders::new(view, ledger.namespace), ledger, existing: None };
    for platform in &roster.active {
        let mut stuck = Stuck::default();
        for component in &platform.components {
            let Some(deployment) = framework.entry(component).and_then(|entry| entry.deployment.as_ref()) else {
                continue;
            };
            let worst = report.states.entry((platform.meta().uid, component)).or_default();
            for (_, pattern) in template::claims(deployment) {
                for pool in platform.pools.iter().filter(|pool| view.get::<NodePool>(pool).is_some()) {
                    let key = Key::new(platform.meta().namespace(), &pattern.replace(template::POOL, pool));
                    if seen.insert(key.clone()) {
                        let need = Need { platform, pool, key, pod: &deployment["template"]["spec"] };
                        *worst = claims.provide(&need, &mut stuck)?.max(std::mem::take(worst));
                    }
                }
            }
        }
        report.remarks.insert(platform.meta().uid, stuck.remarks());
    }
    Ok(report)
}

struct Claims<'l, 'a> {
    ledger: &'l mut Ledger<'a>,
    folders: Folders<'a>,
    /// The names of all claims in the namespace, once one of ours is missed.
    existing: Option<BTreeSet<&'a str>>,
}

impl Claims<'_, '_> {
    fn provide(&mut self, need: &Need<'_>, stuck: &mut Stuck) -> Result<State, FetchPending> {
        match self.ledger.view.get::<Claim>(&need.key) {
            Some(claim) => Ok(self.provide_folder(need, &claim, stuck)),
            // Someone has provided it, which is how a pool gets another size or class.
            None if self.exists(need.key.name())? => Ok(State::Settled),
            None => self.create_claim(need),
        }
    }

    fn exists(&mut self, name: &str) -> Result<bool, FetchPending> {
        if self.existing.is_none() {
            let here = Selection::all().in_namespace(self.ledger.namespace);
            let all = self.ledger.view.fetch_some(Claim::KIND, here, i32::MAX as usize)?;
            self.existing = Some(all.iter().map(|claim| json::text(&claim["metadata"]["name"])).collect());
        }
        Ok(self.existing.as_ref().is_some_and(|names| names.contains(name)))
    }

    fn create_claim(&mut self, need: &Need<'_>) -> Result<State, FetchPending> {
        // A claim that was deleted goes back to its data, whatever the default is by now.
        let class = if self.folders.has_one_for(need) { "" } else { class::of(need.platform, self.ledger.view)? };
        let mut spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": SIZE}}, "storageClassName": class});
        if class.is_empty() {
            spec["selector"] = selector(need.pool);
        }
        let metadata =
            json!({"name": need.key.name(), "namespace": need.key.namespace(), "labels": {LABEL: need.pool}});
        let claim = json!({"metadata": metadata, "spec": spec});
        Ok(self.ledger.write(Change::create(Claim::KIND, claim, "a pool's data must outlive its pod"), State::Changing))
    }

    fn provide_folder(&mut self, need: &Need<'_>, claim: &Object<Claim>, stuck: &mut Stuck) -> State {
        if claim.spec.storage_class_name.as_deref() != Some("") || claim.meta.terminating {
            return State::Settled;
        }
        let volume = match claim.spec.volume_name.as_str() {
            "" => node_folder::volume_name(claim),
            bound => bound.to_owned(),
        };
        if let Some(volume) = self.ledger.view.get::<Volume>(&volume) {
            if !self.folders.is_in_pool(volume.hostname(), need.pool) {
                stuck.node_gone.insert(format!("{} (on {})", need.key.name(), volume.hostname()));
            }
        } else if claim.spec.volume_name.is_empty() {
            match self.folders.create(need, claim) {
                Some(change) => return self.ledger.write(change, State::Changing),
                None => _ = stuck.without_node.insert(need.key.name().into()),
            }
        }
        State::Settled
    }
}

impl Stuck {
    fn remarks(&self) -> Vec<Remark> {
        let remark = |reason, claims: &BTreeSet<String>, problem: &str| {
            let named = names::some_of(claims.iter().map(String::as_str), NAMED_IN_A_REMARK);
            (!claims.is_empty()).then(|| Remark::new(reason, format!("{problem}: {named}")))
        };
        let gone = "the node that holds a claim's data has left the pool; bring it back, or delete the claim to start \
            empty on another";
        let waiting = "a claim waits for a ready node in its pool that can take the pod";
        let all = [
            remark(reasons::DATA_NODE_GONE, &self.node_gone, gone),
            remark(reasons::NO_NODE_FOR_DATA, &self.without_node, waiting),
        ];
        all.into_iter().flatten().collect()
    }
}
