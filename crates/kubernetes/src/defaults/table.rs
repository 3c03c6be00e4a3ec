//! The API server's constant defaults.

use serde_json::Value;
use yurt_api::json;

use self::Literal::{Bool, EmptyObject, Number, Text};

#[derive(Clone, Copy)]
pub(super) enum Literal {
    Text(&'static str),
    Number(i64),
    Bool(bool),
    EmptyObject,
}

impl From<Literal> for Value {
    fn from(literal: Literal) -> Self {
        match literal {
            Text(text) => text.into(),
            Number(number) => number.into(),
            Bool(flag) => flag.into(),
            EmptyObject => Self::Object(serde_json::Map::new()),
        }
    }
}

/// The defaults of one Kubernetes type, by field.
pub(super) type FieldDefaults = &'static [(&'static str, Literal)];

pub(super) const POD_SPEC: FieldDefaults = &[
    ("dnsPolicy", Text("ClusterFirst")),
    ("restartPolicy", Text("Always")),
    ("schedulerName", Text("default-scheduler")),
];
pub(super) const POD_SECURITY: FieldDefaults = &[("securityContext", EmptyObject)];
pub(super) const POD_TERMINATION: FieldDefaults = &[("terminationGracePeriodSeconds", Number(30))];
/// A pod gets this, but a pod template does not.
pub(super) const POD_SERVICE_LINKS: FieldDefaults = &[("enableServiceLinks", Bool(true))];

pub(super) const CONTAINER: FieldDefaults =
    &[("terminationMessagePath", Text("/dev/termination-log")), ("terminationMessagePolicy", Text("File"))];
/// The port of a container or of a Service.
pub(super) const PORT: FieldDefaults = &[("protocol", Text("TCP"))];
pub(super) const PROBE: FieldDefaults = &[
    ("timeoutSeconds", Number(1)),
    ("periodSeconds", Number(10)),
    ("successThreshold", Number(1)),
    ("failureThreshold", Number(3)),
];
pub(super) const HTTP_GET: FieldDefaults = &[("path", Text("/")), ("scheme", Text("HTTP"))];
pub(super) const FIELD_REF: FieldDefaults = &[("apiVersion", Text("v1"))];
pub(super) const FILE_KEY_REF: FieldDefaults = &[("optional", Bool(false))];

/// A `secret`, `configMap`, `downwardAPI` or `projected` volume.
pub(super) const FILES_VOLUME: FieldDefaults = &[("defaultMode", Number(0o644))];
pub(super) const HOST_PATH_VOLUME: FieldDefaults = &[("type", Text(""))];
pub(super) const SERVICE_ACCOUNT_TOKEN: FieldDefaults = &[("expirationSeconds", Number(3600))];
/// The volumes that attach storage, each by the JSON pointer to it from the volume.
pub(super) const STORAGE_VOLUMES: &[(&str, FieldDefaults)] = &[
    ("/azureDisk", &[("cachingMode", Text("ReadWrite")), ("fsType", Text("ext4")), ("kind", Text("Shared"))]),
    ("/ephemeral/volumeClaimTemplate/spec", CLAIM_SPEC),
    ("/iscsi", &[("iscsiInterface", Text("default"))]),
    ("/rbd", &[("keyring", Text("/etc/ceph/keyring")), ("pool", Text("rbd")), ("user", Text("admin"))]),
    ("/scaleIO", &[("fsType", Text("xfs")), ("storageMode", Text("ThinProvisioned"))]),
];
pub(super) const CLAIM_SPEC: FieldDefaults = &[("volumeMode", Text("Filesystem"))];
/// An item of a StatefulSet's `volumeClaimTemplates`, and its status.
pub(super) const CLAIM_TEMPLATE: FieldDefaults =
    &[("apiVersion", Text("v1")), ("kind", Text("PersistentVolumeClaim")), ("phase", Text("Pending"))];

/// What Deployments, StatefulSets and DaemonSets share. This part and the next three include the update strategy.
pub(super) const WORKLOAD: FieldDefaults =
    &[("replicas", Number(1)), ("revisionHistoryLimit", Number(10)), ("type", Text("RollingUpdate"))];
pub(super) const DEPLOYMENT: FieldDefaults =
    &[("maxSurge", Text("25%")), ("maxUnavailable", Text("25%")), ("progressDeadlineSeconds", Number(600))];
pub(super) const DAEMON_SET: FieldDefaults = &[("maxSurge", Number(0)), ("maxUnavailable", Number(1))];
pub(super) const STATEFUL_SET: FieldDefaults = &[
    ("partition", Number(0)),
    ("podManagementPolicy", Text("OrderedReady")),
    ("whenDeleted", Text("Retain")),
    ("whenScaled", Text("Retain")),
];

pub(super) const SERVICE_SPEC: FieldDefaults = &[("sessionAffinity", Text("None")), ("type", Text("ClusterIP"))];
/// Only some types of Service get these.
pub(super) const SERVICE_TRAFFIC: FieldDefaults =
    &[("externalTrafficPolicy", Text("Cluster")), ("internalTrafficPolicy", Text("Cluster"))];

/// Whether one of `parts` gives `value` to a field of this name.
pub(super) fn contains(parts: &[FieldDefaults], field: &str, value: &Value) -> bool {
    parts.iter().copied().flatten().any(|(name, default)| *name == field && Value::from(*default) == *value)
}

/// Sets the fields that are absent or null. A `holder` that is no object is left for validation to refuse.
pub(super) fn fill_absent(holder: &mut Value, defaults: &[(&str, Literal)]) {
    let Some(fields) = holder.as_object_mut() else { return };
    for (field, default) in defaults {
        if fields.get(*field).is_none_or(Value::is_null) {
            fields.insert((*field).into(), (*default).into());
        }
    }
}

/// Like [`fill_absent`], for fields in which Kubernetes also takes `""` and `0` to mean that they are not set.
pub(super) fn fill_zero(holder: &mut Value, defaults: &[(&str, Literal)]) {
    for (field, _) in defaults {
        if let Some(zero) = holder.get_mut(field).filter(|value| **value == "" || **value == 0) {
            *zero = Value::Null;
        }
    }
    fill_absent(holder, defaults);
}

/// Removes the fields that have their default value from the object that `pointer` leads to, if there is one.
pub(super) fn remove_at(root: &mut Value, pointer: &str, defaults: &[(&str, Literal)]) {
    let Some(holder) = root.pointer_mut(pointer) else { return };
    for (field, default) in defaults {
        if holder.get(field) == Some(&(*default).into()) {
            json::take(holder, &[field]);
        }
    }
}
