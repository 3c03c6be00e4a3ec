//! What a bootstrap token may claim, and who may join a tenant.

use yurt_api::{keys::EDGE_WORKER, kind::NODE};

use super::*;

fn in_tenant(tenant: &str) -> Value {
    client("system:node:a", &["openyurt:yurthub", "system:nodes", &format!("openyurt:tenant:{tenant}")])
}

#[test]
fn a_token_gets_the_name_of_a_ready_edge_node_only_once_that_is_free() {
    let reverted = json!({"metadata": {"labels": {EDGE_WORKER: "false"}}});
    for cure in [Some(not_ready()), Some(reverted), None] {
        let (mut cluster, request) = (cluster(&[]), client("system:node:a", HUB));
        cluster.put(NODE, node("a", ""));
        assert_eq!(refusal(&mut cluster, NODE_A, &request), None, "the node itself renews");
        assert_refused(&mut cluster, TOKEN, &request, "NodeInUse: Left Pending: the node a is Ready");
        match &cure {
            Some(patch) => cluster.patch(NODE, "a", patch).unwrap(),
            None => cluster.delete(NODE, "a"),
        }
        assert!(is_granted(&mut cluster), "{cure:?}");
    }
}

#[test]
fn a_request_that_a_ready_node_outlived_is_not_granted_at_its_next_outage() {
    for (minutes, is_rejoining) in [(1, true), (11, false)] {
        let (mut cluster, request) = (cluster(&[]), client("system:node:a", HUB));
        cluster.put(NODE, node("a", ""));
        assert_refused(&mut cluster, TOKEN, &request, "NodeInUse");
        let lost_at = cluster.now() + jiff::SignedDuration::from_mins(minutes);
        let silent = json!({"type": "Ready", "status": "Unknown", "lastTransitionTime": lost_at});
        cluster.patch(NODE, "a", &json!({"status": {"conditions": [silent]}})).unwrap();
        assert_eq!(is_granted(&mut cluster), is_rejoining, "{minutes}");
    }
}

#[test]
fn a_ready_node_without_yurthub_is_converted_with_a_token() {
    let (mut cluster, mut plain) = (cluster(&[]), node("a", ""));
    plain["metadata"]["labels"] = json!({});
    cluster.put(NODE, plain);
    assert_eq!(refusal(&mut cluster, TOKEN, &client("system:node:a", HUB)), None);
}

#[test]
fn a_node_that_cannot_be_read_is_not_free() {
    let (mut cluster, mut broken) = (cluster(&[]), node("a", ""));
    broken["status"]["conditions"][0]["lastTransitionTime"] = "never".into();
    cluster.put(NODE, broken);
    submit(&mut cluster, TOKEN, &client("system:node:a", HUB));
    assert!(cluster.settle_despite_failures().unwrap().is_empty());
}

#[test]
fn a_tenants_group_goes_to_its_members_and_to_tokens_made_for_it() {
    let mut cluster = cluster(&[]);
    let (member, token) = (
        (NODE_A.0, "openyurt:tenant:shop"),
        (TOKEN.0, "system:bootstrappers system:bootstrappers:openyurt:tenant:shop"),
    );
    for user in [member, token] {
        assert_eq!(refusal(&mut cluster, user, &in_tenant("shop")), None);
        assert_refused(&mut cluster, user, &in_tenant("bank"), r#"has the group "openyurt:tenant:bank""#);
    }
    for user in [NODE_A, TOKEN] {
        assert_refused(&mut cluster, user, &in_tenant("shop"), "TenantNotAllowed");
    }
}

#[test]
fn an_administrator_lists_the_tenants_that_anyone_may_join() {
    let mut cluster = cluster(&["--csr-allowed-tenants= shop,,openyurt:tenant:lab"]);
    for user in [NODE_A, TOKEN] {
        let approved = ["shop", "lab", "bank"].map(|tenant| refusal(&mut cluster, user, &in_tenant(tenant)).is_none());
        assert_eq!(approved, [true, true, false]);
    }
    let error = Simulator::with_flags(BOTH, &["--csr-allowed-tenants=*"]).err().unwrap();
    assert!(format!("{error:#}").contains(r#"write "*" as a namespace's name"#), "{error:#}");
}
