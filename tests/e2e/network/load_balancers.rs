use serde_json::{Value, json};
use yurt_testbed::{Cluster, Resource, eventually_eq, items, name, text, unique};

use super::{events, version};

const SELECTOR: &str = "service.openyurt.io/nodepool-labelselector";
const FINALIZER: &str = "poolservice.openyurt.io/resources";

/// Three pools, of which the Service `web` will select the first two.
pub(super) struct BalancedService {
    pub(super) services: Resource,
    pub(super) children: Resource,
    pools: Vec<Value>,
    tier: String,
}

impl BalancedService {
    pub(super) fn new(cluster: &Cluster) -> Self {
        Self::named(cluster, &cluster.namespace(), &unique("tier"))
    }

    pub(super) fn named(cluster: &Cluster, namespace: &str, tier: &str) -> Self {
        let pool = |(index, label)| {
            let metadata = json!({"name": format!("{tier}-{index}"), "labels": {"tier": label}});
            cluster.pools().create(json!({"kind": "NodePool", "metadata": metadata, "spec": {"type": "Edge"}}))
        };
        Self {
            services: cluster.api("v1", "services").within(namespace),
            children: cluster.api("network.openyurt.io/v1alpha1", "poolservices").within(namespace),
            pools: [tier, tier, "other"].into_iter().enumerate().map(pool).collect(),
            tier: tier.into(),
        }
    }

    pub(super) fn serve(self) -> Self {
        let metadata = json!({"name": "web", "annotations": {SELECTOR: format!("tier in ({})", self.tier)}});
        let spec = json!({"type": "LoadBalancer", "loadBalancerClass": "example.com/lb", "ports": [{"port": 80}]});
        self.services.create(json!({"metadata": metadata, "spec": spec}));
        eventually_eq("the PoolServices", || self.children.names(), [self.child(0), self.child(1)]);
        self
    }

    pub(super) fn child(&self, pool: usize) -> String {
        format!("web-{}", name(&self.pools[pool]))
    }

    /// Plays the two pools' providers, and waits until the Service has both reports.
    pub(super) fn report(&self, labels: [&str; 2], ip_mode: Option<&str>) -> Value {
        for (pool, ip, id) in [(0, "203.0.113.9", "y"), (1, "203.0.113.10", "x")] {
            let status = json!({
                "loadBalancer": {"ingress": [{"ip": ip, "ipMode": ip_mode}]},
                "aggregateToAnnotations": {"id": id},
                "aggregateToLabels": {"vendor": labels[pool]},
            });
            self.children.patch_status(&self.child(pool), status);
        }
        self.services.wait_for("web", |web| {
            let ips = items(&web["status"]["loadBalancer"]["ingress"]).iter().map(|entry| &entry["ip"]);
            ips.eq(&["203.0.113.10", "203.0.113.9"]) && web["metadata"]["annotations"]["aggregated.id"] == "x,y"
        })
    }
}

#[test]
fn each_matching_pool_gets_a_pool_service_that_is_repaired_in_place() {
    let cluster = Cluster::shared();
    let set = BalancedService::new(&cluster).serve();
    let (web, pool, child) = (set.services.get("web"), &set.pools[0], set.children.get(&set.child(0)));
    assert_eq!(web["metadata"]["finalizers"], json!([FINALIZER]));
    assert_eq!(child["spec"], json!({"loadBalancerClass": "example.com/lb"}));
    let labels = json!({
        "openyurt.io/service-name": "web",
        "openyurt.io/pool-name": name(pool),
        "poolservice.openyurt.io/managed-by": "load-balancer-set-controller",
    });
    let owners = json!([
        {"apiVersion": "v1", "kind": "Service", "name": "web", "uid": web["metadata"]["uid"], "controller": true, "blockOwnerDeletion": true},
        {"apiVersion": "apps.openyurt.io/v1beta2", "kind": "NodePool", "name": name(pool), "uid": pool["metadata"]["uid"], "blockOwnerDeletion": true},
    ]);
    let is_intact =
        |child: &Value| child["metadata"]["labels"] == labels && child["metadata"]["ownerReferences"] == owners;
    assert!(is_intact(&child), "{child}");

    set.children
        .patch(name(&child), json!({"metadata": {"labels": {"openyurt.io/pool-name": "x"}, "ownerReferences": null}}));
    assert_eq!(set.children.wait_for(name(&child), is_intact)["metadata"]["uid"], child["metadata"]["uid"]);
    events(&cluster, name(&child), "Modified").wait_for_list(|events| events.len() == 1);

    cluster.pools().patch(name(pool), json!({"metadata": {"labels": {"tier": null}}}));
    set.children.wait_gone(name(&child));
}

