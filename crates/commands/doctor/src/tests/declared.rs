//! How the checks that controllers declare are run and reported.

use yurt_runtime::checks::{AppliesWhen, CannotCheck, Check, CheckFindings, CheckResult, ClusterSnapshot, ListRequest};

use super::*;

const NODES: ListRequest = ListRequest::all(kind::NODE);

fn name_nodes(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn("Odd", cluster.metadata(&NODES)?.iter().map(|node| NODES.title(node)), "Mend them.");
    Ok(())
}

fn with_nodes(nodes: CheckResult<Vec<Value>>, declared: &[Check]) -> DoctorReport {
    let facts = upstream();
    checks::run(&facts, &ClusterSnapshot { lists: vec![(NODES, nodes)], ..facts.snapshot() }, declared)
}

fn denied<T>() -> CheckResult<T> {
    Err(CannotCheck("you may not".into()))
}

#[test]
fn a_declared_check_takes_its_place_by_its_order_if_it_applies() {
    let declared = [
        Check::new("late", 999, AppliesWhen::BeforeTakeover, name_nodes),
        Check::new("off", 102, AppliesWhen::ControllerRuns("off"), name_nodes),
        Check::new("early", 101, AppliesWhen::Always, name_nodes),
    ];
    let passed = with_nodes(Ok(Vec::new()), &declared).passed;
    assert_eq!((&passed[..3], passed.last()), (&["flags", "early", "pods"][..], Some(&"late")));
}

#[test]
fn the_parts_of_one_check_are_reported_as_one() {
    let other = Check::new("shared", 401, AppliesWhen::Always, |_, found| {
        found.warn("Odd", ["Pod p".to_owned()], "Mend them.");
        Ok(())
    });
    let declared = [other, Check::new("shared", 400, AppliesWhen::Always, name_nodes)];
    let report = with_nodes(Ok(vec![object("n", &json!({}))]), &declared);
    let objects: Vec<_> = report.findings.iter().map(|finding| json!(finding.objects)).collect();
    assert_eq!(objects, [json!(["Node home/n", "Pod p"])]);

    let partial = with_nodes(denied(), &declared);
    assert_eq!((partial.findings.len(), partial.not_checked.len()), (1, 1));
    assert!(!partial.passed.contains(&"shared"));
}

#[test]
fn what_could_not_be_read_is_never_passed() {
    let mut facts = upstream();
    (facts.served, facts.leases) = (denied(), ObjectList(denied()));
    let mut cluster = ClusterSnapshot { lists: vec![(NODES, denied())], ..facts.snapshot() };
    cluster.simulated.gap = denied::<()>().err();
    let report = checks::run(&facts, &cluster, &[Check::new("nodes", 400, AppliesWhen::Always, name_nodes)]);
    for check in ["webhook-ca", "certificate-expiry", "leader", "restarts", "nodes"] {
        assert!(report.not_checked.iter().any(|it| it.check == check) && !report.passed.contains(&check), "{check}");
    }
    assert!(report.findings.is_empty() && report.passed.contains(&"webhook-service"));
}

#[test]
fn an_object_that_does_not_decode_is_named_and_not_quoted() {
    let node = object("n", &json!({"kind": "Node", "metadata": {"generation": "hunter2"}}));
    let report = with_nodes(Ok(vec![node]), &[Check::new("nodes", 400, AppliesWhen::Always, name_nodes)]);
    assert_eq!(report.not_checked[0].reason, "Node n has a field of an unexpected type");
}

#[test]
fn a_long_list_is_cut_and_text_from_the_cluster_cannot_steer_the_terminal() {
    let nodes = (0..20).map(|index| object(&format!("\x1b[2J\n{index}"), &json!({})));
    let report = with_nodes(Ok(nodes.collect()), &[Check::new("nodes", 400, AppliesWhen::Always, name_nodes)]);
    let text = report.to_text(false);
    assert!(text.contains("and 12 more") && !text.contains('\x1b'), "{text}");
    assert_eq!(report.findings[0].objects.len(), 20);
    assert!(report.to_text(true).contains("\x1b[1;33mwarning"));
}
