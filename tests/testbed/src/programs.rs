//! Finds the programs that tests run, and installs missing ones from conda-forge.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};

/// The Kubernetes versions that are tested, oldest first.
pub const VERSIONS: [&str; 4] = ["1.18.8", "1.21.2", "1.22.4", NEWEST];
pub const NEWEST: &str = "1.34.3";

const CONTROL_PLANE: [&str; 5] = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"];

/// The folder with etcd and the Kubernetes programs. `KUBEBUILDER_ASSETS` serves unless another version is asked for.
pub fn kubernetes(version: Option<&str>) -> Result<PathBuf> {
    if let Some(folder) = env::var_os("KUBEBUILDER_ASSETS").filter(|path| !path.is_empty()).map(PathBuf::from) {
        if let Some(missing) = first_missing(&folder, &CONTROL_PLANE) {
            bail!("KUBEBUILDER_ASSETS is {}, which has no {missing}", folder.display());
        }
        let found = Command::new(folder.join("kube-apiserver")).arg("--version").output();
        let found = found.context("cannot run the kube-apiserver in KUBEBUILDER_ASSETS")?.stdout;
        if version.is_none_or(|wanted| String::from_utf8_lossy(&found).contains(&format!("v1.{}.", minor(wanted)))) {
            return Ok(folder);
        }
    }
    let version = version.unwrap_or(NEWEST);
    let [server, client] = ["server", "client"].map(|part| format!("kubernetes-{part}={version}"));
    conda(&format!("kubernetes-{version}"), &[&server, &client, "etcd=3.4"], &CONTROL_PLANE)
}

/// The folder that holds `programs`, after installing `packages` into the cache under `name` if they are missing.
pub fn conda(name: &str, packages: &[&str], programs: &[&str]) -> Result<PathBuf> {
    let cache = env::home_dir().context("set HOME")?.join(".cache/yurt-manager");
    fs::create_dir_all(&cache).with_context(|| format!("cannot make {}", cache.display()))?;
    let lock = File::create(cache.join(format!("{name}.lock")))?;
    lock.lock()?;
    let (prefix, unfinished) = (cache.join(name), cache.join(format!("{name}.unfinished")));
    let folder = prefix.join("bin");
    if first_missing(&folder, programs).is_none() && !unfinished.exists() {
        return Ok(folder);
    }
    let Some(installer) = ["micromamba", "mamba", "conda"].into_iter().find_map(on_path) else {
        let or_assets =
            if programs == CONTROL_PLANE { ", or set KUBEBUILDER_ASSETS to a folder with them" } else { "" };
        bail!("install micromamba, mamba or conda to get {}{or_assets}", programs.join(", "));
    };
    eprintln!("Installing {} from conda-forge into {}", packages.join(" "), prefix.display());
    File::create(&unfinished)?;
    fs::remove_dir_all(&prefix).ok();
    let mut command = Command::new(installer);
    command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    let output = command.arg(&prefix).args(packages).output()?;
    ensure!(output.status.success(), "cannot install {name}: {}", String::from_utf8_lossy(&output.stderr).trim());
    if let Some(missing) = first_missing(&folder, programs) {
        bail!("{} brought no {missing}", packages.join(" "));
    }
    fs::remove_file(unfinished)?;
    Ok(folder)
}

/// Looks in `PATH`, then in the folders where Debian keeps daemons.
pub fn on_path(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into(), "/sbin".into()]);
    folders.map(|folder| folder.join(program)).find(|file| file.is_file())
}

/// The 34 of `1.34.3`.
pub(crate) fn minor(version: &str) -> u32 {
    let minor = version.split('.').nth(1).and_then(|part| part.parse().ok());
    minor.unwrap_or_else(|| panic!("{version:?} is no Kubernetes version"))
}

fn first_missing<'a>(folder: &Path, programs: &[&'a str]) -> Option<&'a str> {
    programs.iter().copied().find(|program| !folder.join(program).is_file())
}