#[test]
fn reports_are_gathered_on_the_service_until_it_opts_out() {
    let cluster = Cluster::shared();
    let set = BalancedService::new(&cluster).serve();
    assert_eq!(set.report(["a", "a"], None)["metadata"]["labels"], json!({"aggregated.vendor": "a"}));

    // The server adds an ipMode to what we wrote, which must not count as a difference.
    let audit = cluster.audit();
    set.children.patch_status(&set.child(0), json!({"aggregateToAnnotations": {"id": "z"}}));
    let web = set.services.wait_for("web", |web| web["metadata"]["annotations"]["aggregated.id"] == "x,z");
    set.children.patch_status(&set.child(0), json!({"aggregateToAnnotations": {"id": "y"}}));
    set.services.wait_for("web", |web| web["metadata"]["annotations"]["aggregated.id"] == "x,y");
    let writes = audit.writes().into_iter().filter(|write| web["metadata"]["namespace"] == write.namespace);
    assert_eq!(writes.filter(|write| write.subresource == "status" && write.code == 200).count(), 0);

    set.services.patch("web", json!({"metadata": {"annotations": {SELECTOR: null}}}));
    let web = set.services.wait_for("web", |web| web["metadata"]["finalizers"].is_null());
    assert_eq!([&web["metadata"]["labels"], &web["metadata"]["annotations"]], [&Value::Null; 2]);
    assert_eq!((&web["status"]["loadBalancer"], set.children.list().len()), (&json!({}), 0));
}

#[test]
fn a_label_on_which_pools_disagree_blocks_nothing_else() {
    let cluster = Cluster::shared();
    let web = BalancedService::new(&cluster).serve().report(["a", "b"], Some("Proxy"));
    assert_eq!(web["metadata"]["labels"], Value::Null);
    let warnings = events(&cluster, "web", "AggregationSkipped").within(web["metadata"]["namespace"].as_str().unwrap());
    warnings.wait_for_list(|events| events.len() == 1 && events[0]["type"] == "Warning");
}

#[test]
fn an_unmanaged_pool_service_is_left_alone_with_a_warning() {
    let cluster = Cluster::shared();
    let set = BalancedService::new(&cluster);
    let theirs = set.children.create(json!({"kind": "PoolService", "metadata": {"name": set.child(0)}}));
    let set = set.serve();
    events(&cluster, name(&theirs), "ManagedConflict").wait_for_list(|events| events.len() == 1);
    assert_eq!(version(&set.children.get(name(&theirs))), version(&theirs));
}

#[test]
fn a_deleted_service_stays_until_its_providers_let_go() {
    let cluster = Cluster::shared();
    let set = BalancedService::new(&cluster).serve();
    set.children.patch(&set.child(0), json!({"metadata": {"finalizers": ["example.com/provider"]}}));
    set.services.delete("web");
    set.children.wait_for_list(|left| left.len() == 1 && left[0]["metadata"]["deletionTimestamp"].is_string());
    cluster.wait_idle_in(text(&set.services.get("web")["metadata"]["namespace"]));
    assert_eq!(set.services.get("web")["metadata"]["finalizers"], json!([FINALIZER]));

    set.children.patch(&set.child(0), json!({"metadata": {"finalizers": null}}));
    set.services.wait_gone("web");
}
