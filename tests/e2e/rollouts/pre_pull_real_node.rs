//! Pre-pull with a real kubelet, containerd and registry.

use std::fs;

use serde_json::{Value, json};
use yurt_kubelet::{Image, NODE_NAME, isolated, run};
use yurt_testbed::{items, name, programs::on_path, text};

use super::{
    canary::{POLICY, is_observed},
    pre_pull::{PRE_PULL_OF, enforce_restricted, restricted},
};
use crate::workloads::{POOL_LABEL, Shop};

#[test]
#[ignore = "needs YURT_NAMESPACES, containerd, runc, busybox, docker-registry"]
fn images_without_a_shell_are_pulled_ahead_and_a_bad_tag_restarts_nothing() {
    isolated(|inside| {
        let (cluster, _manager) =
            inside.cluster().start_with_manager(|manager| manager.controllers("nodepool,yurtappset,rolloutpolicy"));
        let node = inside.node(&cluster);
        let registry = node.registry();
        let push = |image: &str, user: &str| {
            let version = cluster.folder().join("version");
            fs::write(&version, image).unwrap();
            let content = Image::empty().program(&on_path("busybox").unwrap(), "/bin/sleep").file(&version, "/version");
            registry.push(image, content.entrypoint(&["/bin/sleep", "inf"]).user(user));
        };
        let release = |image: &str| {
            let mut workload = restricted(&registry.name_of(image));
            let pod = &mut workload["workloadTemplate"]["deploymentTemplate"]["spec"]["template"]["spec"];
            (pod["terminationGracePeriodSeconds"], pod["containers"][0]["securityContext"]["runAsUser"]) =
                (json!(0), json!(1000));
            workload
        };
        push("till:1", "1000");
        // Under `runAsNonRoot`, the kubelet makes no container of an image that names its user, unless the pod has a number.
        push("till:2", "till");

        let (shop, pool) = (Shop::new(&cluster), cluster.pool("store"));
        enforce_restricted(&cluster, &shop.namespace);
        cluster.nodes().patch(NODE_NAME, json!({"metadata": {"labels": {"apps.openyurt.io/nodepool": pool}}}));
        cluster.pools().wait_for(&pool, |pool| pool["status"]["readyNodeNum"] == 1);
        let policies = shop.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies");
        let gate =
            |approval: Value| json!({"spec": {"waves": [{"name": "all", "pools": [pool], "approval": approval}]}});
        policies.create(json!({"kind": "RolloutPolicy", "metadata": {"name": "careful"}, "spec": {"prePull": {}}}));
        let mut set = Shop::set(&json!({"pools": [pool], "workload": release("till:1")}));
        set["metadata"]["annotations"] = json!({POLICY: "careful"});
        shop.sets.create(set);
        let wait_for = |reason: &str| {
            let set = shop.sets.wait_for("web", |set| is_observed(set) && set["status"]["rollout"]["reason"] == reason);
            text(&set["status"]["rollout"]["message"]).to_owned()
        };
        shop.wait_ready();
        wait_for("Complete");
        let [tills, pulls] = [POOL_LABEL, PRE_PULL_OF].map(|label| shop.api("v1", "pods").labelled(label));
        let serving = tills.names();

        shop.edit_workload(&release("till:typo"));
        let message = wait_for("PullFailed");
        assert!(message.contains("till:typo: it was not found in the registry"), "{message}");

        policies.patch("careful", gate(json!("Manual")));
        policies.wait_for("careful", is_observed);
        let before = registry.downloads("till");
        shop.edit_workload(&release("till:2"));
        let pod = pulls.wait_for_list(|pods| pods.len() == 1 && pods[0]["status"]["phase"] == "Failed").remove(0);
        wait_for("AwaitingApproval");
        let container = &items(&pod["status"]["containerStatuses"])[0];
        assert!(text(&container["imageID"]).starts_with(&registry.name_of("till@sha256:")), "{container}");
        assert_eq!(container["state"]["terminated"]["reason"], "StartError");
        assert_eq!((tills.names(), registry.downloads("till")), (serving, before + 2));
        assert!(node.images_in_use().contains(&registry.name_of("till:2")), "{:?}", node.images_in_use());
        let drain = ["drain", NODE_NAME, "--dry-run=server"];
        assert!(run(cluster.kubectl().args(drain)).contains(name(&pod)));

        // The switch needs no registry.
        drop(registry);
        policies.patch("careful", gate(Value::Null));
        wait_for("Complete");
        pulls.wait_for_list(<[Value]>::is_empty);
    });
}
