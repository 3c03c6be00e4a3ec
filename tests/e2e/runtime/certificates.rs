use std::{
    os::unix::fs::PermissionsExt,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use yurt_pki::{Authority, Certificate, PrivateKey};
use yurt_testbed::{Cluster, Manager, Resource, Service, eventually, items, text, wait_until};

const SECRET: &str = "yurt-manager-webhook-certs";
const MUTATING: &str = "yurt-manager-mutating-webhook-configuration";
const POOLS: &str = "nodepools.apps.openyurt.io";

fn configurations(cluster: &Cluster) -> Resource {
    cluster.api("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations")
}

fn definitions(cluster: &Cluster) -> Resource {
    cluster.api("apiextensions.k8s.io/v1", "customresourcedefinitions")
}

fn converter(definition: &Value) -> &Value {
    &definition["spec"]["conversion"]["webhook"]["clientConfig"]
}

fn decoded(secret: &Value, key: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(text(&secret["data"][key])).unwrap()).unwrap()
}

fn loads(manager: &Manager) -> f64 {
    manager.metric("certwatcher_read_certificate_total", &[])
}

/// Runs `change` while pools are admitted over new connections to each replica, and fails if any call does.
fn without_a_failed_call(cluster: &Cluster, replicas: &[Manager], change: impl FnOnce()) {
    let done = AtomicBool::new(false);
    let call = || {
        let mut calls = 0;
        while !done.load(Ordering::Relaxed) {
            cluster.pools().dry_run().create(
                json!({"metadata": {"name": "probe"}, "apiVersion": "apps.openyurt.io/v1beta2", "kind": "NodePool"}),
            );
            // The API server keeps its connections, which would hide a certificate that it no longer trusts.
            let bundle = configurations(cluster).get(MUTATING)["webhooks"][0]["clientConfig"]["caBundle"].clone();
            let bundle = String::from_utf8(BASE64_STANDARD.decode(text(&bundle)).unwrap()).unwrap();
            for replica in replicas {
                super::reviews::convert_nothing(replica, &bundle);
            }
            calls += 1;
            std::thread::sleep(Duration::from_millis(50));
        }
        calls
    };
    std::thread::scope(|scope| {
        let caller = scope.spawn(call);
        let changed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(change));
        done.store(true, Ordering::Relaxed);
        assert!(caller.join().unwrap() > 0 && changed.is_ok());
    });
}

#[test]
fn replicas_share_one_secret_and_rotate_it_without_a_failed_call() {
    let (cluster, service) = (Cluster::private().start(), Service::start());
    let secrets = cluster.api("v1", "secrets").within("kube-system");
    secrets.create(
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": SECRET, "labels": {"owner": "chart"}}}),
    );
    let setup = cluster.manager().controllers("nodepool").behind(&service);
    setup.install();
    let replicas = [setup.spawn(), setup.replica().spawn()];
    replicas.iter().for_each(Manager::wait_ready);
    let first = secrets.get(SECRET);
    assert_eq!((first["data"].as_object().unwrap().len(), &first["metadata"]["labels"]["owner"]), (6, &json!("chart")));

    // A leaf with three months left is replaced under the same authority.
    let mut authority = Authority::from_pem(&decoded(&first, "ca-cert.pem"), &decoded(&first, "ca-key.pem")).unwrap();
    let now = jiff::Timestamp::now();
    authority.certificate.not_after = now + jiff::SignedDuration::from_hours(24 * 90);
    let params = rcgen::CertificateParams::new(["yurt-manager-webhook-service.kube-system.svc".into()]).unwrap();
    let short_lived =
        authority.issue(params, &PrivateKey::from_pem(&decoded(&first, "key.pem")).unwrap(), now).unwrap();
    without_a_failed_call(&cluster, &replicas, || {
        secrets.patch(SECRET, json!({"data": {"cert.pem": BASE64_STANDARD.encode(short_lived.pem())}}));
        wait_until("both replicas to serve a new leaf", || replicas.iter().all(|replica| loads(replica) > 1.0));
    });
    let second = secrets.get(SECRET);
    assert_eq!(second["data"]["ca-cert.pem"], first["data"]["ca-cert.pem"]);
    assert!(Certificate::all_in(&decoded(&second, "tls.crt"))[0].not_after > short_lived.not_after);

    // Without the Secret there is a new authority, trusted beside the old one before anyone serves under it.
    without_a_failed_call(&cluster, &replicas, || {
        secrets.delete(SECRET);
        wait_until("both replicas to serve under it", || replicas.iter().all(|replica| loads(replica) > 2.0));
    });
    let third = secrets.get(SECRET);
    assert_ne!(third["data"]["ca-key.pem"], first["data"]["ca-key.pem"]);
    assert_eq!(converter(&definitions(&cluster).get(POOLS))["caBundle"], third["data"]["ca-cert.pem"]);
    let only_the_new = Certificate::all_in(&decoded(&third, "ca-cert.pem"))[0].pem();
    for replica in &replicas {
        super::reviews::convert_nothing(replica, &only_the_new);
    }
}

