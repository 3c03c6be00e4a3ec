//! The plan for one set: its rollout, its ConfigMaps, its workers or conditions, and its status.

use std::collections::BTreeMap;

use anyhow::Result;
use yurt_api::{
    Key, Object,
    condition::Readiness,
    field::FieldError,
    kind::POD,
    rolloutpolicy::{RolloutFields, SiteState, SiteStatus},
    yurtstaticset::{KIND, YurtStaticSet},
};
use yurt_node_upgrade::{AWAITING_REQUESTS, ConditionEdit, OTA_CONFLICT, UpgradeDecision, ota_site_status};
use yurt_pre_pull::{HelperPodResources, PrePuller};
use yurt_rollout::{
    RetainedRevisions, Rollout,
    reasons::{CONFLICT, NO_EVIDENCE},
};
use yurt_runtime::{Change, FetchPending, Plan, View};

use crate::{
    config_map::{self, ManifestConfigMaps},
    failed_workers::{self, FailedWorker},
    node_pods::{StaticSetPods, hash_of},
    pod_digest::PodDigestCache,
    reasons,
    revision::ResolvedRevisions,
    rolling::{StaticRollingUpdate, WorkerCleanup},
    spec::{self, UpgradeMode},
    status::{self, StatusInputs},
    worker,
};

pub(crate) struct StaticSetPlanner {
    pub(crate) worker_image: String,
    pub(crate) digest_cache: PodDigestCache,
    pub(crate) pre_puller: PrePuller,
}

impl StaticSetPlanner {
    pub(crate) fn plan(&self, key: &Key, view: &View<'_>) -> Result<Plan> {
        let mut plan = Plan::new();
        let Some(set) = view.get::<YurtStaticSet>(key).filter(|set| !set.meta.terminating) else {
            self.digest_cache.forget(key);
            plan.then_all(ManifestConfigMaps::withdraw(key, view)?);
            return Ok(plan);
        };
        let set_pods = StaticSetPods::of(&set.meta, view);
        let mode =
            spec::manifest_faults(&set).into_iter().next().map_or_else(|| spec::mode(&set.spec.upgrade_strategy), Err);
        let mode = match mode {
            Ok(mode) => mode,
            Err(fault) => return Ok(refuse(&set, &set_pods, &fault, view)),
        };
        let config_maps = ManifestConfigMaps::read(&set, view)?;
        let Some(revisions) = ResolvedRevisions::resolve(&set, &config_maps, &set_pods, &self.digest_cache, view)?
        else {
            plan.wait(reasons::READING_PODS, "reading the static pods that carry no hash");
            plan.requeue_at(view.now());
            return Ok(plan);
        };
        let rollout = Rollout::of(view, KIND, &set.meta, set.status.rollout.rollout_checkpoint.as_deref());
        let writes = UpgradeWrites { set: &set, set_pods: &set_pods, config_maps: &config_maps, revisions: &revisions };

        let pulls = self.pre_puller.of(view, KIND, &set.meta);

        let inputs = match mode {
            UpgradeMode::Ota => {
                let inputs = writes.offer(rollout.decline(OTA_CONFLICT, &mut plan), view, &mut plan);
                pulls.keep([], &mut plan)?;
                inputs
            }
            UpgradeMode::Rolling(budget) => {
                // The retry is applied by the next plan, so a crash in between does not use it up.
                plan.then_all(failed_workers::cleared_for_retry(&set_pods, &rollout, view));
                if plan.changes().next().is_some() {
                    return Ok(plan);
                }
                let (wanted, pinned) = (revisions.wanted.hash.as_str(), rollout.pinned_targets());
                let failed = FailedWorker::find(&set_pods, |node| (!pinned.contains(node)).then_some(wanted), view)?;
                let was_ready = Readiness::of(&set.status.conditions) == Some(Readiness::Ready)
                    && set.status.rollout.rollout.as_ref().is_some_and(|it| it.revision == wanted);
                let rolling = StaticRollingUpdate {
                    set_pods: &set_pods,
                    revisions: &revisions,
                    config_maps: &config_maps,
                    pulls: &pulls,
                    failed_worker: failed.as_ref(),
                    rollout: &rollout,
                    was_ready,
                };
                let choice = rolling.choose(budget, view, &mut plan);
                writes.send_workers(&choice, &self.worker_image, view, &mut plan)?;
                plan.then_all(
                    set_pods.pods().map(|pod| ConditionEdit::clear(pod).because("its set no longer uses OTA")),
                );
                pulls.keep(choice.pull_sites, &mut plan)?;
                // A node that cannot go back matters more than the failure that sent it.
                let way_back = |node: &str| choice.moves.get(node).map(String::as_str).filter(|hash| *hash != wanted);
                let stranded = FailedWorker::find(&set_pods, way_back, view)?.map(|it| it.explain_way_back());
                let failed = stranded.or_else(|| failed.map(|it| it.explain(rollout.names_a_policy())));
                StatusInputs {
                    fault: status::worker_trouble(&set, &set_pods, failed, &mut plan),
                    delay: choice.delay,
                    rollout: choice.decision.fields(),
                    readiness: choice.decision.readiness,
                }
            }
        };
        status::report(&set, &set_pods, Some(&revisions), inputs, view, &mut plan);
        Ok(plan)
    }
}

