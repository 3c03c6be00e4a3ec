//! What we found when we first saw a DaemonSet. It holds until the template next changes.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::json;
use yurt_api::{Object, names};
use yurt_kubernetes::cached::{node::Truth, pod::Pod};
use yurt_runtime::{Change, Plan};

use super::{
    daemon_set::{self, DaemonSet},
    present::Present,
};
use crate::version_in;

const ADOPTED: &str = "fleet.yurtmanager.io/adopted";

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Adoption {
    template_generation: Option<i64>,
    /// The version that another manager offered. A new one would void every finished preheat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) version: Option<String>,
    /// Its pods were outdated under `Auto`, which upstream's last release ignored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) dormant: bool,
}

impl Adoption {
    /// What still holds of the record. If there is none, `first_sight` makes it and the plan stores it.
    pub(super) fn recall(set: &Object<DaemonSet>, first_sight: impl FnOnce(&mut Self), plan: &mut Plan) -> Self {
        let template_generation = daemon_set::template_generation(set);
        if let Some(record) = set.meta.annotations.get(ADOPTED) {
            let record = serde_json::from_str::<Self>(record).ok();
            return record.filter(|record| record.template_generation == template_generation).unwrap_or_default();
        }
        let mut record = Self { template_generation, ..Self::default() };
        first_sight(&mut record);
        let patch = json!({"metadata": {"annotations": {ADOPTED: json!(record).to_string()}}});
        plan.then(Change::merge(set, patch, "a restart must not be taken for a takeover"));
        record
    }
}

/// The version that most outdated pods are being offered, unless the template has changed since.
pub(super) fn offered_version(pods: &[Arc<Object<Pod>>], present: &Present) -> Option<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for pod in pods.iter().filter(|pod| !pod.meta.terminating) {
        let Some(offer) = pod.upgrade.as_ref().and_then(|upgrade| upgrade.need_upgrade.as_deref()) else { continue };
        if offer.status != Truth::True && !present.is_run_by(pod) {
            return None;
        }
        *counts.entry(version_in(&offer.message)).or_default() += 1;
    }
    counts.retain(|version, _| names::is_dns_label(version) && !present.has_superseded(version));
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(version, _)| version.to_owned())
}
