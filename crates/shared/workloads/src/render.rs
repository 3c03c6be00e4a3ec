//! The workload that a revision gives one pool.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use smol_str::SmolStr;
use yurt_api::{
    Kind,
    field::FieldError,
    json,
    keys::{self, CONTROLLER_REVISION_HASH, REF_NODEPOOL, WORKLOAD_POOL},
    kind,
    yurtappset::{ObjectTemplate, PatchOperation, WorkloadPatch},
};

use crate::{
    app::{template_in, tweak_path},
    revision_template::{PoolInputs, RevisionTemplate},
};

/// Stands where the revision's name goes, so that renderings compare equal across revisions. No label can be this.
pub(crate) const ANY_REVISION: &str = "-";

/// Where a workload's spec says which nodes its pods need.
pub(crate) const REQUIRED_AFFINITY: &[&str] =
    &["template", "spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"];

/// Twice the depth of a Deployment. Without it, patches could stack their values deep enough to overflow the stack.
const MAX_PATCH_STEPS: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Rendering {
    pub(crate) kind: &'static Kind,
    /// Of its `metadata`, only the labels and annotations are used.
    pub(crate) object: Value,
    /// Each place that was changed after the template, as a JSON pointer, with the field that changed it.
    pub(crate) origins: Vec<(String, String)>,
    /// A `replace` of something absent. Upstream reads that as `add`, so a stored one goes on working.
    pub(crate) tolerated: Option<FieldError>,
}

impl RevisionTemplate {
    /// Writes `name` wherever the pool's name goes.
    pub(crate) fn render(&self, inputs: &PoolInputs, name: &str) -> Result<Rendering, FieldError> {
        let (kind, path, template) = template_in(&self.workload, self.is_daemon)?;
        check_shape(template, &path)?;
        let object = placed(self, kind, template, inputs, name);
        let mut rendering = Rendering { kind, object, origins: Vec::new(), tolerated: None };
        rendering.tolerate(&inputs.taints);
        for entry in inputs.entries.iter().filter_map(|index| self.topology.get(*index)) {
            entry.apply_to(&mut rendering)?;
        }
        let chosen_tweaks =
            inputs.tweaks.iter().filter_map(|index| Some((*index, &self.workload.workload_tweaks.get(*index)?.tweaks)));
        for (index, tweaks) in chosen_tweaks.clone() {
            let path = format!("{}.tweaks", tweak_path(index));
            rendering.scale(tweaks.replicas, &path);
            for (index, image) in tweaks.container_images.iter().enumerate() {
                rendering.set_image(&image.name, &image.target_image, &format!("{path}.containerImages[{index}]"));
            }
        }
        for (index, tweaks) in chosen_tweaks {
            rendering.patch(&tweaks.patches, ("{{nodepool-name}}", name), &format!("{}.tweaks", tweak_path(index)))?;
        }
        for (index, entry) in inputs.overrides.iter().filter_map(|index| Some((index, self.overrides.get(*index)?))) {
            let path = format!("entries[{index}]");
            for (index, item) in entry.items.iter().enumerate() {
                let path = format!("{path}.items[{index}]");
                rendering.scale(item.replicas, &path);
                if let Some(image) = &item.image {
                    rendering.set_image(&image.container_name, &image.image_claim, &format!("{path}.image"));
                }
            }
            rendering.patch(&entry.patches, ("{{nodepool}}", name), &path)?;
        }
        Ok(rendering)
    }
}

/// The template has no schema. Placing it must not paper over a field of the wrong type.
fn check_shape(template: &ObjectTemplate, path: &str) -> Result<(), FieldError> {
    let in_metadata = ["", "/labels", "/annotations"].map(|field| ("metadata", &template.metadata, field));
    let in_spec = [
        "",
        "/selector",
        "/selector/matchLabels",
        "/template",
        "/template/metadata",
        "/template/metadata/labels",
        "/template/spec",
        "/template/spec/nodeSelector",
    ];
    for (part, value, field) in in_metadata.into_iter().chain(in_spec.map(|field| ("spec", &template.spec, field))) {
        if value.pointer(field).is_some_and(|found| !found.is_object() && !found.is_null()) {
            return Err(FieldError::new(format!("{path}.{part}{}", field.replace('/', ".")), "expected a map"));
        }
    }
    Ok(())
}

/// Whether a workload's spec narrows its nodes by more than their pool.
pub(crate) fn selects_nodes(spec: &Value) -> bool {
    let labels = spec["template"]["spec"]["nodeSelector"].as_object();
    labels.is_some_and(|labels| labels.keys().any(|key| key != keys::NODE_POOL))
        || spec.pointer(&json::pointer(REQUIRED_AFFINITY)).is_some_and(|required| !required.is_null())
}

