//! Helm's records, and retiring the release `kubeedge` of KubeSphere 3.1 and 3.2.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use yurt_api::{
    Kind, json,
    kind::{
        CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CONFIG_MAP, CUSTOM_RESOURCE_DEFINITION, DAEMON_SET, DEPLOYMENT, ROLE,
        ROLE_BINDING, SECRET, SERVICE, SERVICE_ACCOUNT,
    },
    time::after,
};
use yurt_runtime::{Change, Route, Selection, Subject, View};

use super::{CLOUDCORE, NAMESPACE};
use crate::{
    live::{self, Slot, removal},
    reconcile::Steps,
};

const RELEASE: &str = "kubeedge";
const WATCHER: &str = "edge-watcher";
const REASON: &str = "it belongs to the retired kubeedge release";
const MAX_OBJECTS: usize = 5000;

pub(super) const ROLE_KINDS: [&Kind; 2] = [ROLE, ROLE_BINDING];
pub(super) const CUSTOM_KINDS: [&Kind; 2] = [
    &Kind::namespaced("kubeedge.kubesphere.io", "v1alpha1", "IPTables", "iptables"),
    &Kind::namespaced("kubeedge.kubesphere.io", "v1alpha1", "IPTablesRules", "iptablesrules"),
];

fn name(object: &Value) -> &str {
    json::text(&object["metadata"]["name"])
}

/// Adds the steps that retire it, if it is there. Returns a warning for each other release that Helm could uninstall.
pub(super) fn retire(view: &View<'_>, steps: &mut Steps) -> Result<Vec<String>> {
    let here = || Selection::all().in_namespace(NAMESPACE);
    let records = view.fetch_some(SECRET, here().with_label_value("owner", "helm"), MAX_OBJECTS);
    let deployments = view.fetch_some(DEPLOYMENT, here(), MAX_OBJECTS);
    let [first, second] = CUSTOM_KINDS.map(|kind| Slot::fetch(view, CUSTOM_RESOURCE_DEFINITION, "", &kind.resource()));
    let (records, definitions) = (records?, [first?, second?]);
    let records_of =
        |release: &'static str| records.iter().filter(move |found| found["metadata"]["labels"]["name"] == release);

    // The release's name alone proves nothing: KubeEdge's own chart may be installed under it.
    let is_there =
        definitions.iter().any(Slot::exists) || deployments?.iter().any(|found| name(found).starts_with(WATCHER));
    if is_there {
        let parts = parts(view)?;
        steps.then(records_of(RELEASE).map(|record| removal(SECRET, record, REASON)));
        steps.then(parts);
        for (kind, _) in CUSTOM_KINDS.into_iter().zip(&definitions).filter(|(_, definition)| definition.exists()) {
            steps.then(release_finalizers(view, kind)?);
        }
        steps.then(definitions.iter().map(|definition| removal(CUSTOM_RESOURCE_DEFINITION, definition.object, REASON)));
        // Nothing watches these, and edge-watcher may put a finalizer back before its pod has stopped.
        steps.again_at = Some(after(view.now(), Duration::from_secs(5)));
    }
    let remaining = [CLOUDCORE, RELEASE].into_iter().filter(|release| !(is_there && *release == RELEASE));
    let warn = |release| {
        format!(
            "Helm still has a record of release {release}, and uninstalling it would delete CloudCore; forget it with: \
             kubectl -n {NAMESPACE} delete secret -l owner=helm,name={release}"
        )
    };
    Ok(remaining.filter(|release| records_of(release).next().is_some()).map(warn).collect())
}

/// Its CloudCore is adopted, not removed, and no Secret is touched.
fn parts(view: &View<'_>) -> Result<Vec<Option<Change>>> {
    let kinds = [DEPLOYMENT, DAEMON_SET, SERVICE, CONFIG_MAP, SERVICE_ACCOUNT, CLUSTER_ROLE, CLUSTER_ROLE_BINDING];
    let list = |kind: &'static Kind| {
        let selection = if kind.namespaced { Selection::all().in_namespace(NAMESPACE) } else { Selection::all() };
        (kind, view.fetch_some(kind, selection, MAX_OBJECTS))
    };
    let lists: Vec<_> = kinds.into_iter().chain(ROLE_KINDS).map(list).collect();
    let mut removals = Vec::new();
    for (kind, objects) in lists {
        let is_part = |object: &&Value| {
            let marks = &object["metadata"]["annotations"];
            let is_released =
                marks["meta.helm.sh/release-name"] == RELEASE && marks["meta.helm.sh/release-namespace"] == NAMESPACE;
            let is_watcher = kind.namespaced && name(object).starts_with(WATCHER);
            let is_agent = kind == DAEMON_SET && name(object) == "iptables";
            (is_released || is_watcher || is_agent) && name(object) != CLOUDCORE && !live::is_ours(object)
        };
        removals.extend(objects?.iter().filter(is_part).map(|object| removal(kind, object, REASON)));
    }
    Ok(removals)
}

fn release_finalizers(view: &View<'_>, kind: &'static Kind) -> Result<Vec<Option<Change>>> {
    let objects = match view.try_fetch_all(&Route::default(), kind, Selection::all())? {
        Err(error) if error.code == 404 => &[],
        other => other?,
    };
    let release = |object: &Value| {
        let patch = json!({"metadata": {"finalizers": null}});
        let is_held = !json::items(&object["metadata"]["finalizers"]).is_empty();
        is_held.then(|| Change::merge(Subject::of_json(kind, object), patch, REASON))
    };
    Ok(objects.iter().map(release).collect())
}
