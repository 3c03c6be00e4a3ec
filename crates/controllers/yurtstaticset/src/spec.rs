//! What a set must be for the controller to act on it. Admission refuses the same faults.

use yurt_api::{
    Object,
    field::FieldError,
    json, names,
    yurtstaticset::{Budget, MaxUnavailable, Strategy, UpgradeStrategy, YurtStaticSet},
};

use crate::{config_map, manifest::StaticPodTemplate};

pub(crate) const TEMPLATE: &str = "spec.template";
const MANIFEST: &str = "spec.staticPodManifest";
const STRATEGY: &str = "spec.upgradeStrategy.type";
const BUDGET: &str = "spec.upgradeStrategy.maxUnavailable";

/// node-servant appends `.upgrade`, and a file's name ends at 255 bytes.
const MAX_MANIFEST_NAME: usize = 247;
const MAX_NAME: usize = names::MAX_SUBDOMAIN - config_map::PREFIX.len();
/// A ConfigMap holds 1 MiB, and YAML takes more room than JSON.
const MAX_TEMPLATE_BYTES: usize = 256 * 1024;

/// How a set's pods are upgraded.
#[derive(Clone, Copy)]
pub(crate) enum UpgradeMode {
    Rolling(Budget),
    Ota,
}

pub(crate) fn mode(strategy: &UpgradeStrategy) -> Result<UpgradeMode, FieldError> {
    match Strategy::parse(&strategy.name) {
        Some(Strategy::Ota) => return Ok(UpgradeMode::Ota),
        None if !strategy.name.trim().is_empty() => {
            return Err(FieldError::new(STRATEGY, "use AdvancedRollingUpdate or OTA"));
        }
        _ => {}
    }
    match strategy.max_unavailable.as_ref().map_or(Ok(Budget::DEFAULT), MaxUnavailable::budget) {
        Ok(budget) if budget.is_zero() => Err(FieldError::new(BUDGET, "0 would upgrade no node; use 1 or more")),
        Ok(budget) => Ok(UpgradeMode::Rolling(budget)),
        Err(problem) => Err(FieldError::new(BUDGET, problem)),
    }
}

/// A fault that leaves no manifest to publish.
pub(crate) fn manifest_faults(set: &Object<YurtStaticSet>) -> Vec<FieldError> {
    let mut faults = Vec::new();
    if set.meta.name().len() > MAX_NAME {
        let problem = format!("use at most {MAX_NAME} characters, to leave room in the name of its ConfigMap");
        faults.push(FieldError::new("metadata.name", problem));
    }
    if !is_file_name(&set.spec.static_pod_manifest) {
        let problem = format!(
            "name the manifest's file without .yaml: 1 to {MAX_MANIFEST_NAME} letters, digits, '-', '_' or '.', \
             and no '.' first"
        );
        faults.push(FieldError::new(MANIFEST, problem));
    }
    if json::items(&set.spec.template["spec"]["containers"]).is_empty() {
        faults.push(FieldError::new(format!("{TEMPLATE}.spec.containers"), "list at least one container"));
    } else if set.spec.template.to_string().len() > MAX_TEMPLATE_BYTES {
        faults.push(FieldError::new(TEMPLATE, format!("keep it within {} KiB", MAX_TEMPLATE_BYTES / 1024)));
    }
    faults
}

pub(crate) fn faults(set: &Object<YurtStaticSet>) -> Vec<FieldError> {
    manifest_faults(set).into_iter().chain(mode(&set.spec.upgrade_strategy).err()).collect()
}

/// Whether an update changes the field that a fault names.
pub(crate) fn differs_at(path: &str, old: &Object<YurtStaticSet>, new: &Object<YurtStaticSet>) -> bool {
    let (before, after) = (&old.spec.upgrade_strategy, &new.spec.upgrade_strategy);
    let digest = |set: &Object<YurtStaticSet>| StaticPodTemplate::new(&set.spec.template, &set.meta.key).digest;
    match path {
        MANIFEST => old.spec.static_pod_manifest != new.spec.static_pod_manifest,
        STRATEGY => before.name.trim() != after.name.trim(),
        BUDGET => before.max_unavailable != after.max_unavailable,
        _ => path.starts_with(TEMPLATE) && digest(old) != digest(new),
    }
}

/// It becomes a ConfigMap key, an argument and a path on the node. The kubelet skips files that start with a dot.
fn is_file_name(name: &str) -> bool {
    (1..=MAX_MANIFEST_NAME).contains(&name.len())
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
