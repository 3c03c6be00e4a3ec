//! Karmada's own controller manager and webhook, between a control plane that is also the hub and a member with pods.

use std::{collections::BTreeMap, fs, path::PathBuf, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use yurt_fault_proxy::Proxy;
use yurt_testbed::{ManagerSetup, Node, Process, documents, free_port, name, wait_until};

use super::{karmada::CLUSTERS, *};

pub(super) const SHOP: &str = "
apiVersion: core.oam.dev/v1alpha1
kind: EnvBinding
metadata: {name: shop, namespace: default}
spec:
  engine: karmada
  appTemplate:
    apiVersion: core.oam.dev/v1beta1
    kind: Application
    metadata: {name: shop, namespace: shop}
    spec:
      components:
      - name: home
        type: k8s-objects
        properties:
          objects:
          - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
          - {apiVersion: v1, kind: ConfigMap, metadata: {name: prices}, data: {tea: '2'}}
      - {name: till, type: webservice, properties: {image: 'till:1', ports: [{port: 80, expose: true}]}}
      - {name: stock, type: worker, properties: {image: 'stock:1'}}
      - {name: agent, type: daemon, properties: {image: 'agent:1'}}
  envs:
  - {name: store, placement: {clusterSelector: {name: edge}}}
";
const KINDS: [(&str, &str); 6] = [
    ("apps/v1", "daemonsets"),
    ("apps/v1", "deployments"),
    ("apps/v1", "replicasets"),
    ("v1", "configmaps"),
    ("v1", "pods"),
    ("v1", "services"),
];

pub(super) struct Federation {
    _programs: [Process; 2],
    _node: Node,
    /// Between the manager and Karmada.
    pub(super) proxy: Proxy,
    pub(super) hub: Cluster,
    pub(super) member: Cluster,
}

fn kubeconfig(cluster: &Cluster) -> Value {
    documents(&read(cluster.kubeconfig())).remove(0)
}

fn karmada(hub: &Cluster, program: &str, flags: &[&str]) -> Process {
    let mut command = Command::new(needed("YURT_UPSTREAM_KARMADA").join(program));
    command.arg("--kubeconfig").arg(hub.kubeconfig()).args(flags).arg("--metrics-bind-address=0");
    command.arg(format!("--health-probe-bind-address=127.0.0.1:{}", free_port()));
    Process::spawn(&mut command, &hub.folder().join(format!("karmada-{program}.log")))
}

fn install_crds(hub: &Cluster) {
    let paths = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let groups = paths(needed("YURT_UPSTREAM_KARMADA_SOURCE").join("charts/karmada/_crds/bases"));
    for crd in groups.flat_map(paths).map(read).chain([CLUSTERS.to_owned()]) {
        hub.apply_yaml(&crd);
    }
}

fn start_webhook(hub: &Cluster) -> Process {
    let (identity, port) = (rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap(), free_port());
    fs::write(hub.folder().join("tls.crt"), identity.cert.pem()).unwrap();
    fs::write(hub.folder().join("tls.key"), identity.signing_key.serialize_pem()).unwrap();
    let flags = [&format!("--secure-port={port}"), &format!("--cert-dir={}", hub.folder().display())];
    let webhook = karmada(hub, "webhook", &["--bind-address=127.0.0.1", flags[0], flags[1]]);
    wait_until("the webhook to listen", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let (url, ca) = (format!("https://127.0.0.1:{port}/mutate-work"), BASE64_STANDARD.encode(identity.cert.pem()));
    let rule = json!({"operations": ["CREATE", "UPDATE"], "apiGroups": ["work.karmada.io"], "apiVersions": ["*"], "resources": ["works"]});
    hub.api("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations").create(json!({
        "metadata": {"name": "karmada"},
        "webhooks": [{"name": "work.karmada.io", "rules": [rule], "clientConfig": {"url": url, "caBundle": ca},
            "sideEffects": "None", "admissionReviewVersions": ["v1"]}],
    }));
    webhook
}

fn join(hub: &Cluster, member: &Cluster) {
    add_namespace(hub, "karmada-es-edge", &json!({}));
    let access = json!({"token": kubeconfig(member)["users"][0]["user"]["token"], "caBundle": member.ca()});
    hub.api("v1", "secrets").within("kube-system").create(json!({"metadata": {"name": "edge"}, "stringData": access}));
    let secret = json!({"namespace": "kube-system", "name": "edge"});
    let spec = json!({"syncMode": "Push", "apiEndpoint": member.url(), "secretRef": secret});
    let metadata = json!({"name": "edge", "finalizers": ["karmada.io/cluster-controller"]});
    let cluster = json!({"kind": "Cluster", "metadata": metadata, "spec": spec});
    hub.api("cluster.karmada.io/v1alpha1", "clusters").create(cluster);
}

impl Federation {
    pub(super) fn start() -> Self {
        let hub = Cluster::private().start();
        let member = Cluster::private().controller_manager(&["--controllers=*,-nodelifecycle"]).scheduler().start();
        let node = member.node("box").start();
        member.nodes().patch(node.name(), json!({"spec": {"taints": null}}));
        install_crds(&hub);
        let webhook = start_webhook(&hub);
        join(&hub, &member);
        let controllers = karmada(
            &hub,
            "controller-manager",
            &[
                "--controllers=clusterStatus,execution,workStatus,namespace",
                "--skipped-propagating-namespaces=kube-.*,default",
                "--leader-elect=false",
                "--cluster-status-update-frequency=1s",
                "--cluster-success-threshold=1s",
                "--cluster-failure-threshold=1s",
                "--rate-limiter-max-delay=2s",
            ],
        );
        let proxy = Proxy::start(hub.url(), hub.ca(), Vec::new(), 0).unwrap();
        let federation = Self { _programs: [controllers, webhook], _node: node, proxy, hub, member };
        federation.wait_member("True");
        federation
    }

    pub(super) fn wait_member(&self, ready: &str) {
        let clusters = self.hub.api("cluster.karmada.io/v1alpha1", "clusters");
        clusters.wait_for("edge", |edge| condition(edge, "Ready")["status"] == ready);
    }

    pub(super) fn manager(&self) -> ManagerSetup {
        let (mut config, path) = (kubeconfig(&self.hub), self.hub.folder().join("karmada-kubeconfig"));
        config["clusters"][0]["cluster"] = json!({"server": self.proxy.url()});
        fs::write(&path, config.to_string()).unwrap();
        let server = format!("--karmada-kubeconfig={}", path.display());
        let flags = [&server, "--karmada-allow=group:system:masters=*", "--leader-elect=false"];
        self.hub.manager().controllers("envbinding").flags(&flags)
    }

    pub(super) fn deliver(&self, setup: &ManagerSetup) -> Manager {
        let manager = setup.start();
        self.hub.api("v1", "secrets").within("kube-system").wait_for("yurt-manager-envbinding", Value::is_object);
        self.hub.apply_yaml(SHOP);
        self.member.pods("shop").wait_for_list(|pods| {
            pods.len() == 3 && pods.iter().all(|pod| condition(pod, "Ready")["status"] == "True")
        });
        for deployment in ["till", "stock"] {
            self.deployments().wait_for(deployment, |deployment| deployment["status"]["availableReplicas"] == 1);
        }
        manager
    }

    /// Leaves the shop as the released manager delivers it.
    pub(super) fn deliver_as_released(&self) {
        let released = self.deliver(&self.manager().binary(&needed("YURT_RELEASED")));
        self.works().wait_for("shop-store", |work| condition(work, "Applied")["status"] == "True");
        released.stop();
        self.manager().install();
    }

    pub(super) fn works(&self) -> Resource {
        self.hub.api("work.karmada.io/v1alpha1", "works").within("karmada-es-edge")
    }

    pub(super) fn deployments(&self) -> Resource {
        self.member.api("apps/v1", "deployments").within("shop")
    }

    pub(super) fn drop_component(&self, dropped: &str) {
        bindings(&self.hub).update("shop", |shop| {
            let components = shop["spec"]["appTemplate"]["spec"]["components"].as_array_mut().unwrap();
            components.retain(|component| component["name"] != dropped);
        });
    }

    /// Returns how many replicas are ready.
    pub(super) fn wait_ready(&self, binding: &str) -> Value {
        let binding = bindings(&self.hub).wait_for(binding, |binding| {
            condition(binding, "Ready")["status"] == "True"
                && binding["status"]["observedGeneration"] == binding["metadata"]["generation"]
        });
        binding["status"]["environments"][0]["details"][0]["readyReplicas"].clone()
    }

    /// The UID, spec and generation of everything in the member's namespace. A Deployment's generation is apart.
    pub(super) fn contents(&self) -> BTreeMap<String, Value> {
        let of_kind = |(group, plural): (&str, &'static str)| {
            self.member.api(group, plural).within("shop").list().into_iter().map(move |object| {
                let generation = if plural == "deployments" { &Value::Null } else { &object["metadata"]["generation"] };
                let marks = json!([object["metadata"]["uid"], object["metadata"]["deletionTimestamp"], generation]);
                (format!("{plural}/{}", name(&object)), json!([marks, object["spec"]]))
            })
        };
        KINDS.into_iter().flat_map(of_kind).collect()
    }

    pub(super) fn generations(&self) -> BTreeMap<String, i64> {
        let entry = |object: Value| (name(&object).to_owned(), object["metadata"]["generation"].as_i64().unwrap());
        self.deployments().list().into_iter().map(entry).collect()
    }

    pub(super) fn is_split(&self) -> bool {
        let mut works = self.works().list();
        works.retain(|work| work["metadata"]["deletionTimestamp"].is_null());
        works.len() == 6 && works.iter().all(|work| name(work) != "shop-store")
    }

    /// Kubernetes counts a change of a Deployment's annotations. More than one would be two Works undoing each other.
    pub(super) fn assert_annotated_once(&self, before: BTreeMap<String, i64>) {
        assert_eq!(self.generations(), before.into_iter().map(|(name, generation)| (name, generation + 1)).collect());
    }

    pub(super) fn assert_deleting_the_binding_cleans_up(&self) {
        bindings(&self.hub).delete("shop");
        bindings(&self.hub).wait_gone("shop");
        self.works().wait_for_list(<[Value]>::is_empty);
        self.member.api("v1", "namespaces").wait_gone("shop");
    }
}
