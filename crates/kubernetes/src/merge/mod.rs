//! The ways in which Kubernetes lays one object over another.
//!
//! | Operation | Who does it | Which lists are merged item by item |
//! |---|---|---|
//! | [`strategic_patch`] | `kubectl patch`, and a topology's patch | Those in the table below |
//! | [`client_side_apply`] | `kubectl apply` | Those in the table below |
//! | [`ManagedFields::apply`] | `kubectl apply --server-side` | Those that the object's `managedFields` show to be |
//!
//! Each orders a merged list in its own way, as in Kubernetes. A JSON merge patch is `json_patch::merge`.

mod client_side;
mod server_side;
mod strategic;

pub use self::{
    client_side::{client_side_apply, reapply},
    server_side::{ApplyFlags, ManagedFields},
    strategic::strategic_patch,
};

/// The field manager as which our controllers write.
const OUR_FIELD_MANAGER: &str = "yurt-manager";

/// The name of a list that is merged item by item, and the field that tells its items apart.
type MergeKey = (&'static str, &'static str);

/// The merge keys within a pod template. A list that has none is replaced whole.
const POD_MERGE_KEYS: &[MergeKey] = &[
    ("containers", "name"),
    ("env", "name"),
    ("hostAliases", "ip"),
    ("imagePullSecrets", "name"),
    ("initContainers", "name"),
    ("ports", "containerPort"),
    ("resourceClaims", "name"),
    ("schedulingGates", "name"),
    ("topologySpreadConstraints", "topologyKey"),
    ("volumeDevices", "devicePath"),
    ("volumeMounts", "mountPath"),
    ("volumes", "name"),
];
/// The further merge keys of whole objects: those of the metadata and of a Service.
const OBJECT_MERGE_KEYS: &[MergeKey] = &[("ownerReferences", "uid"), ("ports", "port")];