#[test]
fn our_entries_are_kept_right_and_nobody_elses_are_touched() {
    let cluster = Cluster::private().start();
    let setup = cluster.manager().controllers("nodepool");
    setup.install();
    let mut foreign = definitions(&cluster).get(POOLS);
    foreign["metadata"] = json!({"name": "nodepools.other.openyurt.io"});
    foreign["spec"]["group"] = "other.openyurt.io".into();
    cluster.create(foreign);
    let mut foreign = configurations(&cluster).get(MUTATING);
    foreign["metadata"] = json!({"name": "other"});
    foreign["webhooks"] = json!([foreign["webhooks"][0]]);
    foreign["webhooks"][0]["objectSelector"] = json!({"matchLabels": {"never": "set"}});
    let foreign = cluster.create(foreign);

    let manager = setup.start();
    let right = (
        configurations(&cluster).get(MUTATING)["webhooks"].clone(),
        converter(&definitions(&cluster).get(POOLS)).clone(),
    );
    assert_eq!(std::fs::metadata(setup.cert_dir().join("tls.key")).unwrap().permissions().mode() & 0o777, 0o600);
    let wrong = json!({"url": "https://127.0.0.1:1/convert", "caBundle": null});
    definitions(&cluster).patch(POOLS, json!({"spec": {"conversion": {"webhook": {"clientConfig": wrong}}}}));
    configurations(&cluster).update(MUTATING, |stored| stored["webhooks"][0]["clientConfig"]["caBundle"] = Value::Null);
    configurations(&cluster).wait_for(MUTATING, |stored| stored["webhooks"] == right.0);
    definitions(&cluster).wait_for(POOLS, |stored| *converter(stored) == right.1);
    assert_eq!(configurations(&cluster).get("other"), foreign);
    assert!(converter(&definitions(&cluster).get("nodepools.other.openyurt.io"))["caBundle"].is_null());

    // An entry that is switched off goes, and comes back as the operator had edited it.
    let is_node = |entry: &Value| entry["name"] == "mutate.core.v1.node.openyurt.io";
    let node_entry =
        || items(&configurations(&cluster).get(MUTATING)["webhooks"]).iter().find(|entry| is_node(entry)).cloned();
    configurations(&cluster).update(MUTATING, |stored| {
        stored["webhooks"].as_array_mut().unwrap().iter_mut().find(|entry| is_node(entry)).unwrap()["timeoutSeconds"] =
            1.into();
    });
    let edited = node_entry();
    manager.stop();
    let manager = setup.clone().flags(&["--disable-independent-webhooks=node"]).spawn();
    eventually("the entry to go", node_entry, Option::is_none);
    manager.stop();
    let _manager = setup.spawn();
    eventually("the entry to return", node_entry, |entry| *entry == edited);
    the_default_timeout_is_shortened_once_for_each_takeover(&cluster);
}

fn the_default_timeout_is_shortened_once_for_each_takeover(cluster: &Cluster) {
    let is_node = |entry: &Value| entry["name"] == "mutate.core.v1.node.openyurt.io";
    // The manager restores the CA in the write that would change the timeout.
    let ten_becomes = |annotations: Value| {
        configurations(cluster).update(MUTATING, |stored| {
            let kept = yurt_api::json::object_at(stored, &["metadata", "annotations"]);
            kept.extend(annotations.as_object().unwrap().clone());
            kept.retain(|_, value| !value.is_null());
            let entry = stored["webhooks"].as_array_mut().unwrap().iter_mut().find(|entry| is_node(entry)).unwrap();
            (entry["timeoutSeconds"], entry["clientConfig"]["caBundle"]) = (10.into(), Value::Null);
        });
        let entry = |stored: &Value| items(&stored["webhooks"]).iter().find(|entry| is_node(entry)).cloned().unwrap();
        let stored = configurations(cluster).wait_for(MUTATING, |it| entry(it)["clientConfig"]["caBundle"].is_string());
        entry(&stored)["timeoutSeconds"].as_u64().unwrap()
    };
    let upstreams = configurations(cluster).get(MUTATING)["webhooks"].to_string();
    assert_eq!(ten_becomes(json!({})), 10);
    assert_eq!(ten_becomes(json!({"yurt-manager-template": upstreams})), 3);
    assert_eq!(ten_becomes(json!({})), 10);
    assert_eq!(ten_becomes(json!({"fleet.yurtmanager.io/takeover": "4"})), 3);
    assert_eq!(ten_becomes(json!({"fleet.yurtmanager.io/takeover": null})), 10);
}
