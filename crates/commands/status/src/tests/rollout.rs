use serde_json::{Value, json};
use yurt_api::rolloutpolicy::{self, SiteState, SiteStatus};
use yurt_rollout::reasons::PULL_FAILED;
use yurt_runtime::status_rows::StatusRow;

use super::workload;
use crate::rollout::next_commands;

/// Without the part that names the workload.
fn commands(status: Value, sites: &[SiteStatus], paused_policy: Option<&str>) -> Vec<String> {
    let workload = StatusRow { parent: Some((rolloutpolicy::KIND, "careful".into())), ..workload() };
    let commands = next_commands(&workload, &serde_json::from_value(status).unwrap(), sites, paused_policy);
    let short = |command: &str| command.replace("yurt-manager rollout ", "").replace(" yurtappset/web -n shop", "");
    commands.iter().map(|next| short(&next.command)).collect()
}

#[test]
fn each_wait_for_a_person_comes_with_its_command() {
    for (status, expected) in [
        (json!({"state": "Progressing", "reason": "Soaking"}), &[][..]),
        (json!({"state": "Complete", "paused": true}), &["resume"]),
        (json!({"state": "Blocked", "reason": "TooManyRemovals"}), &["approve --removals"]),
        (json!({"state": "Waiting", "reason": "NoData"}), &["promote"]),
        (json!({"state": "Waiting", "reason": "Frozen"}), &["promote --full"]),
        (json!({"state": "RolledBack", "id": "r2-a", "failedPools": ["lab"]}), &["retry"]),
        (json!({"state": "Halted", "failedPools": ["lab"]}), &[]),
        (
            json!({"state": "Waiting", "reason": "AwaitingApproval", "wave": "eu", "failedPools": ["lab"]}),
            &["approve --wave eu", "retry --pool lab", "pin --pool lab"],
        ),
    ] {
        assert_eq!(commands(status, &[], None), expected);
    }
    assert!(
        commands(json!({"paused": true}), &[], Some("careful"))[0].starts_with("kubectl patch rolloutpolicy careful")
    );
}

#[test]
fn a_pool_is_named_once_however_many_nodes_it_has_and_a_long_list_is_cut() {
    let site = |pool: &str, state, reason| SiteStatus { pool: pool.into(), state, reason, ..SiteStatus::default() };
    let mut sites = Vec::from(["a", "a", "b", "c", "d"].map(|pool| site(pool, SiteState::Pinned, None)));
    sites.push(site("slow", SiteState::Waiting, Some(PULL_FAILED)));
    assert_eq!(
        commands(json!({"state": "Blocked", "reason": "PullFailed", "updated": 1}), &sites, None),
        ["pin --pool slow", "unpin --pool a", "unpin --pool b", "unpin --pool c"]
    );
    let wrong_tag = json!({"state": "Blocked", "reason": "PullFailed", "updated": 0});
    assert_eq!(commands(wrong_tag, &sites[5..], None), [""; 0]);
}

#[test]
fn text_from_a_status_never_becomes_part_of_a_command() {
    let status = json!({"reason": "AwaitingApproval", "wave": "eu; true", "failedPools": ["$(true)"]});
    assert_eq!(commands(status, &[], None), [""; 0]);
}
