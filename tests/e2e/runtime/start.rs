use std::process::Command;

use serde_json::Value;
use yurt_testbed::{Cluster, manager_binary, text, wait_until};

use super::{join, wait_for_members};

/// The exit code, standard output and standard error of a run that needs no cluster.
fn run(arguments: &[&str], environment: &[(&str, &str)]) -> (Option<i32>, String, String) {
    let mut command = Command::new(manager_binary());
    command.arg("--kubeconfig=/nonexistent").args(arguments).envs(environment.iter().copied());
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn version_prints_one_line_and_exits() {
    let (code, stdout, stderr) = run(&["--version", ""], &[]);
    assert_eq!((code, stdout.lines().count(), stderr.as_str()), (Some(0), 1, ""));
    assert!(stdout.starts_with("yurt-manager version: v"), "{stdout}");
}

#[test]
fn a_bad_start_exits_1_and_names_the_cause() {
    for (argument, environment, cause) in [
        ("--controllers=nodepools", vec![], r#"is not in the list of known controllers; did you mean "nodepool"?"#),
        ("--webhook-port=0", vec![], "--webhook-port"),
        ("--no-such-flag", vec![], "--no-such-flag"),
        ("stray", vec![], "stray"),
        ("", vec![("WEBHOOK_HOST", "localhost"), ("WEBHOOK_PORT", "https")], "WEBHOOK_PORT"),
        ("", vec![("WEBHOOK_HOST", "localhost:8443")], "WEBHOOK_HOST"),
        ("", vec![], "cannot use the kubeconfig /nonexistent"),
    ] {
        let (code, _, stderr) = run(&[argument], &environment);
        assert!(code == Some(1) && stderr.contains(cause), "{argument} {environment:?}: {code:?} {stderr}");
    }
}

#[test]
fn the_arguments_of_upstreams_charts_give_a_ready_leader_with_upstreams_metrics() {
    let (cluster, manager) = Cluster::private().start_with_manager(|manager| {
        manager.controllers("-nodelifecycle,*").flags(&[
            "--v=4",
            "--leader-elect-resource-name=cloud-yurt-manager",
            "--node-servant-image=openyurt/node-servant:latest",
            "--logtostderr=true",
            "--logging-format=json",
        ])
    });
    for path in ["/healthz", "/healthz/health", "/readyz", "/readyz/check", "/readyz/webhook-ready"] {
        assert_eq!(manager.probe(path), (200, "ok".into()), "{path}");
    }
    let leases = cluster.api("coordination.k8s.io/v1", "leases").within("kube-system");
    let lease = leases.wait_for("cloud-yurt-manager", |lease| text(&lease["spec"]["holderIdentity"]).contains('_'));
    assert_eq!(lease["spec"]["leaseDurationSeconds"], 15);

    let pool = cluster.pool("site");
    join(&cluster, "n", &pool);
    wait_for_members(&cluster, &pool, &["n"]);
    let successes = [("controller", "nodepool-controller"), ("result", "success")];
    wait_until("a counted success", || manager.metric("controller_runtime_reconcile_total", &successes) > 0.0);
    assert!(manager.metric("leader_election_master_status", &[("name", "cloud-yurt-manager")]) > 0.0);
    let metrics = manager.metrics();
    let families = "controller_runtime_reconcile_errors_total controller_runtime_terminal_reconcile_errors_total
        controller_runtime_reconcile_panics_total controller_runtime_reconcile_time_seconds
        controller_runtime_max_concurrent_reconciles controller_runtime_active_workers
        controller_runtime_webhook_requests_total controller_runtime_webhook_latency_seconds
        controller_runtime_webhook_requests_in_flight controller_runtime_webhook_panics_total workqueue_depth
        workqueue_unfinished_work_seconds workqueue_longest_running_processor_seconds workqueue_adds_total
        workqueue_retries_total workqueue_queue_duration_seconds workqueue_work_duration_seconds
        rest_client_requests_total leader_election_slowpath_total certwatcher_read_certificate_total
        certwatcher_read_certificate_errors_total openyurt_version_info process_resident_memory_bytes";
    for family in families.split_whitespace() {
        assert!(metrics.contains(&format!("# TYPE {family} ")), "{family} is missing");
    }

    // A write shows before the manager has logged it.
    let explained = "(status), because its status changed";
    manager.wait_for_log(explained);
    assert_eq!(manager.stop(), Some(0));
    let log = manager.log();
    let lines: Vec<Value> = log.lines().skip(1).map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(lines.iter().any(|line| text(&line["message"]).contains(explained)));
    assert!(!log.contains("PRIVATE KEY") && !log.contains("Bearer"));
}
