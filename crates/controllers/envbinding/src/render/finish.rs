//! Gives rendered objects their names, namespaces and labels.

use serde_json::{Value, json};
use yurt_api::{json, names};

use super::{APP_LABEL, COMPONENT_LABEL, Context};
use crate::api::Component;

/// Other clusters cannot be asked, so these are the kinds known to have no namespace.
const CLUSTER_SCOPED: &str = "APIService CSIDriver CSINode CertificateSigningRequest ClusterIssuer ClusterRole \
    ClusterRoleBinding CustomResourceDefinition DeviceClass FlowSchema GatewayClass IngressClass \
    MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node NodePool \
    PersistentVolume PodSecurityPolicy PriorityClass PriorityLevelConfiguration RuntimeClass StorageClass \
    ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment \
    VolumeAttributesClass VolumeSnapshotClass";
/// The rest of an object's metadata is the server's.
const OWN_METADATA: [&str; 6] = ["name", "namespace", "labels", "annotations", "finalizers", "ownerReferences"];
const BOOKKEEPING: [&str; 4] = ["app.oam.dev/", "filter.oam.dev/", "oam.dev/", "kubectl.kubernetes.io/"];

/// One object of a component, before it is finished.
pub(super) struct Piece {
    pub(super) object: Value,
    /// The trait type and the output key. The workload has none.
    pub(super) origin: Option<(String, String)>,
    /// A definition from the application's own namespace made or changed it.
    pub(super) confined: bool,
}

impl Piece {
    pub(super) fn finish(self, component: &Component, context: &Context<'_>) -> Result<Value, String> {
        let Self { mut object, origin, confined } = self;
        let what = origin.as_ref().map_or_else(|| "the workload".to_owned(), |(_, key)| format!("output {key}"));
        if ["apiVersion", "kind"].iter().any(|field| json::text(&object[field]).is_empty()) {
            return Err(format!("{what} needs an apiVersion and a kind"));
        }
        let text =
            |field: &str| Some(json::text(&object["metadata"][field]).to_owned()).filter(|text| !text.is_empty());
        let keeps_name = matches!(component.of_type.as_str(), "raw" | "k8s-objects");
        let name = match &origin {
            None => text("name").filter(|_| keeps_name).unwrap_or_else(|| component.name.clone()),
            Some((of_type, _)) => text("name").unwrap_or_else(|| {
                format!("{}-{}-{}", component.name, of_type.to_lowercase(), names::digest(object.to_string(), 10))
            }),
        };
        let namespaced = !CLUSTER_SCOPED.split(' ').any(|kind| object["kind"] == kind);
        let namespace = namespaced.then(|| text("namespace").unwrap_or_else(|| context.site.namespace.clone()));
        if name.contains(['/', '%']) || namespace.as_deref().is_some_and(|namespace| !names::is_dns_label(namespace)) {
            return Err(format!("{what} has a name or namespace that Kubernetes does not allow"));
        }
        // Whoever may edit such a definition must not borrow the rights of the binding's author.
        let grants_rights = json::text(&object["apiVersion"]).starts_with("rbac.authorization.k8s.io/");
        if confined && (grants_rights || namespace.as_ref() != Some(&context.site.namespace)) {
            return Err(format!(
                "{what} is a {}, but only a definition in vela-system may grant rights or reach outside namespace {}",
                json::text(&object["kind"]),
                context.site.namespace
            ));
        }

        inherit(&mut object, context);
        let labels = match origin {
            None => json!({"workload.oam.dev/type": component.of_type, "app.oam.dev/resourceType": "WORKLOAD"}),
            Some((of_type, key)) => {
                json!({"trait.oam.dev/type": of_type, "trait.oam.dev/resource": key, "app.oam.dev/resourceType": "TRAIT"})
            }
        };
        let common =
            json!({APP_LABEL: context.app.name, COMPONENT_LABEL: component.name, "app.oam.dev/appRevision": ""});
        json_patch::merge(&mut object, &json!({"metadata": {"name": name, "namespace": namespace, "labels": labels}}));
        json_patch::merge(&mut object, &json!({"metadata": {"labels": common}, "status": null}));
        json::object_at(&mut object, &["metadata"]).retain(|field, value| {
            OWN_METADATA.contains(&field.as_str()) && ![json!(null), json!({}), json!([])].contains(value)
        });
        Ok(object)
    }
}

/// Copies the template's labels and annotations, where the object has none of that key.
fn inherit(object: &mut Value, context: &Context<'_>) {
    let app = context.app;
    for (field, entries, filter, ignored) in [
        ("labels", &app.labels, "filter.oam.dev/label-keys", &[][..]),
        ("annotations", &app.annotations, "filter.oam.dev/annotation-keys", &BOOKKEEPING[..]),
    ] {
        let filtered: Vec<&str> = app.annotations.get(filter).into_iter().flat_map(|keys| keys.split(',')).collect();
        for (key, value) in entries {
            if !filtered.iter().any(|name| name.trim() == key) && !ignored.iter().any(|start| key.starts_with(start)) {
                json::object_at(object, &["metadata", field]).entry(key).or_insert_with(|| json!(value));
            }
        }
    }
}
