//! Which hosts SSH may talk to. A run that holds a password talks only to those whose keys a person has vouched for.
//!
//! The whole run is strict, and not only the host that has the password: a jump host can ask for it too, and playbooks
//! pass variables from host to host.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    fmt::Write,
    fs, iter,
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::process::Command;

use super::TaskFailure;
use crate::{Host, Playbook, PlaybookRun, StateFolder, describe::quoted};

#[derive(Clone, Copy, Debug, Default)]
pub enum HostKeys {
    /// Trusts a key on first use, unless the run holds a password, and refuses a changed one.
    #[default]
    AcceptNew,
    Strict,
}

/// Kubespray's own arguments discard host keys, and try a dead host a hundred times.
const CONNECTION: &str =
    "-o ControlMaster=auto -o ControlPersist=10m -o ConnectionAttempts=3 -o ServerAliveInterval=30";
const PROGRAMS: [&str; 3] = ["ssh", "scp", "sftp"];

impl HostKeys {
    /// Sets up the SSH of the Ansible that `command` starts.
    pub(super) fn enforce(
        self,
        command: &mut Command,
        step: &PlaybookRun,
        checkout: &Path,
        store: &StateFolder,
    ) -> Result<()> {
        let variables = variables(step);
        let has_password = step.inventory.passwords().next().is_some()
            || variables.iter().any(|(name, _)| name.starts_with("ansible_") && names_a_password(name))
            || is_password_configured(checkout);
        // A key that was accepted on first use proves nothing, however long ago that was.
        let first_use = (!has_password).then(|| store.known_hosts());
        let home = env::home_dir().map(|home| home.join(".ssh/known_hosts"));
        let files = first_use.into_iter().chain([store.verified_hosts()]).chain(home);
        let files = files.map(|file| format!("\"{}\" ", file.display().to_string().replace('%', "%%")));
        let files = quoted(&format!("UserKnownHostsFile={}~/.ssh/known_hosts", files.collect::<String>()));

        let is_strict = has_password || matches!(self, Self::Strict);
        let checking = if is_strict { "yes -o NoHostAuthenticationForLocalhost=no" } else { "accept-new" };
        let options = format!("-o StrictHostKeyChecking={checking} -o {files}");
        command.env("ANSIBLE_SSH_ARGS", format!("{CONNECTION} {options}")).env("ANSIBLE_HOST_KEY_CHECKING", "1");
        if has_password {
            variables.iter().try_for_each(|(name, value)| check_transport(name, value))?;
        }
        // A connection that is to persist discards what a jump host's ssh says, such as which key it lacks.
        let persistence = if step.playbook == Playbook::Inspect { " -o ControlPersist=no" } else { "" };
        if is_strict { wrap(command, &store.programs(), &(options + persistence)) } else { Ok(()) }
    }
}

/// Those of the step and of every host.
fn variables(step: &PlaybookRun) -> Vec<(&String, &Value)> {
    let of_hosts = step.inventory.hosts().iter().flat_map(Host::all_vars);
    step.vars.iter().chain(of_hosts).filter(|(_, value)| !value.is_null()).collect()
}

fn names_a_password(setting: &str) -> bool {
    let setting = setting.to_lowercase();
    setting.contains("pass") && !setting.contains("vault")
}

/// Ansible also takes passwords from its environment and its configuration.
fn is_password_configured(checkout: &Path) -> bool {
    let configuration = fs::read_to_string(checkout.join("ansible.cfg")).unwrap_or_default();
    let lines = configuration.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
    let mut environment = env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
    lines.filter_map(|line| line.split_once(['=', ':'])).any(|(setting, _)| names_a_password(setting))
        || environment.any(|name| name.starts_with("ANSIBLE_") && names_a_password(&name))
}

/// Refuses a variable that would take a password past the wrappers.
fn check_transport(name: &str, value: &Value) -> Result<()> {
    let allowed = match name.strip_prefix("ansible_") {
        Some("connection") => json!(["ssh", "local", "ansible.builtin.ssh", "ansible.builtin.local"]),
        Some("ssh_executable" | "scp_executable" | "sftp_executable") => json!([]),
        _ => return Ok(()),
    };
    ensure!(
        yurt_api::json::items(&allowed).contains(value),
        "{name} is set, so a password could go to a host whose key is not known; remove it, or log in with keys"
    );
    Ok(())
}

