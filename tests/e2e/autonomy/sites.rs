//! Site autonomy, with real eviction running and tolerations of a few seconds.

use std::{collections::BTreeMap, thread::sleep, time::Duration};

use serde_json::{Value, json};
use yurt_testbed::{
    Cluster, Manager, Node, Signal, condition, eventually, eventually_eq, items, name, outlast, wait_until,
};

use super::{App, HELD, TAINTS, annotation, in_service};

const GRACE: Duration = Duration::from_secs(15);
const TOLERATION: Duration = Duration::from_secs(3);
const APART: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
enum Lifecycle {
    Kubernetes,
    Ours,
}

struct EvictingCluster {
    manager: Manager,
    cluster: Cluster,
}

/// Some nodes that each run one pod of the same name.
struct NodeGroup {
    pool: String,
    nodes: Vec<Node>,
    app: App,
    pods: Vec<(String, String)>,
}

impl EvictingCluster {
    /// With so many nodes that stay Ready, so that no lifecycle controller stops evicting.
    fn start(version: &str, lifecycle: Lifecycle, bystanders: usize) -> Self {
        let (grace, rate) = (&*format!("--node-monitor-grace-period={}s", GRACE.as_secs()), "--node-eviction-rate=10");
        let (theirs, ours): (&[&str], &[&str]) = match lifecycle {
            Lifecycle::Kubernetes => (&[grace, rate], &["--controllers=nodepool,podbinding", grace]),
            Lifecycle::Ours => {
                (&["--controllers=*,-nodelifecycle"], &["--controllers=nodepool,podbinding,nodelifecycle", grace, rate])
            }
        };
        let (cluster, manager) = Cluster::private()
            .version(version)
            .api_server_flags(&["--disable-admission-plugins=DefaultTolerationSeconds"])
            .controller_manager(theirs)
            .start_with_manager(|manager| manager.flags(ours));
        for index in 0..bystanders {
            cluster.node(&format!("bystander-{index}")).cloud().without_pods().heartbeat(GRACE / 5).start();
        }
        Self { manager, cluster }
    }

    /// No node runs an agent. The last pod of several has no toleration at all.
    fn group(&self, pool: &str, members: usize, annotations: Option<Value>) -> NodeGroup {
        let in_pool = annotations.is_some();
        if let Some(annotations) = annotations {
            let metadata = json!({"name": pool, "annotations": annotations});
            self.cluster.pools().create(json!({"kind": "NodePool", "metadata": metadata, "spec": {"type": "Edge"}}));
        }
        let app = App::new(&self.cluster);
        let start = |index: usize| {
            let setup = self.cluster.node(&format!("{pool}-{index}")).cloud().heartbeat(GRACE / 8);
            let node = if in_pool { setup.pool(pool) } else { setup }.start();
            let mut pod = App::pod(node.name(), node.name());
            if index == 0 || index + 1 < members {
                let short = TAINTS.map(|key| {
                    let seconds = TOLERATION.as_secs();
                    json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds})
                });
                pod["spec"]["tolerations"] = json!(short);
            }
            app.pods.create(pod);
            node
        };
        let nodes = (0..members).map(start).collect();
        let group = NodeGroup { pool: pool.into(), nodes, pods: app.survivors(), app };
        group.app.wait_in_service(&group.names());
        group
    }

    fn site(&self, pool: &str, members: usize) -> NodeGroup {
        let site = self.group(pool, members, Some(json!({"fleet.yurtmanager.io/autonomy": "Site"})));
        for pod in site.names() {
            site.app.wait_for_seconds(pod, HELD);
        }
        self.wait_connected(&site, "True");
        site
    }

    fn wait_connected(&self, site: &NodeGroup, status: &str) {
        let pool = self.cluster.pools().wait_for(&site.pool, |it| condition(it, "SiteConnected")["status"] == status);
        assert!(condition(&pool, "SiteConnected")["lastTransitionTime"].is_string());
        let series = format!("yurt_manager_site_dark{{pool=\"{}\"}} {}", site.pool, u8::from(status == "False"));
        wait_until(&series, || self.manager.metrics().contains(&series));
    }

    /// The timers are the pods' tolerations and the nodes' grace period. An eviction cannot be undone, so one look at
    /// the end shows any.
    fn assert_intact_after(&self, site: &NodeGroup, timers: Duration) {
        outlast(timers);
        self.manager.wait_idle();
        site.assert_intact();
    }

    /// Five nodes fall silent and return, each time some seconds apart. `alongside` runs as each falls silent.
    fn outage(&self, site: &NodeGroup, alongside: impl Fn(usize)) {
        let history = [&site.app.endpoints, &site.app.slices].map(|kind| (kind.watch(), kind.list()));
        for (index, node) in site.nodes.iter().enumerate() {
            node.silence();
            alongside(index);
            sleep(APART);
        }
        self.wait_connected(site, "False");
        site.wait_for_evicting_taints();
        self.assert_intact_after(site, TOLERATION * 2 + GRACE);

        // One kubelet is slow to report its pod, which the next node's return makes the endpoint controllers see.
        let slow = site.nodes[0].name();
        site.app.pods.patch(slow, annotation("testbed/kubelet", "ignore"));
        for node in &site.nodes {
            node.revive();
            sleep(APART);
        }
        site.app.pods.patch(slow, annotation("testbed/kubelet", Value::Null));
        self.wait_connected(site, "True");
        site.app.wait_for_readiness(slow, "True");
        self.assert_intact_after(site, GRACE);
        for (changes, at_first) in history {
            site.assert_always_in_service(at_first, &changes.drain());
        }
    }
}

impl NodeGroup {
    fn names(&self) -> Vec<&str> {
        self.nodes.iter().map(Node::name).collect()
    }

