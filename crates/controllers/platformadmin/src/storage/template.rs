//! How one Deployment spec names another claim in each pool.

use serde_json::Value;
use yurt_api::{
    json,
    selector::LabelSelector,
    yurtappset::{PatchOperation, Tweaks, WorkloadPatch, WorkloadTweak},
};

/// Stands for the pool in a `claimName`, as it does in a set's patches.
pub(crate) const POOL: &str = "{{nodepool-name}}";

/// The position and the `claimName` of each volume that has a claim for each pool.
pub(super) fn claims(deployment: &Value) -> impl Iterator<Item = (usize, &str)> {
    let volumes = json::items(&deployment["template"]["spec"]["volumes"]).iter();
    let names = volumes.map(|volume| json::text(&volume["persistentVolumeClaim"]["claimName"]));
    names.enumerate().filter(|(_, name)| name.contains(POOL))
}

/// The tweak that fills the pool in, for every pool that the set has or will have.
pub(crate) fn tweak(deployment: &Value) -> Option<WorkloadTweak> {
    let patch = |(index, name): (usize, &str)| WorkloadPatch {
        operation: PatchOperation::Replace,
        path: format!("/spec/template/spec/volumes/{index}/persistentVolumeClaim/claimName"),
        value: name.into(),
    };
    let patches: Vec<WorkloadPatch> = claims(deployment).map(patch).collect();
    (!patches.is_empty()).then(|| WorkloadTweak {
        pools: Vec::new(),
        nodepool_selector: Some(LabelSelector::default()),
        tweaks: Tweaks { patches, ..Tweaks::default() },
    })
}

/// Puts the tweak for the template `new` in the place of that for `old`. It comes first, because a user's patch may move
/// the volumes or name another claim.
pub(crate) fn retweak(tweaks: &mut Vec<WorkloadTweak>, old: &Value, new: &Value) {
    let (old, new) = (tweak(old), tweak(new));
    tweaks.retain(|tweak| old == new || Some(tweak) != old.as_ref());
    if let Some(new) = new.filter(|new| !tweaks.contains(new)) {
        tweaks.insert(0, new);
    }
}
