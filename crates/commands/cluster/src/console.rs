//! Progress and questions on standard error: one changing line on a terminal, a line for each task elsewhere.

use std::{
    io::{self, Write},
    thread,
    time::Duration,
};

use anyhow::Result;
use indicatif::{FormattedDuration, ProgressBar, ProgressFinish, ProgressStyle};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::oneshot,
};

use crate::{AnsibleEvent, ClusterPlan, Frontend, RunOptions, StateFolder, execute};

pub struct Console {
    assume_yes: bool,
    line: ProgressBar,
    task: String,
    hosts: Vec<String>,
}

impl Console {
    /// Executes the plan. An interrupt, a hang-up or a request to terminate stops it.
    pub async fn run(plan: &ClusterPlan, options: &RunOptions, store: &StateFolder, assume_yes: bool) -> Result<()> {
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut signals, cancel) = (signal(kind)?, options.cancel.clone());
            tokio::spawn(async move {
                signals.recv().await;
                cancel.cancel();
            });
        }
        let style = ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}")?;
        let line = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        line.enable_steady_tick(Duration::from_millis(200));
        let mut console = Self { assume_yes, line, task: String::new(), hosts: Vec::new() };
        let result = execute(plan, options, store, &mut console).await;
        if result.is_ok() {
            console.end_task();
        }
        result
    }

    fn say(&self, text: &str) {
        self.line.suspend(|| writeln!(io::stderr(), "{text}").ok());
    }

    fn status(&self) -> String {
        match self.hosts.as_slice() {
            [] => self.task.clone(),
            [first, _, _, _, _, ..] => format!("{} ({first} and {} more)", self.task, self.hosts.len() - 1),
            hosts => format!("{} ({})", self.task, hosts.join(", ")),
        }
    }

    fn end_task(&mut self) {
        if self.line.is_hidden() && !self.hosts.is_empty() {
            self.say(&format!("{}   {}", FormattedDuration(self.line.elapsed()), self.status()));
        }
        self.hosts.clear();
    }
}

impl Frontend for Console {
    fn note(&mut self, text: &str) {
        self.say(text);
    }

    fn event(&mut self, event: &AnsibleEvent) {
        match event {
            AnsibleEvent::Play { name } => {
                self.end_task();
                self.say(&format!("{} {name}", FormattedDuration(self.line.elapsed())));
            }
            AnsibleEvent::Task { name } => {
                self.end_task();
                self.task.clone_from(name);
            }
            AnsibleEvent::Done { host, .. } => self.hosts.push(host.clone()),
            AnsibleEvent::Failed(failure) => self.hosts.push(format!("{} failed", failure.host)),
            AnsibleEvent::End { .. } => self.end_task(),
        }
        self.line.set_message(self.status());
    }

    async fn confirm(&mut self, plan: &ClusterPlan) -> bool {
        if self.assume_yes {
            return true;
        }
        self.line.disable_steady_tick();
        self.say(&format!("{} on the cluster {} will:", plan.operation, plan.cluster));
        for step in &plan.steps {
            let hosts = if step.limit.is_empty() { String::new() } else { format!(" ({})", step.limit.join(",")) };
            self.say(&format!("  {}{hosts}", step.title));
        }
        self.say("Type the cluster's name to go on:");
        // A thread of its own, since the runtime would wait for a blocked read before it ends.
        let (sender, answer) = oneshot::channel();
        thread::spawn(move || sender.send(io::stdin().lines().next()));
        let answer = answer.await;
        self.line.enable_steady_tick(Duration::from_millis(200));
        matches!(answer, Ok(Some(Ok(line))) if line.trim() == plan.cluster)
    }
}
