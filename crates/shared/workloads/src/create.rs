//! The first write of a pool's workload, and the name that it gets.

use serde_json::{Value, json};
use yurt_api::{
    Key, Kind, Object, Owner, field::FieldError, json, keys::CONTROLLER_REVISION_HASH, kind, names, nodepool::NodePool,
};
use yurt_runtime::{Change, Event, View};

use crate::{
    App,
    last_applied::DriftBaseline,
    leftovers::{DeletedStatefulSet, StatefulSetLeftovers},
    reasons,
    workload::{ChildWorkload, template_digest},
    write::WorkloadWrite,
};

/// Kubernetes labels a StatefulSet's pods with its name and a hash of up to eleven more characters.
const MAX_STATEFUL_SET_NAME: usize = names::MAX_LABEL - 11;
/// A workload that loses its labels is released under its name, and its pool gets another. This limit ends the loop if
/// some other program takes the labels off each one.
const NAMES_PER_POOL: usize = 3;

/// The digest keeps app `a-b` in pool `c` apart from app `a` in pool `b-c`.
pub(crate) fn workload_name(app: &App<'_>, kind: &Kind, pool: &str, attempt: usize) -> String {
    let digest = names::digest(json!([app.kind.name, app.meta.name(), pool, attempt]).to_string(), 8);
    let limit = if kind == kind::STATEFUL_SET { MAX_STATEFUL_SET_NAME } else { names::MAX_LABEL };
    names::with_suffix(&format!("{}-{pool}", app.meta.name()).replace('.', "-"), &digest, limit)
}

pub(crate) fn own_names(app: &App<'_>, kind: &Kind, pool: &str) -> impl Iterator<Item = String> {
    (0..NAMES_PER_POOL).map(move |attempt| workload_name(app, kind, pool, attempt))
}

fn free_name(app: &App<'_>, kind: &Kind, pool: &str, view: &View<'_>) -> Result<String, FieldError> {
    let is_free = |name: &String| !ChildWorkload::exists(view, kind, &Key::new(app.meta.namespace(), name));
    own_names(app, kind, pool).find(is_free).ok_or_else(|| {
        let taken =
            names::some_of(own_names(app, kind, pool).collect::<Vec<_>>().iter().map(String::as_str), NAMES_PER_POOL);
        let cause = "were made for it and have lost the labels that select them";
        FieldError::new("spec", format!("pool {pool} gets no further {kind}: {taken} {cause}. Delete or relabel them"))
    })
}

pub(crate) fn create(
    app: &App<'_>,
    mut write: WorkloadWrite,
    pool: &Object<NodePool>,
    leftovers: &StatefulSetLeftovers<'_>,
    view: &View<'_>,
) -> Result<Change, FieldError> {
    let kind = write.kind;
    let predecessor = if kind == kind::STATEFUL_SET { leftovers.predecessor(pool, &write.rendering()?)? } else { None };
    let pool = pool.meta.name();
    let name = match &predecessor {
        Some(predecessor) => predecessor.name.clone(),
        None => free_name(app, kind, pool, view)?,
    };
    if let Some(template) = predecessor.as_ref().and_then(|predecessor| predecessor.template.clone()) {
        // The old pod template is kept, so it is the baseline for drift, as it is when a workload is adopted.
        write.applied.baseline = DriftBaseline::Digest(template_digest(template));
    }
    let key = Key::new(app.meta.namespace(), &name);
    let (owner, own_key) = (Owner::controlling(app.kind, app.meta), key.clone());
    let object = move || {
        let mut object = write.to_object(&own_key);
        json::object_at(&mut object, &["metadata"]).insert("ownerReferences".into(), json!([owner]));
        if let Some(predecessor) = &predecessor {
            keep_pods_of(predecessor, &mut object);
        }
        object
    };
    let message = format!("created {kind} {name} for pool {pool}");
    let change = Change::create_with(kind, key, object, format!("{} chooses pool {pool}", app.subject()));
    Ok(change.announce(Event::normal(app.subject(), reasons::WORKLOAD_CREATED, message)))
}

fn keep_pods_of(
    DeletedStatefulSet { pod_revision, template, replicas, .. }: &DeletedStatefulSet,
    workload: &mut Value,
) {
    let label = json::pointer(&["spec", "template", "metadata", "labels", CONTROLLER_REVISION_HASH]);
    if let Some((label, revision)) = workload.pointer_mut(&label).zip(pod_revision.as_deref()) {
        *label = revision.into();
    }
    let spec = json::object_at(workload, &["spec"]);
    spec.extend(template.clone().map(|template| ("template".into(), template)));
    spec.extend(replicas.map(|count| ("replicas".into(), count.into())));
}
