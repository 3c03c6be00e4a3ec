//! Runs steps, each command with its own environment, fact cache and SSH connections.

use std::{
    fs::{self, File},
    io::Write,
    path::{self, Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{AnsibleEvent, HostKeys, PlaybookResult, plugin, private_folder};
use crate::{KubesprayRelease, Playbook, PlaybookRun, StateFolder, redactor::Redactor, secrets, setting};

/// How long Ansible may take to end before it is killed.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub checkout: PathBuf,
    pub debug: bool,
    pub host_keys: HostKeys,
    /// The longest that one step may take.
    pub deadline: Option<Duration>,
    /// Those of [`CHANGES`](crate::CHANGES) that the user means to make to a running cluster.
    pub allowed_changes: Vec<String>,
    pub cancel: CancellationToken,
}

/// Holds the cluster's lock for as long as it lives.
pub struct PlaybookRunner {
    options: RunOptions,
    release: KubesprayRelease,
    store: StateFolder,
    lock: File,
    scratch: TempDir,
    log: File,
    log_path: PathBuf,
    secrets: Vec<String>,
    /// Our inventory file, once it is written.
    inventory: Option<PathBuf>,
}

impl PlaybookRunner {
    pub fn new(mut options: RunOptions, release: &KubesprayRelease, store: &StateFolder) -> Result<Self> {
        options.checkout = path::absolute(&options.checkout)?;
        let lock = store.lock()?;
        let scratch = private_folder()?;
        fs::create_dir(scratch.path().join("callbacks"))?;
        fs::write(scratch.path().join("callbacks/yurt_events.py"), include_str!("yurt_events.py"))?;
        let (log, log_path) = store.new_log()?;
        Ok(Self {
            options,
            release: release.clone(),
            store: store.clone(),
            lock,
            scratch,
            log,
            log_path,
            secrets: Vec::new(),
            inventory: None,
        })
    }

    /// The file that gets all output, without secrets.
    pub fn log(&self) -> &Path {
        &self.log_path
    }

    /// Keeps these out of the output too.
    pub(crate) fn hide(&mut self, secrets: Vec<String>) {
        self.secrets.extend(secrets);
    }

    /// A playbook that fails is an [`PlaybookResult`]. One that is cancelled or overdue is an error.
    pub async fn run(&mut self, step: &PlaybookRun, mut watch: impl FnMut(&AnsibleEvent)) -> Result<PlaybookResult> {
        ensure!(!self.options.cancel.is_cancelled(), "interrupted");
        let (mut command, mut redactor) = self.prepare(step)?;
        let mut child = command.spawn().context("cannot run ansible-playbook; is it on PATH?")?;
        let group = ProcessGroup(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let mut stdout = BufReader::new(child.stdout.take().context("no standard output")?).split(b'\n');
        let mut stderr = BufReader::new(child.stderr.take().context("no standard error")?).split(b'\n');
        let mut overdue = std::pin::pin!(sleep(self.options.deadline.unwrap_or(Duration::MAX)));
        let (mut outcome, mut stdout_open, mut stderr_open) = (PlaybookResult::default(), true, true);
        let cause = loop {
            let line = tokio::select! {
                line = stdout.next_segment(), if stdout_open => line?.or_else(|| { stdout_open = false; None }),
                line = stderr.next_segment(), if stderr_open => line?.or_else(|| { stderr_open = false; None }),
                status = child.wait(), if !stdout_open && !stderr_open => {
                    return Ok(PlaybookResult { succeeded: status?.success(), ..outcome });
                }
                () = self.options.cancel.cancelled() => break "interrupted",
                () = &mut overdue => break "it ran past its time limit",
            };
            let Some(line) = line else { continue };
            redactor.read_credentials();
            match outcome.read(&String::from_utf8_lossy(&line), &redactor) {
                Some(event) => watch(&event),
                None => writeln!(self.log, "{}", outcome.tail.back().map_or("", String::as_str))?,
            }
        };
        group.signal(Signal::TERM);
        timeout(GRACE, child.wait()).await.ok();
        bail!(cause)
    }

    fn prepare(&mut self, step: &PlaybookRun) -> Result<(Command, Redactor)> {
        let (scratch, checkout, inventory) =
            (self.scratch.path(), &self.options.checkout, self.store.inventory(&step.inventory));
        self.inventory = Some(inventory.clone());
        fs::write(&inventory, step.inventory.to_json()?)?;
        fs::write(scratch.join("vars.json"), step.vars.to_file())?;
        if let Some(source) = step.playbook.source() {
            fs::write(scratch.join(step.playbook.file(&self.release)), source)?;
        }
        let arguments = step.arguments(&self.release, &inventory, scratch, self.options.debug);
        writeln!(self.log, "== {}: ansible-playbook {}", step.title, arguments.join(" "))?;

        let mut command = Command::new("ansible-playbook");
        command.args(arguments).current_dir(checkout).process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
        // The file is empty. Through it, Ansible keeps the cluster locked even if this process is killed.
        command.stdin(self.lock.try_clone()?);
        command.env("ANSIBLE_CONFIG", checkout.join("ansible.cfg"));
        self.options.host_keys.enforce(&mut command, step, checkout, &self.store)?;
        command.env("ANSIBLE_CALLBACK_PLUGINS", scratch.join("callbacks"));
        command.env("ANSIBLE_CACHE_PLUGIN", "jsonfile").env("ANSIBLE_CACHE_PLUGIN_CONNECTION", scratch.join("facts"));
        command.env("ANSIBLE_SSH_CONTROL_PATH_DIR", scratch.join("ssh")).env("ANSIBLE_LOCAL_TEMP", scratch.join("tmp"));
        command.envs(plugin::install(scratch)?);
        for flag in ["ANSIBLE_NOCOLOR", "PYTHONUNBUFFERED"] {
            command.env(flag, "1");
        }
        // Ansible's own log would not be redacted.
        command.env_remove("ANSIBLE_LOG_PATH");
        if step.playbook == Playbook::Inspect {
            command.envs([("YURT_CAPTURE", "1"), ("ANSIBLE_TIMEOUT", "30"), ("ANSIBLE_FORKS", "25")]);
        }

        let mut hidden = self.secrets_of(step);
        for (host, variable, password) in step.inventory.passwords() {
            let password = password.reveal().with_context(|| format!("host {}", host.name))?;
            command.env(variable, &password);
            hidden.push(password);
        }
        let folders = step.inventory.hosts().iter().filter_map(|it| setting::folder(it, &step.vars, "credentials"));
        let folders = folders.map(|folder| checkout.join(folder));
        Ok((command, Redactor::new(&hidden, folders.chain([self.store.credentials()]).collect())))
    }

    fn secrets_of(&self, step: &PlaybookRun) -> Vec<String> {
        // A name such as `key` is only a hint, and blanking a short value would garble the log.
        let is_long = |secret: &String| secret.len() >= 4;
        let mut found = self.secrets.clone();
        found.extend(secrets::hide(&mut json!(step.vars)).into_iter().filter(is_long));
        for host in step.inventory.hosts() {
            for (name, value) in host.all_vars() {
                let is_password = name.starts_with("ansible_") && name.contains("pass");
                let secrets = secrets::hide_variable(host, name, &mut value.clone());
                found.extend(secrets.into_iter().filter(|secret| is_password || is_long(secret)));
            }
        }
        found
    }
}

impl Drop for PlaybookRunner {
    fn drop(&mut self) {
        self.inventory.iter().for_each(|file| drop(fs::remove_file(file)));
        // Shared connections detach from Ansible's process group.
        for socket in fs::read_dir(self.scratch.path().join("ssh")).into_iter().flatten().flatten() {
            let mut ssh = std::process::Command::new("ssh");
            super::output(ssh.args(["-F", "none", "-O", "exit", "-S"]).arg(socket.path()).arg("unused")).ok();
        }
    }
}

/// Ansible and its workers, none of which outlives a step.
struct ProcessGroup(Option<Pid>);

impl ProcessGroup {
    fn signal(&self, signal: Signal) {
        if let Some(leader) = self.0 {
            kill_process_group(leader, signal).ok();
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
