use std::time::Duration;

use serde_json::{Value, json};
use yurt_testbed::{Cluster, Manager, Resource, eventually, text};

use super::wait_planned;

const TOPOLOGY: &str = "openyurt.io/topologyKeys";
const POOL: &str = "openyurt.io/nodepool";

fn kinds(cluster: &Cluster, namespace: &str) -> [Resource; 3] {
    let version = if cluster.minor() < 21 { "discovery.k8s.io/v1beta1" } else { "discovery.k8s.io/v1" };
    [("v1", "services"), ("v1", "endpoints"), (version, "endpointslices")]
        .map(|(version, plural)| cluster.api(version, plural).within(namespace))
}

fn trigger(target: &Value) -> Value {
    target["metadata"]["annotations"]["openyurt.io/update-trigger"].clone()
}

/// A Service `web` with its Endpoints and two slices, which Kubernetes' controllers leave alone.
pub(super) struct Web {
    services: Resource,
    targets: [(Resource, &'static str); 3],
}

impl Web {
    pub(super) fn create(cluster: &Cluster, namespace: &str, topology: Option<&str>) -> Self {
        let [services, endpoints, slices] = kinds(cluster, namespace);
        let annotations: Value = topology.map(|topology| (TOPOLOGY, topology)).into_iter().collect();
        services.create(
            json!({"metadata": {"name": "web", "annotations": annotations}, "spec": {"ports": [{"port": 80}]}}),
        );
        let subset = json!({"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]});
        let labels = json!({"endpointslice.kubernetes.io/skip-mirror": "true"});
        endpoints.create(json!({"metadata": {"name": "web", "labels": labels}, "subsets": [subset]}));
        for name in ["web-1", "web-2"] {
            let metadata = json!({"name": name, "labels": {"kubernetes.io/service-name": "web"}});
            slices.create(
                json!({"metadata": metadata, "addressType": "IPv4", "endpoints": [{"addresses": ["192.0.2.1"]}]}),
            );
        }
        Self { services, targets: [(endpoints, "web"), (slices.clone(), "web-1"), (slices, "web-2")] }
    }

    pub(super) fn objects(&self) -> Vec<Value> {
        self.targets.iter().map(|(kind, name)| kind.get(name)).collect()
    }

    fn triggers(&self) -> Vec<Value> {
        self.objects().iter().map(trigger).collect()
    }

    fn annotate(&self, key: &str, value: Option<&str>) {
        self.services.patch("web", json!({"metadata": {"annotations": {key: value}}}));
    }

    /// Changes the topology, calls `then`, and waits until every target has a new trigger.
    #[track_caller]
    pub(super) fn change(&self, topology: Option<&str>, then: impl FnOnce()) {
        let before = self.triggers();
        self.annotate(TOPOLOGY, topology);
        then();
        eventually(
            "new triggers",
            || self.triggers(),
            |now| now.iter().zip(&before).all(|(now, before)| now != before),
        );
    }
}

/// Holds on every supported Kubernetes. It needs the controller manager.
pub(crate) fn a_topology_change_resends_every_target(cluster: &Cluster) {
    let [web, bystander] = [(); 2].map(|()| Web::create(cluster, &cluster.namespace(), None));
    let untouched = bystander.objects();
    bystander.annotate("openyurt.io/other", Some("edit"));
    for topology in [Some(POOL), Some("kubernetes.io/hostname"), None] {
        web.change(topology, || {});
    }
    cluster.wait_idle_in(text(&untouched[0]["metadata"]["namespace"]));
    assert_eq!(bystander.objects(), untouched);
    targets_that_kubernetes_keeps_come_to_rest(cluster);
}

/// Kubernetes rebuilds the slice of a Service without pods, dropping our annotations. That must not start a fight.
fn targets_that_kubernetes_keeps_come_to_rest(cluster: &Cluster) {
    let namespace = cluster.namespace();
    let [services, endpoints, slices] = kinds(cluster, &namespace);
    let metadata = json!({"name": "web", "annotations": {TOPOLOGY: POOL}});
    services.create(json!({"metadata": metadata, "spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}}));
    endpoints.wait_for("web", |endpoints| trigger(endpoints).is_string());
    slices.wait_for_list(|slices| !slices.is_empty());

    // The EndpointSlice controller gives no sign that it has looked and left a slice alone.
    let changes = slices.watch();
    cluster.wait_idle_in(&namespace);
    let (mut seen, patience) = (0, Duration::from_secs(2));
    while changes.next_within(patience).is_some() {
        seen += 1;
        assert!(seen < 10, "the slice keeps changing");
    }
}

#[test]
fn a_topology_change_resends_the_endpoints_and_both_slices() {
    a_topology_change_resends_every_target(&Cluster::shared());
}

#[test]
fn a_takeover_resends_nothing_a_change_while_down_is_delivered_and_a_restart_writes_nothing() {
    let cluster = Cluster::private().start();
    let [old, plain] = [Some(POOL), None].map(|topology| Web::create(&cluster, &cluster.namespace(), topology));
    let settle = |manager: &Manager| {
        for kind in ["endpoints", "endpointslice"] {
            wait_planned(manager, &format!("service-topology-{kind}-controller"));
        }
        manager.wait_idle();
    };

    let before = old.objects();
    let mut manager = cluster.manager().controllers("servicetopology").start();
    // Without these records, the next process could not tell that a topology was removed.
    for plural in ["endpoints", "endpointslices"] {
        super::system(&cluster, "configmaps").wait_for(&format!("yurt-manager-topology-{plural}"), |_| true);
    }
    settle(&manager);
    assert_eq!(old.objects(), before);

    for (web, topology) in [(&old, None), (&plain, Some(POOL))] {
        manager.stop();
        web.change(topology, || manager.restart());
    }

    manager.stop();
    let audit = cluster.audit();
    manager.restart();
    settle(&manager);
    assert_eq!(audit.writes(), []);
}
