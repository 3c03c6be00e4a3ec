//! Container images made from local files, because no outside registry can be reached.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir, TempPath};
use yurt_testbed::{programs::on_path, scratch_dir};

use crate::{run, try_run};

/// Always loaded. It has every busybox command in `/bin`, and sleeps unless told otherwise.
pub const BUSYBOX: &str = "images.invalid/busybox:test";

/// An image of one layer.
pub struct Image {
    folder: TempDir,
    config: Value,
}

impl Image {
    pub fn empty() -> Self {
        Self { folder: scratch_dir(), config: json!({"Env": ["PATH=/usr/local/bin:/bin"]}) }
    }

    pub fn busybox() -> Self {
        let busybox = on_path("busybox").expect("busybox is not installed");
        let image = Self::empty().program(&busybox, "/bin/busybox").entrypoint(&["/bin/sleep", "inf"]);
        for name in run(Command::new(busybox).arg("--list")).lines().filter(|name| *name != "busybox") {
            std::os::unix::fs::symlink("busybox", image.inside("/bin").join(name)).unwrap();
        }
        image
    }

    /// Follows the last stage of a Dockerfile that copies one program into an empty image, taking `program` for it.
    pub fn last_stage(dockerfile: &str, program: &Path) -> Self {
        let (_, stage) = dockerfile.rsplit_once("\nFROM ").expect("the Dockerfile has no second stage");
        let stage = stage.strip_prefix("scratch\n").expect("the last stage must start from scratch");
        let mut image = Self::empty();
        for line in stage.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match line.split_once(' ') {
                Some(("COPY", paths)) => image = image.program(program, paths.rsplit(' ').next().unwrap()),
                Some(("USER", user)) => image.config["User"] = user.into(),
                Some(("ENTRYPOINT", list)) => image.config["Entrypoint"] = serde_json::from_str(list).unwrap(),
                _ => panic!("cannot follow {line:?}"),
            }
        }
        image
    }

    /// Copies a file of this machine to `path`.
    pub fn file(self, source: &Path, path: &str) -> Self {
        let target = self.inside(path);
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(source, target).unwrap_or_else(|error| panic!("cannot copy {}: {error}", source.display()));
        self
    }

    /// Copies a program to `path`, with the shared libraries that it needs.
    pub fn program(self, source: &Path, path: &str) -> Self {
        // ldd fails on a static program, which needs nothing.
        let libraries = try_run(Command::new("ldd").arg(source)).unwrap_or_default();
        let libraries = libraries.split_whitespace().filter(|word| word.starts_with('/'));
        libraries.fold(self.file(source, path), |image, library| image.file(Path::new(library), library))
    }

    pub fn entrypoint(mut self, command: &[&str]) -> Self {
        self.config["Entrypoint"] = json!(command);
        self
    }

    pub fn user(mut self, user: &str) -> Self {
        self.config["User"] = user.into();
        self
    }

    /// A file in the format of `docker save`.
    pub(crate) fn archive(self, name: &str) -> TempPath {
        let folder = self.folder.path();
        let here = |program: &str, arguments: &[&str]| run(Command::new(program).args(arguments).current_dir(folder));
        here("tar", &["-cf", "layer.tar", "--mode=a+rX", "-C", "root", "."]);
        let digest = here("sha256sum", &["layer.tar"]).replace("  layer.tar\n", "");
        let config = json!({
            "os": "linux",
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
            "config": self.config,
            "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{digest}")]},
        });
        let manifest = json!([{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]);
        fs::write(folder.join("config.json"), config.to_string()).unwrap();
        fs::write(folder.join("manifest.json"), manifest.to_string()).unwrap();
        let archive = NamedTempFile::new_in("/run").unwrap().into_temp_path();
        here("tar", &["-cf", archive.to_str().unwrap(), "manifest.json", "config.json", "layer.tar"]);
        archive
    }

    fn inside(&self, path: &str) -> PathBuf {
        self.folder.path().join("root").join(path.trim_start_matches('/'))
    }
}
