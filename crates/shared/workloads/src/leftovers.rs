//! What a deleted StatefulSet left in its pool: its revisions and pods if it was orphaned, and its claims in any case.
//!
//! Claims and pods belong to a StatefulSet by its name. So the next one takes that name, which OpenYurt chose at random.

use std::{cell::OnceCell, collections::HashMap, sync::Arc};

use serde_json::Value;
use yurt_api::{
    Key, Kind, Object,
    field::FieldError,
    json,
    keys::{CONTROLLER_REVISION_HASH, WORKLOAD_POOL},
    kind::PERSISTENT_VOLUME_CLAIM,
    kind::{CONTROLLER_REVISION, POD, STATEFUL_SET},
    nodepool::NodePool,
};
use yurt_runtime::{RequestRoute, Selection, View};

use crate::{
    App,
    create::own_names,
    history::RevisionHistory,
    last_applied::RenderedDigest,
    render::Rendering,
    revision::CachedRevision,
    workload::{ChildWorkload, images_in},
};

/// The server cuts a `generateName` to this length, and adds five characters.
const GENERATED_STEM: usize = 58;
const GENERATED_SUFFIX: usize = 5;

/// The StatefulSet that a new one takes the place of.
pub(crate) struct DeletedStatefulSet {
    pub(crate) name: String,
    /// The revision that its pods are labelled with, unless the spec wants other pods.
    pub(crate) pod_revision: Option<String>,
    /// Its pod template, if the spec is known to want just that. With any other, Kubernetes would replace the pods.
    pub(crate) template: Option<Value>,
    /// How many pods it left, where the spec leaves the count to an autoscaler.
    pub(crate) replicas: Option<i64>,
}

type ByPool<T> = HashMap<String, Vec<T>>;

/// For the time of one plan. It reads nothing until a StatefulSet is to be created.
pub(crate) struct StatefulSetLeftovers<'a> {
    app: &'a App<'a>,
    history: &'a RevisionHistory<'a>,
    view: &'a View<'a>,
    revisions: OnceCell<ByPool<Arc<Object<CachedRevision>>>>,
    claims: OnceCell<Result<ByPool<&'a Value>, FieldError>>,
    pods: OnceCell<Result<ByPool<&'a Value>, FieldError>>,
}

impl<'a> StatefulSetLeftovers<'a> {
    pub(crate) fn new(app: &'a App<'a>, history: &'a RevisionHistory<'a>, view: &'a View<'a>) -> Self {
        Self { app, history, view, revisions: OnceCell::new(), claims: OnceCell::new(), pods: OnceCell::new() }
    }

    /// `rendering` is what the pool is to get.
    pub(crate) fn predecessor(
        &self,
        pool: &Object<NodePool>,
        rendering: &Rendering,
    ) -> Result<Option<DeletedStatefulSet>, FieldError> {
        if self.view.is_explaining() {
            return Ok(None);
        }
        if let Some((name, revision)) = self.last_revision(pool.meta.name()) {
            return self.orphaned(name, revision, pool, rendering).map(Some);
        }
        let name = self.name_in_claims(pool.meta.name(), rendering)?;
        Ok(name.map(|name| DeletedStatefulSet {
            name: name.into(),
            pod_revision: None,
            template: None,
            replicas: None,
        }))
    }

    /// Whether this is the name of a StatefulSet that served the app in this pool and is gone.
    fn is_vacant(&self, name: &str, pool: &str) -> bool {
        let stem = format!("{}-{pool}-", self.app.meta.name());
        let suffix = name.strip_prefix(&stem[..stem.floor_char_boundary(GENERATED_STEM)]);
        let was_ours = suffix.is_some_and(|suffix| suffix.len() == GENERATED_SUFFIX && !suffix.contains('-'))
            || self.history.has_adopted(name)
            || own_names(self.app, STATEFUL_SET, pool).any(|own| own == name);
        was_ours && !ChildWorkload::exists(self.view, STATEFUL_SET, &Key::new(self.app.meta.namespace(), name))
    }

    /// Kubernetes names a StatefulSet's revisions after it, and gives them its pods' labels.
    fn last_revision(&self, pool: &str) -> Option<(&str, &Object<CachedRevision>)> {
        let by_pool = self.revisions.get_or_init(|| {
            let all = self.view.list_in::<CachedRevision>(self.app.meta.namespace());
            group(all.into_iter().filter(|it| it.workload.is_empty()), |it| it.meta.labels.get(WORKLOAD_POOL))
        });
        let named = by_pool.get(pool)?.iter().filter_map(|it| Some((it.meta.name().rsplit_once('-')?.0, &**it)));
        let candidates: Vec<_> = named.filter(|(name, _)| self.is_vacant(name, pool)).collect();
        let (latest, _) = *candidates.iter().max_by_key(|(_, revision)| revision.meta.created)?;
        candidates.into_iter().filter(|(name, _)| *name == latest).max_by_key(|(_, revision)| revision.number)
    }

