//! What OpenYurt would make of the cluster if it came back.

use serde_json::Value;
use yurt_api::{
    condition::{RECONCILING, STALLED},
    json,
    keys::{self, STATIC_POD_HASH},
    kind, rolloutpolicy, yurtappdaemon, yurtstaticset,
};
use yurt_install::upgrade;

use super::{Findings, crds::stored_versions};
use crate::{
    Facts,
    facts::{List, Seen, annotation, condition, label, title},
    kinds::APP_SET,
};

pub(super) fn versions(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let mut newer = Vec::new();
    for kind in facts.needs.converted_kinds() {
        let Some(crd) = facts.crds.named(&kind.resource())? else { continue };
        let was_never_stored = stored_versions(crd).all(|version| version != kind.version);
        if upgrade::serves(crd, kind.version) && was_never_stored {
            newer.push(format!("{}: {}", title(kind::CUSTOM_RESOURCE_DEFINITION, crd), kind.version));
        }
    }
    found.error(
        "These versions are served, and the release that set the cluster up cannot convert to them",
        newer,
        "Run `yurt-manager crds withdraw` just before `helm rollback`.",
    );
    Ok(())
}

pub(super) fn restarts(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let revised = |app: &Value| is_ours(json::text(&app["status"]["currentRevision"]).rsplit('-').next().unwrap_or(""));
    let mut objects = those(&facts.app_sets, APP_SET, revised)?;
    objects.extend(those(&facts.app_daemons, yurtappdaemon::KIND, revised)?);
    objects.extend(those(&facts.manifests, kind::CONFIG_MAP, |map| is_ours(annotation(map, STATIC_POD_HASH)))?);
    found.warn(
        "OpenYurt would replace these pods once, because this manager named their present revision",
        objects,
        "Go back when they can restart, or first revert them to the template that OpenYurt last saw.",
    );
    Ok(())
}

/// OpenYurt's hashes are decimal numbers spelled in ten symbols. Ours draw on 27.
fn is_ours(hash: &str) -> bool {
    hash.contains(|symbol| !"456789bcdf".contains(symbol))
}

pub(super) fn rollouts(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let is_unready = |workload: &Value| {
        [RECONCILING.name, STALLED.name].iter().any(|name| condition(workload, name)["status"] == "True")
    };
    let (mut governed, mut unready) = (Vec::new(), Vec::new());
    for (list, kind) in [
        (&facts.app_sets, APP_SET),
        (&facts.app_daemons, yurtappdaemon::KIND),
        (&facts.static_sets, yurtstaticset::KIND),
        (&facts.daemon_sets, kind::DAEMON_SET),
    ] {
        governed.extend(those(list, kind, |workload| !annotation(workload, rolloutpolicy::POLICY).is_empty())?);
        unready.extend(those(list, kind, is_unready)?);
    }
    found.warn(
        "OpenYurt ignores RolloutPolicies, so a held or rolled-back revision of these would reach every pool",
        governed,
        "Finish each rollout, or revert its spec, before you go back.",
    );
    found.warn(
        "OpenYurt never clears the conditions Reconciling and Stalled, so Helm and Flux would go on waiting for these",
        unready,
        "Go back once they are Ready, or remove their status.conditions afterwards.",
    );
    Ok(())
}

pub(super) fn nodes(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let is_edge = |node: &Value| label(node, keys::EDGE_WORKER) == "true";
    found.error(
        "OpenYurt v1.7 would uninstall yurthub from these edge nodes, because they are in no pool",
        those(&facts.nodes, kind::NODE, |node| is_edge(node) && label(node, keys::NODE_POOL).is_empty())?,
        "Put them in a pool, or go back with -yurtnodeconversion in `controllers`.",
    );
    let is_unfinished = |job: &Value| !json::items(&job["metadata"]["finalizers"]).is_empty();
    found.warn(
        "These conversion Jobs have a finalizer that OpenYurt v1.7.0 never removes",
        those(&facts.conversion_jobs, kind::JOB, is_unfinished)?,
        "Let them end before you go back.",
    );
    found.warn(
        "OpenYurt v1.7 would convert these nodes, which this manager holds back",
        facts.rehearsal.warned("ConversionHeld"),
        "Take them out of their pool, or go back with -yurtnodeconversion in `controllers`.",
    );
    facts.rehearsal.is_whole()
}

fn those(list: &List, kind: &yurt_api::Kind, test: impl Fn(&Value) -> bool) -> Seen<Vec<String>> {
    Ok(list.all()?.iter().filter(|object| test(object)).map(|object| title(kind, object)).collect())
}
