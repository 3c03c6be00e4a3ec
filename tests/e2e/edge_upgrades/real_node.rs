//! Static pods on a real kubelet.

use std::{fs, process::Command};

use yurt_kubelet::{BUSYBOX, Image, NODE_ADDRESS, NODE_NAME, STATIC_PODS, isolated, run};
use yurt_testbed::{needed, read, repository};

use super::*;

const SERVANT: &str = "images.invalid/node-servant:test";
const SERVANT_FLAG: &str = "--node-servant-image=images.invalid/node-servant:test";
const SERVANT_PATH: &str = "/usr/local/bin/node-servant";

/// The set `hub` on the real node.
struct Hub<'c>(EdgeNodes<'c>);

impl<'c> Hub<'c> {
    /// Creates the set, and puts its manifest on the node as yurtadm would.
    fn join(cluster: &'c Cluster, spec: &Value) -> Self {
        let hub = Self(EdgeNodes::new(cluster, "kube-system".into(), &[]));
        hub.create(&json!({"spec": spec}));
        let published = hub.0.config_maps().wait_for("yurt-static-set-hub", |_| true);
        fs::write(format!("{STATIC_PODS}/yurthub.yaml"), text(&published["data"]["yurthub"])).unwrap();
        hub.wait_running(hash_in(&published));
        hub
    }

    fn create(&self, template: &Value) {
        let spec = json!({"staticPodManifest": "yurthub", "template": template});
        self.0.static_sets().create(json!({"kind": "YurtStaticSet", "metadata": {"name": "hub"}, "spec": spec}));
    }

    fn mirror() -> String {
        format!("hub-{NODE_NAME}")
    }

    /// Edits the template, and returns its new hash.
    fn edit(&self, template: &Value) -> String {
        let before = self.0.config_maps().get("yurt-static-set-hub");
        self.0.static_sets().patch("hub", json!({"spec": {"template": template}}));
        hash_in(&self.0.config_maps().wait_for("yurt-static-set-hub", |map| hash_in(map) != hash_in(&before)))
            .to_owned()
    }

    fn wait_running(&self, hash: &str) -> Value {
        self.0.pods().wait_for(&Self::mirror(), |pod| hash_in(pod) == hash && is_ready(pod))
    }

    /// Also waits for the worker, if there is one, to succeed and go.
    fn wait_upgraded(&self, hash: &str) -> Value {
        let pod = self.wait_running(hash);
        self.0.pods().wait_gone(&format!("yss-upgrade-worker-hub-{NODE_NAME}-{hash}"));
        self.0.static_sets().wait_for("hub", |set| condition(set, "Upgraded")["status"] == "True");
        pod
    }
}

fn release(name: &str) -> Value {
    json!({"metadata": {"labels": {"release": name}}})
}

#[test]
#[ignore = "needs YURT_NAMESPACES, containerd, runc, busybox"]
fn a_static_pod_is_upgraded_through_a_worker_on_a_tainted_node() {
    isolated(|inside| {
        let (cluster, _manager) =
            inside.cluster().start_with_manager(|manager| manager.controllers("yurtstaticset").flags(&[SERVANT_FLAG]));
        let node = inside.node(&cluster);
        node.load(
            SERVANT,
            Image::busybox().file(&repository("tests/e2e/edge_upgrades/fixtures/worker.sh"), SERVANT_PATH),
        );
        cluster.nodes().patch(NODE_NAME, json!({"spec": {"taints": [{"key": "dedicated", "effect": "NoExecute"}]}}));
        // Go reads YAML by other rules than we do, so these must arrive as the text that they are.
        let arguments = json!([
            "0755",
            "yes",
            "n",
            "1e3",
            "0x1F",
            "1_000",
            "12:30",
            "2001-01-01",
            "~",
            "",
            "a: b #c",
            "two\nlines"
        ]);
        let spec = |image: &str| {
            let command = ["sh", "-c", "sleep inf"];
            let main = json!({"name": "main", "image": image, "imagePullPolicy": "Never", "command": command, "args": arguments});
            json!({"terminationGracePeriodSeconds": 1, "containers": [main]})
        };
        let hub = Hub::join(&cluster, &spec(BUSYBOX));

        hub.edit(&json!({"spec": spec("images.invalid/hub:broken")}));
        let halted = hub.0.static_sets().wait_for("hub", |set| condition(set, "Upgraded")["reason"] == "WorkerFailed");
        let message = text(&condition(&halted, "Upgraded")["message"]);
        assert!(
            message.starts_with(&format!("the upgrade failed on node {NODE_NAME}: the new pod would not run;")),
            "{message}"
        );

        let mut fixed = release("second");
        fixed["spec"] = spec(BUSYBOX);
        let pod = hub.wait_upgraded(&hub.edit(&fixed));
        assert_eq!(
            (&pod["metadata"]["labels"]["release"], &pod["spec"]["containers"][0]["args"]),
            (&json!("second"), &arguments)
        );

        // A manifest that came from elsewhere: only the mirror pod can tell that it is the same, and what its hash is.
        hub.0.static_sets().delete("hub");
        hub.0.config_maps().wait_gone("yurt-static-set-hub");
        let file = format!("{STATIC_PODS}/yurthub.yaml");
        fs::write(&file, read(&file).replace(hash_in(&pod), "foreign")).unwrap();
        hub.wait_running("foreign");
        hub.create(&fixed);
        assert_eq!(hash_in(&hub.0.manifest("yurt-static-set-hub")), "foreign");
    });
}

