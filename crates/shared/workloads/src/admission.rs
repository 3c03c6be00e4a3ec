//! Judges an app or its overrider by what they would render. Kubernetes' own validation is left to dry runs.

use std::{collections::BTreeSet, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Key, Meta, Object, field::FieldError, json, names, nodepool::NodePool, selector::LabelSelector,
    yurtappoverrider::OverrideEntry, yurtappset::DEFAULT_HISTORY_LIMIT,
};
use yurt_runtime::{
    FetchPending, Hook, View, Watch,
    admission::{AdmissionResponse, DryRun},
    client::ApiError,
};

use crate::{
    App,
    app::is_chosen,
    create::workload_name,
    last_applied::{DriftBaseline, LastApplied, RenderedDigest},
    overrider,
    refusal_wording::{ObjectInRequest, RefusalWording},
    render::Rendering,
    revision_template::RevisionTemplate,
    unknown_fields,
    write::to_object,
};
use yurt_kubernetes::content;

/// A revision's name is the app's and eleven more characters, and it must fit in a label.
pub const MAX_NAME: usize = names::MAX_LABEL - 11;
const MAX_DRY_RUNS: usize = 64;
/// Every pool is rendered with every tweak that applies, so the work could grow with the square of the request.
const MAX_IMAGINED_POOLS: usize = 500;
const MAX_RENDERED_BYTES: usize = 8 << 20;
/// What one tweak or patch costs, in bytes of rendering.
const BYTES_PER_CHANGE: usize = 64;
/// The name of a pool that does not exist yet.
pub(crate) const SOME_POOL: &str = "any-pool";

/// Adds what [`validate`] and [`validate_overrides`] read.
pub fn with_reads(hook: Hook) -> Hook {
    hook.reads(Watch::<NodePool>::all()).reads(overrider::watch())
}

pub fn default_history_limit(app: &mut Value) {
    if let Some(spec) = app.get_mut("spec").and_then(Value::as_object_mut) {
        spec.entry("revisionHistoryLimit").or_insert(DEFAULT_HISTORY_LIMIT.into());
    }
}

/// Only what the request changes is judged, so that a broken app can be relabelled, repaired or deleted.
pub fn validate(app: &App<'_>, old: Option<&App<'_>>, view: &View<'_>) -> Result<AdmissionResponse, FetchPending> {
    Ok(unknown_fields::validate_app(app, old, view)?.and_then(|| validate_values(app, old, view)))
}

fn validate_values(app: &App<'_>, old: Option<&App<'_>>, view: &View<'_>) -> AdmissionResponse {
    let same_workload = old.is_some_and(|old| {
        content::equal(&json!(old.workload), &json!(app.workload)) && old.topology() == app.topology()
    });
    let same_pools = old.is_some_and(|old| old.pool_selector == app.pool_selector);
    let mut faults = Vec::new();
    if old.is_none() && app.meta.name().len() > MAX_NAME {
        let problem =
            format!("use at most {MAX_NAME} characters, because the names of its revisions must fit in a label");
        faults.push(FieldError::new("metadata.name", problem));
    }
    if app.history_limit.is_some_and(i32::is_negative) && old.is_none_or(|old| old.history_limit != app.history_limit) {
        faults.push(FieldError::new("spec.revisionHistoryLimit", "use 0 or more"));
    }
    if !same_workload {
        faults.extend(app.check().and_then(|()| check_identity(app, old)).err());
    } else if !same_pools {
        faults.extend(app.check_pool_selector().err());
    }
    if same_workload || !faults.is_empty() {
        return AdmissionResponse::invalid(faults);
    }
    let overrides = overrider::of(app, view).map_or_else(Vec::new, |overrider| overrider.entries.clone());
    validate_renderings(app, overrides, ObjectInRequest::App, view)
}