    fn orphaned(
        &self,
        name: &str,
        revision: &Object<CachedRevision>,
        pool: &Object<NodePool>,
        rendering: &Rendering,
    ) -> Result<DeletedStatefulSet, FieldError> {
        let stored = self.view.fetch(CONTROLLER_REVISION, &revision.meta.key).ok().flatten();
        let mut template = stored.map(|stored| stored["data"]["spec"]["template"].clone()).unwrap_or_default();
        json::take(&mut template, &["$patch"]);
        let pod_revision = template["metadata"]["labels"][CONTROLLER_REVISION_HASH].as_str().map(str::to_owned);
        let made_from = pod_revision.as_deref().and_then(|revision| self.history.template(revision));
        let wants_same_pods = made_from.map(|made_from| {
            let before = made_from.render(&made_from.inputs(pool), pool.meta.name());
            before.is_ok_and(|before| RenderedDigest::of(&before).pods == RenderedDigest::of(rendering).pods)
                && images_in(&template) == images_in(&rendering.object["spec"]["template"])
        });

        let mut replicas = None;
        if rendering.replicas().is_none() {
            let first = rendering.object["spec"]["ordinals"]["start"].as_i64().unwrap_or_default();
            let pods = self.listed(&self.pods, POD, pool.meta.name())?.iter().filter_map(|pod| without_ordinal(pod));
            let last = pods.filter(|(owner, _)| *owner == name).map(|(_, ordinal)| i64::from(ordinal)).max();
            replicas = last.map(|last| (last + 1).saturating_sub(first).max(1));
        }
        Ok(DeletedStatefulSet {
            name: name.into(),
            pod_revision: pod_revision.filter(|_| wants_same_pods != Some(false)),
            template: (wants_same_pods == Some(true)).then_some(template),
            replicas,
        })
    }

    /// A claim is named `<template>-<StatefulSet>-<ordinal>`. The newest decides.
    fn name_in_claims(&self, pool: &str, rendering: &Rendering) -> Result<Option<&'a str>, FieldError> {
        let templates = json::items(&rendering.object["spec"]["volumeClaimTemplates"]);
        if templates.is_empty() {
            return Ok(None);
        }
        let name_in = |claim: &'a Value| {
            let (stem, _) = without_ordinal(claim).filter(|_| !json::is_terminating(claim))?;
            let prefixes = templates.iter().map(|template| json::text(&template["metadata"]["name"]));
            let mut names = prefixes.filter_map(|prefix| stem.strip_prefix(prefix)?.strip_prefix('-'));
            Some((json::text(&claim["metadata"]["creationTimestamp"]), names.find(|name| self.is_vacant(name, pool))?))
        };
        let claims = self.listed(&self.claims, PERSISTENT_VOLUME_CLAIM, pool)?;
        Ok(claims.iter().copied().filter_map(name_in).max().map(|(_, name)| name))
    }

    /// The pool's part of one list, which serves all pools.
    fn listed<'s>(
        &self,
        cell: &'s OnceCell<Result<ByPool<&'a Value>, FieldError>>,
        kind: &'static Kind,
        pool: &str,
    ) -> Result<&'s [&'a Value], FieldError> {
        let by_pool = cell.get_or_init(|| {
            let selection = Selection::all().in_namespace(self.app.meta.namespace()).with_label(WORKLOAD_POOL);
            // While the answer is pending, the plan is only a draft.
            let all = self.view.try_fetch_all(&RequestRoute::default(), kind, selection).unwrap_or(Ok(&[])).map_err(
                |error| {
                    FieldError::new(
                        "spec",
                        format!("cannot tell whether an earlier StatefulSet left any {kind}: {error}"),
                    )
                },
            )?;
            Ok(group(all.iter(), |object| object["metadata"]["labels"][WORKLOAD_POOL].as_str()))
        });
        Ok(by_pool.as_ref().map_err(Clone::clone)?.get(pool).map_or(&[], Vec::as_slice))
    }
}

fn group<T>(objects: impl Iterator<Item = T>, pool_of: impl Fn(&T) -> Option<&str>) -> ByPool<T> {
    let mut by_pool = ByPool::new();
    for object in objects {
        if let Some(pool) = pool_of(&object).map(str::to_owned) {
            by_pool.entry(pool).or_default().push(object);
        }
    }
    by_pool
}

fn without_ordinal(object: &Value) -> Option<(&str, u32)> {
    let (stem, ordinal) = json::text(&object["metadata"]["name"]).rsplit_once('-')?;
    Some((stem, ordinal.parse().ok()?))
}