/// The plan for an invalid set that was stored while the webhook was not running. The nodes and the ConfigMap stay as
/// they are.
fn refuse(set: &Object<YurtStaticSet>, set_pods: &StaticSetPods, fault: &FieldError, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    plan.warn(set, reasons::INVALID_SPEC, fault.to_string());
    let inputs = StatusInputs {
        fault: Some((reasons::INVALID_SPEC, fault.to_string())),
        delay: None,
        rollout: RolloutFields { rollout: None, ..set.status.rollout.clone() },
        readiness: Readiness::stalled(reasons::INVALID_SPEC, fault.to_string()),
    };
    status::report(set, set_pods, None, inputs, view, &mut plan);
    plan
}

struct UpgradeWrites<'a> {
    set: &'a Object<YurtStaticSet>,
    set_pods: &'a StaticSetPods,
    config_maps: &'a ManifestConfigMaps<'a>,
    revisions: &'a ResolvedRevisions,
}

impl UpgradeWrites<'_> {
    /// OTA: tells yurthub which pods are outdated.
    fn offer(&self, rollout: RolloutFields, view: &View<'_>, plan: &mut Plan) -> StatusInputs {
        // A static pod's conditions name no version, so yurthub would take the images of the last manifest for this one's.
        if self.config_maps.current().is_some_and(|current| current.hash != self.revisions.wanted.hash) {
            let preheated =
                self.set_pods.pods().filter(|pod| pod.upgrade.as_ref().is_some_and(|it| it.has_next_images()));
            let reason = "its images were pulled for another template";
            plan.then_all(preheated.map(|pod| ConditionEdit::images_outdated(pod, view.now()).because(reason)));
        }
        self.publish(None, plan);
        plan.then_all(self.set_pods.pods().map(|pod| {
            let edit = ConditionEdit::need_upgrade(pod, self.revisions.is_outdated(pod), "", view.now());
            edit.because("yurthub must know whether it is outdated")
        }));
        let (needed, moves) = (&[self.revisions.wanted.hash.as_str()], &BTreeMap::new());
        let cleanup = WorkerCleanup { needed, moves, is_called_off: &|_, _| false, is_governed: false };
        plan.then_all(cleanup.deletions(self.set_pods));

        let sites = self.set_pods.pods().filter_map(|pod| ota_site_status(pod, self.revisions.is_outdated(pod), view));
        let sites: Vec<_> = sites.collect();
        let readiness = match (&rollout.rollout, sites.iter().min_by_key(|site| site.state)) {
            (Some(conflict), _) => Readiness::stalled(CONFLICT, &conflict.message),
            (_, Some(SiteStatus { state, reason: Some(reason), message, .. })) if *state < SiteState::Updated => {
                Readiness::reconciling(*reason, message)
            }
            (_, Some(site)) if site.state == SiteState::Updated => Readiness::Ready,
            _ => Readiness::reconciling(NO_EVIDENCE, "no site has run a pod of this spec yet"),
        };
        plan.sites = if view.is_explaining() { sites } else { Vec::new() };
        StatusInputs { fault: None, delay: Some((AWAITING_REQUESTS.0, AWAITING_REQUESTS.1.into())), rollout, readiness }
    }

    fn send_workers(
        &self,
        choice: &UpgradeDecision,
        image: &str,
        view: &View<'_>,
        plan: &mut Plan,
    ) -> Result<(), FetchPending> {
        let (key, retained) = (&self.set.meta.key, choice.decision.retained.as_ref());
        let needed = self.publish(retained, plan);
        let mut moves = choice.moves.clone();
        moves.retain(|_, hash| needed.contains(&hash.as_str()));
        if let Some(lost) = choice.moves.values().find(|hash| !needed.contains(&hash.as_str())) {
            let message = format!("no ConfigMap holds the manifest of revision {lost}; put its template back by hand");
            plan.warn(self.set, reasons::REVISION_MISSING, message);
        }
        let is_called_off = &|node: &str, hash: &str| {
            if hash == self.revisions.wanted.hash {
                return choice.stopped.contains(node);
            }
            // A retry or an unpin has ended the way back before it began.
            let pod = self.set_pods.by_node.get(node).and_then(|on_node| on_node.pod.as_ref());
            pod.is_some_and(|pod| !self.revisions.is_outdated(pod))
        };
        let cleanup = WorkerCleanup { needed: &needed, moves: &moves, is_called_off, is_governed: retained.is_some() };
        plan.then_all(cleanup.deletions(self.set_pods));
        moves.retain(|node, hash| !self.set_pods.by_node[node].has_worker_for(hash));
        if moves.is_empty() {
            return Ok(());
        }
        let resources = HelperPodResources::allowed_in(key.namespace(), view)?;
        plan.then_all(moves.iter().map(|(node, hash)| {
            let source = retained.map_or_else(|| config_map::current_key(key), |_| config_map::revision_key(key, hash));
            let worker = worker::render(self.set, node, hash, source.name(), image, resources);
            Change::create(POD, worker, format!("the static pod on {node} does not run revision {hash}"))
        }));
        Ok(())
    }

    /// Keeps the ConfigMaps, and returns the hashes that a worker can install.
    ///
    /// Under a policy the set's own ConfigMap, which joining nodes read, holds the last good revision.
    fn publish<'p>(&'p self, retained: Option<&'p RetainedRevisions>, plan: &mut Plan) -> Vec<&'p str> {
        let ResolvedRevisions { wanted, inherited, .. } = self.revisions;
        let manifest =
            |hash: &str| if hash == wanted.hash { Some(wanted.clone()) } else { self.config_maps.find(hash) };
        let mut needed = vec![wanted.hash.as_str()];
        let mut current = None;
        if let Some(retained) = retained {
            needed = retained.revisions.iter().map(AsRef::as_ref).collect();
            let mut copies = Vec::new();
            needed.retain(|hash| {
                manifest(hash).map(|found| copies.push(self.config_maps.keep_revision(&found))).is_some()
            });
            plan.then_all(copies);
            current = retained.for_new_nodes.as_deref().and_then(manifest).or_else(|| self.config_maps.current());
        }
        plan.then(self.config_maps.keep_current(current.as_ref().unwrap_or(wanted), inherited));
        let is_mounted = |hash: &str| self.set_pods.workers().any(|it| !it.is_finished() && hash_of(it) == Some(hash));
        plan.then_all(
            self.config_maps.prune_revisions(|hash| is_mounted(hash) || (retained.is_some() && needed.contains(&hash))),
        );
        needed
    }
}
