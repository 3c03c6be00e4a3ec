//! A Job's name and deadline, and Jobs that are refused, deleted or left behind.

use super::*;

#[test]
fn a_long_node_name_is_shortened_only_where_it_must_be() {
    assert!(name_for(&"a".repeat(39)).ends_with(&"a".repeat(39)));
    let name = format!("{}.example.com", "a".repeat(60));
    let mut cluster = ConversionCluster::with_member(&name);
    let metadata = &cluster.job(&name).unwrap()["metadata"];
    assert!(
        text(&metadata["name"]).len() <= 63 && text(&metadata["labels"]["openyurt.io/conversion-node"]).len() <= 63
    );
    cluster.complete(&name);
    assert_eq!(cluster.state(&name), CONVERTED);
}

#[test]
fn a_job_deleted_before_its_result_was_read_still_counts() {
    let mut cluster = ConversionCluster::with_member("a");
    cluster.end_job("a", "Complete");
    cluster.delete_job("a");
    assert_eq!((cluster.state("a"), cluster.job("a")), (CONVERTED, None));
}

#[test]
fn the_job_of_a_deleted_node_is_released_and_says_nothing_of_its_successor() {
    let mut cluster = ConversionCluster::with_member("a");
    cluster.0.delete(NODE, "a");
    cluster.complete("a");
    assert_eq!(cluster.job("a").unwrap()["metadata"].get("finalizers"), None);
    cluster.0.advance(Duration::from_mins(1)).unwrap();
    cluster.add("a", &json!({NODE_POOL: "site"}));
    cluster.settle();
    assert_eq!((cluster.state("a"), cluster.job("a").unwrap().get("status")), (CONVERTING, None));
}

#[test]
fn a_refused_job_is_reported_and_can_be_called_off() {
    let mut cluster = ConversionCluster::with_member("a");
    cluster.complete("a");
    cluster.0.refuse(|change| (change.verb() == Verb::Create).then(|| ApiError::new(403, "over quota")));
    cluster.add("b", &json!({NODE_POOL: "site"}));
    cluster.0.settle_despite_failures().unwrap();
    assert_eq!(cluster.0.events()[0].message, "cannot create its Job: over quota");
    cluster.set_pool("b", None);
    assert_eq!(cluster.state("b"), PLAIN);
}

#[test]
fn a_job_has_a_deadline_and_an_adopted_one_gets_it_only_once_it_is_overdue() {
    let deadline = |cluster: &ConversionCluster| cluster.job("a").unwrap()["spec"]["activeDeadlineSeconds"].as_u64();
    let mut cluster = ConversionCluster::with_member("a");
    assert_eq!(deadline(&cluster), Some(1800));

    cluster.0.advance(Duration::from_hours(1)).unwrap();
    cluster.0.patch(JOB, &job_key("a"), &json!({"spec": {"activeDeadlineSeconds": null}})).unwrap();
    cluster.0.restart();
    assert!(cluster.0.advance(Duration::from_mins(29)).unwrap().is_empty());
    cluster.0.advance(Duration::from_mins(1)).unwrap();
    assert_eq!(deadline(&cluster), Some(1800));

    // All that Kubernetes says while the pod of a silent node is terminating.
    cluster.end_job("a", "FailureTarget");
    cluster.settle();
    assert_eq!(cluster.state("a"), ("ConvertFailed", true, false));
}

#[test]
fn a_node_that_lost_its_condition_gets_it_back_before_its_label() {
    let mut cluster = ConversionCluster::with_member("a");
    cluster.0.patch(NODE, "a", &json!({"status": {"conditions": []}})).unwrap();
    cluster.end_job("a", "Complete");
    assert_eq!(cluster.settle()[..2], ["patch Node a (status)", "patch Node a"]);
    assert_eq!(cluster.state("a"), CONVERTED);
}
