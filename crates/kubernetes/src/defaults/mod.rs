//! The values that the API server gives to fields that an object leaves out.
//!
//! `table` states each value once, in parts named for the Kubernetes type that has the field. Its users take different
//! parts on purpose:
//!
//! - [`default_pod_spec`] fills in exactly what OpenYurt's webhooks do, because stored digests depend on that.
//! - [`drop_remaining_pod_defaults`] removes what the server adds beyond that, to compare a pod with its template.
//! - [`restore`] puts defaults back into an update, so that `plan` does not show their absence as a change.
//! - [`is_service_default`] and [`default_service_port`] help to compare a Service with the spec that it was made from.

mod pod;
mod table;
#[cfg(test)]
mod tests;
mod update;

use serde_json::Value;

pub use self::{
    pod::{default_pod_spec, default_pull_policy, drop_remaining_pod_defaults},
    update::restore,
};

/// Whether `value` in this field of a Service's spec means the same as leaving the field out.
pub fn is_service_default(field: &str, value: &Value) -> bool {
    table::contains(&[table::SERVICE_SPEC, table::SERVICE_TRAFFIC], field, value)
}

/// Fills in the protocol and the target of a Service's port.
pub fn default_service_port(port: &mut Value) {
    let number = port["port"].clone();
    table::fill_absent(port, table::PORT);
    yurt_api::json::object_at(port, &[]).entry("targetPort").or_insert(number);
}
