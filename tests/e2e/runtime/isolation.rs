//! One controller's or key's trouble is not another's.

use serde_json::{Value, json};
use yurt_testbed::{Audit, Cluster, Manager, Request, condition, eventually, items, text, wait_until};

use super::{join, wait_for_members};
use crate::workloads::{Shop, image_of, workload};

const SETS: &str = "yurt-app-set-controller";

#[test]
fn missing_rights_hold_up_only_their_controller_and_a_lasting_404_is_reported() {
    let cluster = Cluster::private().start();
    cluster.expect_forbidden();
    let setup = cluster.manager();
    setup.clone().controllers("nodepool").install();
    let manager = setup.controllers("nodepool,gatewaydns").spawn();
    manager.wait_ready();
    let waiting = |labels: &[(&str, &str)]| manager.metric("yurt_manager_controller_waiting", labels) > 0.0;
    wait_until("gatewaydns to wait", || waiting(&[("controller", "gateway-dns-controller"), ("reason", "Forbidden")]));

    let pool = cluster.pool("site");
    join(&cluster, "n", &pool);
    cluster.pools().patch(&pool, json!({"spec": {"labels": {"tier": "shop"}}}));
    cluster.nodes().wait_for("n", |node| node["metadata"]["labels"]["tier"] == "shop");
    wait_for_members(&cluster, &pool, &["n"]);

    cluster.api("apiextensions.k8s.io/v1", "customresourcedefinitions").update("nodepools.apps.openyurt.io", |crd| {
        crd["spec"]["versions"].as_array_mut().unwrap().iter_mut().for_each(|it| it["subresources"] = Value::Null);
    });
    wait_until("the status to go", || cluster.pools().subresource("status").try_get(&pool).is_err());
    join(&cluster, "m", &pool);
    let is_report = |event: &Value| event["reason"] == "WriteRefused" && event["involvedObject"]["name"] == pool;
    cluster.api("v1", "events").within("default").wait_for_list(|events| events.iter().any(is_report));
    manager.wait_for_log(&format!("cannot patch NodePool {pool}"));
}

#[test]
fn refused_work_backs_off_and_holds_up_no_other_set() {
    let (cluster, manager) = Cluster::private().start_with_manager(|manager| manager.controllers("yurtappset"));
    cluster.expect_forbidden();
    an_id_in_a_refusal_does_not_defeat_the_back_off(&cluster);
    sets_over_quota_share_the_workers(&cluster, &manager, &cluster.pool("site"));
}

fn refused(audit: &Audit, shop: &Shop<'_>) -> Vec<Request> {
    let mut writes = audit.writes();
    writes.retain(|write| write.namespace == shop.namespace && write.resource == "deployments" && write.code >= 400);
    writes
}

fn an_id_in_a_refusal_does_not_defeat_the_back_off(cluster: &Cluster) {
    // Each attempt to create an object gives it another UID. One id has digits, and one cannot be told from a word.
    let in_letters = "0123456789".chars().zip('g'..).map(|(digit, letter)| format!(".replace('{digit}', '{letter}')"));
    let ids = [String::new(), in_letters.collect::<Vec<_>>().concat()];
    let (unsigned, later) = (workload("web:unsigned"), "later");
    let shops = ids.map(|spelling| {
        let (shop, api) = (Shop::new(cluster), |plural| cluster.api("admissionregistration.k8s.io/v1", plural));
        // Admission tries a set's children, so the set is there before the policy, and its pool after.
        shop.sets.create(Shop::set(&json!({"pools": [later], "workload": unsigned})));
        let rule = json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["deployments"]});
        let namespaces = json!({"matchLabels": {"kubernetes.io/metadata.name": shop.namespace}});
        api("validatingadmissionpolicies").create(json!({"metadata": {"name": shop.namespace}, "spec": {
            "matchConstraints": {"resourceRules": [rule], "namespaceSelector": namespaces},
            "validations": [{
                "expression": "object.spec.template.spec.containers[0].image != 'web:unsigned'",
                "messageExpression": format!("'unsigned, see request ' + object.metadata.uid{spelling}"),
            }],
        }}));
        let binding = json!({"policyName": shop.namespace, "validationActions": ["Deny"]});
        api("validatingadmissionpolicybindings").create(json!({"metadata": {"name": shop.namespace}, "spec": binding}));
        shop
    });
    let probe =
        json!({"metadata": {"name": "probe"}, "spec": unsigned["workloadTemplate"]["deploymentTemplate"]["spec"]});
    let audit = cluster.audit();
    for shop in &shops {
        let refusal = || shop.api("apps/v1", "deployments").dry_run().try_create(probe.clone()).err();
        eventually("the policy", refusal, |error| error.as_ref().is_some_and(|it| it.message.contains("see request")));
    }
    cluster.pools().create(json!({"kind": "NodePool", "metadata": {"name": later}, "spec": {"type": "Edge"}}));

    for shop in &shops {
        let tries = eventually("five tries", || refused(&audit, shop), |tries| tries.len() >= 5);
        assert_ne!(tries[0].message, tries[1].message);
        // A slow machine can only lengthen this. The pauses add up to 3 s.
        assert!(tries[4].received.duration_since(tries[0].received).as_secs() >= 2, "{tries:#?}");
        shop.sets.wait_for("web", |set| text(&condition(set, "Stalled")["message"]).contains("see request"));
    }
    let warnings = shops[0].event_reasons().into_iter().filter(|reason| reason == "Failed CreateWorkload");
    assert_eq!(warnings.count(), 1);

    // The plan that first sees the edit acts on it: its writes go before its status.
    for shop in &shops {
        shop.edit_workload(&workload("web:signed"));
        shop.sets.wait_for("web", |set| set["status"]["observedGeneration"] == set["metadata"]["generation"]);
        assert_eq!(shop.deployments().len(), 1);
    }
}

