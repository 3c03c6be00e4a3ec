//! What an earlier release has rendered stays as it is, so that an upgrade replaces no object and restarts no pod.
//!
//! A component keeps the names and labels of its objects, and a trait its effect, for as long as it is in the binding.

use std::collections::BTreeSet;

use serde::Serialize;
use yurt_api::{
    envbinding::{ApplicationComponent, ComponentTrait, Spec},
    keys::EARLIER_RENDERING,
};

use super::ReleaseRules;
use crate::{engine::BindingContext, patch, record};

/// The components and traits that keep their earlier rendering.
#[derive(Clone, Serialize)]
pub(crate) enum EarlierRendering {
    /// Until the binding has once been planned without a problem, an older spec may be what runs.
    All,
    Only(BTreeSet<String>),
}

impl EarlierRendering {
    /// Reads the stored list. An earlier release kept no list, so a binding that has delivered or recorded something and
    /// has none was rendered by such a release.
    pub(crate) fn of(context: BindingContext<'_>) -> Self {
        let BindingContext { view, binding, status, .. } = context;
        let record = view.find(&record::BY_OWNER, binding).into_iter().find(|record| record.meta.key == *binding);
        let copy = || serde_json::from_str(record.as_ref()?.meta.annotations.get(EARLIER_RENDERING)?).ok();
        let has_rendered = !status.engines.is_empty() || record.as_ref().is_some_and(|record| !record.data.is_empty());
        match status.earlier_rendering.clone().or_else(copy) {
            None if has_rendered => Self::All,
            ids => Self::Only(ids.unwrap_or_default()),
        }
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(ids) => ids.contains(id),
        }
    }

    /// What to store. `settled` is the spec, if all of it could be planned.
    pub(crate) fn remaining(&self, settled: Option<&Spec>) -> Option<BTreeSet<String>> {
        match (self, settled) {
            (Self::All, None) => None,
            (Self::Only(ids), _) if ids.is_empty() || settled.is_none() => Some(ids.clone()),
            _ => settled.map(|spec| ids_in(spec).filter(|id| self.has(id)).collect()),
        }
    }
}

/// Ids are stored, so they may never change. A component's is its name.
pub(crate) fn trait_id(component: &ApplicationComponent, addition: &ComponentTrait) -> String {
    format!("{}/{}", component.name, addition.of_type)
}

fn ids_in(spec: &Spec) -> impl Iterator<Item = String> {
    let patched = spec.envs.iter().flat_map(|env| {
        let rules = [ReleaseRules::Earlier, ReleaseRules::Current].into_iter();
        rules.flat_map(|rules| patch::components(&spec.app_template.spec.components, env, rules))
    });
    patched.flat_map(|component| {
        let traits: Vec<String> = component.traits.iter().map(|addition| trait_id(&component, addition)).collect();
        traits.into_iter().chain([component.name])
    })
}
