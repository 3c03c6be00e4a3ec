//! Where an earlier release read a stored binding differently, the binding keeps that reading.
//!
//! Otherwise an upgrade, a new signature or an unrelated edit would move a running application. Each such place has an
//! id. The author's annotation lists the ids that still hold, and an annotation without the list, as earlier releases
//! wrote it, stands for all. An edit can only shorten the list.

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{
    Meta,
    envbinding::{EngineName, Environment, Spec, Status},
    keys::AUTHOR,
};

use crate::{admission, cached::DigestedSpec, earlier_release::ReleaseRules, patch};

/// The id of all the fields that have no effect. It lets a backup that has some be restored.
const IGNORED_FIELDS: &str = "ignoredFields";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EarlierReading {
    /// `local` is the name of a managed cluster.
    LocalIsManaged,
    /// In another cluster, objects go to the template's namespace whatever `namespaceSelector` says.
    TemplateNamespace,
    /// See [`ReleaseRules::Earlier`].
    EarlierPatchRules,
}

/// The earlier readings that hold for a binding, each with its environment's name.
#[derive(Default)]
pub(crate) struct EarlierReadings<'s>(Vec<(EarlierReading, &'s Environment)>);

/// What the author's annotation says.
#[derive(Deserialize)]
struct RetainedIds {
    #[serde(rename = "signature")]
    _signature: serde::de::IgnoredAny,
    retains: Option<Vec<String>>,
}

impl RetainedIds {
    fn parse(annotation: Option<&str>) -> Option<Self> {
        serde_json::from_str(annotation?).ok()
    }
}

impl<'s> EarlierReadings<'s> {
    /// `spec` must have passed [`admission::check`].
    pub(crate) fn of(meta: &Meta, spec: &'s Spec) -> Self {
        RetainedIds::parse(meta.annotations.get(AUTHOR))
            .map_or_else(Self::default, |listed| Self::among(listed.retains.as_deref(), spec))
    }

    /// `None` stands for every id.
    fn among(ids: Option<&[String]>, spec: &'s Spec) -> Self {
        let mut readings = Self::default();
        for env in &spec.envs {
            for reading in
                [EarlierReading::LocalIsManaged, EarlierReading::TemplateNamespace, EarlierReading::EarlierPatchRules]
            {
                if ids.is_none_or(|ids| ids.contains(&reading.id(env))) && readings.matters(reading, env, spec) {
                    readings.0.push((reading, env));
                }
            }
        }
        readings
    }

    /// Whether the environment would be delivered differently without the reading.
    fn matters(&self, reading: EarlierReading, env: &Environment, spec: &Spec) -> bool {
        let (placement, template) = (&env.placement, &spec.app_template.spec.components);
        let sends_works = EngineName::parse(&spec.engine) != Some(EngineName::SingleCluster);
        match reading {
            EarlierReading::LocalIsManaged => {
                sends_works && placement.is_local() && placement.cluster_selector.is_some()
            }
            EarlierReading::TemplateNamespace => {
                sends_works
                    && !self.is_local(env)
                    && placement.namespace().is_some_and(|name| name != spec.app_template.metadata.namespace())
            }
            EarlierReading::EarlierPatchRules => {
                patch::components(template, env, ReleaseRules::Earlier)
                    != patch::components(template, env, ReleaseRules::Current)
            }
        }
    }

    fn has(&self, reading: EarlierReading, env: &Environment) -> bool {
        self.0.iter().any(|(held, holder)| *held == reading && holder.name == env.name)
    }

    /// Whether the environment is delivered to this cluster, whatever the engine.
    pub(crate) fn is_local(&self, env: &Environment) -> bool {
        env.placement.is_local() && !self.has(EarlierReading::LocalIsManaged, env)
    }

    /// The namespace that the environment chooses in another cluster.
    pub(crate) fn namespace<'e>(&self, env: &'e Environment) -> Option<&'e str> {
        env.placement.namespace().filter(|_| !self.has(EarlierReading::TemplateNamespace, env))
    }

    pub(crate) fn rules(&self, env: &Environment) -> ReleaseRules {
        if self.has(EarlierReading::EarlierPatchRules, env) { ReleaseRules::Earlier } else { ReleaseRules::Current }
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(reading, env)| format!("environment {}: {}", env.name, reading.advice()))
    }

    fn ids(&self) -> Vec<String> {
        self.0.iter().map(|(reading, env)| reading.id(env)).collect()
    }
}

impl EarlierReading {
    /// Ids are stored, so they may never change.
    fn id(self, env: &Environment) -> String {
        match self {
            Self::LocalIsManaged => format!("{}/clusterSelector", env.name),
            Self::TemplateNamespace => {
                format!("{}/namespaceSelector={}", env.name, env.placement.namespace().unwrap_or_default())
            }
            Self::EarlierPatchRules => format!("{}/patch", env.name),
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::LocalIsManaged => {
                "local still names a managed cluster, as when it was stored; to deliver to this cluster itself, remove \
                 its clusterSelector"
            }
            Self::TemplateNamespace => {
                "it stays in the template's namespace, because its namespaceSelector had no effect when it was stored; \
                 remove the selector, and add it again if the objects should move"
            }
            Self::EarlierPatchRules => {
                "a part of its patch had no effect when it was stored, and still has none: the first of two entries for \
                 one component, or a map in place of another value; remove that part, and add it again if it should count"
            }
        }
    }
}

/// What a write starts from. For a creation, that is the object itself, which may come from a backup.
pub(crate) struct StateBeforeWrite<'r> {
    pub(crate) annotation: Option<&'r str>,
    pub(crate) spec: &'r Value,
    /// It stands in for an annotation that was lost while admission was not registered.
    pub(crate) status: Status,
}

/// The ids that still hold once the binding has `spec`.
pub(crate) fn carry_over(before: &StateBeforeWrite<'_>, spec: &Value) -> Vec<String> {
    let Status { author, engines, .. } = &before.status;
    let listed = match RetainedIds::parse(before.annotation) {
        Some(listed) => listed.retains,
        None => author.retains.clone().or_else(|| engines.is_empty().then(Vec::new)),
    };
    let held = listed.unwrap_or_else(|| ids_in(before.spec, None));
    if held.is_empty() { held } else { ids_in(spec, Some(&held)) }
}

fn ids_in(spec: &Value, among: Option<&[String]>) -> Vec<String> {
    let valid = DigestedSpec::try_from(spec.clone()).ok().filter(|spec| admission::check(&spec.fields).is_empty());
    let Some(spec) = valid else { return among.unwrap_or_default().to_vec() };
    let mut ids = EarlierReadings::among(among, &spec.fields).ids();
    if !spec.ignored.is_empty() && among.is_none_or(|ids| ids.iter().any(|id| id == IGNORED_FIELDS)) {
        ids.push(IGNORED_FIELDS.into());
    }
    ids
}

/// The ids in the author's annotation, unless an earlier release wrote it.
pub(crate) fn listed(meta: &Meta) -> Option<Vec<String>> {
    RetainedIds::parse(meta.annotations.get(AUTHOR))?.retains
}

/// Whether the fields that have no effect were stored by an earlier release.
pub(crate) fn has_ignored_fields(meta: &Meta) -> bool {
    listed(meta).is_some_and(|ids| ids.iter().any(|id| id == IGNORED_FIELDS))
}
