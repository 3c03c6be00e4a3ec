//! One run of a workload: a manager behind a proxy, taken through the steps.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::Value;
use yurt_fault_proxy::{Fault, Proxy, Write};
use yurt_testbed::{Manager, ManagerSetup, PATIENCE, Signal, wait_until};

use super::{
    kubernetes,
    outcome::{Harm, State},
    stage::Stage,
    workload::Step,
};

const MOST_WRITES_IN_A_STEP: usize = 300;
const TICK: Duration = Duration::from_millis(40);
pub(super) const ALONE: &[&str] = &["--leader-elect=false"];
pub(super) const ELECTED: &[&str] =
    &["--leader-elect-lease-duration=7s", "--leader-elect-renew-deadline=6s", "--leader-elect-retry-period=500ms"];

/// What a run without faults does.
pub(super) struct Clean {
    /// After each step.
    pub(super) states: Vec<State>,
    pub(super) writes: usize,
    /// Each object that the manager created, as the server first stored it.
    pub(super) created: State,
    pub(super) harm: Harm,
}

impl Clean {
    pub(super) fn summary(&self) -> String {
        format!(
            "{} writes, {} fields",
            self.writes,
            self.states.iter().chain([&self.created]).map(State::len).sum::<usize>()
        )
    }
}

pub(super) struct Run<'a> {
    stage: &'a Stage<'a>,
    /// Before the proxy, so that it ends first.
    manager: Manager,
    setup: ManagerSetup,
    pub(super) proxy: Proxy,
    /// Those that went through an earlier proxy.
    earlier_writes: Vec<Write>,
    /// How many of the proxy's writes were made before a restore.
    rewound_writes: usize,
    step: usize,
    edits_done: usize,
}

/// Why waiting ended.
#[derive(PartialEq, Eq)]
pub(super) enum Stop {
    Arrived,
    Held,
}

impl<'a> Run<'a> {
    pub(super) fn start(stage: &'a Stage<'a>, seed: u64, prepare: impl FnOnce(&Proxy)) -> Self {
        Self::start_with(stage, ALONE, seed, prepare)
    }

    pub(super) fn start_with(stage: &'a Stage<'a>, flags: &[&str], seed: u64, prepare: impl FnOnce(&Proxy)) -> Self {
        stage.reset();
        let proxy = stage.proxy(seed);
        prepare(&proxy);
        let setup = stage.setup.clone().flags(flags).server(proxy.url(), stage.ca());
        Self {
            stage,
            manager: setup.spawn(),
            setup,
            proxy,
            earlier_writes: Vec::new(),
            rewound_writes: 0,
            step: 0,
            edits_done: 0,
        }
    }

    /// Runs without faults. A step is over when it shows what it should, and a new manager finds nothing to write.
    pub(super) fn clean(stage: &'a Stage<'a>) -> Result<Clean> {
        let (mut run, mut states) = (Self::start(stage, 0, |_| {}), Vec::new());
        for step in &stage.workload.steps {
            run.edits_done = 0;
            for restarts in 0.. {
                ensure!(restarts < 10, "it keeps writing after a restart: {:?}", run.proxy.attempts().last());
                run.pursue(step, true, |objects| step.unmet(objects))?;
                if run.writes_after_restart()?.is_empty() {
                    break;
                }
            }
            states.push(State::of(&stage.objects()?, &stage.workload.generated));
        }
        let writes = run.proxy.writes(0);
        if let Some(write) = writes.iter().find(|write| !stage.compares(&write.resource)) {
            bail!("it writes {}, which is not compared", write.path);
        }
        let created = writes.iter().filter(|write| write.code == 201).map(|write| serde_json::from_slice(&write.reply));
        let created = State::of(&created.collect::<Result<Vec<Value>, _>>()?, &stage.workload.generated);
        Ok(Clean { states, writes: writes.len(), created, harm: Harm::of(&writes, &stage.workload.generated) })
    }

