//! A v1alpha1 topology entry's `patch`, with the API server's own strategic merge as the judge.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, eventually, name};

use super::{POOL_LABEL, REVISION_LABEL, Shop, template};

fn patches() -> Vec<Value> {
    let variable = |name: &str| json!({"name": name, "value": "patched"});
    let in_web = |mut fields: Value| {
        fields["name"] = json!("web");
        json!({"containers": [fields]})
    };
    let in_pod = [
        json!({"containers": [{"name": "helper", "image": "helper:2", "args": ["only"]}]}),
        json!({"containers": [{"name": "new", "image": "new:1"}, {"name": "helper", "$patch": "delete"}]}),
        json!({"containers": [{"name": "only", "image": "only:1"}, {"$patch": "replace"}]}),
        in_web(json!({"env": [variable("NEW"), variable("B")]})),
        in_web(json!({"env": [variable("C"), variable("NEW"), variable("A")]})),
        in_web(json!({"env": null, "ports": [{"containerPort": 80, "name": "http"}, {"containerPort": 81}]})),
        json!({"volumes": [{"name": "data", "hostPath": {"path": "/data"}, "$retainKeys": ["name", "hostPath"]}]}),
        json!({"tolerations": [{"key": "other"}], "securityContext": {"$patch": "replace", "runAsGroup": 2}}),
    ];
    in_pod.into_iter().map(|pod| json!({"spec": {"template": {"spec": pod}}})).collect()
}

#[test]
fn an_entrys_patch_gives_what_the_api_server_makes_of_it() {
    let cluster = Cluster::shared();
    let shop = Shop::new(&cluster);
    let mut rich = template("web:1");
    let variables = ["A", "B", "C"].map(|name| json!({"name": name, "value": "own"}));
    rich["spec"]["template"]["spec"] = json!({
        "containers": [
            {"name": "web", "image": "web:1", "env": variables, "ports": [{"containerPort": 80}]},
            {"name": "helper", "image": "helper:1", "args": ["a", "b"]},
        ],
        "volumes": [{"name": "data", "emptyDir": {}}],
        "tolerations": [{"key": "own"}],
        "securityContext": {"runAsUser": 1},
    });
    let cases: Vec<_> = [json!({})].into_iter().chain(patches()).map(|patch| (cluster.pool("a"), patch)).collect();
    let entries = cases.iter().map(|(pool, patch)| {
        let in_pool = json!({"key": "apps.openyurt.io/nodepool", "operator": "In", "values": [pool]});
        json!({"name": pool, "replicas": 0, "nodeSelectorTerm": {"matchExpressions": [in_pool]}, "patch": patch})
    });
    let topology = json!({"pools": entries.collect::<Vec<_>>()});
    let spec = json!({"workloadTemplate": {"deploymentTemplate": rich}, "topology": topology});
    shop.old_api("yurtappsets").create(Shop::set(&spec));
    let made = eventually("a Deployment in each pool", || shop.deployments(), |all| all.len() == cases.len());

    let pods_of = |deployment: &Value| {
        let mut pods = deployment["spec"]["template"].clone();
        pods["spec"]["nodeSelector"].take();
        for label in [POOL_LABEL, REVISION_LABEL] {
            pods["metadata"]["labels"][label].take();
        }
        pods
    };
    let (judge, unpatched) = (shop.api("apps/v1", "deployments").dry_run(), name(&made[&cases[0].0]));
    for (pool, patch) in &cases[1..] {
        let expected = judge.try_strategic_patch(unpatched, patch.clone()).unwrap().body;
        assert_eq!(pods_of(&made[pool]), pods_of(&expected), "{patch}");
    }
}