    fn wait_for_evicting_taints(&self) {
        let evicts = |taint: &Value| taint["key"] == TAINTS[1] && taint["effect"] == "NoExecute";
        for node in &self.nodes {
            eventually("the NoExecute taint", || node.get(), |node| items(&node["spec"]["taints"]).iter().any(evicts));
        }
    }

    fn assert_intact(&self) {
        assert_eq!(self.app.survivors(), self.pods);
    }

    /// Judges all objects together after each event, because Kubernetes may spread even five pods over two slices.
    fn assert_always_in_service(&self, at_first: Vec<Value>, events: &[Value]) {
        let mut objects: BTreeMap<_, _> = at_first.into_iter().map(|it| (name(&it).to_owned(), it)).collect();
        for event in events {
            let object = &event["object"];
            if event["type"] == "DELETED" {
                objects.remove(name(object));
            } else {
                objects.insert(name(object).to_owned(), object.clone());
            }
            assert_eq!(in_service(&objects.values().cloned().collect::<Vec<_>>()), self.names(), "{event}");
        }
    }

    /// Waits until the pods of the first so many nodes are evicted and out of service, and no others are.
    fn wait_lost(&self, nodes: usize) {
        eventually_eq("the surviving pods", || self.app.survivors(), &self.pods[nodes..]);
        self.app.wait_in_service(&self.names()[nodes..]);
    }
}

#[test]
fn a_dark_site_keeps_its_pods_while_dead_nodes_and_a_plain_pool_lose_theirs() {
    let fleet = EvictingCluster::start("1.34.3", Lifecycle::Kubernetes, 11);
    let (site, live_site) = (fleet.site("dark", 5), fleet.site("live", 5));
    let (plain, cloud) = (fleet.group("plain", 5, Some(json!({}))), fleet.group("cloud", 1, None));
    live_site.nodes[0].silence();
    cloud.nodes[0].silence();
    fleet.outage(&site, |index| plain.nodes[index].silence());
    plain.wait_lost(5);
    live_site.wait_lost(1);
    cloud.wait_lost(1);

    live_site.nodes[0].revive();
    let released = |node: &Value| !node["metadata"]["annotations"]["fleet.yurtmanager.io/released"].is_null();
    fleet.cluster.nodes().wait_for(live_site.nodes[0].name(), |node| !released(node));
}

#[test]
fn a_site_that_goes_dark_while_the_manager_is_stopped_keeps_its_pods() {
    let mut fleet = EvictingCluster::start("1.34.3", Lifecycle::Kubernetes, 6);
    let site = fleet.site("dark", 5);
    fleet.manager.stop();
    fleet.cluster.silence_pool(&site.pool);
    site.wait_for_evicting_taints();
    outlast(TOLERATION * 2);
    site.assert_intact();
    // With no webhook to ask, Kubernetes took them out of service.
    site.app.wait_in_service(&[""; 0]);

    fleet.manager = fleet.manager.setup().spawn();
    site.app.wait_in_service(&site.names());
    fleet.wait_connected(&site, "False");
    // Kubernetes answers our repair of a slice a second later. While no webhook listens, that would need another repair.
    fleet.cluster.with_server("kube-controller-manager", |server| server.signal(Signal::STOP));
    fleet.manager.wait_idle();
    let audit = fleet.cluster.audit();
    fleet.manager.restart();
    fleet.manager.wait_leading();
    fleet.manager.wait_idle();
    fleet.cluster.with_server("kube-controller-manager", |server| server.signal(Signal::CONT));
    fleet.assert_intact_after(&site, GRACE + TOLERATION * 2);
    assert_eq!(audit.writes(), []);

    fleet.cluster.pools().patch(&site.pool, annotation("fleet.yurtmanager.io/autonomy", Value::Null));
    site.wait_lost(5);
    fleet.cluster.pools().wait_for(&site.pool, |pool| condition(pool, "SiteConnected").is_null());
}

fn tells_a_dark_site_from_a_dead_node(version: &str, lifecycle: Lifecycle) {
    let fleet = EvictingCluster::start(version, lifecycle, 6);
    let (site, live_site) = (fleet.site("dark", 5), fleet.site("live", 2));
    live_site.nodes[0].silence();
    fleet.outage(&site, |_| ());
    live_site.wait_lost(1);
}

/// There a pending eviction cannot be called off, and slices are v1beta1.
#[test]
fn a_dark_site_is_told_from_a_dead_node_on_the_oldest_kubernetes() {
    tells_a_dark_site_from_a_dead_node("1.18.8", Lifecycle::Kubernetes);
}

#[test]
fn a_dark_site_is_told_from_a_dead_node_under_our_own_lifecycle_controller() {
    tells_a_dark_site_from_a_dead_node("1.22.4", Lifecycle::Ours);
}

#[test]
fn kubectl_makes_a_pool_a_site_and_shows_its_state() {
    let cluster = Cluster::shared();
    let pool = cluster.pool("store");
    let node = cluster.node(&pool).pool(&pool).start();
    let kubectl = |arguments: String| {
        let output = cluster.kubectl().args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    kubectl(format!("annotate nodepool {pool} fleet.yurtmanager.io/autonomy=Site"));
    kubectl(format!("wait nodepool/{pool} --for=condition=SiteConnected --timeout=90s"));
    kubectl(format!("annotate nodepool {pool} fleet.yurtmanager.io/autonomy-threshold=50%"));
    kubectl(format!("annotate node {} node.openyurt.io/autonomy-duration=2h", node.name()));
    let show = format!("get nodepool {pool} -o jsonpath={{.status.conditions[?(@.type==\"SiteConnected\")]}}");
    eventually("the new threshold", || kubectl(show.clone()), |condition| condition.contains("at least 50%"));
}
