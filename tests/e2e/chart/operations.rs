//! An install's whole life, on one boot of a real kubelet.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use yurt_api::crd::without_status_default;
use yurt_kubelet::{isolated, run};
use yurt_testbed::{Cluster, condition, eventually, items, name, repository, scratch_dir, text, wait_until};

use super::{
    PHASES, crds, deployments,
    helm::{Helm, WAIT},
    identities, manager_pods, multiplexer_rules, outage, pool_of_the_node, prepare, prometheus, run_set, sets,
    uninstall::Tenant,
    wait_routed, webhook_configuration,
};

pub(super) const HOME: &str = "fleet-system";
const ELSEWHERE: &str = "edge-system";

#[test]
#[ignore = "needs YURT_CONDA, YURT_NAMESPACES, containerd, runc, busybox, prometheus"]
fn the_chart_installs_restarts_fails_open_is_scraped_and_uninstalls() {
    let (helm, elsewhere) = (Helm::new(4, HOME), Helm::new(4, ELSEWHERE));
    isolated(|inside| {
        let start = Instant::now();
        let passed = |step: &str| println!("{:>4} s  {step}", start.elapsed().as_secs());
        let cluster = inside.cluster().start();
        let node = inside.node(&cluster);
        prepare(&cluster, &node);
        let (helm, elsewhere) = (helm.on(&cluster), elsewhere.on(&cluster));
        passed("the node is ready");

        installs(&cluster, &helm);
        passed("helm install --wait");
        let pool = pool_of_the_node(&cluster);
        run_set(&cluster, "default", "kept", &pool);
        rotates_and_restarts_without_a_failed_request(&cluster);
        passed("rotation and rolling restart");
        outage::fails_open(&cluster, &node);
        passed("frozen, and scaled to zero");
        prometheus::finds_every_metric(&cluster, &pool);
        passed("Prometheus");
        uninstalls_and_adopts_again(&cluster, &helm, &elsewhere, &pool);
        passed("uninstall, and install in another namespace");
        elsewhere.run("uninstall", &WAIT);
        the_kustomization_installs_the_same(&cluster);
        passed("kubectl apply -k");
    });
}

fn installs(cluster: &Cluster, helm: &Helm) {
    helm.ours("install", &[&WAIT[..], &["--create-namespace"]].concat());
    let pool = json!({"kind": "NodePool", "metadata": {"name": "first"}, "spec": {"type": "Edge"}});
    let pool = cluster.pools().create(pool);
    assert_eq!(pool["metadata"]["labels"]["nodepool.openyurt.io/type"], "edge", "the mutating webhook sets it");

    let pods = manager_pods(cluster, HOME).list();
    assert_eq!(pods.iter().filter(|pod| condition(pod, "Ready")["status"] == "True").count(), 2);
    for pod in &pods {
        assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0);
    }
    for phase in PHASES {
        let service = &webhook_configuration(cluster, phase)["webhooks"][0]["clientConfig"]["service"];
        assert_eq!([&service["namespace"], &service["name"]], [HOME, "yurt-manager-webhook-service"]);
    }
    // Readiness does not wait for the election.
    cluster.api("coordination.k8s.io/v1", "leases").within(HOME).wait_for("cloud-yurt-manager", |lease| {
        pods.iter().any(|pod| text(&lease["spec"]["holderIdentity"]).starts_with(name(pod)))
    });
    assert!(cluster.audit().since_boot().writes().iter().any(|write| write.resource == "secrets"));
}

