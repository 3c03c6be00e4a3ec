//! The samples, with something wrong in each corner.

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{CertificateParams, DnType, KeyPair};
use serde_json::{Value, json};
use yurt_testbed::{Cluster, documents, items, read, repository};

use super::{User, add_node, rows};

const CHARTS_LEASE: &str = "--leader-elect-resource-name=cloud-yurt-manager";

/// No kube-controller-manager runs, so no Deployment or DaemonSet ever gets a status.
fn troubled_fleet(cluster: &Cluster) {
    for sample in ["fleet", "gateway", "rollout"] {
        cluster.apply_yaml(&read(repository(&format!("config/samples/{sample}.yaml"))));
    }
    cluster.apply_yaml(include_str!("more.yaml"));
    for (node, pool, ready) in [
        ("lab-0", "lab", "True"),
        ("store-0", "store", "True"),
        ("store-1", "store", "False"),
        ("factory-0", "factory", "Unknown"),
        ("factory-1", "factory", "Unknown"),
    ] {
        add_node(cluster, node, pool, ready);
    }
    request_certificate(cluster, "overreach", "openyurt:\u{1b}[2Jadmins");
    request_certificate(cluster, "somebody-elses", "developers");

    let policies = cluster.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies").within("default");
    let sets = cluster.api("apps.openyurt.io/v1beta1", "yurtappsets").within("default");
    sets.wait_for("checkout", |set| set["status"]["totalWorkloads"] == 3);
    policies.patch("careful", json!({"spec": {"paused": true, "progressDeadline": "1h"}}));
    policies.wait_for("careful", |policy| policy["status"]["observedGeneration"] == 2);
    let image = "/spec/workload/workloadTemplate/deploymentTemplate/spec/template/spec/containers/0/image";
    sets.patch("checkout", json!([{"op": "replace", "path": image, "value": "nginx:1.28"}]));
}

fn request_certificate(cluster: &Cluster, name: &str, group: &str) {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::OrganizationName, group);
    let request = params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
    let spec = json!({
        "signerName": "kubernetes.io/kube-apiserver-client",
        "usages": ["client auth"],
        "request": BASE64_STANDARD.encode(request),
    });
    let requests = cluster.api("certificates.k8s.io/v1", "certificatesigningrequests");
    requests.create(json!({"metadata": {"name": name}, "spec": spec}));
}

/// Arguments, and what they must show.
const VIEWS: [(&[&str], &[&str]); 11] = [
    (
        &[],
        &[
            "GATEWAYS (2)",
            "factory failing 2 no proxy endpoint can be elected: node factory-0 is not Ready",
            "lab healthy 1 lab-0 lab-0",
            "DECLINED REQUESTS (1)",
            "overreach failing",
            r"openyurt:\u{1b}[2Jadmins",
            "POOLS (3)",
            "factory offline 0/2 site 20",
            "lab waiting 1/1 none yurtappset/default/web is not ready here",
            "store waiting 1/2 none not ready: store-1",
            "WORKLOADS (",
            "yurtappset/default/checkout waiting 0/3 pools ░░░░░░░░░░ 0/3 Waiting at canary (paused) the policy is paused",
            "Not installed: envbindings\n",
        ],
    ),
    (&["--all"], &["yurtappdaemon/default/agent waiting 0/1 pools"]),
    (&["yss"], &["yurtstaticset/default/hub healthy 0/0 nodes"]),
    (
        &["YAS/Checkout"],
        &["YurtAppSet default/checkout is waiting", "careful", "WAITING", "rollout: the policy is paused"],
    ),
    (
        &["yas/checkout", "--pools"],
        &["POOL WAVE IMAGES STATE", "lab canary nginx:1.27 waiting", "the policy is paused"],
    ),
    (&["rop", "careful"], &["RolloutPolicy default/careful is waiting", "WORKLOADS (1)", "checkout"]),
    (&["ds/upgraded"], &["WAITING", "kube-controller-manager has not recorded the present template yet"]),
    (
        &["nodepools/factory"],
        &["is offline: fewer than 35% of the nodes", "SiteConnected False", "factory-1 offline factory site"],
    ),
    (
        &["node/store-1"],
        &["Node store-1 is failing: its kubelet reports KubeletNotReady", "POOLS (1)", "store waiting"],
    ),
    (&["gw/factory"], &["WAITING", "no tunnel endpoint can be elected: node factory-0 is not Ready, node factory-1"]),
    (&["csr/somebody-elses"], &["is waiting: nobody has approved or denied it"]),
];

#[test]
fn shows_trouble_first_and_explains_it_with_no_write_under_a_read_only_role() {
    let (cluster, manager) = Cluster::private().start_with_manager(|manager| manager.flags(&[CHARTS_LEASE]));
    troubled_fleet(&cluster);
    let admin = User::admin(&cluster);
    for (arguments, parts) in VIEWS {
        let output = admin.sees(arguments, parts);
        assert!(output.starts_with("Leader: ") && !output.contains('\u{1b}'), "{output}");
    }
    assert_eq!(cluster.audit().since_boot().forbidden(), []);

    // With no manager, there is work that the planners want done.
    manager.stop();
    cluster.nodes().patch("store-0", json!({"metadata": {"labels": {"example.com/city": null}}}));
    let reader = User::reader(&cluster);
    let audit = cluster.audit();
    reader.sees(&["node/store-0"], &["No manager holds the Lease", "DUE NOW", "patch Node store-0, because"]);
    for (arguments, parts) in VIEWS {
        let output = reader.sees(arguments, parts);
        assert!(!output.contains("Not shown") && !output.contains("COULD BE ASKED"), "{output}");
    }

    let report = reader.json(&[]);
    assert_eq!(
        rows(&report)[..3],
        ["Gateway factory Failing", "CertificateSigningRequest overreach Failing", "NodePool factory Offline"]
    );
    assert!(rows(&report).contains(&"DaemonSet upgraded Waiting".to_owned()), "{report}");
    assert!(items(&report["items"]).iter().all(|item| item["name"] != "ordinary"), "{report}");
    let yaml = reader.command(&["-o", "YAML"]).output().unwrap().stdout;
    assert_eq!(documents(&String::from_utf8(yaml).unwrap()), [report]);
    let elsewhere = reader.json(&["-n", "kube-system"]);
    assert!(items(&elsewhere["items"]).iter().all(|item| item["namespace"] == Value::Null), "{elsewhere}");

    let requests = audit.requests();
    assert!(requests.iter().any(|request| request.verb == "watch" && request.resource == "nodepools"));
    let others: Vec<_> =
        requests.iter().filter(|request| !["get", "list", "watch"].contains(&&*request.verb)).collect();
    assert!(others.is_empty(), "{others:?}");
}
