//! The pod that pulls a workload's next images ahead of its update.

use std::sync::Arc;

use k8s_openapi::{
    api::core::v1::{Capabilities, Container, SeccompProfile, SecurityContext, Toleration},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::{Value, json};
use yurt_api::{
    Key, Meta, Owner, json,
    keys::{PRE_PULL, PRE_PULL_OF},
    kind::POD,
    names,
};
use yurt_runtime::ObjectRef;

use crate::puller;

const NAME_PREFIX: &str = "yurt-pre-pull-";
/// Tells our containers from any that a webhook adds.
pub(crate) const CONTAINER_PREFIX: &str = "pull-";
/// No image has it, so nothing of an image runs.
pub(crate) const COMMAND: &str = "/yurt-pre-pull/does-not-exist";
/// For a workload that names no user, or root. Under `runAsNonRoot` the kubelet creates no container without a number.
const USER: i64 = 65532;
const DIGEST_LENGTH: usize = 10;
/// The pod sits out an outage, and a node that is short of memory would refuse one that requests nothing.
const TOLERATED: [(&str, &str); 3] = [
    ("node.kubernetes.io/not-ready", "NoExecute"),
    ("node.kubernetes.io/unreachable", "NoExecute"),
    ("node.kubernetes.io/memory-pressure", "NoSchedule"),
];
/// A service mesh's proxy would keep the pod running.
const NO_SIDECARS: [(&str, &str); 2] = [("sidecar.istio.io/inject", "false"), ("linkerd.io/inject", "disabled")];

/// Whether a write is to a pull pod. Its failure is that site's evidence, and no fault of the workload.
pub fn is_pull_pod(subject: &ObjectRef) -> bool {
    subject.kind == POD && subject.key.name().starts_with(NAME_PREFIX)
}

/// The pull pod for one pod template, on no node yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PullTemplate {
    spec: Arc<Value>,
    /// Of the whole spec, so that a corrected pull secret gives a new pod too.
    digest: Arc<str>,
}

impl PullTemplate {
    /// `next` is the spec of the pods that are to run.
    pub fn new(next: &Value) -> Self {
        let mut spec = spec_for(next, false);
        let own = TOLERATED.map(|(key, effect)| {
            let (key, effect) = (Some(key.into()), Some(effect.into()));
            json!(Toleration { key, effect, operator: Some("Exists".into()), ..Toleration::default() })
        });
        // Of the tolerations that match a taint, the first counts.
        spec["tolerations"] = own.iter().chain(json::items(&next["tolerations"])).cloned().collect();
        Self::of_spec(spec)
    }

    pub fn for_static_pod(next: &Value) -> Self {
        Self::of_spec(spec_for(next, true))
    }

    fn of_spec(spec: Value) -> Self {
        Self { digest: names::digest(spec.to_string(), DIGEST_LENGTH).into(), spec: Arc::new(spec) }
    }

    /// The pod's spec, without a node or resources.
    pub fn spec(&self) -> &Value {
        &self.spec
    }

    pub fn images(&self) -> impl Iterator<Item = &str> {
        puller::containers_in(&self.spec).map(|(container, _)| json::text(&container["image"]))
    }

    pub(crate) fn key(&self, workload: &Meta, node: &str) -> Key {
        let suffix = names::digest(format!("{} {node} {}", workload.uid, self.digest), DIGEST_LENGTH);
        let stem = format!("{NAME_PREFIX}{}-{node}", workload.name());
        Key::new(workload.namespace(), &names::with_suffix(&stem, &suffix, names::MAX_LABEL))
    }

    /// `resources` are those of each container.
    pub(crate) fn pod(
        &self,
        workload: &Meta,
        (pool, node): (&str, &str),
        owners: &[Owner],
        resources: &Value,
    ) -> Value {
        let purpose = format!("{pool}/{}", self.digest);
        let annotations = NO_SIDECARS.into_iter().chain([(PRE_PULL, purpose.as_str())]);
        let metadata = ObjectMeta {
            name: Some(self.key(workload, node).name().into()),
            namespace: Some(workload.namespace().into()),
            labels: Some([(PRE_PULL_OF.into(), workload.uid.to_string())].into()),
            annotations: Some(annotations.map(|(key, value)| (key.into(), value.into())).collect()),
            owner_references: Some(owners.iter().cloned().map(Into::into).collect()),
            ..ObjectMeta::default()
        };
        let mut spec = Value::clone(&self.spec);
        spec["nodeName"] = node.into();
        for container in spec["containers"].as_array_mut().into_iter().flatten() {
            container["resources"] = resources.clone();
        }
        json!({"metadata": metadata, "spec": spec})
    }
}

/// The pool in a value of the annotation [`PRE_PULL`].
pub(crate) fn pool_in(purpose: &str) -> &str {
    purpose.rsplit_once('/').map_or("", |(pool, _)| pool)
}

fn spec_for(next: &Value, is_static: bool) -> Value {
    let mut containers: Vec<Value> = Vec::new();
    for (original, _) in puller::containers_in(next) {
        let (image, policy) = (&original["image"], &original["imagePullPolicy"]);
        if !containers.iter().any(|known| known["image"] == *image && known["imagePullPolicy"] == *policy) {
            containers.push(json!(Container {
                name: format!("{CONTAINER_PREFIX}{}", containers.len()),
                image: image.as_str().map(Into::into),
                // Under `Never` the pod pulls nothing, and only shows whether the image is on the node.
                image_pull_policy: policy.as_str().map(Into::into),
                command: Some(vec![COMMAND.into()]),
                security_context: (next["os"]["name"] != "windows").then(|| restricted(next, original)),
                ..Container::default()
            }));
        }
    }
    let mut spec = puller::spec(next, containers, &["serviceAccount"], is_static);
    spec["enableServiceLinks"] = false.into();
    // There is nothing to stop, and a deletion must not wait for a node that is offline.
    spec["terminationGracePeriodSeconds"] = 0.into();
    spec
}

/// What Pod Security `restricted` asks for. The user is the workload's own, because a cluster may allow only a range.
fn restricted(next: &Value, container: &Value) -> SecurityContext {
    let user = [container, next].into_iter().find_map(|holder| holder["securityContext"]["runAsUser"].as_i64());
    SecurityContext {
        run_as_user: Some(user.filter(|user| *user > 0).unwrap_or(USER)),
        run_as_non_root: Some(true),
        allow_privilege_escalation: Some(false),
        read_only_root_filesystem: Some(true),
        capabilities: Some(Capabilities { add: None, drop: Some(vec!["ALL".into()]) }),
        seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
        ..SecurityContext::default()
    }
}