/// Checks the two things that no workload can change once it exists.
fn check_identity(app: &App<'_>, old: Option<&App<'_>>) -> Result<(), FieldError> {
    let (kind, path, template) = app.template()?;
    let selector_path = if app.is_daemon() { "spec.selector".into() } else { format!("{path}.spec.selector") };
    let selector_of = |spec: &Value| {
        LabelSelector::deserialize(&spec["selector"]).ok().filter(|selector| *selector != LabelSelector::default())
    };
    let selector = selector_of(&template.spec)
        .ok_or_else(|| FieldError::new(&selector_path, "give matchLabels or matchExpressions that select the pods"))?;
    let Some((old_kind, _, before)) = old.and_then(|old| old.template().ok()) else { return Ok(()) };
    if old_kind != kind {
        return Err(FieldError::new(path, format!("{old_kind}s cannot become {kind}s; create another {}", app.kind)));
    }
    // A selector that the server would never have taken has no workloads to be held to.
    match selector_of(&before.spec).filter(|before| before.check("").is_ok() && *before != selector) {
        Some(_) => Err(FieldError::new(
            selector_path,
            format!("a {kind}'s selector cannot change; create another {}", app.kind),
        )),
        None => Ok(()),
    }
}

/// Judges an overrider's entries by what they make of the stored app.
pub fn validate_overrides(app: &App<'_>, overrides: Vec<OverrideEntry>, view: &View<'_>) -> AdmissionResponse {
    validate_renderings(app, overrides, ObjectInRequest::Overrider, view)
}

/// Renders the app with these overrides, and asks for one dry run of each rendering that differs in more than its pool.
fn validate_renderings(
    app: &App<'_>,
    overrides: Vec<OverrideEntry>,
    written: ObjectInRequest,
    view: &View<'_>,
) -> AdmissionResponse {
    let revision = RevisionTemplate::new(app, "dry-run".into(), app.workload.clone().into_owned(), overrides);
    let wording =
        RefusalWording { app, overrides: &revision.overrides, written, may_name_others: view.may_name_others() };
    let (mut seen, mut dry_runs) = (BTreeSet::new(), Vec::new());
    let mut tried = BTreeSet::new();
    let (pools, mut is_partial) = pools_to_try(app, &revision, view);
    let mut spent = 0;
    for pool in pools {
        let inputs = revision.inputs(&pool);
        if !tried.insert(inputs.clone()) {
            continue;
        }
        if spent > MAX_RENDERED_BYTES {
            is_partial = true;
            break;
        }
        let anonymous = revision.render(&inputs, SOME_POOL).map(|rendering| {
            let text = rendering.object.to_string();
            spent += text.len() + rendering.origins.len() * BYTES_PER_CHANGE;
            text
        });
        if anonymous.is_ok_and(|text| !seen.insert(names::digest(text, 16))) {
            continue;
        }
        let pool = pool.meta.name();
        match revision.render(&inputs, pool) {
            Err(fault) | Ok(Rendering { tolerated: Some(fault), .. }) => {
                return AdmissionResponse::invalid([wording.fault(fault, pool)]);
            }
            Ok(rendering) if dry_runs.len() < MAX_DRY_RUNS => {
                dry_runs.push(dry_run(&wording, &revision, pool, rendering));
            }
            Ok(_) => {}
        }
    }
    let unchecked = (seen.len() > MAX_DRY_RUNS)
        .then(|| format!("the API server was asked about only {MAX_DRY_RUNS} of {} different workloads", seen.len()));
    let untried =
        is_partial.then(|| "it is too large to try on every pool; a fault will show in its status".to_owned());
    AdmissionResponse::admit().with_warnings(unchecked.into_iter().chain(untried)).if_creatable(dry_runs)
}

