//! The rules and the dashboard, against a real Prometheus.

use std::{collections::BTreeSet, fmt::Write, fs, process::Command};

use serde_json::{Value, json};
use yurt_kubelet::{NODE_NAME, run};
use yurt_testbed::{
    Cluster, Process, documents, eventually, free_port, http_get, items, read, repository, scratch_dir, text,
};

use super::{crds, operations::HOME, run_set, sets};

const RULES: &str = "deploy/chart/files/alerts.yaml";

#[test]
#[ignore = "needs promtool"]
fn every_alert_fires_when_it_should_and_only_then() {
    let cases = repository("deploy/monitoring/alerts.test.yaml");
    run(Command::new("promtool").args(["test", "rules"]).arg(&cases));
    for rule in rules() {
        assert!(read(&cases).contains(&format!("- alertname: {}", text(&rule["alert"]))), "no case fires {rule}");
    }
}

pub(super) fn finds_every_metric(cluster: &Cluster, pool: &str) {
    // Some series exist only while their subject does: a rollout, a gateway, and a controller that waits.
    let namespace = cluster.namespace();
    let policies = cluster.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies").within(&namespace);
    policies.create(json!({"kind": "RolloutPolicy", "metadata": {"name": "plain"}, "spec": {}}));
    run_set(cluster, &namespace, "app", pool);
    sets(cluster, &namespace)
        .patch("app", json!({"metadata": {"annotations": {"fleet.yurtmanager.io/rollout-policy": "plain"}}}));
    let switches = json!({"enable-l3-tunnel": "true", "enable-l7-proxy": "true"});
    let metadata = json!({"name": "raven-cfg", "namespace": "kube-system"});
    cluster.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": switches}));
    cluster.nodes().patch(NODE_NAME, json!({"metadata": {"labels": {"raven.openyurt.io/gateway": "g"}}}));
    let endpoint = json!({"nodeName": NODE_NAME, "type": "tunnel"});
    let spec = json!({"endpoints": [endpoint], "tunnelConfig": {"Replicas": 1}, "proxyConfig": {"Replicas": 0}});
    cluster.create(
        json!({"apiVersion": "raven.openyurt.io/v1beta1", "kind": "Gateway", "metadata": {"name": "g"}, "spec": spec}),
    );
    let missing = crds(cluster).get("poolservices.network.openyurt.io");
    crds(cluster).delete("poolservices.network.openyurt.io");

    let (folder, port) = (scratch_dir(), free_port());
    // Debian builds Prometheus without Kubernetes discovery, so this reads the Service's endpoints for it.
    let has_both = |endpoints: &Value| items(&endpoints["subsets"][0]["addresses"]).len() == 2;
    let endpoints = cluster.api("v1", "endpoints").within(HOME).wait_for("yurt-manager-webhook-service", has_both);
    let backends = &endpoints["subsets"][0];
    let metrics_port = &items(&backends["ports"]).iter().find(|port| port["name"] == "metrics").unwrap()["port"];
    let replicas: Vec<_> =
        items(&backends["addresses"]).iter().map(|at| format!("{}:{metrics_port}", text(&at["ip"]))).collect();
    let config = json!({
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": [repository(RULES)],
        "scrape_configs": [{"job_name": "yurt-manager", "static_configs": [{"targets": replicas}]}],
    });
    fs::write(folder.path().join("prometheus.yml"), config.to_string()).unwrap();
    let mut command = Command::new("prometheus");
    command.current_dir(&folder).args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
    let server =
        Process::spawn(command.arg(format!("--web.listen-address=127.0.0.1:{port}")), &folder.path().join("log"));

    let answer_to = |query: &str, accept: fn(&[Value]) -> bool| {
        let path = query.bytes().fold("/api/v1/query?query=".to_owned(), |mut path, byte| {
            write!(path, "%{byte:02X}").unwrap();
            path
        });
        let ask = || {
            server.assert_running();
            http_get(port, &path).ok().and_then(|(_, body)| serde_json::from_str(&body).ok()).unwrap_or_default()
        };
        eventually(query, ask, |answer: &Value| {
            answer["status"] == "success" && accept(items(&answer["data"]["result"]))
        });
    };
    answer_to(r#"up{job="yurt-manager"} == 1"#, |replicas| replicas.len() == 2);
    answer_to("leader_election_master_status == 1", |leaders| leaders.len() == 1);

    let dashboard: Value = serde_json::from_str(&read(repository("deploy/monitoring/dashboard.json"))).unwrap();
    let targets = items(&dashboard["panels"]).iter().flat_map(|panel| items(&panel["targets"]));
    let panels: Vec<_> = targets.map(|target| text(&target["expr"]).replace("$__rate_interval", "1m")).collect();
    let alerts: Vec<_> = rules().iter().map(|rule| text(&rule["expr"]).to_owned()).collect();
    let metrics: BTreeSet<_> = panels.iter().chain(&alerts).flat_map(|query| metric_names(query)).collect();
    println!("{} panels and {} rules name {} metrics", panels.len(), alerts.len(), metrics.len());
    assert!(metrics.contains("yurt_manager_pool_nodes") && metrics.contains("process_resident_memory_bytes"));
    for query in metrics.into_iter().chain(panels.iter().map(String::as_str)) {
        answer_to(query, |series| !series.is_empty());
    }
    answer_to(r#"ALERTS{alertname="YurtManagerControllerWaiting", reason="MissingCRD"}"#, |alerts| !alerts.is_empty());

    cluster.apply(&json!({"apiVersion": missing["apiVersion"], "kind": missing["kind"], "metadata": {"name": missing["metadata"]["name"]}, "spec": missing["spec"]}));
}

fn rules() -> Vec<Value> {
    let file = documents(&read(repository(RULES))).remove(0);
    items(&file["groups"]).iter().flat_map(|group| items(&group["rules"])).cloned().collect()
}

/// The words with an underscore that are not functions. No label in these files has one.
fn metric_names(query: &str) -> impl Iterator<Item = &str> {
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    let words = query.split_inclusive(is_separator).filter(|word| word.contains('_') && !word.ends_with('('));
    words.map(move |word| word.trim_end_matches(is_separator))
}
