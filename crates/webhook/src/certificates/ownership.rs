//! Whether another user of the host could choose what a path leads to.

use std::{
    fs::{self, Metadata},
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use rustix::fs::{StatVfsMountFlags, statvfs};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
const WRITABLE_BY_OTHERS: u32 = 0o022;
/// In such a folder only its owner may remove or rename an entry.
const STICKY: u32 = 0o1000;

/// The users who may have a say in where our keys are.
pub(super) struct TrustedOwners {
    pub(super) own: u32,
    /// The owner of `/`, who can replace anything. In a user namespace that may not be 0.
    pub(super) root: u32,
}

impl TrustedOwners {
    pub(super) fn of_this_process() -> Self {
        Self { own: rustix::process::geteuid().as_raw(), root: fs::metadata("/").map_or(0, |root| root.uid()) }
    }

    /// Checks `path`, its parents and every link on the way. Returns where it leads, or `None` if nothing is there.
    ///
    /// Each step is checked before the next is taken, so nobody else can change the outcome afterwards.
    pub(super) fn resolve(&self, path: &Path) -> Result<Option<PathBuf>> {
        let steps = |path: &Path| path.iter().rev().map(PathBuf::from).collect::<Vec<_>>();
        let (mut ahead, mut here, mut links) = (steps(&std::path::absolute(path)?), PathBuf::new(), 0);
        while let Some(step) = ahead.pop() {
            if step == Path::new("..") {
                here.pop();
                continue;
            }
            here = here.join(step).components().collect();
            let entry = match fs::symlink_metadata(&here) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                other => other.with_context(|| format!("cannot read {}", here.display()))?,
            };
            self.check(&here, &entry)?;
            if entry.is_symlink() {
                links += 1;
                ensure!(links <= MAX_LINKS, "{} is in a loop of symbolic links", here.display());
                ahead.extend(steps(&fs::read_link(&here)?));
                here.pop();
            }
        }
        Ok(Some(here))
    }

    fn check(&self, path: &Path, entry: &Metadata) -> Result<()> {
        let (place, owner) = (path.display(), entry.uid());
        let cure = "or set WEBHOOK_CERT_DIR to a folder of your own";
        let is_roots = owner == 0 || owner == self.root;
        ensure!(
            is_roots || owner == self.own,
            "{place} belongs to user {owner}, and the manager runs as {}; if you trust what it holds, chown it, {cure}",
            self.own
        );
        let is_closed = entry.is_symlink() || entry.mode() & WRITABLE_BY_OTHERS == 0;
        let is_guarded = || (entry.is_dir() && entry.mode() & STICKY != 0) || is_read_only(path) || is_empty_dir(path);
        // OpenYurt leaves every file open to all.
        let all = if entry.is_dir() { path.to_owned() } else { path.with_file_name("*") };
        ensure!(
            is_closed || (is_roots && is_guarded()),
            "other users may write {place}; if you trust what it holds, run chmod go-w {}, {cure}",
            all.display()
        );
        Ok(())
    }
}

fn is_read_only(path: &Path) -> bool {
    statvfs(path).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::RDONLY))
}

/// The kubelet gives an `emptyDir` the mode 0777, and only the pod can reach it.
fn is_empty_dir(path: &Path) -> bool {
    fs::read_to_string("/proc/self/mountinfo").is_ok_and(|mounts| lists_empty_dir(&mounts, path))
}

pub(super) fn lists_empty_dir(mounts: &str, path: &Path) -> bool {
    mounts.lines().any(|line| {
        let mut fields = line.split(' ').skip(3);
        fields.next().is_some_and(|source| source.contains("/volumes/kubernetes.io~empty-dir/"))
            && fields.next().is_some_and(|target| Path::new(target) == path)
    })
}
