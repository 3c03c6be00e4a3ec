//! What we found when we first saw a DaemonSet. It holds until the template next changes.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::json;
use yurt_api::{Object, keys, names};
use yurt_kubernetes::cached::{node::ConditionStatus, pod::Pod};
use yurt_runtime::{Change, Plan};
use yurt_takeover::AnnotationRecord;

use super::{
    current_revision::CurrentRevision,
    daemon_set::{self, DaemonSet},
};
use crate::version_in;

const RECORD: AnnotationRecord<Adoption> = AnnotationRecord::json(keys::ADOPTED);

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
        if RECORD.exists(&set.meta) {
            let record = RECORD.read(&set.meta);
            return record.filter(|record| record.template_generation == template_generation).unwrap_or_default();
        }
        let mut record = Self { template_generation, ..Self::default() };
        first_sight(&mut record);
        let mut patch = json!({});
        RECORD.write(&mut patch, &record);
        plan.then(Change::merge(set, patch, "a restart must not be taken for a takeover"));
        record
    }
}

/// The version that most outdated pods are being offered, unless the template has changed since.
pub(super) fn offered_version(pods: &[Arc<Object<Pod>>], current: &CurrentRevision) -> Option<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for pod in pods.iter().filter(|pod| !pod.meta.terminating) {
        let Some(offer) = pod.upgrade.as_ref().and_then(|upgrade| upgrade.need_upgrade.as_deref()) else { continue };
        if offer.status != ConditionStatus::True && !current.is_run_by(pod) {
            return None;
        }
        *counts.entry(version_in(&offer.message)).or_default() += 1;
    }
    counts.retain(|version, _| names::is_dns_label(version) && !current.has_superseded(version));
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(version, _)| version.to_owned())
}
