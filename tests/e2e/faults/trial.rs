//! The faults that a workload is run under.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use yurt_fault_proxy::Fault;

use super::{
    run::{Clean, ELECTED, Run, Stop},
    stage::Stage,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trial {
    /// One run for each write, in which the manager is killed after that write.
    KillAfterEachInTurn,
    /// One run, in which the manager is killed after every write.
    CrashLoop,
    /// The fault strikes up to this often in each step.
    Proxy(Fault, usize),
    Freeze,
    Detour,
    ApiServerRestart,
    EtcdRestart,
    /// etcd goes back to how it was after the first step.
    Restore,
}

pub(super) const TRIALS: [(&str, Trial); 14] = [
    ("crash-loop", Trial::CrashLoop),
    ("lost-reply", Trial::Proxy(Fault::LostReply, 8)),
    ("refusals", Trial::Proxy(Fault::Refusal, 10)),
    ("lag", Trial::Proxy(Fault::Lag, 4)),
    ("drop", Trial::Proxy(Fault::Drop, 2)),
    ("expiry", Trial::Proxy(Fault::Expiry, 2)),
    ("broken-list", Trial::Proxy(Fault::BrokenList, 5)),
    ("freeze", Trial::Freeze),
    ("detour", Trial::Detour),
    ("silence", Trial::Proxy(Fault::Silence, 1)),
    ("kill", Trial::KillAfterEachInTurn),
    ("apiserver", Trial::ApiServerRestart),
    ("etcd", Trial::EtcdRestart),
    ("restore", Trial::Restore),
];

/// A workload, and what it must do under any fault.
pub(super) struct Subject<'a> {
    pub(super) stage: &'a Stage<'a>,
    pub(super) clean: Clean,
    pub(super) seed: u64,
}

impl<'a> Subject<'a> {
    /// Returns how often the fault struck. A restart concerns every workload, so it is not begun here.
    pub(super) fn undergo(&self, trial: Trial) -> Result<usize> {
        let Self { stage, ref clean, seed } = *self;
        match trial {
            Trial::KillAfterEachInTurn => {
                let mut kills = 0;
                while self.kill_after(kills + 1).with_context(|| format!("killed after write {}", kills + 1))? {
                    kills += 1;
                }
                Ok(kills)
            }
            Trial::CrashLoop => {
                let (mut run, mut kills) = (Run::start(stage, seed, |proxy| proxy.hold_after(1)), 0);
                while run.advance(clean, |_| {})? == Stop::Held {
                    kills += 1;
                    ensure!(kills < clean.writes * 5, "{kills} writes did not do the work of {}", clean.writes);
                    run.crash(|proxy| proxy.hold_after(1));
                }
                Ok(kills)
            }
            Trial::Proxy(fault, times) => {
                let mut run = Run::start(stage, seed, |proxy| proxy.inject(fault, times));
                let before_step = |run: &mut Run<'_>| match fault {
                    // Each time costs 90 s.
                    Fault::Silence => {}
                    // Lists are made at a start.
                    Fault::BrokenList => run.crash(|proxy| proxy.inject(fault, times)),
                    _ => run.proxy.inject(fault, times),
                };
                run.advance(clean, before_step)?;
                Ok(run.proxy.strikes())
            }
            Trial::Freeze => {
                let mut run = self.held_midway(ELECTED)?;
                run.freeze_and_thaw()?;
                self.finish(run)
            }
            Trial::Detour => Run::start(stage, seed, |_| {}).take_detour(clean).map(|()| stage.workload.detour.len()),
            Trial::ApiServerRestart | Trial::EtcdRestart | Trial::Restore => {
                unreachable!("a restart is shared by all workloads")
            }
        }
    }

    /// Says whether the run had that many writes.
    fn kill_after(&self, writes: usize) -> Result<bool> {
        let mut run = Run::start(self.stage, self.seed, |proxy| proxy.hold_after(writes));
        if run.advance(&self.clean, |_| {})? == Stop::Arrived {
            return Ok(false);
        }
        run.crash(|_| {});
        self.finish(run).map(|_| true)
    }

    /// A run whose manager waits for the reply to one of its writes.
    pub(super) fn held_midway(&self, flags: &[&str]) -> Result<Run<'a>> {
        let writes = Rng::with_seed(self.seed).usize(1..=self.clean.writes.div_ceil(2));
        let mut run = Run::start_with(self.stage, flags, self.seed, |proxy| proxy.hold_after(writes));
        ensure!(run.advance(&self.clean, |_| {})? == Stop::Held, "it made fewer than {writes} writes");
        Ok(run)
    }

    pub(super) fn finish(&self, mut run: Run<'_>) -> Result<usize> {
        run.advance(&self.clean, |_| {}).map(|_| 1)
    }
}
