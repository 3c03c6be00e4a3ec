//! Random fleets, and random edits of them.

use proptest::{
    prelude::RngExt,
    test_runner::{RngAlgorithm, TestRng},
};
use serde_json::{Value, json};

pub(super) const POOLS: [&str; 3] = ["lab", "store", "factory"];
pub(super) const NODES: usize = 6;

pub(super) struct Dice(TestRng);

fn object(api_version: &str, kind: &str, metadata: &Value, spec: &Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

fn in_default(name: &str) -> Value {
    json!({"name": name, "namespace": "default"})
}

impl Dice {
    pub(super) fn new(seed: u8) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]))
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0.random_range(0..limit)
    }

    fn toss(&mut self) -> bool {
        self.below(2) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn some<T: Clone>(&mut self, choices: &[T]) -> Vec<T> {
        choices.iter().filter(|_| self.toss()).cloned().collect()
    }

    /// One of everything but nodes.
    pub(super) fn fleet(&mut self) -> Vec<Value> {
        let mut all = Vec::from(POOLS.map(|name| self.pool(name)));
        all.extend([self.app_set("web"), self.app_set("db"), self.static_set(), self.gateway(), self.balancer()]);
        all
    }

    /// A new state for one object, which may be refused.
    pub(super) fn edit(&mut self) -> Value {
        let (pool, set) = (self.pick(&POOLS), self.pick(&["web", "db", "new"]));
        match self.below(12) {
            0..3 => self.pool(pool),
            3..6 => self.app_set(set),
            6..9 => self.node(),
            9 => self.static_set(),
            10 => self.gateway(),
            _ => self.balancer(),
        }
    }

    pub(super) fn home(&mut self) -> Option<&'static str> {
        POOLS.get(self.below(POOLS.len() + 1)).copied()
    }

    fn pool(&mut self, name: &str) -> Value {
        let taints = ["NoSchedule", "NoExecute"].map(|effect| json!({"key": "example.com/busy", "effect": effect}));
        let labels: serde_json::Map<_, _> = self
            .some(&["example.com/city", "floor"])
            .into_iter()
            .map(|key| (key.into(), self.pick(&["a", "b"]).into()))
            .collect();
        let spec = json!({"type": "Edge", "labels": labels, "taints": self.some(&taints)});
        let metadata = json!({"name": name, "labels": {"tier": self.pick(&["big", "small"])}});
        object("apps.openyurt.io/v1beta2", "NodePool", &metadata, &spec)
    }

    fn node(&mut self) -> Value {
        let autonomy = |duration| json!({"node.openyurt.io/autonomy-duration": duration});
        let metadata = json!({
            "name": format!("node-{}", self.below(NODES)),
            "labels": {"apps.openyurt.io/nodepool": self.home(), "raven.openyurt.io/gateway": self.toss().then_some("gate")},
            "annotations": self.pick(&[json!({}), autonomy("0"), autonomy("1h")]),
        });
        json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
    }

    fn pod_template(&mut self, name: &str) -> Value {
        let mut container =
            json!({"name": "main", "image": self.pick(&["app:1", "app:2", "app"]), "ports": [{"containerPort": 80}]});
        if self.toss() {
            container["resources"] = json!({"limits": {"memory": "1024Mi"}});
            container["readinessProbe"] = json!({"httpGet": {"port": 80}});
        }
        json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}})
    }

    fn app_set(&mut self, name: &str) -> Value {
        let mut inner = json!({"replicas": 1 + self.below(2), "selector": {"matchLabels": {"app": name}}});
        inner["template"] = self.pod_template(name);
        let form = if name == "db" { "statefulSetTemplate" } else { "deploymentTemplate" };
        let tweaks: Vec<_> = self
            .some(&POOLS)
            .into_iter()
            .map(|pool| json!({"pools": [pool], "tweaks": {"replicas": self.below(4)}}))
            .collect();
        let mut spec = json!({"workload": {"workloadTemplate": {form: {"spec": inner}}, "workloadTweaks": tweaks}});
        if self.toss() {
            spec["pools"] = json!([self.pick(&POOLS)]);
        } else {
            spec["nodepoolSelector"] = json!({"matchLabels": {"tier": self.pick(&["big", "small"])}});
        }
        object("apps.openyurt.io/v1beta1", "YurtAppSet", &in_default(name), &spec)
    }

    fn static_set(&mut self) -> Value {
        let strategy = json!({"type": self.pick(&["OTA", "AdvancedRollingUpdate"])});
        let spec =
            json!({"staticPodManifest": "hub", "upgradeStrategy": strategy, "template": self.pod_template("hub")});
        object("apps.openyurt.io/v1alpha1", "YurtStaticSet", &in_default("hub"), &spec)
    }

    fn gateway(&mut self) -> Value {
        let endpoint = |node: usize| json!({"nodeName": format!("node-{node}"), "type": "tunnel", "underNAT": true});
        let endpoints: Vec<_> = self.some(&[0, 1, 2]).into_iter().map(endpoint).collect();
        let spec = json!({"proxyConfig": {"Replicas": 1}, "tunnelConfig": {"Replicas": 1}, "endpoints": endpoints});
        object("raven.openyurt.io/v1beta1", "Gateway", &json!({"name": "gate"}), &spec)
    }

    fn balancer(&mut self) -> Value {
        let mut metadata = in_default("shop");
        metadata["annotations"] =
            json!({"service.openyurt.io/nodepool-labelselector": self.pick(&["tier=big", "tier=small"])});
        let spec = json!({"type": "LoadBalancer", "ports": [{"port": self.pick(&[80, 81]), "nodePort": 30080}]});
        object("v1", "Service", &metadata, &spec)
    }
}
