//! Karmada's own controller manager and webhook, between a control plane that is also the hub and a member with pods.

use std::{collections::BTreeMap, fs, path::PathBuf, process::Command, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use yurt_fault_proxy::Proxy;
use yurt_testbed::{ManagerSetup, Node, Process, consistently, documents, free_port, items, name, wait_until};

use super::{karmada::CLUSTERS, *};

const SHOP: &str = "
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

struct Federation {
    _programs: [Process; 2],
    _node: Node,
    /// Between the manager and Karmada.
    proxy: Proxy,
    hub: Cluster,
    member: Cluster,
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
    fn start() -> Self {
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

    fn wait_member(&self, ready: &str) {
        let clusters = self.hub.api("cluster.karmada.io/v1alpha1", "clusters");
        clusters.wait_for("edge", |edge| condition(edge, "Ready")["status"] == ready);
    }

    fn manager(&self) -> ManagerSetup {
        let (mut config, path) = (kubeconfig(&self.hub), self.hub.folder().join("karmada-kubeconfig"));
        config["clusters"][0]["cluster"] = json!({"server": self.proxy.url()});
        fs::write(&path, config.to_string()).unwrap();
        let server = format!("--karmada-kubeconfig={}", path.display());
        let flags = [&server, "--karmada-allow=group:system:masters=*", "--leader-elect=false"];
        self.hub.manager().controllers("envbinding").flags(&flags)
    }

    fn deliver(&self, setup: &ManagerSetup) -> Manager {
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
    fn deliver_as_released(&self) {
        let released = self.deliver(&self.manager().binary(&needed("YURT_RELEASED")));
        self.works().wait_for("shop-store", |work| condition(work, "Applied")["status"] == "True");
        released.stop();
        self.manager().install();
    }

    fn works(&self) -> Resource {
        self.hub.api("work.karmada.io/v1alpha1", "works").within("karmada-es-edge")
    }

    fn deployments(&self) -> Resource {
        self.member.api("apps/v1", "deployments").within("shop")
    }

    fn drop_component(&self, dropped: &str) {
        bindings(&self.hub).update("shop", |shop| {
            let components = shop["spec"]["appTemplate"]["spec"]["components"].as_array_mut().unwrap();
            components.retain(|component| component["name"] != dropped);
        });
    }

    /// Returns how many replicas are ready.
    fn wait_ready(&self, binding: &str) -> Value {
        let binding = bindings(&self.hub).wait_for(binding, |binding| {
            condition(binding, "Ready")["status"] == "True"
                && binding["status"]["observedGeneration"] == binding["metadata"]["generation"]
        });
        binding["status"]["environments"][0]["details"][0]["readyReplicas"].clone()
    }

    /// The UID, spec and generation of everything in the member's namespace. A Deployment's generation is apart.
    fn contents(&self) -> BTreeMap<String, Value> {
        let of_kind = |(group, plural): (&str, &'static str)| {
            self.member.api(group, plural).within("shop").list().into_iter().map(move |object| {
                let generation = if plural == "deployments" { &Value::Null } else { &object["metadata"]["generation"] };
                let marks = json!([object["metadata"]["uid"], object["metadata"]["deletionTimestamp"], generation]);
                (format!("{plural}/{}", name(&object)), json!([marks, object["spec"]]))
            })
        };
        KINDS.into_iter().flat_map(of_kind).collect()
    }

    fn generations(&self) -> BTreeMap<String, i64> {
        let entry = |object: Value| (name(&object).to_owned(), object["metadata"]["generation"].as_i64().unwrap());
        self.deployments().list().into_iter().map(entry).collect()
    }

    fn is_split(&self) -> bool {
        let mut works = self.works().list();
        works.retain(|work| work["metadata"]["deletionTimestamp"].is_null());
        works.len() == 6 && works.iter().all(|work| name(work) != "shop-store")
    }

    /// Kubernetes counts a change of a Deployment's annotations. More than one would be two Works undoing each other.
    fn assert_annotated_once(&self, before: BTreeMap<String, i64>) {
        assert_eq!(self.generations(), before.into_iter().map(|(name, generation)| (name, generation + 1)).collect());
    }

    fn assert_deleting_the_binding_cleans_up(&self) {
        bindings(&self.hub).delete("shop");
        bindings(&self.hub).wait_gone("shop");
        self.works().wait_for_list(<[Value]>::is_empty);
        self.member.api("v1", "namespaces").wait_gone("shop");
    }
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KARMADA, YURT_UPSTREAM_KARMADA_SOURCE"]
fn several_workloads_become_ready_and_a_dropped_one_goes() {
    let federation = Federation::start();
    let _manager = federation.deliver(&federation.manager());
    assert_eq!(federation.wait_ready("shop"), 3);
    assert_eq!(federation.proxy.write_count(), 6);

    federation.drop_component("stock");
    federation.deployments().wait_gone("stock");
    assert_eq!(federation.wait_ready("shop"), 2);

    let till = federation.deployments().get("till");
    federation.deployments().delete("till");
    federation
        .deployments()
        .wait_for("till", |new| new.is_object() && new["metadata"]["uid"] != till["metadata"]["uid"]);
    federation.assert_deleting_the_binding_cleans_up();
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KARMADA, YURT_UPSTREAM_KARMADA_SOURCE"]
fn a_namespace_outlives_a_binding_while_another_or_karmada_delivers_it() {
    let federation = Federation::start();
    let (hub, namespaces) = (&federation.hub, federation.member.api("v1", "namespaces"));
    let _manager = federation.deliver(&federation.manager());
    add_namespace(hub, "common", &json!({}));
    let before = [namespaces.get("shop"), namespaces.wait_for("common", Value::is_object)];
    let mut other = documents(SHOP).remove(0);
    other["metadata"]["name"] = json!("other");
    let namespace = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let home = json!({"name": "home", "type": "k8s-objects", "properties": {"objects": [namespace("shop"), namespace("common")]}});
    other["spec"]["appTemplate"]["metadata"]["name"] = json!("other");
    other["spec"]["appTemplate"]["spec"]["components"] = json!([home]);
    bindings(hub).create(other);
    federation.wait_ready("other");

    bindings(hub).delete("shop");
    bindings(hub).wait_gone("shop");
    federation.deployments().wait_for_list(<[Value]>::is_empty);
    let kept = namespaces.wait_for("shop", |shop| shop["metadata"]["labels"]["app.oam.dev/name"] == "other");
    assert_eq!((&kept["metadata"]["uid"], text(&kept["status"]["phase"])), (&before[0]["metadata"]["uid"], "Active"));
    bindings(hub).delete("other");
    namespaces.wait_gone("shop");
    assert_eq!(namespaces.get("common"), before[1]);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KARMADA, YURT_UPSTREAM_KARMADA_SOURCE, YURT_RELEASED"]
fn with_one_work_the_shop_is_never_ready_and_keeps_a_dropped_component() {
    let federation = Federation::start();
    let _released = federation.deliver(&federation.manager().binary(&needed("YURT_RELEASED")));
    // Longer than the manager takes to look again.
    let (period, shop) = (Duration::from_secs(25), || bindings(&federation.hub).get("shop"));
    consistently(period, "the shop to be unready", shop, |shop| shop["status"]["environments"][0]["ready"] == 0);
    federation.drop_component("stock");
    federation.works().wait_for("shop-store", |work| items(&work["spec"]["workload"]["manifests"]).len() == 5);
    consistently(period / 5, "stock to run on", || federation.deployments().get("stock"), Value::is_object);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KARMADA, YURT_UPSTREAM_KARMADA_SOURCE, YURT_RELEASED"]
fn a_manager_that_is_killed_after_each_write_splits_the_released_work_and_restarts_nothing() {
    let federation = Federation::start();
    federation.deliver_as_released();
    let (before, generations, proxy) = (federation.contents(), federation.generations(), &federation.proxy);
    let mut kills = 0;
    while !federation.is_split() {
        proxy.hold_after(1);
        let manager = federation.manager().spawn();
        wait_until("a write", || proxy.is_holding());
        manager.kill();
        proxy.sever();
        kills += 1;
        consistently(Duration::from_secs(2), "the member to rest", || federation.contents(), |now| *now == before);
    }
    eprintln!("killed {kills} times");
    proxy.hold_after(usize::MAX);
    let _manager = federation.manager().start();
    assert_eq!(federation.wait_ready("shop"), 3);
    assert_eq!(federation.contents(), before);
    federation.assert_annotated_once(generations);

    bindings(&federation.hub).update("shop", |shop| {
        shop["spec"]["appTemplate"]["spec"]["components"][1]["properties"]["image"] = json!("till:2");
    });
    assert_eq!(federation.wait_ready("shop"), 3);
    let till = federation.deployments().get("till");
    assert_eq!(till["spec"]["template"]["spec"]["containers"][0]["image"], "till:2");
    assert_eq!(till["metadata"]["uid"], before["deployments/till"][0][0]);
    federation.assert_deleting_the_binding_cleans_up();
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KARMADA, YURT_UPSTREAM_KARMADA_SOURCE, YURT_RELEASED"]
fn a_member_that_is_offline_during_the_split_comes_back_to_the_same_pods() {
    let federation = Federation::start();
    federation.deliver_as_released();
    let (before, generations) = (federation.contents(), federation.generations());
    federation.member.stop_api_server();
    federation.wait_member("False");
    let _manager = federation.manager().start();
    wait_until("the split", || federation.is_split());

    federation.member.start_api_server();
    federation.wait_member("True");
    assert_eq!(federation.wait_ready("shop"), 3);
    assert_eq!(federation.contents(), before);
    federation.assert_annotated_once(generations);
    federation.drop_component("stock");
    federation.deployments().wait_gone("stock");
    federation.assert_deleting_the_binding_cleans_up();
}
