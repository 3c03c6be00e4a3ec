//! What is kept of a cluster between commands, in a folder that only its owner can read.

use std::{
    env,
    fs::{self, DirBuilder, File, TryLockError},
    io::ErrorKind,
    os::unix::fs::DirBuilderExt,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::Inventory;

/// One cluster's private folder of logs, credentials and host keys.
#[derive(Clone, Debug)]
pub struct StateFolder(PathBuf);

/// An operation that was begun and has not finished.
#[derive(Serialize, Deserialize)]
pub(crate) struct UnfinishedRun {
    pub(crate) operation: String,
    /// Of the steps, with their inventories and variables.
    pub(crate) digest: String,
    pub(crate) done: usize,
    /// There was no cluster when it was first tried.
    pub(crate) began_empty: bool,
}

impl StateFolder {
    /// The cluster's folder under `root`, or under the user's state folder. Nothing is created yet.
    pub fn locate(root: Option<&Path>, cluster: &str) -> Result<Self> {
        let default = || {
            let state = env::var_os("XDG_STATE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
            Some(state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("yurt-manager/clusters"))
        };
        let root = root.map(Path::to_owned).or_else(default).context("there is no home folder to keep state in")?;
        Ok(Self(path::absolute(root.join(cluster))?))
    }

    /// Unless the user has an inventory of their own, Kubespray keeps `credentials` and `artifacts` beside it.
    pub(crate) fn inventory(&self, inventory: &Inventory) -> PathBuf {
        self.0.join(inventory.file_name())
    }

    pub(crate) fn artifacts(&self) -> PathBuf {
        self.0.join("artifacts")
    }

    pub(crate) fn credentials(&self) -> PathBuf {
        self.0.join("credentials")
    }

    /// The host keys that were accepted on first use.
    pub(crate) fn known_hosts(&self) -> PathBuf {
        self.0.join("known_hosts")
    }

    /// The host keys that a person has checked. We never write it.
    pub(crate) fn verified_hosts(&self) -> PathBuf {
        self.0.join("verified_hosts")
    }

    /// Where a person keeps host keys while checking them.
    pub(crate) fn scanned_hosts(&self) -> PathBuf {
        self.0.join("scanned_hosts")
    }

    /// The wrappers of SSH's programs. The system's temporary folder may not allow programs.
    pub(crate) fn programs(&self) -> PathBuf {
        self.0.join("bin")
    }

    fn record(&self) -> PathBuf {
        self.0.join("unfinished.json")
    }

    fn format(&self) -> PathBuf {
        self.0.join("format")
    }

    /// Whether the cluster was last configured by a version of this program that lost variables.
    pub(crate) fn may_have_lost_vars(&self) -> bool {
        !self.format().exists()
    }

    pub(crate) fn note_vars_are_whole(&self) -> Result<()> {
        Ok(fs::write(self.format(), "2\n")?)
    }

    pub(crate) fn lock(&self) -> Result<File> {
        let is_new = !self.0.join("logs").exists();
        let created = DirBuilder::new().recursive(true).mode(0o700).create(self.0.join("logs"));
        created.with_context(|| format!("cannot create {}", self.0.display()))?;
        if is_new {
            self.note_vars_are_whole()?;
        }
        let path = self.0.join("lock");
        let file = File::options().read(true).append(true).create(true).open(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => bail!("another run on this cluster holds {}", path.display()),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    pub(crate) fn new_log(&self) -> Result<(File, PathBuf)> {
        let path = self.0.join(format!("logs/{}.log", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ")));
        Ok((File::options().append(true).create(true).open(&path)?, path))
    }

    pub(crate) fn unfinished(&self) -> Result<Option<UnfinishedRun>> {
        match fs::read(self.record()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => serde_json::from_slice(&read?).with_context(|| format!("cannot read {}", self.record().display())),
        }
    }

    pub(crate) fn remember(&self, progress: &UnfinishedRun) -> Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
        serde_json::to_writer(&mut draft, progress)?;
        draft.as_file().sync_all()?;
        draft.persist(self.record())?;
        Ok(())
    }

    pub(crate) fn finish(&self) -> Result<()> {
        Ok(fs::remove_file(self.record())?)
    }
}
