//! The device controller that runs at a site: it mirrors one pool's EdgeX in Device, DeviceService and DeviceProfile
//! objects, in both directions. See docs/how-to/devices.md.
//!
//! Each kind has two reconcilers. One lists EdgeX once a round and creates the objects that are missing. The other takes
//! one object at a time, so a bad or slow device fails alone.
//!
//! ```text
//! client: read EdgeX ─► planner ─► client: write EdgeX ─► planner ─► the runtime writes Kubernetes
//! ```
//!
//! - `reconcile` puts those steps in order.
//! - `planner` decides, in pure functions. `kinds` holds what differs between the three kinds, and `names`, `values` and
//!   `remainder` translate between an object and an entry, which is EdgeX's record of a device, service or profile.
//! - `client` makes every request and remembers the last listings. `edgex` is EdgeX's REST API.

mod client;
mod config;
mod edgex;
mod kinds;
mod names;
mod planner;
pub mod reasons;
mod reconcile;
mod remainder;
#[cfg(test)]
mod tests;
mod values;

use std::sync::{Arc, OnceLock};

use tokio::runtime::Handle;
use yurt_api::{Key, device::Device, deviceprofile::DeviceProfile, deviceservice::DeviceService};
use yurt_runtime::{
    ControllerRole, Declaration, EnabledController, Grant, Reconciler, Selection, Watch, leader::Leadership,
};

pub use self::config::{Flags, own_pool};
use self::{client::EdgexClient, kinds::MirroredKind, names::edgex_name};

/// The source of its Events, the `controller` label of its metrics, and the name of its Lease.
pub const NAME: &str = "yurt-iot-dock";

/// The dock for `pool`. It calls EdgeX only while `leadership` is set and held. `runtime` drives those requests in
/// the simulator, which has none.
pub fn enable(flags: Flags, pool: String, runtime: Handle, leadership: Arc<OnceLock<Leadership>>) -> EnabledController {
    let workers = flags.concurrent_device_workers;
    let client = Arc::new(EdgexClient::new(flags, pool, runtime, leadership));
    let reconcilers = [
        reconcilers::<DeviceService>(&client, "deviceservice-import"),
        reconcilers::<DeviceProfile>(&client, "deviceprofile-import"),
        reconcilers::<Device>(&client, "device-import"),
    ];
    let declaration = reconcilers.into_iter().flatten().fold(Declaration::new(), Declaration::reconciler);
    let grants = yurt_devices::dock_grants(&client.flags.namespace).into_iter();
    // RBAC counts a Namespace as being within itself, and a declaration does not.
    let grants = grants.map(|grant| Grant { namespace: grant.namespace.filter(|_| grant.kind.namespaced), ..grant });
    let declaration = grants.fold(declaration, Declaration::may);
    EnabledController { name: NAME, role: ControllerRole::Controller, workers, declaration }
}

fn reconcilers<R: MirroredKind>(client: &Arc<EdgexClient>, import_name: &'static str) -> [Reconciler; 2] {
    let here = Selection::all().in_namespace(&client.flags.namespace);
    let objects = || Watch::<R>::only(here.clone()).index(R::by_edgex_name());
    let (for_import, for_mirror) = (client.clone(), client.clone());
    let import = Reconciler::new(import_name, move |_, view| Ok(reconcile::import::<R>(&for_import, view)?))
        .watch(objects())
        .starts_with(Key::cluster(R::KIND.plural));
    let mirror =
        Reconciler::new(R::CLASS.route(), move |key, view| Ok(reconcile::mirror::<R>(&for_mirror, key, view)?))
            .even_offline()
            .watch(Watch::<Device>::only(here.clone()).index(&kinds::BY_NEED))
            .watch(objects().enqueues(|delta, view, enqueue| {
                // Not on a change of status, or each written reading would cause another.
                if delta.changes(|object| (object.spec(), object.meta.terminating, &object.meta.finalizers)) {
                    enqueue.all(delta.both().map(|object| object.meta.key.clone()));
                }
                // Another object with the same name in EdgeX may no longer be the one that stands for the entry.
                if delta.changes(|object| (edgex_name(&object.meta), object.pool(), object.is_synced())) {
                    for object in delta.both() {
                        let claims = view.find(R::by_edgex_name(), edgex_name(&object.meta)).into_iter();
                        enqueue.all(claims.map(|claim| claim.meta.key.clone()).filter(|key| *key != object.meta.key));
                    }
                }
            }));
    [import, mirror]
}
