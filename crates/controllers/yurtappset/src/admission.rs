//! A set's webhooks.

use yurt_api::{
    Object, json,
    yurtappset::{self, YurtAppSet},
};
use yurt_runtime::{Hook, View, admission::Operation};
use yurt_workloads::{AppKind, admission, immutable};

const WRITES: &[Operation] = &[Operation::Create, Operation::Update];

pub(crate) fn defaulting() -> Hook {
    let path = "/mutate-apps-openyurt-io-v1beta1-yurtappset";
    Hook::new("myurtappset.kb.io", path, yurtappset::KIND, WRITES, |request, _| {
        request.admit_defaulted::<YurtAppSet>(admission::default_history_limit)
    })
}

pub(crate) fn validation() -> Hook {
    let path = "/validate-apps-openyurt-io-v1beta1-yurtappset";
    admission::with_reads(Hook::new("vyurtappset.kb.io", path, yurtappset::KIND, WRITES, |request, view| {
        let (set, old) = (request.object::<YurtAppSet>()?, request.old_object::<YurtAppSet>());
        let response = admission::validate(&YurtAppSet::app(&set), old.as_ref().map(YurtAppSet::app).as_ref(), view)?;
        let respecified = old.as_ref().is_none_or(|old| old.spec != set.spec);
        Ok(response.with_warnings(if respecified { warnings(&set, old.as_ref(), view) } else { Vec::new() }))
    }))
}

/// What is allowed, and will not do what its author thinks.
fn warnings(set: &Object<YurtAppSet>, old: Option<&Object<YurtAppSet>>, view: &View<'_>) -> Vec<String> {
    let mut warnings = Vec::new();
    let workload = &set.spec.workload;
    if let Some((.., template)) = workload.workload_template.chosen() {
        let pod = &template.spec["template"]["spec"];
        let containers = || json::items(&pod["containers"]).iter().chain(json::items(&pod["initContainers"]));
        let mut images = workload.workload_tweaks.iter().flat_map(|tweak| &tweak.tweaks.container_images);
        if let Some(image) = images.find(|image| !containers().any(|container| container["name"] == image.name)) {
            warnings.push(format!("a tweak sets the image of container {:?}, which the template lacks", image.name));
        }
    }
    if let Some(old) = old {
        warnings.extend(immutable::warning_for_app(&YurtAppSet::app(old), &YurtAppSet::app(set), view));
    }
    warnings
}