    /// Goes on until the proxy holds a write, or until every step has given the clean run's state.
    pub(super) fn advance(&mut self, clean: &Clean, mut before_step: impl FnMut(&mut Self)) -> Result<Stop> {
        let workload = self.stage.workload;
        while let Some(step) = workload.steps.get(self.step) {
            before_step(self);
            let (expected, is_last) = (&clean.states[self.step], self.step + 1 == workload.steps.len());
            let differs = |objects: &[Value]| State::of(objects, &workload.generated).difference_from(expected);
            if self.pursue(step, is_last, differs)? == Stop::Held {
                return Ok(Stop::Held);
            }
            (self.step, self.edits_done) = (self.step + 1, 0);
        }
        let writes = [self.earlier_writes.clone(), self.proxy.writes(self.rewound_writes)].concat();
        if let Some(excess) = Harm::of(&writes, &workload.generated).beyond(&clean.harm) {
            bail!(excess);
        }
        // Keys differ from run to run, so only the manager can tell whether they belong together.
        if workload.compares.contains_key("Secret") {
            self.proxy.inject(Fault::Refusal, 0);
            let repairs = self.writes_after_restart()?;
            ensure!(repairs.is_empty(), "a new manager had to repair {repairs:?}");
        }
        Ok(Stop::Arrived)
    }

    pub(super) fn take_first_step(&mut self, clean: &Clean) -> Result<()> {
        let workload = self.stage.workload;
        let differs = |objects: &[Value]| State::of(objects, &workload.generated).difference_from(&clean.states[0]);
        self.pursue(&workload.steps[0], true, differs)?;
        (self.step, self.edits_done) = (1, 0);
        Ok(())
    }

    /// Takes the remaining steps, and then forgets them and their writes, as a restore is about to.
    pub(super) fn finish_and_rewind(&mut self, clean: &Clean) -> Result<()> {
        let (step, writes) = (self.step, self.proxy.writes(0));
        self.advance(clean, |_| {})?;
        (self.step, self.earlier_writes, self.rewound_writes) = (step, writes, self.proxy.write_count());
        Ok(())
    }

    /// The first step, then the detour, which must end where the first step did.
    pub(super) fn take_detour(&mut self, clean: &Clean) -> Result<()> {
        let workload = self.stage.workload;
        let direct = clean.states[0].clone().without(&workload.history);
        let differs = |objects: &[Value]| {
            State::of(objects, &workload.generated).without(&workload.history).difference_from(&direct)
        };
        self.pursue(&workload.steps[0], true, differs)?;
        for step in &workload.detour {
            (self.step, self.edits_done) = (self.step + 1, 0);
            self.pursue(step, true, |objects| step.unmet(objects))?;
        }
        self.pursue(&Step::default(), true, differs).map(drop)
    }

    /// Kills the manager, loses whatever the proxy holds, and starts another.
    pub(super) fn crash(&mut self, prepare: impl FnOnce(&Proxy)) {
        self.manager.kill();
        self.proxy.sever();
        wait_until("the dead manager's writes to end", || self.proxy.is_idle());
        prepare(&self.proxy);
        self.manager = self.setup.spawn();
    }

    /// Freezes the leader while it waits for a reply, and thaws it once another replica has its Lease.
    pub(super) fn freeze_and_thaw(&mut self) -> Result<()> {
        // A request that is already on its way cannot be called back.
        wait_until("the leader to send what it has begun", || {
            let before = self.proxy.attempts();
            sleep(Duration::from_millis(500));
            self.proxy.attempts() == before
        });
        self.manager.signal(Signal::STOP);
        let proxy = self.stage.proxy(0);
        self.setup = self.setup.replica().server(proxy.url(), self.stage.ca());
        let frozen = std::mem::replace(&mut self.manager, self.setup.spawn());
        let old_proxy = std::mem::replace(&mut self.proxy, proxy);
        self.manager.wait_leading();

        let before = old_proxy.attempts().len();
        old_proxy.release();
        wait_until("the frozen leader's last writes to land", || old_proxy.is_idle());
        frozen.signal(Signal::CONT);
        let code = frozen.wait_exit();
        let late = old_proxy.attempts().split_off(before);
        ensure!(late.is_empty(), "the thawed leader went on with {late:?}");
        ensure!(code == Some(1), "the thawed leader ended with {code:?}");
        self.earlier_writes = old_proxy.writes(0);
        Ok(())
    }

