use serde_json::{Value, json};
use yurt_api::rolloutpolicy::{SiteState, SiteStatus};

use super::{app_set, snapshot};
use crate::{ProgressReport, workload::offline_nodes::only_offline};

fn report(set: &Value) -> ProgressReport {
    ProgressReport::of(&snapshot(set, &[]))
}

#[test]
fn the_exit_code_says_who_has_to_act() {
    for (state, reason, condition, code) in [
        ("Complete", "Complete", "Ready", 0),
        ("Halted", "Failed", "Stalled", 1),
        ("Halted", "Aborted", "Stalled", 1),
        ("RolledBack", "Undone", "Stalled", 1),
        ("Progressing", "Updating", "Stalled", 1),
        ("Progressing", "Soaking", "Reconciling", 2),
        ("Progressing", "Soaking", "Ready", 2),
        ("Complete", "Unavailable", "Reconciling", 2),
        ("Waiting", "OutsideWindow", "Reconciling", 2),
        ("Waiting", "Frozen", "Reconciling", 2),
        ("Waiting", "WaveOffline", "Reconciling", 2),
        ("Waiting", "NoData", "Reconciling", 2),
        ("Waiting", "AwaitingApproval", "Reconciling", 3),
        ("Waiting", "Paused", "Reconciling", 3),
        ("Waiting", "NoEvidence", "Reconciling", 3),
        ("Complete", "NoEvidence", "Reconciling", 3),
        ("Blocked", "PullFailed", "Stalled", 3),
    ] {
        assert_eq!(
            report(&app_set(state, reason, condition)).outcome.exit_code(),
            code,
            "{state} {reason} {condition}"
        );
    }
}

#[test]
fn a_first_install_on_offline_sites_ends_without_a_person() {
    let mut set = app_set("Complete", "NoEvidence", "Reconciling");
    set["status"]["rollout"]["offline"] = json!(2);
    assert_eq!(report(&set).outcome.exit_code(), 2);
}

#[test]
fn nothing_of_the_rollout_before_an_edit_is_reported() {
    let mut edited = app_set("Complete", "Complete", "Ready");
    edited["metadata"]["generation"] = json!(3);
    let mut retried = app_set("RolledBack", "Failed", "Stalled");
    retried["metadata"]["annotations"]["fleet.yurtmanager.io/rollout-retry"] = json!("1");
    for set in [edited, retried] {
        let report = json!(report(&set));
        assert_eq!(
            [&report["outcome"], &report["id"], &report["rollout"]],
            [&json!("InProgress"), &json!(null), &json!(null)]
        );
    }
}

#[test]
fn an_unanswered_action_holds_the_result_back_unless_no_answer_can_come() {
    let unanswered = [(json!({"action": "Approve", "wave": "eu", "rollout": "r2-abc"}), None)];
    let code = |set: Value| ProgressReport::of(&snapshot(&set, &unanswered)).outcome.exit_code();
    assert_eq!(code(app_set("Waiting", "AwaitingApproval", "Reconciling")), 2);
    assert_eq!(code(app_set("Blocked", "RecordRefused", "Stalled")), 3);
}

#[test]
fn the_text_has_the_id_and_the_counts_and_cannot_steer_the_terminal() {
    let mut set = app_set("Waiting", "Paused", "Reconciling");
    (set["status"]["rollout"]["pinned"], set["status"]["rollout"]["message"]) = (json!(2), json!("by\u{1b}[2Jann"));
    assert_eq!(report(&set).title(), "YurtAppSet shop/web: rollout r2-abc, revision web-new, policy careful");
    assert_eq!(report(&set).line(), "██░░░░░░░░ 1/4 pools, 2 pinned  Waiting at eu (Paused): by [2Jann");
}

#[test]
fn offline_nodes_are_excused_only_beside_proof_of_the_present_template() {
    use SiteState::{Offline, Updated, Updating};
    let judge = |states: &[SiteState], counted| {
        let sites = states.iter().map(|state| SiteStatus { state: *state, ..SiteStatus::default() });
        only_offline(&sites.collect::<Vec<_>>(), counted)
    };
    assert_eq!(judge(&[Updated, Offline], 1), Some(1));
    assert_eq!(judge(&[Updated, Offline], 0), None);
    assert_eq!(judge(&[Updated, Updating, Offline], 2), None);
    assert_eq!(judge(&[Offline], 0), None);
}
