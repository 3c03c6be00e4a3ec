//! A set's webhooks.

use yurt_api::{
    Object, json,
    yurtappset::{self, YurtAppSet, v1alpha1},
};
use yurt_runtime::{Hook, admission::Operation};
use yurt_workloads::{Application, admission, content};

const WRITES: &[Operation] = &[Operation::Create, Operation::Update];
/// What Kubernetes lets nobody change in a StatefulSet, besides its selector.
const FIXED_IN_A_STATEFUL_SET: [&str; 3] = ["serviceName", "podManagementPolicy", "volumeClaimTemplates"];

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
        let verdict = admission::judge(&YurtAppSet::app(&set), old.as_ref().map(YurtAppSet::app).as_ref(), view);
        let respecified = old.as_ref().is_none_or(|old| old.spec != set.spec);
        Ok(verdict.with_warnings(if respecified { warnings(&set, old.as_deref()) } else { Vec::new() }))
    }))
}

/// What is allowed, and will not do what its author thinks.
fn warnings(set: &Object<YurtAppSet>, old: Option<&YurtAppSet>) -> Vec<String> {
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
    let before = old.and_then(|old| old.spec.workload.workload_template.stateful_set_template.as_ref());
    if let Some((before, now)) = before.zip(workload.workload_template.stateful_set_template.as_ref()) {
        let changed =
            FIXED_IN_A_STATEFUL_SET.iter().find(|field| !content::equal(&before.spec[field], &now.spec[field]));
        warnings.extend(changed.map(|field| {
            format!("a StatefulSet's {field} cannot change: delete each with --cascade=orphan to have it made anew")
        }));
    }
    if let Some(entry) = v1alpha1::topology_of(&set.meta).iter().find(|entry| entry.has_extras()) {
        let cure = "restate them as a tweak in v1beta1 before you change the pod template";
        warnings.push(format!("the tolerations and patch of topology entry {:?} are not rendered: {cure}", entry.name));
    }
    warnings
}
