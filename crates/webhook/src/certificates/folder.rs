//! Certificates in a folder. Whoever can put a CA there can answer for our webhooks, so it must be ours alone.

use std::{
    fs::DirBuilder,
    io::Write,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{CertificateFiles, CertificateStorage, ownership::TrustedOwners};

/// OpenYurt's default, and that of our first release.
const EARLIER_DEFAULT: &str = "/tmp/yurt-manager-webhook-certs";

impl CertificateStorage {
    /// The folder to use if none is named. It is the same for each process of one user.
    pub fn default_folder() -> PathBuf {
        let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let states = [(variable("XDG_STATE_HOME"), ""), (variable("HOME"), ".local/state")];
        let states = states.into_iter().filter_map(|(base, below)| Some((base?, below)));
        choose(Path::new(EARLIER_DEFAULT), states, &std::env::temp_dir())
    }

    /// Fails for a folder that would be refused.
    pub fn check(&self) -> Result<()> {
        if let Self::Folder(folder) = self { read(folder).map(drop) } else { Ok(()) }
    }
}

/// Each of `states` is a folder that must be the user's own, and the way from there to where programs keep their state.
fn choose<'b>(earlier: &Path, states: impl Iterator<Item = (PathBuf, &'b str)>, temporary: &Path) -> PathBuf {
    let user = TrustedOwners::of_this_process().own;
    let is_own = |path: &Path| {
        path.metadata().is_ok_and(|found| found.uid() == user)
            && rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
    };
    let states = states.filter(|(base, _)| is_own(base));
    let states = states.map(|(base, below)| base.join(below).join("yurt-manager/webhook-certs"));
    let mut candidates = is_own(earlier).then(|| earlier.to_owned()).into_iter().chain(states);
    let private = candidates.find(|folder| read(folder).is_ok());
    private.unwrap_or_else(|| temporary.join(format!("yurt-manager-{user}/webhook-certs")))
}

pub(super) fn read(folder: &Path) -> Result<CertificateFiles> {
    let owners = TrustedOwners::of_this_process();
    let material = CertificateFiles::from_files(|name| {
        let Some(file) = owners.resolve(&folder.join(name))? else { return Ok(String::new()) };
        let bytes = std::fs::read(file).with_context(|| format!("cannot read {name}"))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    });
    material.with_context(|| format!("cannot use {} for the webhook certificates", folder.display()))
}

pub(super) fn write(folder: &Path, material: &CertificateFiles) -> Result<()> {
    write_files(folder, material).with_context(|| format!("cannot write the certificates to {}", folder.display()))
}

