//! The rights of the dock, which mirrors a site's EdgeX in Device, DeviceService and DeviceProfile objects.
//!
//! The manager installs these CRDs and makes the dock's account; `yurt-manager iot-dock` does the work at a site.

use yurt_api::{
    crd::CustomKind,
    device, deviceprofile, deviceservice,
    kind::{EVENT, NAMESPACE},
};
use yurt_runtime::{Grant, Verb};

/// The three CRDs.
pub const DEFINITIONS: [&CustomKind; 3] = [&device::DEFINITION, &deviceservice::DEFINITION, &deviceprofile::DEFINITION];

/// Every right of a dock that is given `--nodepool` and holds no election. All are within `namespace`.
pub fn dock_grants(namespace: &str) -> Vec<Grant> {
    let verbs = [Verb::List, Verb::Watch, Verb::Create, Verb::Patch, Verb::Delete];
    let mirrored = DEFINITIONS.iter().flat_map(|custom| [Grant::new(&verbs, custom.kind), Grant::status(custom.kind)]);
    let events = Grant::new(&[Verb::Get, Verb::Create], EVENT);
    // A Role can grant this for its own namespace only.
    let own_namespace = Grant::new(&[Verb::Get], NAMESPACE);
    mirrored.chain([events, own_namespace]).map(|grant| grant.in_namespace(namespace)).collect()
}