/// Puts `options` before all others, since SSH keeps the first value of each. Ansible's settings could not do that:
/// variables replace them, and they reach neither a jump host's `ssh` nor that of `rsync`.
fn wrap(command: &mut Command, folder: &Path, options: &str) -> Result<()> {
    let search: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let word = |path: &Path| quoted(&path.to_string_lossy());
    fs::create_dir_all(folder)?;
    for program in PROGRAMS {
        let wrapper = folder.join(program);
        command.env(format!("ANSIBLE_{}_EXECUTABLE", program.to_uppercase()), &wrapper);
        let Some(real) = search.iter().map(|it| it.join(program)).find(|it| *it != wrapper && it.is_file()) else {
            ensure!(program != "ssh", "cannot run ssh; is it on PATH?");
            continue;
        };
        let first = if program == "ssh" { options.to_owned() } else { format!("-S {}", word(&folder.join("ssh"))) };
        // For a jump host, ssh runs whatever it was itself called.
        let script =
            format!("#!/usr/bin/env bash\nexec -a {program} {} {first} \"$@\"\n", word(&path::absolute(real)?));
        fs::write(&wrapper, script)?;
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o700))?;
    }
    let path = env::join_paths(iter::once(folder.to_owned()).chain(search));
    command.env("PATH", path.context("the state folder's path may not hold a colon")?);
    command.env("ANSIBLE_TRANSPORT", "ssh");
    Ok(())
}

/// A key that SSH was shown and did not know. It may be a jump host's.
struct UnknownKey {
    algorithm: String,
    address: String,
    port: u16,
}

impl UnknownKey {
    /// Reads `No ED25519 host key is known for [192.0.2.1]:2222 and you have requested strict checking.`
    fn parse(message: &str) -> Option<Self> {
        let (before, after) = message.split_once(" host key is known for ")?;
        let (algorithm, name) = (before.rsplit(' ').next()?.split('-').next()?, after.split(' ').next()?);
        let (address, port) = name.strip_prefix('[').and_then(|rest| rest.split_once("]:")).unwrap_or((name, "22"));
        let is_plain = algorithm.chars().all(|c| c.is_ascii_alphanumeric()) && !address.starts_with('-');
        is_plain.then_some(Self {
            algorithm: algorithm.to_lowercase(),
            address: quoted(address),
            port: port.parse().ok()?,
        })
    }
}

/// Fails, with the commands that add them, if any of these failures is for want of a host's key.
pub(crate) fn check_known<'f>(failures: impl Iterator<Item = &'f TaskFailure>, store: &StateFolder) -> Result<()> {
    let (mut hosts, mut scans) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for failure in failures {
        if let Some(UnknownKey { algorithm, address, port }) = UnknownKey::parse(&failure.message) {
            hosts.push(failure.host.as_str());
            scans.entry((algorithm, port)).or_default().insert(address);
        }
    }
    let [scanned, verified] = [store.scanned_hosts(), store.verified_hosts()].map(|it| quoted(&it.to_string_lossy()));
    let (mut fetch, mut compare) = (String::new(), BTreeSet::new());
    for ((algorithm, port), addresses) in scans {
        let (addresses, into) = (Vec::from_iter(addresses).join(" "), if fetch.is_empty() { ">" } else { ">>" });
        writeln!(fetch, "  ssh-keyscan -t {algorithm} -p {port} {addresses} {into} {scanned}")?;
        compare.insert(format!("`ssh-keygen -lf /etc/ssh/ssh_host_{algorithm}_key.pub`"));
    }
    ensure!(
        hosts.is_empty(),
        "the host key of {} is not known, or a jump host's on the way. Nothing was sent there.\n\
         With a password or --strict-host-keys, every key must be known. Fetch the keys and show their fingerprints:\n\
         {fetch}  ssh-keygen -lf {scanned}\n\
         Compare each with what {} prints on that machine's own console. If all match, add them:\n  \
         cat {scanned} >> {verified}\n\
         Keys in ~/.ssh/known_hosts count too. For a host behind a jump host, log in once with ssh, and compare the \
         fingerprint that it shows.",
        hosts.join(", "),
        Vec::from_iter(compare).join(" or ")
    );
    Ok(())
}