fn rotates_and_restarts_without_a_failed_request(cluster: &Cluster) {
    let secrets = cluster.api("v1", "secrets").within(HOME);
    let key = || secrets.get("yurt-manager-webhook-certs")["data"]["ca-key.pem"].take();
    let (old_key, old_pods) = (key(), manager_pods(cluster, HOME).names());

    let (created, failures) = while_creating_pools(cluster, || {
        secrets.patch("yurt-manager-webhook-certs", json!({"data": null}));
        for pod in &old_pods {
            let path = format!("/api/v1/namespaces/{HOME}/pods/{pod}:10271/proxy/metrics");
            wait_until("the replica to serve its second certificate", || {
                text(&cluster.get_path(&path).unwrap().body).contains("\ncertwatcher_read_certificate_total 2\n")
            });
        }
        assert!(key().is_string() && key() != old_key, "the CA must be new");

        let audit = cluster.audit();
        run(cluster.kubectl().args(["--namespace", HOME, "rollout", "restart", "deployment/yurt-manager"]));
        wait_for_replicas(cluster, HOME);
        manager_pods(cluster, HOME)
            .wait_for_list(|pods| pods.iter().all(|pod| !old_pods.iter().any(|old| old == name(pod))));
        let mut writes = audit.writes();
        writes.retain(|write| {
            write.resource == "customresourcedefinitions" || write.resource.ends_with("configurations")
        });
        assert_eq!(writes, [], "a restart finds the CRDs and webhooks as it wants them");
    });
    println!("{created} pools were created meanwhile");
    assert_eq!(failures, [""; 0]);
    assert!(created >= 10);
}

/// Each creation passes both admission webhooks and, being in an old version, the conversion webhook.
fn while_creating_pools(cluster: &Cluster, disturb: impl FnOnce()) -> (usize, Vec<String>) {
    struct Stop<'f>(&'f AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let (pools, stopped) = (cluster.api("apps.openyurt.io/v1beta1", "nodepools"), AtomicBool::new(false));
    thread::scope(|scope| {
        let client = scope.spawn(|| {
            let (mut created, mut failures) = (0, Vec::new());
            for number in (0..).take_while(|_| !stopped.load(Ordering::Relaxed)) {
                let name = format!("load-{number}");
                let pool = json!({"kind": "NodePool", "metadata": {"name": name}, "spec": {"type": "Edge"}});
                match pools.try_create(pool).and_then(|_| pools.try_delete(&name)) {
                    Ok(_) => created += 1,
                    Err(error) => failures.push(error.to_string()),
                }
                thread::sleep(Duration::from_millis(50));
            }
            (created, failures)
        });
        let stop = Stop(&stopped);
        disturb();
        drop(stop);
        client.join().unwrap()
    })
}

pub(super) fn wait_for_replicas(cluster: &Cluster, namespace: &str) {
    run(cluster.kubectl().args([
        "--namespace",
        namespace,
        "rollout",
        "status",
        "--timeout=3m",
        "deployment/yurt-manager",
    ]));
    wait_routed(cluster, namespace);
}

