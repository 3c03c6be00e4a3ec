//! The Job that pulls images onto a node, and what became of it.

use k8s_openapi::{
    api::batch::v1::{Job, JobSpec},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use smol_str::SmolStr;
use yurt_api::{Key, Kind, Meta, Object, Owner, Record, json, kind, names};
use yurt_kubernetes::cached::{node::ConditionStatus, pod::Pod};
use yurt_pre_pull::{HelperPodResources, has_every_image};

use super::puller;

pub(super) const NAME_PREFIX: &str = "image-pre-pull-";

/// How a Job ended.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct CachedJob {
    status: JobStatus,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct JobStatus {
    succeeded: u32,
    failed: u32,
    #[serde(deserialize_with = "json::null_as_default")]
    conditions: Vec<JobCondition>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct JobCondition {
    #[serde(rename = "type")]
    name: SmolStr,
    status: ConditionStatus,
    reason: SmolStr,
}

impl Record for CachedJob {
    const KIND: &'static Kind = kind::JOB;

    fn compact(job: &mut Object<Self>, _: Option<&Object<Self>>, _: jiff::Timestamp) {
        if job.meta.name().starts_with(NAME_PREFIX) {
            (job.meta.labels, job.meta.annotations) = Default::default();
        } else {
            let Meta { key, uid, version, .. } = std::mem::take(&mut job.meta);
            *job = Object { meta: Meta { key, uid, version, ..Meta::default() }, body: Self::default() };
        }
    }
}

impl CachedJob {
    pub(super) fn has_succeeded(&self) -> bool {
        self.status.succeeded > 0
    }

    /// Why it failed, if it did.
    pub(super) fn failure(&self) -> Option<&str> {
        let failed = self.status.conditions.iter().find(|it| it.name == "Failed" && it.status == ConditionStatus::True);
        failed.map(|failed| failed.reason.as_str()).or((self.status.failed > 0).then_some("its pod failed"))
    }
}

/// A Job's name is also a label of its pods.
pub(super) fn key(pod: &Meta, version: &str) -> Key {
    let name = format!("{NAME_PREFIX}{}-{version}", pod.name());
    let name = if names::is_dns_subdomain(&name) { name } else { format!("{NAME_PREFIX}{}", names::digest(name, 16)) };
    Key::new(pod.namespace(), &names::shorten(&name, names::MAX_LABEL))
}

/// The Job that pulls the images of `next`, the spec that will replace that of `pod`.
pub(super) fn render(key: &Key, pod: &Object<Pod>, next: &Value, resources: HelperPodResources) -> Value {
    let owner = Owner { block_owner_deletion: true, ..Owner::new(kind::POD, &pod.meta) };
    let metadata = ObjectMeta {
        name: Some(key.name().into()),
        namespace: Some(key.namespace().into()),
        owner_references: Some(vec![owner.into()]),
        ..ObjectMeta::default()
    };
    let spec = JobSpec {
        active_deadline_seconds: Some(600),
        backoff_limit: Some(1),
        ttl_seconds_after_finished: Some(30),
        ..JobSpec::default()
    };
    let mut job = json!(Job { metadata, spec: Some(spec), status: None });
    json::object_at(&mut job, &["spec", "template"]).insert("spec".into(), puller::spec(pod, next, resources));
    job
}

/// Whether `puller` is a pod of `job` and all its images are on the node. An image without the command `true` makes
/// its container fail, but it has been pulled.
pub(super) fn pulled_everything(job: &Meta, puller: &Value) -> bool {
    Object::<IgnoredAny>::from_value(puller).is_ok_and(|pod| pod.meta.is_controlled_by(job)) && has_every_image(puller)
}