fn write_files(folder: &Path, material: &CertificateFiles) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // Someone else may have been quicker to create it.
    let folder = TrustedOwners::of_this_process().resolve(folder)?.context("the folder is gone")?;
    for (name, text) in material.files() {
        // A temporary file is readable by its owner alone, and replaces the old one in one step.
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(text.as_bytes())?;
        file.persist(folder.join(name))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::{
        fs::{self, Permissions},
        os::unix::fs::{PermissionsExt, symlink},
    };

    use super::{super::ownership::lists_empty_dir, *};

    fn chmod(path: &Path, mode: u32) {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }

    fn scratch() -> tempfile::TempDir {
        tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir().unwrap()
    }

    fn material() -> CertificateFiles {
        CertificateFiles { authority_key: "secret".into(), ..CertificateFiles::default() }
    }

    #[test]
    fn what_is_written_is_private_and_is_read_back() {
        let scratch = scratch();
        let folder = scratch.path().join("parent/certs");
        assert!(read(&folder).unwrap() == CertificateFiles::default());
        write(&folder, &material()).unwrap();
        assert!(read(&folder).unwrap() == material());
        let mode = |path: &Path| path.metadata().unwrap().mode() & 0o777;
        assert_eq!([mode(&folder), mode(folder.parent().unwrap())], [0o700; 2]);
        assert_eq!(material().files().map(|(name, _)| mode(&folder.join(name))), [0o600; 6]);
    }

    #[test]
    fn whatever_others_may_write_on_the_way_is_refused_by_name() {
        for (open, mode) in [("a", 0o777), ("a/certs", 0o770), ("a/certs/ca-key.pem", 0o602), ("b", 0o707)] {
            let scratch = scratch();
            let at = |path: &str| scratch.path().canonicalize().unwrap().join(path);
            write(&at("a/certs"), &material()).unwrap();
            DirBuilder::new().mode(0o700).create(at("b")).unwrap();
            symlink("../a/./certs", at("b/link")).unwrap();
            symlink(at("b/link"), at("entry")).unwrap();
            assert!(read(&at("entry")).unwrap() == material());

            chmod(&at(open), mode);
            let refusal = format!("{:#}", read(&at("entry")).err().unwrap());
            assert!(refusal.contains(&format!("other users may write {};", at(open).display())), "{refusal}");
            assert_eq!(write(&at("entry"), &material()).is_err(), at(open).is_dir());
        }
    }

    #[test]
    fn a_loop_of_links_ends() {
        let scratch = scratch();
        symlink("loop", scratch.path().join("loop")).unwrap();
        assert!(format!("{:#}", read(&scratch.path().join("loop")).err().unwrap()).contains("loop of symbolic links"));
    }

    #[test]
    fn another_users_folder_is_refused() {
        let scratch = scratch();
        // Everyone trusts root, so root has to give the folder away.
        if TrustedOwners::of_this_process().own == 0 {
            std::os::unix::fs::chown(scratch.path(), Some(4711), None).unwrap();
        }
        let stranger = TrustedOwners { own: 4712, ..TrustedOwners::of_this_process() };
        let refusal = stranger.resolve(&scratch.path().join("ca-key.pem")).unwrap_err().to_string();
        assert!(refusal.contains("belongs to user") && refusal.contains("WEBHOOK_CERT_DIR"), "{refusal}");
    }

    #[test]
    fn the_kubelets_volumes_are_taken() {
        let scratch = scratch();
        let at = |path: &str| scratch.path().canonicalize().unwrap().join(path);
        write(&at("..2030_01_01"), &material()).unwrap();
        symlink("..2030_01_01", at("..data")).unwrap();
        symlink("..data/ca-key.pem", at("ca-key.pem")).unwrap();
        chmod(&at("..2030_01_01/ca-key.pem"), 0o644);
        chmod(scratch.path(), 0o1777);
        let as_if_roots = TrustedOwners { own: 65532, root: TrustedOwners::of_this_process().own };
        assert_eq!(as_if_roots.resolve(&at("ca-key.pem")).unwrap(), Some(at("..2030_01_01/ca-key.pem")));

        let mounts = "71 60 8:1 /var/lib/kubelet/pods/1/volumes/kubernetes.io~empty-dir/tmp /tmp rw - ext4 /dev/sda1 rw\n\
                      72 60 8:1 /srv/shared /shared rw - ext4 /dev/sda1 rw";
        assert_eq!(["/tmp", "/shared"].map(|path| lists_empty_dir(mounts, Path::new(path))), [true, false]);
    }

    #[test]
    fn the_default_is_the_earlier_folder_only_while_that_is_private() {
        let scratch = scratch();
        let at = |path: &str| scratch.path().join(path);
        let chosen = |home: &str| choose(&at("earlier"), [(at(home), ".local/state")].into_iter(), &at("tmp"));
        let (at_home, user) = (at(".local/state/yurt-manager/webhook-certs"), TrustedOwners::of_this_process().own);
        assert_eq!(chosen(""), at_home);
        assert_eq!(chosen("nonexistent"), at(&format!("tmp/yurt-manager-{user}/webhook-certs")));
        write(&at("earlier"), &material()).unwrap();
        assert_eq!(chosen(""), at("earlier"));
        chmod(&at("earlier"), 0o777);
        assert_eq!(chosen(""), at_home);
    }
}