fn uninstalls_and_adopts_again(cluster: &Cluster, helm: &Helm, elsewhere: &Helm, pool: &str) {
    let (doomed, collected) = (cluster.namespace(), cluster.namespace());
    for namespace in [&doomed, &collected] {
        run_set(cluster, namespace, "app", pool);
    }
    let tenant = Tenant::new(cluster);
    let workloads = tenant.workloads();
    let fleet = [cluster.pools(), sets(cluster, "default"), deployments(cluster, "default"), cluster.pods("default")];
    let (before, definitions) = (fleet.each_ref().map(identities), crds(cluster).list());
    let hub_rules = eventually("the hubs' rules", || multiplexer_rules(cluster), |rules| !items(rules).is_empty());

    // The pods outlive their roles by a few seconds.
    assert_eq!(cluster.audit().since_boot().forbidden(), []);
    cluster.expect_forbidden();
    let output = helm.uninstall();
    manager_pods(cluster, HOME).wait_for_list(<[Value]>::is_empty);
    tenant.assert_let_go(&output);
    assert_eq!(cluster.api("rbac.authorization.k8s.io/v1", "clusterroles").get("yurt-manager-uninstall"), Value::Null);
    assert_eq!(PHASES.map(|phase| webhook_configuration(cluster, phase)), [Value::Null, Value::Null]);
    assert_eq!(fleet.each_ref().map(identities), before);
    // They lose the default that makes a new object wait for a controller, and nothing else.
    let content = |crd: Value| json!([name(&crd), crd["metadata"]["uid"], crd["metadata"]["labels"], crd["spec"]]);
    let withdrawn: Vec<_> = definitions.into_iter().map(without_status_default).map(content).collect();
    assert_eq!(crds(cluster).list().into_iter().map(content).collect::<Vec<_>>(), withdrawn);
    assert_eq!(multiplexer_rules(cluster), hub_rules);
    let old_version = cluster.api("apps.openyurt.io/v1beta1", "nodepools");
    assert!(old_version.try_get(pool).unwrap_err().message.contains("conversion webhook"));

    cluster.api("v1", "namespaces").delete(&doomed);
    sets(cluster, &collected).delete("app");
    cluster.api("v1", "namespaces").wait_gone(&doomed);
    cluster.pods(&collected).wait_for_list(<[Value]>::is_empty);

    let audit = cluster.audit();
    elsewhere.ours("install", &[&WAIT[..], &["--create-namespace"]].concat());
    assert_eq!(name(&old_version.get(pool)), pool);
    tenant.wait_managed();
    cluster.wait_chart_idle(ELSEWHERE);
    assert_eq!(audit.forbidden(), []);
    assert_eq!(tenant.workloads(), workloads);
    assert_eq!(fleet.each_ref().map(identities), before);
    let two = json!({"spec": {"workload": {"workloadTemplate": {"deploymentTemplate": {"spec": {"replicas": 2}}}}}});
    sets(cluster, "default").patch("kept", two);
    let adopted = deployments(cluster, "default").wait_for_list(|all| all[0]["spec"]["replicas"] == 2);
    assert_eq!(adopted.iter().map(|workload| &workload["metadata"]["uid"]).collect::<Vec<_>>(), [&before[2][0][1]]);
}

fn the_kustomization_installs_the_same(cluster: &Cluster) {
    manager_pods(cluster, ELSEWHERE).wait_for_list(<[Value]>::is_empty);
    let overlay = scratch_dir();
    std::os::unix::fs::symlink(repository("deploy/kustomize"), overlay.path().join("base")).unwrap();
    let image =
        json!({"name": "unset.invalid/yurt-manager", "newName": "images.invalid/yurt-manager", "newTag": "test"});
    let kustomization = json!({"resources": ["base"], "images": [image]});
    fs::write(overlay.path().join("kustomization.yaml"), kustomization.to_string()).unwrap();
    let hub_rules = multiplexer_rules(cluster);
    // The second time shows that applying again undoes nothing that the manager wrote.
    for _ in 0..2 {
        let audit = cluster.audit();
        run(cluster.kubectl().args(["apply", "--kustomize"]).arg(overlay.path()));
        wait_for_replicas(cluster, "kube-system");
        let pool = cluster.pool("kustomized");
        cluster.pools().wait_for(&pool, |pool| pool["status"].is_object());
        cluster.wait_chart_idle("kube-system");
        assert_eq!(multiplexer_rules(cluster), hub_rules);
        assert!(audit.writes().iter().all(|write| write.resource != "clusterroles"));
        assert_eq!(audit.forbidden(), []);
    }
    let all_but_the_hubs = "--selector=app.kubernetes.io/component!=hubs";
    run(cluster.kubectl().args(["delete", all_but_the_hubs, "--kustomize"]).arg(overlay.path()));
    let bindings = cluster.api("rbac.authorization.k8s.io/v1", "clusterrolebindings");
    assert_eq!(["yurt-manager", "yurt-hub-multiplexer-binding"].map(|it| bindings.get(it).is_object()), [false, true]);
    assert_eq!(multiplexer_rules(cluster), hub_rules);
}
