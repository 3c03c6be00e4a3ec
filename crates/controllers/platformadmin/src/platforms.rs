//! The PlatformAdmins of one namespace, and what each asks for.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value;
use yurt_api::{
    Meta, Object, Owner, Reason, Uid, json, keys,
    platformadmin::{self, PlatformAdmin},
};

use crate::{
    framework::{self, Framework},
    reasons,
    release::EdgexRelease,
};

pub(crate) const NO_SECURE_MODE: &str = "EdgeX's secure mode cannot be installed: its services share secrets through \
    files, which separate pods cannot do, and the dock sends no token. Leave it false, and guard the site's network";

pub(crate) fn not_in_catalogue(release: EdgexRelease) -> String {
    format!("{release} keeps running where its ConfigMap {} exists; a new EdgeX is napa or minnesota", framework::NAME)
}

/// Something wrong with a PlatformAdmin, for its conditions.
#[derive(Clone, Debug)]
pub(crate) struct PlatformProblem {
    pub(crate) reason: Reason,
    pub(crate) message: String,
}

impl PlatformProblem {
    pub(crate) fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

/// A PlatformAdmin that is being served.
pub(crate) struct ActivePlatform {
    pub(crate) object: Arc<Object<PlatformAdmin>>,
    pub(crate) release: EdgexRelease,
    /// In the order of the spec, each once.
    pub(crate) pools: Vec<String>,
    /// Required and asked for.
    pub(crate) components: BTreeSet<String>,
}

#[derive(Default)]
pub(crate) struct NamespacePlatforms {
    pub(crate) active: Vec<ActivePlatform>,
    /// Whatever these own stays exactly as it is.
    pub(crate) paused: Vec<(Arc<Object<PlatformAdmin>>, PlatformProblem)>,
    pub(crate) leaving: Vec<Arc<Object<PlatformAdmin>>>,
    phases: BTreeMap<Uid, PlatformPhase>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PlatformPhase {
    Active,
    Paused,
    Leaving,
}

impl NamespacePlatforms {
    /// `running` are the UIDs of those that own a YurtAppSet.
    pub(crate) fn new(
        all: Vec<Arc<Object<PlatformAdmin>>>,
        framework: Result<Option<&Framework>, &PlatformProblem>,
        running: &BTreeSet<Uid>,
    ) -> Self {
        let mut platforms = Self::default();
        for object in all {
            let uid = object.meta.uid;
            let phase = if !object.meta.terminating {
                match ActivePlatform::new(&object, framework, running.contains(&uid)) {
                    Ok(platform) => {
                        platforms.active.push(platform);
                        PlatformPhase::Active
                    }
                    Err(problem) => {
                        platforms.paused.push((object, problem));
                        PlatformPhase::Paused
                    }
                }
            } else if object.meta.finalizers.iter().any(|finalizer| finalizer == "orphan") {
                // Its objects are to outlive it. The garbage collector drops that finalizer once it has freed them.
                PlatformPhase::Paused
            } else {
                platforms.leaving.push(object);
                PlatformPhase::Leaving
            };
            platforms.phases.insert(uid, phase);
        }
        platforms
    }

    fn phase(&self, owner: &Owner) -> Option<PlatformPhase> {
        self.phases.get(&uid_of(owner)?).copied()
    }

    pub(crate) fn has_owner(&self, child: &Meta, phase: PlatformPhase) -> bool {
        child.owners.iter().any(|owner| self.phase(owner) == Some(phase))
    }

    /// The child's owners once exactly these of the active PlatformAdmins use it.
    pub(crate) fn owners_for(&self, child: &Meta, users: &[&ActivePlatform]) -> Vec<Owner> {
        let mut absent: BTreeSet<Uid> = users.iter().map(|user| user.meta().uid).collect();
        let mut owners = child.owners.to_vec();
        owners.retain(|owner| match self.phase(owner) {
            Some(PlatformPhase::Active) => uid_of(owner).is_some_and(|uid| absent.remove(&uid)),
            Some(PlatformPhase::Leaving) => false,
            Some(PlatformPhase::Paused) | None => true,
        });
        let new = users.iter().filter(|user| absent.contains(&user.meta().uid));
        owners.extend(new.map(|user| Owner::new(platformadmin::KIND, user.meta())));
        owners
    }

    pub(crate) fn users_of(&self, component: &str) -> Vec<&ActivePlatform> {
        self.active.iter().filter(|platform| platform.components.contains(component)).collect()
    }
}

pub(crate) fn uid_of(owner: &Owner) -> Option<Uid> {
    Uid::try_parse(&owner.uid).ok()
}

impl ActivePlatform {
    fn new(
        object: &Arc<Object<PlatformAdmin>>,
        framework: Result<Option<&Framework>, &PlatformProblem>,
        is_running: bool,
    ) -> Result<Self, PlatformProblem> {
        let (spec, framework) = (&object.spec, framework.map_err(PlatformProblem::clone)?);
        let invalid =
            |field: &str, problem: &str| PlatformProblem::new(reasons::INVALID_SPEC, format!("{field}: {problem}"));
        let release = EdgexRelease::named(&spec.version).map_err(|problem| invalid("spec.version", &problem))?;
        let mut seen = BTreeSet::new();
        let pools: Vec<String> =
            spec.nodepools.iter().filter(|pool| !pool.is_empty() && seen.insert(*pool)).cloned().collect();
        if pools.is_empty() {
            return Err(invalid("spec.nodepools", "list at least one pool, or delete the PlatformAdmin to stop EdgeX"));
        }
        if !is_running && spec.security && !framework.is_some_and(Framework::is_secure) {
            return Err(invalid("spec.security", NO_SECURE_MODE));
        }
        if !is_running && framework.is_none() && !release.is_in_catalogue() {
            return Err(invalid("spec.version", &not_in_catalogue(release)));
        }
        // What is installed keeps the components that it needs, whichever release the spec names.
        let installed = framework.and_then(Framework::release).into_iter().flat_map(EdgexRelease::required);
        let installed = installed.filter(|name| framework.is_some_and(|framework| framework.entry(name).is_some()));
        let asked = spec.components.iter().map(|component| component.name.trim()).filter(|name| !name.is_empty());
        let components = release.required().chain(installed).map(String::from).chain(asked.map(String::from));
        let components = components.chain(annotated_components(&object.meta)).collect();
        Ok(Self { object: object.clone(), release, pools, components })
    }

    pub(crate) fn meta(&self) -> &Meta {
        &self.object.meta
    }
}

/// OpenYurt v1.4 also ran the components that these annotations list.
fn annotated_components(platform: &Meta) -> Vec<String> {
    let lists = [keys::ADDITIONAL_DEPLOYMENTS, keys::ADDITIONAL_SERVICES].map(|key| platform.annotations.get(key));
    let templates =
        lists.into_iter().flatten().flat_map(|text| serde_json::from_str::<Vec<Value>>(text).unwrap_or_default());
    let names = templates.map(|template| json::text(&template["metadata"]["name"]).to_owned());
    names.filter(|name| !name.is_empty()).collect()
}
