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
mod objects;
pub(crate) mod template;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};
use smol_str::SmolStr;
use yurt_api::{Key, Kind, Object, Record, Uid, json, names, nodepool::NodePool};
use yurt_runtime::{Change, Declaration, FetchPending, Grant, Selection, Verb};

use self::node_folder::NodeFolderPlanner;
pub(crate) use self::node_folder::{BY_POOL, PersistentVolume};
use crate::{
    children::{ChildPlanner, ChildState},
    framework::Framework,
    platforms::{ActivePlatform, PlatformProblem},
    reasons,
};

const NAMED_IN_A_MESSAGE: usize = 5;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct PersistentVolumeClaim {
    spec: ClaimSpec,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    storage_class_name: Option<SmolStr>,
    volume_name: SmolStr,
}

impl Record for PersistentVolumeClaim {
    const KIND: &'static Kind = yurt_api::kind::PERSISTENT_VOLUME_CLAIM;
}

pub(crate) fn declare(declaration: Declaration) -> Declaration {
    declaration
        .may(Grant::new(&[Verb::Create], PersistentVolumeClaim::KIND))
        .may(Grant::new(&[Verb::Create], PersistentVolume::KIND))
        .may(Grant::new(&[Verb::List], class::KIND))
}

#[derive(Default)]
pub(crate) struct ClaimStates<'f> {
    /// By PlatformAdmin and component, the worst of its claims.
    pub(crate) states: BTreeMap<(Uid, &'f str), ChildState>,
    pub(crate) problems: BTreeMap<Uid, Vec<PlatformProblem>>,
}

/// One claim that a component needs.
struct NeededClaim<'a> {
    platform: &'a ActivePlatform,
    pool: &'a str,
    key: Key,
    /// The spec of the component's pods.
    pod: &'a Value,
}

/// The claims of one PlatformAdmin that no pod can use.
#[derive(Default)]
struct UnusableClaims {
    without_node: BTreeSet<String>,
    node_gone: BTreeSet<String>,
}

pub(crate) fn sync<'a>(
    planner: &mut ChildPlanner<'a>,
    framework: &'a Framework,
) -> Result<ClaimStates<'a>, FetchPending> {
    let (view, platforms) = (planner.view, planner.platforms);
    let (mut found, mut seen) = (ClaimStates::default(), BTreeSet::new());
    let mut claims = ClaimPlanner { folders: NodeFolderPlanner::new(view, planner.namespace), planner, existing: None };
    for platform in &platforms.active {
        let mut unusable = UnusableClaims::default();
        for component in &platform.components {
            let Some(deployment) = framework.entry(component).and_then(|entry| entry.deployment.as_ref()) else {
                continue;
            };
            let worst = found.states.entry((platform.meta().uid, component)).or_default();
            for (_, pattern) in template::claims(deployment) {
                for pool in platform.pools.iter().filter(|pool| view.get::<NodePool>(pool).is_some()) {
                    let key = Key::new(platform.meta().namespace(), &pattern.replace(template::POOL, pool));
                    if seen.insert(key.clone()) {
                        let need = NeededClaim { platform, pool, key, pod: &deployment["template"]["spec"] };
                        *worst = claims.provide(&need, &mut unusable)?.max(std::mem::take(worst));
                    }
                }
            }
        }
        found.problems.insert(platform.meta().uid, unusable.problems());
    }
    Ok(found)
}

struct ClaimPlanner<'l, 'a> {
    planner: &'l mut ChildPlanner<'a>,
    folders: NodeFolderPlanner<'a>,
    /// The names of all claims in the namespace, once one of ours is missed.
    existing: Option<BTreeSet<&'a str>>,
}

impl ClaimPlanner<'_, '_> {
    fn provide(&mut self, need: &NeededClaim<'_>, unusable: &mut UnusableClaims) -> Result<ChildState, FetchPending> {
        match self.planner.view.get::<PersistentVolumeClaim>(&need.key) {
            Some(claim) => Ok(self.provide_folder(need, &claim, unusable)),
            // Someone has provided it, which is how a pool gets another size or class.
            None if self.exists(need.key.name())? => Ok(ChildState::Settled),
            None => self.create_claim(need),
        }
    }

    fn exists(&mut self, name: &str) -> Result<bool, FetchPending> {
        if self.existing.is_none() {
            let here = Selection::all().in_namespace(self.planner.namespace);
            let all = self.planner.view.fetch_some(PersistentVolumeClaim::KIND, here, i32::MAX as usize)?;
            self.existing = Some(all.iter().map(|claim| json::text(&claim["metadata"]["name"])).collect());
        }
        Ok(self.existing.as_ref().is_some_and(|names| names.contains(name)))
    }

    fn create_claim(&mut self, need: &NeededClaim<'_>) -> Result<ChildState, FetchPending> {
        // A claim that was deleted goes back to its data, whatever the default is by now.
        let class = if self.folders.has_one_for(need) { "" } else { class::of(need.platform, self.planner.view)? };
        let claim = json!(objects::claim(&need.key, need.pool, class));
        Ok(self.planner.write(
            Change::create(PersistentVolumeClaim::KIND, claim, "a pool's data must outlive its pod"),
            ChildState::Changing,
        ))
    }

    fn provide_folder(
        &mut self,
        need: &NeededClaim<'_>,
        claim: &Object<PersistentVolumeClaim>,
        unusable: &mut UnusableClaims,
    ) -> ChildState {
        if claim.spec.storage_class_name.as_deref() != Some("") || claim.meta.terminating {
            return ChildState::Settled;
        }
        let volume = match claim.spec.volume_name.as_str() {
            "" => objects::volume_name(&claim.meta),
            bound => bound.to_owned(),
        };
        if let Some(volume) = self.planner.view.get::<PersistentVolume>(&volume) {
            if !self.folders.is_in_pool(volume.hostname(), need.pool) {
                unusable.node_gone.insert(format!("{} (on {})", need.key.name(), volume.hostname()));
            }
        } else if claim.spec.volume_name.is_empty() {
            match self.folders.create(need, claim) {
                Some(change) => return self.planner.write(change, ChildState::Changing),
                None => _ = unusable.without_node.insert(need.key.name().into()),
            }
        }
        ChildState::Settled
    }
}

impl UnusableClaims {
    fn problems(&self) -> Vec<PlatformProblem> {
        let problem = |reason, claims: &BTreeSet<String>, text: &str| {
            let named = names::some_of(claims.iter().map(String::as_str), NAMED_IN_A_MESSAGE);
            (!claims.is_empty()).then(|| PlatformProblem::new(reason, format!("{text}: {named}")))
        };
        let gone = "the node that holds a claim's data has left the pool; bring it back, or delete the claim to start \
            empty on another";
        let waiting = "a claim waits for a ready node in its pool that can take the pod";
        let all = [
            problem(reasons::DATA_NODE_GONE, &self.node_gone, gone),
            problem(reasons::NO_NODE_FOR_DATA, &self.without_node, waiting),
        ];
        all.into_iter().flatten().collect()
    }
}
