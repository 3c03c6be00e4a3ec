//! The things that can happen next.

use fastrand::Rng;
use yurt_api::keys::ROLLOUT_POLICY;

use super::{ModelRun, POOLS, pool_named};
use crate::fleet::{DEADLINE, DesiredSpec, POLICY_NAME, PoolSetup, StatefulSetStrategy, TICK, WorkloadKind};

/// A `&str` is a pool, and a `u64` is seconds.
#[derive(Clone, Debug)]
pub(super) enum ModelStep {
    Run(u64),
    FreezeApiServer(u64),
    StopManager(u64),
    RestartManager,

    Release(String),
    ReleaseToNext(Option<String>),
    Tolerate(Option<&'static str>),
    Scale(usize),
    ScaleLab(Option<usize>),
    Strategy(StatefulSetStrategy),
    SelectorMistyped(bool),
    RaiseMaxUnavailable,
    Retry,

    Paused(bool),
    WindowOpen(bool),
    PolicyMisspelt(bool),

    /// With the label `channel=next`, or without.
    AddPool(&'static str, bool),
    RemovePool(&'static str),
    Next(&'static str, bool),
    Store(&'static str, bool),
    Selected(&'static str, bool),
    /// A pool or a node.
    Online(String, bool),
    Failing(&'static str, bool),

    SetImageByHand(&'static str),
    RolloutUndo(&'static str),
    RolloutRestart(&'static str),
    DeletePods(String),

    BackUpRecords,
    RestoreRecords,
    CopyInRecords,
    LoseRecords,
    LoseOneRecord(usize),
}

impl ModelStep {
    /// `number` makes a new image's name.
    pub(super) fn choose(run: &ModelRun, number: usize, random: &mut Rng) -> Self {
        loop {
            let step = match random.u8(..100) {
                0..30 => Some(Self::Run(TICK * random.choice([1, 2, 4, 7, 12, 20]).unwrap())),
                30..49 => Self::edit(run, number, random),
                49..63 => Self::change_of_pool(run, random),
                63..68 => Self::hand_edit(run, random),
                68..72 => Some(Self::obstacle(random)),
                72..89 => Self::relief(run, random),
                _ => Some(Self::mishap(random)),
            };
            if let Some(step) = step {
                return step;
            }
        }
    }

    fn edit(run: &ModelRun, number: usize, random: &mut Rng) -> Option<Self> {
        let workload = run.fleet.workload;
        let image = format!("{}:{number}", random.choice(["app", "app", "app", "broken", "broken", "lab-only"])?);
        Some(match random.u8(..20) {
            0..7 => Self::Release(image),
            7..10 => Self::Release(random.choice(run.releases.iter().rev().take(4).skip(1))?.clone()),
            10 => Self::Retry,
            _ if workload.is_per_node() => return None,
            11..14 => Self::ReleaseToNext(Some(image).filter(|_| random.u8(..5) > 0)),
            14..16 => Self::Tolerate(random.choice(POOLS).filter(|_| random.u8(..4) > 0)),
            16 => Self::Scale(random.usize(1..=3)),
            17 => Self::ScaleLab(Some(0)),
            _ if workload == WorkloadKind::StatefulSets => {
                Self::Strategy(random.choice([StatefulSetStrategy::OnDelete, StatefulSetStrategy::Partition])?)
            }
            _ => return None,
        })
    }

    fn change_of_pool(run: &ModelRun, random: &mut Rng) -> Option<Self> {
        let (fleet, name) = (&run.fleet, random.choice(POOLS)?);
        let has_tweaks = !fleet.workload.is_per_node();
        let Some(pool) = fleet.pools.get(name) else {
            return Some(Self::AddPool(name, has_tweaks && random.u8(..4) == 0));
        };
        Some(match random.u8(..14) {
            0..3 => Self::Online(name.into(), false),
            3 => Self::Online(random.choice(fleet.sites_in(name))?, false),
            4 => Self::Failing(name, true),
            5 => Self::RemovePool(name),
            6 => Self::Store(name, !pool.store),
            _ if !has_tweaks => return None,
            7 => Self::Selected(name, false),
            8 => Self::SelectorMistyped(true),
            _ => Self::Next(name, !pool.next),
        })
    }

    fn hand_edit(run: &ModelRun, random: &mut Rng) -> Option<Self> {
        // The canary is where a hand edit can do most harm.
        let pool = if random.bool() { "lab" } else { random.choice(POOLS)? };
        let site = random.choice(run.fleet.sites_in(pool))?;
        match (run.fleet.workload, random.u8(..4)) {
            (WorkloadKind::StaticSet, _) => None,
            (WorkloadKind::DaemonSet, _) | (WorkloadKind::StatefulSets, 0) => {
                run.fleet.kubernetes.kubelets.is_online(&site).then_some(Self::DeletePods(site))
            }
            (_, 0) => Some(Self::RolloutUndo(pool)),
            (_, 1) => Some(Self::RolloutRestart(pool)),
            _ => Some(Self::SetImageByHand(pool)),
        }
    }

    fn obstacle(random: &mut Rng) -> Self {
        match random.u8(..5) {
            0..2 => Self::Paused(true),
            2..4 => Self::WindowOpen(false),
            _ => Self::PolicyMisspelt(true),
        }
    }

    /// Ends something that holds rollouts up. Without this, most runs would spend their time waiting.
    fn relief(run: &ModelRun, random: &mut Rng) -> Option<Self> {
        let (fleet, holds) = (&run.fleet, &run.checker.holds);
        let kubelets = &fleet.kubernetes.kubelets;
        let mut steps: Vec<_> = kubelets.offline.iter().map(|site| Self::Online(site.clone(), true)).collect();
        for name in POOLS.into_iter().filter(|name| fleet.pools.contains_key(*name)) {
            steps.extend(kubelets.failing.contains(&fleet.sites_in(name)[0]).then_some(Self::Failing(name, false)));
            steps.extend((!fleet.pools[name].selected).then_some(Self::Selected(name, true)));
        }
        let others = [
            (holds.paused, Self::Paused(false)),
            (holds.window_closed, Self::WindowOpen(true)),
            (holds.policy_missing, Self::PolicyMisspelt(false)),
            (!fleet.pools.contains_key("lab"), Self::AddPool("lab", false)),
            (fleet.spec.selector == MISTYPED, Self::SelectorMistyped(false)),
            (fleet.spec.lab_replicas.is_some(), Self::ScaleLab(None)),
            (
                fleet.spec.strategy != StatefulSetStrategy::RollingUpdate,
                Self::Strategy(StatefulSetStrategy::RollingUpdate),
            ),
        ];
        steps.extend(others.into_iter().filter(|(applies, _)| *applies).map(|(_, step)| step));
        random.choice(steps)
    }

    fn mishap(random: &mut Rng) -> Self {
        match random.u8(..12) {
            0..2 => Self::FreezeApiServer(2 * DEADLINE),
            2 => Self::StopManager(2 * DEADLINE),
            3..5 => Self::RestartManager,
            5..7 => Self::BackUpRecords,
            7..9 => Self::RestoreRecords,
            9 => Self::CopyInRecords,
            10 => Self::LoseRecords,
            _ => Self::LoseOneRecord(random.usize(..8)),
        }
    }

    pub(super) fn apply(&self, run: &mut ModelRun) {
        let fleet = &mut run.fleet;
        match self.clone() {
            Self::Run(seconds) => fleet.run(seconds),
            Self::FreezeApiServer(seconds) => fleet.freeze_api_server(seconds),
            Self::StopManager(seconds) => fleet.stop_manager_for(seconds),
            Self::RestartManager => fleet.restart_manager(),

            Self::Release(image) => {
                fleet.release(&image);
                run.releases.push(image);
            }
            Self::ReleaseToNext(image) => fleet.edit(|spec| spec.next_image = image),
            Self::Tolerate(pool) => fleet.edit(|spec| spec.tolerant_pool = pool.map(Into::into)),
            Self::Scale(replicas) => fleet.edit(|spec| spec.replicas = Some(replicas)),
            Self::ScaleLab(replicas) => fleet.edit(|spec| spec.lab_replicas = replicas),
            Self::Strategy(strategy) => fleet.edit(|spec| spec.strategy = strategy),
            Self::SelectorMistyped(wrong) => {
                fleet.edit(|spec| spec.selector = if wrong { MISTYPED } else { DesiredSpec::of("").selector });
            }
            Self::RaiseMaxUnavailable => fleet.edit(|spec| spec.max_unavailable = "100%"),
            Self::Retry => fleet.retry(),

            Self::Paused(paused) => fleet.set_paused(paused),
            Self::WindowOpen(open) => fleet.set_window_open(open),
            Self::PolicyMisspelt(wrong) => {
                fleet.annotate(ROLLOUT_POLICY, Some(if wrong { "carefull" } else { POLICY_NAME }));
            }

            Self::AddPool(name, next) => fleet.add_pool(name, PoolSetup { next, ..pool_named(name) }),
            Self::RemovePool(name) => fleet.remove_pool(name),
            Self::Next(name, next) => fleet.relabel(name, |pool| pool.next = next),
            Self::Store(name, store) => fleet.relabel(name, |pool| pool.store = store),
            Self::Selected(name, selected) => fleet.relabel(name, |pool| pool.selected = selected),
            Self::Online(place, online) => fleet.set_online(&place, online),
            Self::Failing(pool, failing) => fleet.set_failing(pool, failing),

            Self::SetImageByHand(pool) => fleet.kubectl_set_image(pool, "app:by-hand"),
            Self::RolloutUndo(pool) => fleet.kubectl_rollout_undo(pool),
            Self::RolloutRestart(pool) => fleet.kubectl_rollout_restart(pool),
            Self::DeletePods(site) => fleet.kubectl_delete_pods(&site),

            Self::BackUpRecords => run.backup = fleet.back_up_records(),
            Self::RestoreRecords => fleet.restore_records(&run.backup),
            Self::CopyInRecords => fleet.copy_in_records(&run.backup),
            Self::LoseRecords => fleet.lose_records(),
            Self::LoseOneRecord(position) => fleet.lose_one_record(position),
        }
    }
}

const MISTYPED: &str = "egde";
