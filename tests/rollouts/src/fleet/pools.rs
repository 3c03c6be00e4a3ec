//! Pools and their nodes come, go, change their labels and fall silent.

use serde_json::json;
use yurt_api::{
    keys,
    kind::{NODE, POD},
    nodepool,
};

use super::{
    PodContent, SimulatedFleet, SiteWrite, WorkloadKind,
    spec::{SELECTED, TAINT},
};
use crate::kubernetes::{key, name_of, pool_of, site_of, static_pod};

#[derive(Clone, Copy, Debug)]
pub(crate) struct PoolSetup {
    /// It has the label that the workload selects.
    pub(crate) selected: bool,
    /// It has the label `tier=store`.
    pub(crate) store: bool,
    /// It has the label `channel=next`.
    pub(crate) next: bool,
    pub(crate) nodes: usize,
}

impl Default for PoolSetup {
    fn default() -> Self {
        Self { selected: true, store: false, next: false, nodes: 1 }
    }
}

impl SimulatedFleet {
    /// The pool itself, or its nodes.
    pub(crate) fn sites_in(&self, pool: &str) -> Vec<String> {
        match self.pools.get(pool) {
            None => Vec::new(),
            Some(PoolSetup { nodes, .. }) if self.workload.is_per_node() => {
                (0..*nodes).map(|number| format!("{pool}-{number}")).collect()
            }
            Some(_) => vec![pool.into()],
        }
    }

    /// A pool that is one site has one node.
    pub(super) fn node_of(&self, site: &str) -> String {
        if self.workload.is_per_node() { site.into() } else { format!("{site}-0") }
    }

    pub(crate) fn add_pool(&mut self, name: &str, pool: PoolSetup) {
        self.register_pool(name, pool);
        self.follow_labels();
        self.start_static_pods(name);
        self.settle();
    }

    pub(crate) fn remove_pool(&mut self, name: &str) {
        for site in self.sites_in(name) {
            self.kubernetes.kubelets.offline.remove(&site);
            self.kubernetes.kubelets.failing.remove(&site);
            self.kubernetes.kubelets.bad_hardware.remove(&site);
            self.cluster.delete(NODE, &self.node_of(&site));
        }
        let pods = self.cluster.list(POD).into_iter().filter(|pod| pool_of(site_of(pod)) == name);
        for pod in pods.map(|pod| key(name_of(pod))).collect::<Vec<_>>() {
            self.cluster.delete(POD, &pod);
        }
        self.pools.remove(name);
        self.cluster.delete(nodepool::KIND, name);
        self.follow_labels();
        self.settle();
    }

    pub(crate) fn relabel(&mut self, name: &str, edit: impl FnOnce(&mut PoolSetup)) {
        edit(self.pools.get_mut(name).unwrap());
        self.store_pool(name);
        self.follow_labels();
        self.settle();
    }

    /// `place` is a pool, or one node.
    pub(crate) fn set_online(&mut self, place: &str, online: bool) {
        let pool = pool_of(place);
        for site in self.sites_in(pool).into_iter().filter(|site| place == pool || place == site) {
            if self.kubernetes.kubelets.is_online(&site) != online {
                let offline = &mut self.kubernetes.kubelets.offline;
                if !offline.remove(&site) {
                    offline.insert(site.clone());
                }
                self.store_node(&site);
            }
        }
        self.store_pool(pool);
        self.settle();
    }

    /// While a pool is failing, none of its pods is ready.
    pub(crate) fn set_failing(&mut self, pool: &str, failing: bool) {
        let sites = self.sites_in(pool);
        let all = &mut self.kubernetes.kubelets.failing;
        all.retain(|site| !sites.contains(site));
        all.extend(sites.into_iter().filter(|_| failing));
    }

    /// A pool with bad hardware goes on running the images that it has now, and no other turns ready there.
    pub(crate) fn set_bad_hardware(&mut self, pool: &str, is_bad: bool) {
        for site in self.sites().into_iter().filter(|site| site.pool() == pool) {
            let all = &mut self.kubernetes.kubelets.bad_hardware;
            all.remove(&site.name);
            all.extend(is_bad.then_some((site.name, site.pod_images)));
        }
    }

    pub(super) fn register_pool(&mut self, name: &str, pool: PoolSetup) {
        self.pools.insert(name.into(), pool);
        self.store_pool(name);
        for site in self.sites_in(name) {
            self.store_node(&site);
        }
    }

    pub(super) fn start_static_pods(&mut self, pool: &str) {
        if self.workload == WorkloadKind::StaticSet {
            for site in self.sites_in(pool) {
                let content = PodContent::of_pod(&static_pod::join(&mut self.cluster, &site));
                self.writes.push(SiteWrite::Create { site, content });
            }
        }
    }

    pub(super) fn store_pool(&mut self, name: &str) {
        let Some(pool) = self.pools.get(name) else { return };
        let labels = json!({
            "fleet": if pool.selected { SELECTED } else { "other" },
            "tier": if pool.store { "store" } else { "other" },
            "channel": if pool.next { "next" } else { "stable" },
        });
        let is_tainted = self.workload == WorkloadKind::AppDaemon && self.spec.tolerant_pool.as_deref() == Some(name);
        let spec = if is_tainted { json!({"taints": [{"key": TAINT, "effect": "NoSchedule"}]}) } else { json!({}) };
        let sites = self.sites_in(name);
        let ready = sites.iter().filter(|site| self.kubernetes.kubelets.is_online(site)).count();
        let status = json!({"readyNodeNum": ready, "unreadyNodeNum": sites.len() - ready});
        let object = json!({"metadata": {"name": name, "labels": labels}, "spec": spec, "status": status});
        self.cluster.put(nodepool::KIND, object);
    }

    fn store_node(&mut self, site: &str) {
        let status = if self.kubernetes.kubelets.is_online(site) { "True" } else { "Unknown" };
        let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": self.cluster.now()});
        let metadata = json!({"name": self.node_of(site), "labels": {keys::NODE_POOL: pool_of(site)}});
        self.cluster.put(NODE, json!({"metadata": metadata, "status": {"conditions": [ready]}}));
    }

    /// Keeps the overrider's list of pools in step with their labels.
    fn follow_labels(&mut self) {
        if self.workload == WorkloadKind::AppDaemon {
            self.store_overrider();
        }
    }
}
