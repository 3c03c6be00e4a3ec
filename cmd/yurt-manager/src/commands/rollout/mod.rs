//! `yurt-manager rollout`.

mod flags;

use std::{
    io::{Write, stderr},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Result, anyhow};
use clap::{ArgMatches, Command, FromArgMatches, Subcommand};
use tokio::signal::unix::{SignalKind, signal};
use yurt_api::{Kind, rolloutaction::Spec, text::one_line};
use yurt_install::Install;
use yurt_rollout_command::{
    ActionRequest, Deadline, FollowEvent, HistoryReport, NamespaceSearch, ProgressOutcome, ProgressReader, Workload,
    WorkloadArgument,
};
use yurt_runtime::{EnabledController, Reconciler, client::ApiClient, status_rows::Explains};
use yurt_simulator::Simulator;

use self::flags::{ActionFlags, RolloutTask, RolloutVerb, TargetFlags};
use super::{
    manager_flags::{GivenFlags, ManagerSetup},
    output::OutputFormat,
};

pub(crate) const NAME: &str = "rollout";

const NOTICE_AFTER: Duration = Duration::from_secs(3);

const EXAMPLES: &str = "Examples:
  yurt-manager rollout status yas/checkout --wait
  yurt-manager rollout approve yas/checkout --wave eu
  yurt-manager rollout abort yas/checkout -n shop --reason INC-88

Each verb but status and history creates a RolloutAction, and edits neither the workload nor its policy.
It exits 0 once that has taken effect, 1 if it is refused, stale or denied, and 2 on an error or without an answer.";

pub(super) fn command() -> Command {
    RolloutVerb::augment_subcommands(Command::new(NAME))
        .about("Follow a rollout; approve, promote, pause, abort, undo or retry it; pin a site")
        .after_help(EXAMPLES)
        .subcommand_required(true)
        .arg_required_else_help(true)
}

pub(super) fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let code = match RolloutVerb::from_arg_matches(matches)?.into() {
        RolloutTask::Status(target, timeout) => status(&target, timeout),
        RolloutTask::History(target) => history(&target),
        RolloutTask::Action(flags, spec) => act(&flags, *spec),
    };
    // An error may quote the server.
    code.map(ExitCode::from).map_err(|error| anyhow!(one_line(&format!("{error:#}"))))
}

impl TargetFlags {
    fn argument(&self) -> Result<WorkloadArgument> {
        WorkloadArgument::parse(&self.workload, self.namespace.as_deref())
    }

    /// Connects, finds the workload, and does `work`.
    fn run<T>(
        &self,
        search: NamespaceSearch,
        deadline: Deadline,
        work: impl AsyncFnOnce(&ApiClient, &Workload) -> Result<T>,
    ) -> Result<T> {
        let argument = self.argument()?;
        let kubeconfig = self.kubeconfig.as_deref().filter(|path| !path.as_os_str().is_empty());
        self.connection.run(kubeconfig, async |api| work(&api, &argument.locate(&api, search, deadline).await?).await)
    }
}

fn status(target: &TargetFlags, timeout: Option<Duration>) -> Result<u8> {
    let is_text = target.output.format == OutputFormat::Text;
    let controllers = ManagerSetup::parse([]).map(|setup| setup.install.controllers).unwrap_or_default();
    let deadline = timeout.map_or_else(Deadline::never, Deadline::after);
    let report = target.run(NamespaceSearch::Anywhere, deadline, async |api, workload| {
        let planner = controllers.iter().find_map(|controller| planner_of(controller, workload.kind));
        let mut reader = ProgressReader::new(api, workload, planner);
        match timeout {
            None => reader.read().await,
            Some(_) => reader.follow(deadline, |event| tell(&event, is_text)).await,
        }
    })?;
    if !(is_text && timeout.is_some()) {
        target.output.print(&report, |_| format!("{}\n{}\n", report.title(), report.line()))?;
    }
    if report.outcome == ProgressOutcome::InProgress {
        let cause = if timeout.is_some() { "the timeout has passed" } else { "add --wait to wait for its result" };
        writeln!(stderr(), "The rollout is still in progress; {cause}.").ok();
    }
    Ok(report.outcome.exit_code())
}

/// With `-o json` or `-o yaml`, standard output is kept for the one document at the end.
fn tell(event: &FollowEvent<'_>, is_text: bool) {
    let (line, is_output) = match event {
        FollowEvent::NewRollout(report) => (report.title(), is_text),
        FollowEvent::Progress(report) => (report.line(), is_text),
        FollowEvent::Outage(error) => (one_line(&format!("warning: {error}; trying again")), false),
    };
    if is_output {
        super::print(&format!("{line}\n")).ok();
    } else {
        writeln!(stderr(), "{line}").ok();
    }
}

fn history(target: &TargetFlags) -> Result<u8> {
    let report = target.run(NamespaceSearch::Anywhere, Deadline::never(), HistoryReport::read)?;
    target.output.print(&report, |_| report.to_text()).map(|()| 0)
}

fn act(flags: &ActionFlags, spec: Spec) -> Result<u8> {
    let request = ActionRequest::new(&flags.target.argument()?, spec)?;
    let deadline = Deadline::after(flags.timeout);
    let report = flags.target.run(NamespaceSearch::OnlySuggest, deadline, async |api, workload| {
        if flags.is_dry_run() {
            Box::pin(request.dry_run(api, workload, deadline, simulator(api, workload.kind))).await
        } else {
            with_notice(Box::pin(request.submit(api, workload, deadline, interruption()?))).await
        }
    })?;
    flags.target.output.print(&report, |_| report.to_text())?;
    Ok(report.outcome.exit_code())
}

/// In a large fleet the answer takes a while, and silence would look like a hang.
async fn with_notice<T>(mut answer: impl Future<Output = T> + Unpin) -> T {
    if let Ok(answer) = tokio::time::timeout(NOTICE_AFTER, &mut answer).await {
        return answer;
    }
    writeln!(stderr(), "Waiting for the manager…").ok();
    answer.await
}

/// Resolves at Ctrl-C, or when a pipeline is cancelled or the terminal closes.
fn interruption() -> Result<impl Future<Output = ()>> {
    let [interrupt, terminate, hangup] = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let (mut interrupt, mut terminate, mut hangup) = (signal(interrupt)?, signal(terminate)?, signal(hangup)?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// The cluster under the installed manager's flags, with only the controller that rolls out this kind.
async fn simulator(api: &ApiClient, kind: &'static Kind) -> Result<Simulator> {
    let setup = match GivenFlags::default().over_installed(api).await {
        Some(installed) => installed,
        None => ManagerSetup::parse([])?,
    };
    let Install { mut controllers, namespace, kinds, .. } = setup.install;
    controllers.retain(|controller| planner_of(controller, kind).is_some());
    Simulator::load(controllers, &namespace, &kinds, api).await
}

fn planner_of<'c>(controller: &'c EnabledController, kind: &'static Kind) -> Option<&'c Reconciler> {
    controller
        .declaration
        .reconcilers
        .iter()
        .find(|reconciler| reconciler.explained().contains(&Explains::Object(kind)))
}
