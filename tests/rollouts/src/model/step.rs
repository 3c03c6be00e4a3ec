//! The things that can happen next.

use fastrand::Rng;
use serde_json::json;
use yurt_api::keys::ROLLOUT_POLICY;

use super::{ModelRun, POOLS, STORES, pool_named, verb::ModelVerb};
use crate::fleet::{DEADLINE, DesiredSpec, POLICY_NAME, PoolSetup, StatefulSetStrategy, TICK, WorkloadKind};

/// A `&str` is a pool, and a `u64` is seconds.
#[derive(Clone, Debug)]
pub(super) enum ModelStep {
    Run(u64),
    FreezeApiServer(u64),
    StopManager(u64),
    RestartManager,
    /// The manager dies after this many of the writes that the step leads to, and is started again.
    CrashIn(usize, Box<Self>),

    Act(ModelVerb),
    /// It names an earlier rollout.
    ActTooLate(ModelVerb),
    /// Deletes an action that has been applied and creates it again, as a tool that syncs from Git would.
    Recreate(usize),
    DeletePauseOrPin(usize),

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
    FreezeFor(u64),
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
    BadHardware(&'static str, bool),
    /// No pull makes progress there.
    SlowLink(&'static str, bool),
    SourceDown(bool),
    FailOneReading(&'static str),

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
    pub(super) fn choose(run: &ModelRun, taken: &[Self], random: &mut Rng) -> Self {
        // It makes a new image's name.
        let number = taken.len();
        if let Some(step) = Self::sequel(run, taken, random) {
            return step;
        }
        loop {
            let step = match random.u8(..100) {
                // Waiting at rest tests little.
                0..8 if run.fleet.is_complete() && run.good_revisions.len() > 1 => Self::action(run, random),
                0..20 if run.fleet.is_complete() => Self::edit(run, number, random),
                0..26 => Some(Self::Run(TICK * random.choice([1, 2, 4, 7, 12, 20]).unwrap())),
                26..40 => Self::edit(run, number, random),
                40..50 => Self::change_of_pool(run, random),
                50..53 => Self::hand_edit(run, random),
                53..59 => Self::obstacle(run, random),
                59..76 => random.choice(Self::remedies(run)),
                76..92 => Self::action(run, random),
                _ => Some(Self::mishap(random)),
            };
            match step.filter(|step| step.is_possible(run)) {
                Some(step @ (Self::Act(_) | Self::Release(_))) if random.u8(..6) == 0 => {
                    return Self::CrashIn(random.usize(..4), Box::new(step));
                }
                Some(step) => return step,
                None => {}
            }
        }
    }

    /// Some holds and verbs are reached only by steps in a certain order, which chance alone seldom gives.
    fn sequel(run: &ModelRun, taken: &[Self], random: &mut Rng) -> Option<Self> {
        let release = Self::Release(format!("app:{}", taken.len()));
        match taken {
            // A release that completes gives the run something to undo.
            [] => (random.u8(..3) == 0).then_some(release),
            [Self::Release(_)] => Some(Self::Act(ModelVerb::PromoteFull)),
            [Self::Release(_), _] => Some(Self::Run(20 * TICK)),
            _ if random.bool() => None,
            [.., Self::Release(_) | Self::SourceDown(true)] => Some(Self::Run(4 * TICK)),
            [.., Self::WindowOpen(false) | Self::FreezeFor(1..) | Self::Act(ModelVerb::Pause)] => Some(release),
            [.., Self::SelectorMistyped(true)] => ModelVerb::fitting(run, random).map(Self::Act),
            _ => None,
        }
    }

    /// A step that was possible may no longer be, once earlier ones are left out.
    pub(super) fn is_possible(&self, run: &ModelRun) -> bool {
        let (exists, actions) = (|pool: &str| run.fleet.pools.contains_key(pool), &run.checker.actions);
        match self {
            Self::AddPool(pool, _) => !exists(pool),
            Self::RemovePool(pool) | Self::Next(pool, _) | Self::Store(pool, _) | Self::Selected(pool, _) => {
                exists(pool)
            }
            Self::DeletePods(site) => run.fleet.kubernetes.kubelets.is_online(site),
            Self::ActTooLate(ModelVerb::Pause | ModelVerb::Pin { .. }) => false,
            Self::ActTooLate(_) => !actions.old_ids.is_empty(),
            Self::Recreate(_) => !actions.applied.is_empty(),
            Self::DeletePauseOrPin(_) => !actions.in_force.is_empty(),
            Self::SlowLink(..) => run.setup.pulls_ahead,
            Self::SourceDown(_) | Self::FailOneReading(_) => run.setup.check.is_some(),
            _ => true,
        }
    }

    fn action(run: &ModelRun, random: &mut Rng) -> Option<Self> {
        Some(match random.u8(..18) {
            0..6 => Self::Act(ModelVerb::fitting(run, random)?),
            6..13 => Self::Act(ModelVerb::any(random)?),
            13..15 => Self::ActTooLate(ModelVerb::fitting(run, random).or_else(|| ModelVerb::any(random))?),
            15 => Self::Recreate(random.usize(..2)),
            _ => Self::DeletePauseOrPin(random.usize(..2)),
        })
    }

    fn edit(run: &ModelRun, number: usize, random: &mut Rng) -> Option<Self> {
        let workload = run.fleet.workload;
        let mut names = vec!["app", "app", "app", "app", "broken", "lab-only"];
        names.extend(run.setup.check.iter().flat_map(|_| ["wrong"; 2]));
        names.extend(if run.setup.pulls_ahead { &["missing"; 2][..] } else { &[] });
        let image = format!("{}:{number}", random.choice(names)?);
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
        Some(match random.u8(..15) {
            0..2 => Self::Online(name.into(), false),
            2 => Self::Online(random.choice(fleet.sites_in(name))?, false),
            3 => Self::BadHardware(name, true),
            4 => Self::Failing(name, true),
            5 => Self::RemovePool(name),
            6 => Self::Store(name, !pool.store),
            _ if !has_tweaks => return None,
            7 => Self::Selected(name, false),
            8..10 => Self::SelectorMistyped(true),
            _ => Self::Next(name, !pool.next),
        })
    }

    fn hand_edit(run: &ModelRun, random: &mut Rng) -> Option<Self> {
        // The canary is where a hand edit can do most harm.
        let pool = if random.bool() { "lab" } else { random.choice(POOLS)? };
        let site = random.choice(run.fleet.sites_in(pool))?;
        match (run.fleet.workload, random.u8(..4)) {
            (WorkloadKind::StaticSet, _) => None,
            (WorkloadKind::DaemonSet, _) | (WorkloadKind::StatefulSets, 0) => Some(Self::DeletePods(site)),
            (_, 0) => Some(Self::RolloutUndo(pool)),
            (_, 1) => Some(Self::RolloutRestart(pool)),
            _ => Some(Self::SetImageByHand(pool)),
        }
    }

    fn obstacle(run: &ModelRun, random: &mut Rng) -> Option<Self> {
        let pool = random.choice(POOLS).filter(|pool| run.fleet.pools.contains_key(*pool))?;
        Some(match random.u8(..12) {
            0..8 if !run.source_is_down && !run.fleet.pools_under_check().is_empty() => Self::SourceDown(true),
            0 => Self::Paused(true),
            1..3 => Self::WindowOpen(false),
            3..5 => Self::FreezeFor(TICK * random.u64(5..40)),
            5 => Self::PolicyMisspelt(true),
            6..8 => Self::SlowLink(pool, true),
            8..11 => Self::SourceDown(true),
            _ => Self::FailOneReading(pool),
        })
    }

    /// Each ends something that holds rollouts up. Without them, most runs would spend their time waiting.
    pub(super) fn remedies(run: &ModelRun) -> Vec<Self> {
        let (fleet, holds) = (&run.fleet, &run.checker.holds);
        let kubelets = &fleet.kubernetes.kubelets;
        let mut steps: Vec<_> = kubelets.offline.iter().map(|site| Self::Online(site.clone(), true)).collect();
        for name in POOLS.into_iter().filter(|name| fleet.pools.contains_key(*name)) {
            let site = &fleet.sites_in(name)[0];
            steps.extend(kubelets.failing.contains(site).then_some(Self::Failing(name, false)));
            steps.extend(kubelets.bad_hardware.contains_key(site).then_some(Self::BadHardware(name, false)));
            steps.extend((!fleet.pools[name].selected).then_some(Self::Selected(name, true)));
        }
        let slow = POOLS.into_iter().filter(|name| fleet.kubernetes.pulls.slow_links.contains(*name));
        steps.extend(slow.map(|name| Self::SlowLink(name, false)));
        let others = [
            (holds.paused, Self::Paused(false)),
            (holds.window_closed, Self::WindowOpen(true)),
            (holds.policy_missing, Self::PolicyMisspelt(false)),
            (fleet.is_frozen(), Self::FreezeFor(0)),
            (run.source_is_down || run.noisy_pool.is_some(), Self::SourceDown(false)),
            (run.checker.actions.is_paused(), Self::Act(ModelVerb::Resume)),
            (fleet.state() == "Waiting/AwaitingApproval", Self::Act(ModelVerb::Approve { wave: STORES })),
            (!fleet.pools.contains_key("lab"), Self::AddPool("lab", false)),
            (fleet.spec.selector == MISTYPED, Self::SelectorMistyped(false)),
            (fleet.spec.lab_replicas.is_some(), Self::ScaleLab(None)),
            (
                fleet.spec.strategy != StatefulSetStrategy::RollingUpdate,
                Self::Strategy(StatefulSetStrategy::RollingUpdate),
            ),
        ];
        steps.extend(others.into_iter().filter(|(applies, _)| *applies).map(|(_, step)| step));
        steps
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
        let (fleet, actions) = (&mut run.fleet, &run.checker.actions);
        match self.clone() {
            Self::Run(seconds) => fleet.run(seconds),
            Self::FreezeApiServer(seconds) => fleet.freeze_api_server(seconds),
            Self::StopManager(seconds) => fleet.stop_manager_for(seconds),
            Self::RestartManager => fleet.restart_manager(),
            Self::CrashIn(writes, step) => {
                fleet.crash_after = Some(writes);
                step.apply(run);
            }

            Self::Act(verb) => drop(run.fleet.act(&verb.to_spec(run))),
            Self::ActTooLate(verb) => {
                let mut spec = verb.to_spec(run);
                spec["rollout"] = json!(actions.old_ids.last());
                run.fleet.act(&spec);
            }
            Self::Recreate(age) => {
                let (name, spec) = actions.applied.iter().rev().cycle().nth(age).unwrap();
                fleet.delete_action(name);
                fleet.act_as(name, spec);
            }
            Self::DeletePauseOrPin(position) => {
                fleet.delete_action(&actions.in_force[position % actions.in_force.len()].name);
            }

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
            Self::FreezeFor(seconds) => fleet.freeze_for(seconds),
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
            Self::BadHardware(pool, is_bad) => fleet.set_bad_hardware(pool, is_bad),
            Self::SlowLink(pool, is_slow) => fleet.set_slow_link(pool, is_slow),
            Self::SourceDown(is_down) => (run.source_is_down, run.noisy_pool) = (is_down, None),
            Self::FailOneReading(pool) => run.noisy_pool = Some(pool),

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
