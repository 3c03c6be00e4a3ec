//! Which pool a dock serves, and which of a pool's docks works.

use std::{process::Command, time::Duration};

use serde_json::json;
use yurt_edgex_server::{Dock, Edgex, Fault, Release};
use yurt_testbed::{Cluster, Signal, eventually_eq, manager_binary, outlast, unique, wait_in_force, wait_until};

use super::{DeviceSite, is_synced};

/// Gives the program the two files from which a pod learns its name and namespace.
const AS_A_POD: &str = r#"set -e
mount -t tmpfs tmpfs /var/run
mount -t tmpfs tmpfs /etc
mkdir -p /var/run/secrets/kubernetes.io/serviceaccount
printf %s "$NAMESPACE" >/var/run/secrets/kubernetes.io/serviceaccount/namespace
echo dock >/etc/hostname
exec "$0" "$@""#;

impl DeviceSite {
    /// Adds to the dock's rights.
    fn allow(&self, verbs: &[&str], group: &str, resource: &str) {
        let (rbac, name) = ("rbac.authorization.k8s.io/v1", unique("dock"));
        let rules = json!([{"verbs": verbs, "apiGroups": [group], "resources": [resource]}]);
        let role = self.cluster.api(rbac, "clusterroles").create(json!({"metadata": {"name": name}, "rules": rules}));
        let binding = self.cluster.api(rbac, "clusterrolebindings").create(json!({
            "metadata": {"name": name},
            "roleRef": {"kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": "yurt-manager", "namespace": self.namespace}],
        }));
        wait_in_force(&self.cluster, &binding, &role);
    }
}

#[test]
fn one_dock_of_each_pool_works_and_a_standby_takes_over() {
    let site = DeviceSite::with_thermostats(Edgex::simulated(Release::Napa), &["first"]);
    site.allow(&["get", "list", "watch", "create", "update"], "coordination.k8s.io", "leases");
    let has_called_edgex = |dock: &Dock| dock.metrics().contains("yurt_iot_dock_edgex_requests_total{");
    let leader = site.dock(&["--leader-elect"]);
    site.devices.wait_for("hz-first", is_synced);
    let standby = site.dock(&["--leader-elect"]);
    let neighbour = site.dock(&["--leader-elect", "--nodepool=sh"]);
    site.devices.wait_for("sh-first", is_synced);
    drop(neighbour);
    site.edgex.wait_rounds(5);
    assert_eq!([&leader, &standby].map(has_called_edgex), [true, false]);
    let leases = site.cluster.api("coordination.k8s.io/v1", "leases").within(&site.namespace);
    assert_eq!(leases.names(), ["yurt-iot-dock-hz", "yurt-iot-dock-sh"]);

    leader.signal(Signal::TERM);
    assert_eq!(leader.wait_exit(), Some(0));
    site.edgex.add("device", site.edgex.thermostat("second"));
    site.devices.wait_for("hz-second", is_synced);
}

#[test]
fn a_dock_that_thaws_after_its_term_sets_nothing() {
    /// As long as a term, and as a request to EdgeX may take.
    const FROZEN: Duration = Duration::from_secs(10);
    let site = DeviceSite::on(Cluster::private().start(), Edgex::simulated(Release::Napa).with_thermostats());
    let valves = ["A", "B"].map(|name| json!({"name": name, "properties": {"valueType": "Int32", "readWrite": "RW"}}));
    site.edgex.edit("deviceprofile", json!({"name": "thermostat", "deviceResources": valves}));
    site.edgex.add("device", site.edgex.thermostat("t"));
    site.allow(&["get", "list", "watch", "create", "update"], "coordination.k8s.io", "leases");
    let dock = site.dock(&["--leader-elect"]);
    site.manage("hz-t", json!({}));
    site.edgex.fail(|call| (call.method == "PUT").then_some(Fault::Silence));
    let wishes = json!({"A": {"desiredValue": "1"}, "B": {"desiredValue": "1"}});
    site.devices.patch("hz-t", json!({"spec": {"deviceProperties": wishes}}));
    eventually_eq("the first of two values to be sent", || site.sent(), ["PUT"]);

    dock.signal(Signal::STOP);
    site.cluster.stop_api_server();
    outlast(FROZEN);
    dock.signal(Signal::CONT);
    // The plan that was sending is the one that could send the second value.
    let has_no_plan_under_way = || {
        let metrics = dock.metrics();
        let mut workers = metrics.lines().filter(|line| line.starts_with("controller_runtime_active_workers"));
        !metrics.is_empty() && workers.all(|line| line.ends_with(" 0"))
    };
    wait_until("the plan to end", || dock.exit_status().is_some() || has_no_plan_under_way());
    assert_eq!(site.sent(), ["PUT"]);
}

#[test]
#[ignore = "needs YURT_NAMESPACES"]
fn a_dock_with_upstreams_arguments_serves_the_pool_of_its_node() {
    let site = DeviceSite::with_thermostats(Edgex::simulated(Release::Napa), &["t"]);
    site.allow(&["get"], "", "pods");
    site.allow(&["get"], "", "nodes");
    let pool = site.cluster.pool("site");
    let node = site.cluster.node(&unique("node")).pool(&pool).without_pods().start();
    let spec = json!({"nodeName": node.name(), "containers": [{"name": "dock", "image": "dock"}]});
    site.cluster.pods(&site.namespace).create(json!({"metadata": {"name": "dock"}, "spec": spec}));

    let mut command = Command::new("unshare");
    command.env("NAMESPACE", &site.namespace).args(["--mount", "sh", "-c", AS_A_POD]).arg(manager_binary());
    command.args(["iot-dock", "--leader-elect=false", "--namespace", &site.namespace, "--kubeconfig"]);
    let _dock = Dock::start(&site.cluster, &site.edgex, command.arg(&site.kubeconfig));
    assert_eq!(site.devices.wait_for(&format!("{pool}-t"), is_synced)["spec"]["nodePool"], pool);
}