/// The template, tied to one pool.
fn placed(
    revision: &RevisionTemplate,
    kind: &Kind,
    template: &ObjectTemplate,
    inputs: &PoolInputs,
    pool: &str,
) -> Value {
    let map = |value: &Value| value.as_object().cloned().unwrap_or_default();
    let identity =
        || [(WORKLOAD_POOL.to_owned(), json!(pool)), (CONTROLLER_REVISION_HASH.to_owned(), json!(ANY_REVISION))];
    let mut labels = map(&template.metadata["labels"]);
    let mut annotations = map(&template.metadata["annotations"]);
    let mut spec = template.spec.clone();

    let pod_labels = json::object_at(&mut spec, &["template", "metadata", "labels"]);
    if kind == kind::STATEFUL_SET {
        pod_labels.extend(labels.clone());
    }
    pod_labels.extend(identity());
    labels.extend(revision.selected.iter().map(|(key, value)| (key.to_owned(), json!(value))).chain(identity()));
    annotations.insert(REF_NODEPOOL.into(), pool.into());
    json::object_at(&mut spec, &["selector", "matchLabels"]).insert(WORKLOAD_POOL.into(), pool.into());
    if revision.is_daemon && !inputs.selects_nodes {
        json::take(&mut spec, REQUIRED_AFFINITY);
        json::take(&mut spec, &["template", "spec", "nodeSelector"]);
    }
    json::object_at(&mut spec, &["template", "spec", "nodeSelector"]).insert(keys::NODE_POOL.into(), pool.into());

    // Go always writes these structs, so patches made for upstream add to them without creating them.
    let strategy = if kind == kind::STATEFUL_SET { "updateStrategy" } else { "strategy" };
    json::object_at(&mut spec, &[]).entry(strategy).or_insert_with(|| json!({}));
    for (_, container) in containers(&mut spec) {
        container.entry("resources").or_insert_with(|| json!({}));
    }
    json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": spec})
}

/// The containers and init containers of a workload's spec, each with its pointer in the workload.
fn containers(spec: &mut Value) -> impl Iterator<Item = (String, &mut Map<String, Value>)> {
    let pod = spec.pointer_mut("/template/spec").and_then(Value::as_object_mut).into_iter().flatten();
    pod.filter(|(list, _)| matches!(list.as_str(), "containers" | "initContainers")).flat_map(|(list, containers)| {
        let containers = containers.as_array_mut().into_iter().flatten().enumerate();
        containers.filter_map(move |(index, container)| {
            Some((format!("/spec/template/spec/{list}/{index}"), container.as_object_mut()?))
        })
    })
}

impl Rendering {
    pub(crate) fn replicas(&self) -> Option<i64> {
        self.object["spec"]["replicas"].as_i64()
    }

    pub(crate) fn set_replicas(&mut self, replicas: Option<i64>) {
        json::take(&mut self.object, &["spec", "replicas"]);
        json::object_at(&mut self.object, &["spec"]).extend(replicas.map(|count| ("replicas".into(), count.into())));
    }

    /// Names `origin` as the cause of each difference from `before`.
    pub(crate) fn note_changes_since(&mut self, before: &Value, origin: &str) {
        let json_patch::Patch(changes) = json_patch::diff(before, &self.object);
        self.origins.extend(changes.iter().map(|change| (change.path().to_string(), origin.to_owned())));
    }

    fn tolerate(&mut self, taints: &[(SmolStr, SmolStr)]) {
        for (key, effect) in taints {
            let pod = json::object_at(&mut self.object, &["spec", "template", "spec"]);
            let tolerations = pod.entry("tolerations").or_insert(Value::Null);
            let toleration = json!({"key": key, "operator": "Exists", "effect": effect});
            *tolerations = json::items(tolerations).iter().cloned().chain([toleration]).collect();
        }
    }

    fn scale(&mut self, replicas: Option<i32>, origin: &str) {
        if let Some(replicas) = replicas {
            self.set_replicas(Some(replicas.into()));
            self.origins.push(("/spec/replicas".into(), format!("{origin}.replicas")));
        }
    }

    fn set_image(&mut self, name: &str, image: &str, origin: &str) {
        for (pointer, container) in self.object.get_mut("spec").into_iter().flat_map(containers) {
            if container.get("name").is_some_and(|own| own == name) {
                container.insert("image".into(), image.into());
                self.origins.push((format!("{pointer}/image"), origin.into()));
            }
        }
    }

    fn patch(
        &mut self,
        patches: &[WorkloadPatch],
        (placeholder, pool): (&str, &str),
        origin: &str,
    ) -> Result<(), FieldError> {
        for (index, patch) in patches.iter().enumerate() {
            let origin = format!("{origin}.patches[{index}]");
            let value = fill_in(&patch.value, placeholder, pool);
            let mut apply = |operation: PatchOperation| {
                let step = json!({"op": operation, "path": patch.path, "value": value});
                let step = json_patch::PatchOperation::deserialize(step).ok()?;
                json_patch::patch(&mut self.object, &[step]).ok()
            };
            if !patch.path.starts_with('/') {
                return Err(FieldError::new(format!("{origin}.path"), "write a JSON pointer, such as /spec/replicas"));
            }
            if patch.path.matches('/').count() > MAX_PATCH_STEPS {
                return Err(FieldError::new(format!("{origin}.path"), format!("use at most {MAX_PATCH_STEPS} steps")));
            }
            if apply(patch.operation).is_none() {
                let cure = "replace and remove need the field itself, and add needs its parent";
                let problem = format!("the {} for pool {pool} has no {}; {cure}", self.kind, patch.path);
                let fault = FieldError::new(format!("{origin}.path"), problem);
                if patch.operation != PatchOperation::Replace || apply(PatchOperation::Add).is_none() {
                    return Err(fault);
                }
                self.tolerated.get_or_insert(fault);
            }
            self.origins.push((patch.path.trim_end_matches("/-").into(), origin));
        }
        Ok(())
    }
}

fn fill_in(value: &Value, placeholder: &str, pool: &str) -> Value {
    match value {
        Value::String(text) => text.replace(placeholder, pool).into(),
        Value::Array(items) => items.iter().map(|item| fill_in(item, placeholder, pool)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, item)| (key.replace(placeholder, pool), fill_in(item, placeholder, pool)))
            .collect(),
        other => other.clone(),
    }
}