fn sets_over_quota_share_the_workers(cluster: &Cluster, manager: &Manager, pool: &str) {
    const POOLS: usize = 300;
    let (full, other) = (Shop::new(cluster), Shop::new(cluster));
    other.sets.create(Shop::set(&json!({"pools": [pool], "workload": workload("web:1")})));
    for index in 0..POOLS {
        let metadata = json!({"name": format!("p{index}"), "labels": {"fleet": "yes"}});
        cluster.pools().create(json!({"kind": "NodePool", "metadata": metadata, "spec": {"type": "Edge"}}));
    }
    let (quotas, none) = (full.api("v1", "resourcequotas"), json!({"count/deployments.apps": "0"}));
    quotas.create(json!({"metadata": {"name": "full"}, "spec": {"hard": none}}));
    quotas.patch_status("full", json!({"hard": none, "used": none}));
    other.sets.wait_for("web", |set| set["status"]["totalWorkloads"] == 1);

    let (audit, names) = (cluster.audit(), ["a", "b", "c"]);
    for name in names {
        let spec = json!({"nodepoolSelector": {"matchLabels": {"fleet": "yes"}}, "workload": workload("web:1")});
        full.sets.create(json!({"kind": "YurtAppSet", "metadata": {"name": name}, "spec": spec}));
    }
    let is_at_work = |name, tries: &[Request]| tries.iter().any(|it| it.name.starts_with(&format!("{name}-")));
    eventually("every worker to be busy", || refused(&audit, &full), |all| names.iter().all(|it| is_at_work(it, all)));

    other.edit_workload(&workload("web:2"));
    let since_edit = cluster.audit();
    other.api("apps/v1", "deployments").wait_for_list(|all| image_of(&all[0]) == "web:2");
    let is_update = |write: &Request| write.namespace == other.namespace && write.resource == "deployments";
    let went_first = since_edit.writes().iter().take_while(|write| !is_update(write)).count();
    assert!(went_first < POOLS, "{went_first} writes went before the edit");

    for name in names {
        full.sets.wait_for(name, |set| text(&condition(set, "Stalled")["message"]).contains("exceeded quota"));
    }
    // Every set is planned again for each of these, and a round of retries takes a tenth of its writes.
    let audit = cluster.audit();
    let plans = || manager.metric("controller_runtime_reconcile_total", &[("controller", SETS)]);
    for round in 0..4 {
        let before = plans();
        cluster.pools().patch("p0", json!({"metadata": {"labels": {"round": round.to_string()}}}));
        eventually("three plans", plans, |count| *count >= before + 3.0);
    }
    let retries = refused(&audit, &full).len();
    assert!(retries < 3 * POOLS, "{retries} refused writes were sent again");

    quotas.delete("full");
    full.sets.patch("a", json!({"metadata": {"annotations": {"retry": "now"}}}));
    let made = || items(&full.api("apps/v1", "deployments").try_get("").unwrap().body["items"]).len();
    eventually("more than the rounds of retries", made, |count| *count > POOLS / 2);
}
