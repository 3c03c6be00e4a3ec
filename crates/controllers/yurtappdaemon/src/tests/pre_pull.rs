use yurt_api::kind::{NODE, POD};
use yurt_pre_pull::testing::pulled;

use super::*;

#[test]
fn an_overriders_image_is_pulled_onto_the_chosen_nodes_of_its_pool_before_the_update() {
    let mut cluster = two_pools();
    for (name, pool, disk) in [("a-0", "a", "ssd"), ("b-0", "b", "ssd"), ("b-1", "b", "flash")] {
        let metadata = json!({"name": name, "labels": {keys::NODE_POOL: pool, "disk": disk}});
        cluster
            .put(NODE, json!({"metadata": metadata, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}));
    }
    let policy = json!({"metadata": {"name": "careful", "namespace": "shop"}, "spec": {"prePull": {}}});
    cluster.put(rolloutpolicy::KIND, policy);
    let mut governed = daemon("agent:1");
    governed["metadata"]["annotations"] = json!({keys::ROLLOUT_POLICY: "careful"});
    apply(&mut cluster, DAEMON, governed);
    assert_eq!(cluster.list(POD).len(), 0, "a first install waits for no pull");

    apply(&mut cluster, OVERRIDER, overrider(&image_in(&["b"], "agent:2")));
    let [pod] = cluster.list(POD).into_iter().cloned().collect::<Vec<_>>().try_into().unwrap();
    assert_eq!([&pod["spec"]["nodeName"], &pod["spec"]["containers"][0]["image"]], ["b-0", "agent:2"]);
    assert_eq!(images(&cluster), ["agent:1"; 2]);
    cluster.patch(POD, &format!("shop/{}", text(&pod["metadata"]["name"])), &pulled(&pod)).unwrap();
    cluster.settle().unwrap();
    assert_eq!(images(&cluster), ["agent:1", "agent:2"]);
}
