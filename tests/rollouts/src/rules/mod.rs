//! One test for each case that the rules name. Unless a test says otherwise, `lab` is the canary wave, and every pool
//! starts on `app:1`.

mod approvals;
mod changes;
mod evidence;
mod going_back;
mod interruptions;
mod last_good;
mod left_out;
mod pins;
mod recall;
mod record_size;
mod status;
mod tolerance;
mod unsent;

use serde_json::{Value, json};
use yurt_api::json::{items, text};

use crate::fleet::{DEADLINE, SOAK, SimulatedFleet, WorkloadKind};

/// Time enough for any soak to end, and for any deadline to pass.
const LONG: u64 = 3 * DEADLINE;
const PER_POOL: [WorkloadKind; 3] = [WorkloadKind::Deployments, WorkloadKind::StatefulSets, WorkloadKind::AppDaemon];
/// A DaemonSet has one template, so only its spec can take it back.
const CAN_ROLL_BACK: [WorkloadKind; 4] =
    [WorkloadKind::Deployments, WorkloadKind::StatefulSets, WorkloadKind::AppDaemon, WorkloadKind::StaticSet];

fn lab_and_shop(workload: WorkloadKind) -> SimulatedFleet {
    SimulatedFleet::running(workload, &["lab", "shop"])
}

fn rolling_back(mut fleet: SimulatedFleet) -> SimulatedFleet {
    fleet.edit_policy(&json!({"onFailure": "Rollback"}));
    fleet
}

/// The canary, then these pools, then the rest. Both waves soak.
fn with_second_wave(mut fleet: SimulatedFleet, pools: &[&str]) -> SimulatedFleet {
    let soak = format!("{SOAK}s");
    let waves =
        json!([{"name": "canary", "pools": ["lab"], "soak": soak}, {"name": "stores", "pools": pools, "soak": soak}]);
    fleet.edit_policy(&json!({"waves": waves}));
    fleet
}

/// The canary, then a wave `stores` with these fields, then the rest.
fn set_stores_wave(fleet: &mut SimulatedFleet, fields: &Value) {
    let mut stores = fields.clone();
    stores["name"] = json!("stores");
    fleet.edit_policy(&json!({"waves": [{"name": "canary", "pools": ["lab"], "soak": format!("{SOAK}s")}, stores]}));
}

/// Returns what the action says that it did.
#[track_caller]
fn applies(fleet: &mut SimulatedFleet, action: &Value) -> String {
    let name = fleet.act(action);
    assert_eq!(fleet.phase_of(&name), "Applied", "{:?}: {}", fleet.workload, fleet.action(&name));
    fleet.message_of(&name).into()
}

#[track_caller]
fn refuses(fleet: &mut SimulatedFleet, action: &Value, cause: &str) {
    let name = fleet.act(action);
    let is_refused = fleet.phase_of(&name) == "Refused" && fleet.message_of(&name).contains(cause);
    assert!(is_refused, "{:?}: {}", fleet.workload, fleet.action(&name));
}

fn complete_release(fleet: &mut SimulatedFleet, image: &str) {
    fleet.release(image);
    fleet.run_until(SimulatedFleet::is_complete);
}

fn release_broken(fleet: &mut SimulatedFleet) {
    fleet.release("broken");
    fleet.run(LONG);
    assert_eq!(fleet.rollout()["reason"], "Failed", "{:?}", fleet.workload);
    fleet.writes.clear();
}

/// The live images, and `state/reason`.
#[track_caller]
fn assert_images_and_state(fleet: &SimulatedFleet, images: &str, state: &str) {
    let (found, rollout) = ((fleet.images(), fleet.state()), fleet.rollout());
    assert_eq!((found.0.as_str(), found.1.as_str()), (images, state), "{:?}: {rollout}", fleet.workload);
}

#[track_caller]
fn assert_images(fleet: &SimulatedFleet, images: &str) {
    assert_eq!(fleet.images(), images, "{:?}: {}", fleet.workload, fleet.rollout());
}

#[track_caller]
fn assert_nothing_moved(fleet: &SimulatedFleet) {
    assert_eq!(fleet.writes, [], "{:?}: {}", fleet.workload, fleet.rollout());
}

#[track_caller]
fn assert_message_names(fleet: &SimulatedFleet, word: &str) {
    let rollout = fleet.rollout();
    assert!(text(&rollout["message"]).contains(word), "{word} is not in {rollout}");
}
