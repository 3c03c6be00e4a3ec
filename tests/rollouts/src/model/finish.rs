//! The end of every run: once people and sites cooperate, a good release must reach every site, whatever came before.

use yurt_api::json::text;

use super::{ModelRun, POOLS, STORES, WAVES, checker::RolloutRule, pool_named, step::ModelStep, verb::ModelVerb};
use crate::fleet::{DEADLINE, ObservedSite, StatefulSetStrategy, TICK, WorkloadKind};

const FINAL_IMAGE: &str = "app:final";
/// Ample for six pools to take their turns.
const TICKS_TO_FINISH: usize = 150;

impl ModelRun {
    pub(super) fn finish(&mut self) {
        for step in self.repairs() {
            self.take(&step);
        }
        // Neither a pin nor a store whose failure is tolerated may hold the others back.
        let mut left_out = self.checker.actions.pinned_pools();
        if left_out.is_empty() && self.setup.tolerance_in(STORES) > 0 {
            left_out.push("shop2");
            self.take(&ModelStep::BadHardware("shop2", true));
        }
        self.take(&ModelStep::Release(FINAL_IMAGE.into()));
        if left_out.len() < POOLS.len() && !self.arrives(&left_out) {
            return;
        }
        for pool in left_out {
            let is_pinned = self.checker.actions.pin_of(pool).is_some();
            self.take(&ModelStep::BadHardware(pool, false));
            self.take(&ModelStep::Act(if is_pinned { ModelVerb::Unpin(pool) } else { ModelVerb::Retry(Some(pool)) }));
        }
        if self.arrives(&[]) {
            self.check_rest();
        }
    }

    fn arrives(&mut self, left_out: &[&str]) -> bool {
        for _ in 0..TICKS_TO_FINISH / 3 {
            let mut sites = self.fleet.sites().into_iter().filter(|site| !left_out.contains(&site.pool()));
            if self.fleet.is_complete() && sites.all(|site| site.available_image() == Some(FINAL_IMAGE)) {
                let readiness = self.fleet.readiness();
                if self.fleet.workload != WorkloadKind::DaemonSet && readiness != "Ready" {
                    self.checker.note_violation(RolloutRule::Status, format!("it is complete, and {readiness:?}"));
                }
                return true;
            }
            if let Some(step) = self.cooperation() {
                self.take(&step);
            }
            self.take(&ModelStep::Run(3 * TICK));
        }
        self.checker.note_violation(RolloutRule::Liveness, format!("it ends as {}", self.fleet.rollout()));
        false
    }

    /// What the rollout may rightly wait for.
    fn cooperation(&self) -> Option<ModelStep> {
        let rollout = self.fleet.rollout();
        let wave = WAVES.iter().position(|wave| rollout["wave"] == *wave)?;
        match text(&rollout["reason"]) {
            "AwaitingApproval" => Some(ModelStep::Act(ModelVerb::Approve { wave })),
            "NoEvidence" if !self.checker.can_prove(wave) => Some(ModelStep::Act(ModelVerb::Promote { wave })),
            "NoBudget" if self.is_starved() => Some(ModelStep::RaiseMaxUnavailable),
            _ => None,
        }
    }

    /// Nodes of later waves that an earlier release broke use up `maxUnavailable`, so no canary may be disturbed.
    fn is_starved(&self) -> bool {
        let kubelets = &self.fleet.kubernetes.kubelets;
        let is_broken =
            |site: &&ObservedSite| site.live.as_ref().is_some_and(|it| !kubelets.can_run(&site.name, &it.image));
        let is_used_up = |budget| self.fleet.sites().iter().filter(is_broken).count() >= budget;
        self.fleet.spec.max_unavailable.parse().is_ok_and(is_used_up)
    }

    /// Neither time nor a restart leads to any write, and nothing is left over.
    fn check_rest(&mut self) {
        let fleet = &mut self.fleet;
        let mut writes = fleet.cluster.advance(std::time::Duration::from_secs(2 * DEADLINE)).unwrap();
        fleet.cluster.restart();
        writes.append(&mut fleet.cluster.settle().unwrap());
        if let Some(write) = writes.first() {
            self.checker.note_violation(RolloutRule::Quiet, format!("at rest it makes this write: {}", write.change));
        }
        if !fleet.pulling_nodes().is_empty() || !fleet.pools_under_check().is_empty() {
            self.checker.note_violation(RolloutRule::Quiet, "at rest it still has pull pods or wants readings");
        }
    }

    /// All but the pins.
    fn repairs(&self) -> Vec<ModelStep> {
        let mut steps: Vec<_> = POOLS.into_iter().map(|name| ModelStep::AddPool(name, false)).collect();
        steps.extend(ModelStep::remedies(self));
        for (name, pool) in POOLS.into_iter().filter_map(|name| Some((name, self.fleet.pools.get(name)?))) {
            steps.extend((pool.store != pool_named(name).store).then_some(ModelStep::Store(name, !pool.store)));
        }
        if !self.fleet.workload.is_per_node() {
            steps.extend([ModelStep::ReleaseToNext(None), ModelStep::Strategy(StatefulSetStrategy::RollingUpdate)]);
        }
        steps
    }
}