#[test]
#[ignore = "needs YURT_UPSTREAM_YURTHUB, YURT_UPSTREAM_NODE_SERVANT, YURT_NAMESPACES, containerd, runc, busybox"]
fn the_real_yurthub_is_upgraded_by_the_real_node_servant_and_then_over_the_air() {
    isolated(|inside| {
        let (cluster, _manager) = inside.cluster().start_with_manager(|manager| manager.flags(&[SERVANT_FLAG]));
        let node = inside.node(&cluster);
        // It shares the API server's address, for which no other node gets a certificate.
        cluster
            .nodes()
            .patch(NODE_NAME, json!({"metadata": {"labels": {"node-role.kubernetes.io/control-plane": ""}}}));
        // Both programs keep the old manifest under /tmp.
        let with_tmp = || Image::empty().file(&cluster.folder().join("ca.crt"), "/tmp/placeholder");
        node.load(SERVANT, with_tmp().program(&needed("YURT_UPSTREAM_NODE_SERVANT"), SERVANT_PATH));
        let image = "images.invalid/yurthub:test";
        node.load(image, with_tmp().program(&needed("YURT_UPSTREAM_YURTHUB"), "/usr/local/bin/yurthub"));

        // What upstream's yurthub chart and yurtadm give a node, but wider: this cluster lives for one test.
        make_administrators(&cluster, "Group", &["openyurt:yurthub", "system:bootstrappers"]);
        let token = cluster.bootstrap_token(&[]);
        fs::copy(cluster.kubeconfig_with_token(&token), "/etc/kubernetes/bootstrap.conf").unwrap();
        let command = format!(
            "yurthub --working-mode=cloud --node-name={NODE_NAME} --node-ip={NODE_ADDRESS} --nodepool-name=none
             --enable-dummy-if=false --dummy-if-ip=::1 --server-addr={} --bootstrap-file=/etc/kubernetes/bootstrap.conf",
            cluster.url()
        );
        let folders = [("kubernetes", "/etc/kubernetes"), ("state", "/var/lib/yurthub")];
        let hub = Hub::join(
            &cluster,
            &json!({
                "hostNetwork": true,
                "terminationGracePeriodSeconds": 1,
                "volumes": folders.map(|(name, path)| json!({"name": name, "hostPath": {"path": path, "type": "DirectoryOrCreate"}})),
                "containers": [{
                    "name": "hub",
                    "image": image,
                    "imagePullPolicy": "Never",
                    "command": command.split_whitespace().collect::<Vec<_>>(),
                    "volumeMounts": folders.map(|(name, path)| json!({"name": name, "mountPath": path})),
                    "readinessProbe": {"httpGet": {"host": "127.0.0.1", "port": 10267, "path": "/v1/healthz"}, "periodSeconds": 1},
                }],
            }),
        );
        assert_eq!(hub.wait_upgraded(&hub.edit(&release("second")))["metadata"]["labels"]["release"], "second");

        hub.0.static_sets().patch("hub", json!({"spec": {"upgradeStrategy": {"type": "OTA"}}}));
        let hash = hub.edit(&release("third"));
        hub.0.pods().wait_for(&Hub::mirror(), |pod| condition(pod, "PodNeedUpgrade")["status"] == "True");
        let url =
            format!("http://127.0.0.1:10267/openyurt.io/v1/namespaces/kube-system/pods/{}/upgrade", Hub::mirror());
        run(Command::new("busybox").args(["wget", "-Y", "off", "-qO-", "--post-data=", &url]));
        assert_eq!(hub.wait_upgraded(&hash)["metadata"]["labels"]["release"], "third");
    });
}