    /// Makes the step's edits and plays Kubernetes until `objection` has none, and then, if asked, no work is queued.
    fn pursue(&mut self, step: &Step, rest: bool, objection: impl Fn(&[Value]) -> Option<String>) -> Result<Stop> {
        let (mut limit, mut last, mut seen) = (deadline(), None, self.proxy.write_count());
        let most = seen + MOST_WRITES_IN_A_STEP;
        // Nothing changes unless the manager or this loop writes, so the objects are read again only then.
        let mut read_at = None;
        while Instant::now() < limit {
            self.manager.assert_running();
            if self.proxy.is_holding() {
                return Ok(Stop::Held);
            }
            let writes = self.proxy.write_count();
            ensure!(writes < most, "it does not stop writing: {:?}", self.proxy.attempts().last());
            // A slow machine is no failure while the work goes on.
            if std::mem::replace(&mut seen, writes) != writes {
                limit = deadline();
            }
            if read_at != Some(writes) {
                let look = self.stage.edit(step, &mut self.edits_done).and_then(|()| self.stage.objects());
                (read_at, last) = match look.and_then(|all| Ok((kubernetes::react(self.stage, &all)?, all))) {
                    Ok((false, objects)) => (Some(writes), objection(&objects)),
                    Ok((true, _)) => (None, Some("Kubernetes is still at work".into())),
                    Err(error) => (None, Some(format!("the test's own request failed with {error}"))),
                };
            } else if last.is_none() && (!rest || self.is_at_rest()) && self.proxy.write_count() == writes {
                return Ok(if self.proxy.is_holding() { Stop::Held } else { Stop::Arrived });
            }
            sleep(if last.is_none() && rest { TICK * 4 } else { TICK });
        }
        Err(self.failure(&last.unwrap_or_else(|| "the manager does not come to rest".into())))
    }

    /// Every reconciler has started, and has finished every key that it was given.
    fn is_at_rest(&self) -> bool {
        let started = self.manager.log().matches(" started controller=").count();
        let metrics = self.manager.metrics();
        let series = |family: &'static str| {
            let values = metrics.lines().filter(move |line| line.starts_with(family));
            values.filter_map(|line| line.rsplit(' ').next()?.parse::<usize>().ok())
        };
        started > 0
            && started == series("workqueue_adds_total").count()
            && series("workqueue_adds_total").sum::<usize>()
                == series("controller_runtime_reconcile_total").sum::<usize>()
            && self.proxy.is_idle()
    }

    /// A new manager lists everything and plans everything, so if it writes nothing, nothing is left to do.
    fn writes_after_restart(&mut self) -> Result<Vec<String>> {
        let before = self.proxy.write_count();
        self.crash(|_| {});
        let deadline = deadline();
        while !self.is_at_rest() {
            if Instant::now() > deadline {
                return Err(self.failure("a new manager does not come to rest"));
            }
            sleep(TICK * 3);
        }
        Ok(self.proxy.writes(before).into_iter().map(|write| write.path).collect())
    }

    fn failure(&self, what: &str) -> anyhow::Error {
        let log = self.manager.log();
        let lines: Vec<&str> = log.lines().collect();
        anyhow!("in step {}: {what}\n  | {}", self.step + 1, lines[lines.len().saturating_sub(8)..].join("\n  | "))
    }
}

/// The usual patience, after the 90 s for which a watch may be silent. `YURT_FAULT_PATIENCE` gives other seconds.
fn deadline() -> Instant {
    let seconds = std::env::var("YURT_FAULT_PATIENCE").map(|text| text.trim().parse().expect("patience is in seconds"));
    Instant::now() + seconds.map_or(PATIENCE * 2, Duration::from_secs)
}
