//! Which hosts, tags and variables each operation brings to the playbooks.

use std::fs::File;

use serde_json::json;
use yurt_testbed::{read, repository};

use super::site::{PASSWORD, SshHosts, contents, finish};

#[test]
fn a_dry_run_needs_neither_ansible_nor_a_checkout() {
    let mut command = std::process::Command::new(yurt_testbed::manager_binary());
    command.args(["cluster", "scale", "till", "--dry-run", "--state-dir", "/state", "-f"]).env("PATH", "");
    let output = finish(command.arg(repository("config/samples/optional/cluster.yaml")), 0);
    let scale = "ansible-playbook --inventory /state/shop/inventory.json --extra-vars @RUN/vars.json --become \
                 --become-user root --limit w1 scale.yml\n";
    assert!(output.contains(scale) && output.contains("Kubespray v2.31"), "{output}");
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn create_logs_in_with_keys_and_passwords_and_leaves_no_secret() {
    let site = SshHosts::start();
    site.describe(&["cpz", "w1"]);
    let output = site.succeeds("create --debug");
    let (record, runs) = site.take_record();
    assert_eq!(runs, ["cluster cpz w1"]);
    let worker = record.iter().find(|entry| entry["host"] == "w1").unwrap();
    assert_eq!(worker["labels"], json!({"apps.openyurt.io/nodepool": "store-1"}));
    assert_eq!(worker["url"], "file:///v1.34.3/kubelet");
    for expected in
        ["Record cluster", "Note what arrived (", "export KUBECONFIG=", "helm install yurt-manager", "\"store-1\""]
    {
        assert!(output.contains(expected), "no {expected:?} in:\n{output}");
    }
    let kept = contents(&site.path("state dir"));
    assert!(kept.contains("It is ********"), "{kept}");
    let logged = contents(&site.path("state dir/shop/logs"));
    let generated = read(site.path("state dir/shop/credentials/token.creds"));
    assert!(logged.contains("Generated ********") && !logged.contains(generated.trim()), "{logged}");
    let key = read(site.path("key"));
    for secret in [PASSWORD, key.lines().nth(2).unwrap()] {
        assert!(!kept.contains(secret) && !output.contains(secret));
    }
    assert!(!site.path("state dir/shop/inventory.json").exists());
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn scale_joins_the_control_plane_first_and_resumes_at_the_step_that_failed() {
    let site = SshHosts::start();
    site.describe(&["cpz", "cp2", "w1", "w2"]);
    site.pretend("1.34.3", &["cpz", "w1"]);
    site.write("cpz/manifests/kube-apiserver.yaml", "- --etcd-servers=https://a:2379\n");
    site.write("cp2/manifests/kube-apiserver.yaml", "- --etcd-servers=https://a:2379,https://b:2379\n");
    site.fails("scale w2 cp2", "host cpz, task \"Compare it with the etcd hosts\": Set --etcd-servers");
    let (record, runs) = site.take_record();
    assert_eq!(runs, ["facts cp2 cpz w1 w2", "cluster cp2 cpz", "upgrade-cluster cp2 cpz"]);
    assert_eq!((&record[4]["etcd_retries"], &record[4]["etcd"]), (&json!([20]), &json!(["cpz", "cp2"])));

    site.pretend("1.34.3", &["cpz", "cp2", "w1"]);
    site.write("cpz/manifests/kube-apiserver.yaml", &read(site.path("cp2/manifests/kube-apiserver.yaml")));
    assert!(site.succeeds("scale w2 cp2").contains("Resuming at step 4"));
    assert_eq!(site.take_record().1, ["facts cp2 cpz w1 w2", "cluster w1", "scale w2"]);
    assert_eq!(read(site.path("stopped")), "stop c0ffee\n");
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn upgrades_reach_the_control_plane_first() {
    let site = SshHosts::start();
    site.describe(&["cpz", "w1"]);
    site.pretend("1.33.10", &["cpz", "w1"]);
    site.succeeds("upgrade --yes");
    let (record, runs) = site.take_record();
    assert_eq!(runs, ["facts cpz w1", "upgrade-cluster cpz w1"]);
    assert_eq!((&record[2]["host"], &record[2]["kube_version"]), (&json!("cpz"), &json!("1.34.3")));

    site.pretend("1.34.3", &["cpz", "w1"]);
    site.succeeds("upgrade-config --yes");
    let (record, runs) = site.take_record();
    assert_eq!(runs, ["facts cpz w1", "upgrade-cluster cpz"]);
    assert_eq!(record[2]["tags"], json!(["control-plane"]));
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn removal_and_reset_ask_first() {
    let site = SshHosts::start();
    site.describe(&["cpz", "w1"]);
    site.pretend("1.34.3", &["cpz", "w1"]);
    site.fails("reset", "not confirmed");
    site.write("answer", "shop\n");
    finish(site.command("remove-node w1").stdin(File::open(site.path("answer")).unwrap()), 0);
    site.succeeds("reset --yes");
    let (record, runs) = site.take_record();
    assert_eq!(runs, ["remove-node w1", "reset cpz w1"]);
    assert_eq!((&record[0]["removal"], &record[1]["reset_confirmation"]), (&json!([true, null]), &json!("yes")));
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn an_existing_inventory_keeps_its_order_and_variables() {
    let site = SshHosts::start();
    let (key, ports) = (site.path("key"), ["cpz", "cp2", "cp3"].map(|host| site.port(host)));
    let hosts = format!(
        "[kube-master]\ncpz ansible_port={}\n[etcd]\ncpz\ncp3 ansible_port={}\ncp2 ansible_port={}\n",
        ports[0], ports[2], ports[1]
    );
    site.write("old/hosts.ini", &hosts);
    let shared = format!("ansible_host: 127.0.0.1\nansible_user: root\nansible_private_key_file: {}\n", key.display());
    site.write("old/group_vars/all.yml", &format!("{shared}kube_version: v1.34.3\nnode_labels: {{a: b}}\n"));
    site.write("cluster.yaml", &format!("name: shop\ninventory: old/hosts.ini\n{}", site.vars()));
    site.succeeds("create --tags etcd");
    let (record, runs) = site.take_record();
    assert_eq!(runs, ["cluster cp2 cp3 cpz"]);
    let arrived = ["etcd", "labels", "kube_version", "tags"].map(|key| &record[0][key]);
    assert_eq!(json!(arrived), json!([["cpz", "cp3", "cp2"], {"a": "b"}, "1.34.3", ["etcd"]]));

    // A new member goes last, wherever the inventory lists it.
    site.pretend("1.34.3", &["cpz", "cp2"]);
    site.write("fail-facts", "");
    site.fails("scale cp3", "the disk is full");
    assert_eq!(site.take_record().0[0]["etcd"], json!(["cpz", "cp2", "cp3"]));
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn a_cluster_that_was_built_without_its_variables_is_not_changed_unasked() {
    let site = SshHosts::start();
    let [cpz, cp2, cp3] = ["cpz", "cp2", "cp3"].map(|host| format!("{host} ansible_port={}\n", site.port(host)));
    let groups = "[etcd:children]\nkube_control_plane\n[all:vars]\nansible_host=127.0.0.1\n";
    site.write("old/hosts.ini", &format!("[kube_control_plane]\n{cpz}{cp2}{cp3}{groups}"));
    let vars = "kube_version: 1.34.3\nnode_labels: {a: b}\n";
    let others = "kube_network_plugin: cilium\nkube_pods_subnet: 10.42.0.0/16\ncontainer_manager: crio\n";
    site.write("old/group_vars/k8s_cluster.yml", &format!("{vars}{others}"));
    let inventory = "{path: old/hosts.ini, user: root, keyFile: key}";
    site.write("cluster.yaml", &format!("name: shop\ninventory: {inventory}\n{}", site.vars()));
    site.pretend("1.34.3", &["cpz", "cp2", "cp3"]);
    // What the release left, after a removal that failed.
    site.write("state dir/shop/logs/20260101T000000Z.log", "");
    let unfinished = json!({"operation": "remove-node cp3", "digest": "0", "done": 1, "began_empty": false});
    site.write("state dir/shop/unfinished.json", &unfinished.to_string());

    let refusal = site.fails("remove-node cp3 --yes", "would be cilium, but the cluster runs with calico");
    for expected in ["Set kube_pods_subnet to 10.233.64.0/18", "Set container_manager to containerd", "node_labels."] {
        assert!(refusal.contains(expected), "{refusal}");
    }
    assert!(!site.path("record").exists());

    site.write("old/group_vars/k8s_cluster.yml", vars);
    for host in ["cpz", "cp2"] {
        site.write(
            &format!("{host}/manifests/kube-apiserver.yaml"),
            "- --etcd-servers=https://a:2379,https://b:2379\n",
        );
    }
    site.succeeds("remove-node cp3 --yes --allow-change restored-vars");
    let (record, runs) = site.take_record();
    assert_eq!(runs, ["remove-node cp3", "cluster cp2 cpz"]);
    assert_eq!((&record[1]["etcd"], &record[1]["labels"]), (&json!(["cpz", "cp2"]), &json!({"a": "b"})));
    assert!(site.path("state dir/shop/format").exists());
}
