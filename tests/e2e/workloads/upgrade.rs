//! Workloads that the released manager rendered in part, under revisions that the API server cannot patch.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, eventually, items, manager_binary, needed};

use super::{Shop, daemon, template};

#[test]
#[ignore = "needs YURT_RELEASED"]
fn an_upgrade_changes_no_pod_template_and_the_next_edit_renders_what_was_left_out() {
    let cluster = Cluster::private().start();
    let setup = cluster.manager().controllers("nodepool,yurtappset,yurtappdaemon");
    let released = setup.binary(&needed("YURT_RELEASED")).start();
    let (shop, pool) = (Shop::new(&cluster), cluster.pool("a"));
    cluster.pools().patch(&pool, json!({"metadata": {"labels": {"chosen": "yes"}}}));
    let (sets, daemons) = (shop.old_api("yurtappsets"), shop.old_api("yurtappdaemons"));
    let templates = |image: &str| {
        let mut scripted = template(image);
        let pod = &mut scripted["spec"]["template"]["spec"];
        pod["containers"][0]["command"] = json!(["sh", "-c", "a && b"]);
        pod["nodeSelector"] = json!({"disk": "ssd"});
        json!({"deploymentTemplate": scripted})
    };
    let term = json!({"matchExpressions": [{"key": "apps.openyurt.io/nodepool", "operator": "In", "values": [pool]}]});
    let entry = json!({"name": pool, "nodeSelectorTerm": term, "replicas": 1, "tolerations": [{"key": "noisy"}]});
    sets.create(Shop::set(&json!({"workloadTemplate": templates("web:1"), "topology": {"pools": [entry]}})));
    let mut agent = daemon("chosen", "");
    agent["spec"]["workloadTemplate"] = templates("web:1");
    daemons.create(agent);
    // The daemon's comes first.
    let pods = || -> Vec<Value> {
        shop.api("apps/v1", "deployments").list().iter().map(|made| made["spec"]["template"].clone()).collect()
    };
    let before = eventually("both Deployments", pods, |all| all.len() == 2);
    released.stop();

    let manager = released.setup().binary(&manager_binary()).start();
    let reports = || shop.event_reasons().iter().filter(|reason| *reason == "FieldsDeferred").count();
    eventually("a report on both", reports, |count| *count == 2);
    manager.wait_idle();
    assert_eq!(pods(), before);

    for image in ["web:2", "web:1"] {
        let edit = json!({"spec": {"workloadTemplate": templates(image)}});
        sets.patch("web", edit.clone());
        daemons.patch("agent", edit);
        let now = eventually(image, pods, |all| all.iter().all(|it| it["spec"]["containers"][0]["image"] == image));
        assert_eq!(
            (&now[0]["spec"]["nodeSelector"]["disk"], items(&now[1]["spec"]["tolerations"]).len()),
            (&json!("ssd"), 1)
        );
    }
}
