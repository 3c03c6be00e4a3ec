//! Gives rendered objects their names, namespaces and labels.

use serde_json::{Value, json};
use yurt_api::{envbinding::ApplicationComponent, json, names};

use super::{APP_LABEL, COMPONENT_LABEL, ComponentContext, ReleaseRules, definitions::label};

/// Other clusters cannot be asked, so these are the kinds known to have no namespace.
const CLUSTER_SCOPED: &str = "APIService CSIDriver CSINode CertificateSigningRequest ClusterIssuer ClusterRole \
    ClusterRoleBinding CustomResourceDefinition DeviceClass FlowSchema GatewayClass IngressClass \
    MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node NodePool \
    PersistentVolume PodSecurityPolicy PriorityClass PriorityLevelConfiguration RuntimeClass StorageClass \
    ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment \
    VolumeAttributesClass VolumeSnapshotClass";
/// The rest of an object's metadata is the server's.
const OWN_METADATA: [&str; 6] = ["name", "namespace", "labels", "annotations", "finalizers", "ownerReferences"];
const LABEL_FILTER: &str = "filter.oam.dev/label-keys";
const ANNOTATION_FILTER: &str = "filter.oam.dev/annotation-keys";
/// The template's annotations that no object gets.
const UNSHARED: [&str; 4] =
    [LABEL_FILTER, ANNOTATION_FILTER, "app.oam.dev/inplace-upgrade", yurt_api::keys::LAST_APPLIED];
/// Under the earlier rules, no object gets the annotations that start with one of these.
const BOOKKEEPING: [&str; 4] = ["app.oam.dev/", "filter.oam.dev/", "oam.dev/", "kubectl.kubernetes.io/"];

/// One object of a component, before it is finished.
#[derive(Clone, PartialEq)]
pub(super) struct ComponentObject {
    pub(super) object: Value,
    /// The trait type and the output key. The workload has none.
    pub(super) origin: Option<(String, String)>,
    /// A definition from the application's own namespace made or changed it.
    pub(super) confined: bool,
}

impl ComponentObject {
    pub(super) fn finish(
        self,
        component: &ApplicationComponent,
        context: &ComponentContext<'_>,
    ) -> Result<Value, String> {
        let Self { mut object, origin, confined } = self;
        let what = origin.as_ref().map_or_else(|| "the workload".to_owned(), |(_, key)| format!("output {key}"));
        if ["apiVersion", "kind"].iter().any(|field| json::text(&object[field]).is_empty()) {
            return Err(format!("{what} needs an apiVersion and a kind"));
        }
        let text =
            |field: &str| Some(json::text(&object["metadata"][field]).to_owned()).filter(|text| !text.is_empty());
        let made_by = match &origin {
            None => json!({"workload.oam.dev/type": label(&component.of_type)}),
            Some((of_type, key)) => json!({"trait.oam.dev/type": of_type, "trait.oam.dev/resource": key}),
        };
        let made_by = [made_by, json!({APP_LABEL: context.app.name, COMPONENT_LABEL: component.name})];
        let is_current = context.naming == ReleaseRules::Current;
        let keeps_name = is_current || matches!(component.of_type.as_str(), "raw" | "k8s-objects");
        let name = match &origin {
            None => text("name").filter(|_| keeps_name).unwrap_or_else(|| component.name.clone()),
            Some((of_type, _)) => text("name").unwrap_or_else(|| {
                let suffix = if is_current {
                    super::output_name::suffix(&labelled(object.clone(), &made_by))
                } else {
                    names::digest(object.to_string(), 10)
                };
                format!("{}-{}-{suffix}", component.name, of_type.to_lowercase())
            }),
        };
        let namespaced = !CLUSTER_SCOPED.split(' ').any(|kind| object["kind"] == kind);
        let namespace =
            namespaced.then(|| text("namespace").unwrap_or_else(|| context.render_target.namespace.clone()));
        if name.contains(['/', '%']) || namespace.as_deref().is_some_and(|namespace| !names::is_dns_label(namespace)) {
            return Err(format!("{what} has a name or namespace that Kubernetes does not allow"));
        }
        // Whoever may edit such a definition must not borrow the rights of the binding's author.
        let grants_rights = json::text(&object["apiVersion"]).starts_with("rbac.authorization.k8s.io/");
        if confined && (grants_rights || namespace.as_ref() != Some(&context.render_target.namespace)) {
            return Err(format!(
                "{what} is a {}, but only a definition in vela-system may grant rights or reach outside namespace {}",
                json::text(&object["kind"]),
                context.render_target.namespace
            ));
        }

        inherit(&mut object, context);
        let role = if origin.is_none() { "WORKLOAD" } else { "TRAIT" };
        let mut object = labelled(object, &made_by);
        let labels = json!({"app.oam.dev/resourceType": role, "app.oam.dev/appRevision": ""});
        let metadata = json!({"name": name, "namespace": namespace, "labels": labels});
        json_patch::merge(&mut object, &json!({"metadata": metadata, "status": null}));
        json::object_at(&mut object, &["metadata"]).retain(|field, value| {
            OWN_METADATA.contains(&field.as_str()) && ![json!(null), json!({}), json!([])].contains(value)
        });
        drop_zero_fractions(&mut object);
        Ok(object)
    }
}

/// The API server stores `2.0` as `2`, and a work that differed from its rendering would be written for ever.
fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(fields) => fields.values_mut().for_each(drop_zero_fractions),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().and_then(|float| float.to_string().parse::<i64>().ok()) {
                *value = whole.into();
            }
        }
        _ => {}
    }
}

fn labelled(mut object: Value, sets: &[Value]) -> Value {
    for labels in sets {
        json_patch::merge(&mut object, &json!({"metadata": {"labels": labels}}));
    }
    object
}

/// Copies the template's labels and annotations. Under the earlier rules the object's own win.
fn inherit(object: &mut Value, context: &ComponentContext<'_>) {
    let (app, is_current) = (context.app, context.naming == ReleaseRules::Current);
    let is_listed = |filter: &str, key: &str| {
        app.annotations.get(filter).is_some_and(|keys| keys.split(',').any(|listed| listed.trim() == key))
    };
    let is_unshared = |key: &str| {
        if is_current { UNSHARED.contains(&key) } else { BOOKKEEPING.iter().any(|start| key.starts_with(start)) }
    };
    let home = is_current.then_some(("app.oam.dev/namespace", app.namespace()));
    let labels = app.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).chain(home);
    let labels = labels.filter(|(key, _)| !is_listed(LABEL_FILTER, key)).map(|entry| ("labels", entry));
    let annotations = app.annotations.iter().map(|(key, value)| ("annotations", (key.as_str(), value.as_str())));
    let annotations = annotations.filter(|(_, (key, _))| !is_listed(ANNOTATION_FILTER, key) && !is_unshared(key));
    for (field, (key, value)) in labels.chain(annotations) {
        let entries = json::object_at(object, &["metadata", field]);
        if is_current || !entries.contains_key(key) {
            entries.insert(key.to_owned(), json!(value));
        }
    }
    if let Some(Value::Object(own)) = object.pointer_mut("/metadata/annotations").filter(|_| is_current) {
        own.retain(|key, _| !is_listed(ANNOTATION_FILTER, key) && !is_unshared(key));
    }
}