/// The chosen pools, and imagined ones for every name, tweak and override that none of those would put to the test.
/// Also whether some were left out.
fn pools_to_try(app: &App<'_>, revision: &RevisionTemplate, view: &View<'_>) -> (Vec<Arc<Object<NodePool>>>, bool) {
    let mut pools = if view.is_synced::<NodePool>() { app.chosen_pools(view) } else { Vec::new() };
    let most = pools.len() + MAX_IMAGINED_POOLS;
    let mut cover = |names: &[String], selector: Option<&LabelSelector>| {
        if pools.len() < most && !pools.iter().any(|pool| is_chosen(names, selector, &pool.meta)) {
            let name = names.iter().find(|name| names::is_dns_subdomain(name) && name.len() <= names::MAX_LABEL);
            let way_in = app.pool_selector.filter(|_| name.is_none_or(|name| !app.pools.contains(name)));
            if name.is_some() || selector.is_some() {
                pools.push(imagine(name.map_or(SOME_POOL, String::as_str), way_in.into_iter().chain(selector)));
            }
        }
    };
    app.pools.chunks(1).for_each(|name| cover(name, None));
    cover(&[], app.pool_selector);
    revision.workload.workload_tweaks.iter().for_each(|tweak| cover(&tweak.pools, tweak.nodepool_selector.as_ref()));
    revision.overrides.iter().for_each(|entry| cover(&entry.pools, None));
    cover(&[], Some(&LabelSelector::default()));
    let is_partial = pools.len() == most;
    (pools, is_partial)
}

/// A pool with the labels that the selectors ask for.
fn imagine<'s>(name: &str, selectors: impl Iterator<Item = &'s LabelSelector>) -> Arc<Object<NodePool>> {
    let labels = selectors.flat_map(|selector| {
        let present =
            selector.match_expressions.iter().filter(|term| matches!(term.operator.as_str(), "In" | "Exists"));
        let present = present.map(|term| (term.key.as_str(), term.values.first().map_or("", String::as_str)));
        present.chain(selector.match_labels.iter().map(|(key, value)| (key.as_str(), value.as_str())))
    });
    let meta = Meta { key: Key::cluster(name), labels: labels.collect(), ..Meta::default() };
    Arc::new(Object { meta, body: NodePool::default() })
}

fn dry_run(wording: &RefusalWording<'_>, revision: &RevisionTemplate, pool: &str, rendering: Rendering) -> DryRun {
    let (app, kind, origins) = (wording.app, rendering.kind, rendering.origins.clone());
    let rendered = RenderedDigest::unknown();
    let applied = LastApplied { content: rendered.joined(), rendered, baseline: DriftBaseline::AtGeneration(1) };
    // No real workload has this name, so the server has no conflict to report.
    let key = Key::new(app.meta.namespace(), &workload_name(app, kind, pool, usize::MAX));
    let mut object = to_object(revision, rendering, (&key, pool), &applied);
    json::object_at(&mut object, &[])
        .extend([("apiVersion".into(), kind.api_version().into()), ("kind".into(), kind.name.into())]);
    let template = app.template().map(|(_, path, _)| path).unwrap_or_default();
    let place = format!("the {kind} for {}", wording.pool(pool));
    let blame = move |error: &ApiError| {
        let causes = error.causes.iter().filter(|cause| !cause.path.is_empty());
        let faults: Vec<_> = causes
            .map(|cause| match origin_of(&cause.path, &origins) {
                Some(origin) => FieldError::new(origin, format!("in {place}, {cause}")),
                None => {
                    FieldError::new(format!("{template}.{}", cause.path), format!("{} (in {place})", cause.message))
                }
            })
            .collect();
        if faults.is_empty() {
            vec![FieldError::new(&template, format!("{place} is refused: {error}"))]
        } else {
            faults
        }
    };
    DryRun { kind, object, blame: Box::new(blame) }
}

/// The last tweak or override that touched a field, which is written like `spec.template.spec.containers[0].image`.
fn origin_of<'o>(field: &str, origins: &'o [(String, String)]) -> Option<&'o str> {
    let pointer = format!("/{}/", field.replace(['.', '['], "/").replace(']', ""));
    origins.iter().rfind(|(place, _)| pointer.starts_with(&format!("{place}/"))).map(|(_, origin)| origin.as_str())
}
