//! Retiring the release `kubeedge` of KubeSphere 3.1 and 3.2.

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
use yurt_runtime::{Change, FetchPending, ObjectRef, RequestRoute, Selection, View};

use super::{CLOUDCORE, NAMESPACE, helm, objects::LiveObjects, resolve::ResolvedInstall, spec::IptablesMode};
use crate::{
    live::{self, LiveObject, removal},
    reconcile::StagedWrites,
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

/// What is left of the release.
pub(super) struct OlderRelease<'a> {
    definitions: [LiveObject<'a>; 2],
}

impl<'a> OlderRelease<'a> {
    pub(super) fn find(view: &View<'a>) -> Result<Option<Self>, FetchPending> {
        let deployments = view.fetch_some(DEPLOYMENT, Selection::all().in_namespace(NAMESPACE), MAX_OBJECTS);
        let [first, second] =
            CUSTOM_KINDS.map(|kind| LiveObject::fetch(view, CUSTOM_RESOURCE_DEFINITION, "", &kind.resource()));
        let definitions = [first?, second?];
        // The release's name alone proves nothing: KubeEdge's own chart may be installed under it.
        let has_watcher = deployments?.iter().any(|found| name(found).starts_with(WATCHER));
        Ok((has_watcher || definitions.iter().any(LiveObject::exists)).then_some(Self { definitions }))
    }

    /// Adds the steps that remove it. Call it only when nothing [`holds`] it.
    pub(super) fn retire(&self, view: &View<'_>, records: &[Value], writes: &mut StagedWrites) -> Result<()> {
        let parts = parts(view)?;
        let records = records.iter().filter(|record| helm::label(record, "name") == RELEASE);
        writes.then(records.map(|record| removal(SECRET, record, REASON)));
        writes.then(parts);
        for (kind, _) in CUSTOM_KINDS.into_iter().zip(&self.definitions).filter(|(_, definition)| definition.exists()) {
            writes.then(release_finalizers(view, kind)?);
        }
        writes.then(self.definitions.iter().map(|it| removal(CUSTOM_RESOURCE_DEFINITION, it.object, REASON)));
        // Nothing watches these, and edge-watcher may put a finalizer back before its pod has stopped.
        writes.requeue_at(after(view.now(), Duration::from_secs(5)));
        Ok(())
    }
}

/// Why the release must stay for now: something that takes its place does not run yet. edge-watcher serves KubeSphere's
/// console, as Edgeservice does, and forwards `kubectl logs` and `exec` to edge nodes, as iptables-manager does.
pub(super) fn holds(install: &ResolvedInstall, live: &LiveObjects<'_>) -> Option<String> {
    let is_external = install.runs_iptables(IptablesMode::External);
    let until = if install.iptables_enabled && !install.version.records_tunnel_ports() {
        format!("{}.version is v1.8 or later", install.spec.path)
    } else if install.iptables_enabled && !is_external && !install.host_network {
        format!("{}.iptables-manager.mode is external", install.spec.path)
    } else {
        let needed = [
            (&live.cloudcore, true),
            (&live.iptables, is_external),
            (&live.edgeservice, install.spec.edgeservice_enabled),
        ];
        let (component, _) =
            needed.into_iter().find(|(component, is_needed)| *is_needed && !component.is_rolled_out())?;
        format!("the pods of {} are available", component.workload.key)
    };
    Some(format!("edge-watcher is retired once {until}"))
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
            let is_released = helm::release_of(object) == Some(RELEASE);
            let is_watcher = kind.namespaced && name(object).starts_with(WATCHER);
            let is_agent = kind == DAEMON_SET && name(object) == "iptables";
            (is_released || is_watcher || is_agent) && name(object) != CLOUDCORE && !live::is_ours(object)
        };
        removals.extend(objects?.iter().filter(is_part).map(|object| removal(kind, object, REASON)));
    }
    Ok(removals)
}

fn release_finalizers(view: &View<'_>, kind: &'static Kind) -> Result<Vec<Option<Change>>> {
    let objects = match view.try_fetch_all(&RequestRoute::default(), kind, Selection::all())? {
        Err(error) if error.code == 404 => &[],
        other => other?,
    };
    let release = |object: &Value| {
        let patch = json!({"metadata": {"finalizers": null}});
        let is_held = !json::items(&object["metadata"]["finalizers"]).is_empty();
        is_held.then(|| Change::merge(ObjectRef::of_json(kind, object), patch, REASON))
    };
    Ok(objects.iter().map(release).collect())
}
