mod convergence;
mod jobs;
mod queue;

use std::time::Duration;

use serde_json::{Value, json};
use yurt_api::{
    json::{items, text},
    keys::{EDGE_WORKER, NODE_POOL},
    kind::{CONFIG_MAP, JOB, NODE},
    nodepool::KIND as POOL,
};
use yurt_runtime::{GaugeSample, Verb, client::ApiError};
use yurt_simulator::Simulator;

use crate::{CONTROLLERS, job::name_for};

const RECORD: &str = "kube-system/yurt-manager-node-conversion";

struct ConversionCluster(Simulator);

/// The condition's reason, whether the node is cordoned, and whether it has the edge label.
type ObservedNode<'a> = (&'a str, bool, bool);

const PLAIN: ObservedNode = ("", false, false);
const CONVERTING: ObservedNode = ("Converting", true, false);
const CONVERTED: ObservedNode = ("Converted", false, true);

impl ConversionCluster {
    /// Before the manager's first plan.
    fn before_takeover() -> Self {
        let mut cluster = Simulator::with_flags(CONTROLLERS, &[]).unwrap();
        cluster.put(POOL, json!({"metadata": {"name": "site"}, "spec": {"type": "Edge"}}));
        cluster.put(POOL, json!({"metadata": {"name": "cloud"}, "spec": {"type": "Cloud"}}));
        Self(cluster)
    }

    fn with_member(name: &str) -> Self {
        let mut cluster = Self::before_takeover();
        cluster.settle();
        cluster.add(name, &json!({NODE_POOL: "site"}));
        cluster.settle();
        cluster
    }

    fn settle(&mut self) -> Vec<String> {
        self.0.settle().unwrap().iter().map(|write| write.change.to_string()).collect()
    }

    fn add(&mut self, name: &str, labels: &Value) {
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        self.0.put(NODE, json!({"metadata": {"name": name, "labels": labels}, "status": status}));
    }

    fn edit(&mut self, name: &str, patch: &Value) {
        self.0.patch(NODE, name, patch).unwrap();
        self.settle();
    }

    fn set_pool(&mut self, name: &str, pool: Option<&str>) {
        self.edit(name, &json!({"metadata": {"labels": {NODE_POOL: pool}}}));
    }

    fn end_job(&mut self, name: &str, ending: &str) {
        let status = json!({"status": {"conditions": [{"type": ending, "status": "True", "message": "as it ended"}]}});
        self.0.patch(JOB, &job_key(name), &status).unwrap();
    }

    fn complete(&mut self, name: &str) {
        self.end_job(name, "Complete");
        self.settle();
    }

    fn delete_job(&mut self, name: &str) {
        self.0.delete(JOB, &job_key(name));
        self.settle();
    }

    fn job(&self, name: &str) -> Option<&Value> {
        self.0.get(JOB, &job_key(name))
    }

    fn command(&self, name: &str) -> &str {
        text(&self.job(name).unwrap()["spec"]["template"]["spec"]["containers"][0]["args"][0])
    }

    fn condition(&self, name: &str) -> &Value {
        let conditions = items(&self.0.get(NODE, name).unwrap()["status"]["conditions"]);
        conditions.iter().find(|found| found["type"] == "YurtNodeConversionFailed").unwrap_or(&Value::Null)
    }

    fn state(&self, name: &str) -> ObservedNode<'_> {
        let node = self.0.get(NODE, name).unwrap();
        let is_edge = node["metadata"]["labels"][EDGE_WORKER] == "true";
        (text(&self.condition(name)["reason"]), node["spec"]["unschedulable"] == true, is_edge)
    }
}

fn job_key(node: &str) -> String {
    format!("kube-system/{}", name_for(node))
}

fn cordoned_by(manager: &str) -> Value {
    let fields = json!([{"manager": manager, "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}]);
    json!({"metadata": {"managedFields": fields}, "spec": {"unschedulable": true}})
}

#[test]
fn a_node_in_an_edge_pool_is_converted_and_reverted_when_it_leaves() {
    let mut cluster = ConversionCluster::with_member("a");
    assert_eq!(cluster.state("a"), CONVERTING);
    assert_eq!(cluster.condition("a")["message"], "conversion Job node-servant-conversion-a is running");
    assert_eq!(cluster.command("a"), "/usr/local/bin/entry.sh convert --node-name=a --nodepool-name=site");
    let pod = &cluster.job("a").unwrap()["spec"]["template"]["spec"];
    assert_eq!(pod["containers"][0]["image"], "openyurt/node-servant:v1.7.0");
    let began = cluster.condition("a")["lastTransitionTime"].clone();
    cluster.0.advance(Duration::from_mins(1)).unwrap();
    cluster.complete("a");
    assert_eq!((cluster.state("a"), &cluster.condition("a")["lastTransitionTime"]), (CONVERTED, &began));

    cluster.set_pool("a", None);
    assert_eq!(cluster.state("a"), ("Reverting", true, true));
    assert_eq!(cluster.command("a"), "/usr/local/bin/entry.sh revert --node-name=a");
    cluster.complete("a");
    assert_eq!(cluster.state("a"), ("Reverted", false, false));
}

#[test]
fn a_cloud_pool_starts_nothing_and_a_missing_pool_waits() {
    let mut cluster = ConversionCluster::before_takeover();
    cluster.settle();
    cluster.add("a", &json!({NODE_POOL: "cloud"}));
    cluster.add("b", &json!({NODE_POOL: "later"}));
    assert!(cluster.settle().is_empty());
    cluster.0.put(POOL, json!({"metadata": {"name": "later"}, "spec": {"type": "Edge"}}));
    cluster.settle();
    assert_eq!((cluster.state("a"), cluster.state("b")), (PLAIN, CONVERTING));
}

#[test]
fn a_failed_job_leaves_the_node_cordoned_until_deleting_it_retries() {
    let mut cluster = ConversionCluster::with_member("a");
    cluster.end_job("a", "Failed");
    cluster.settle();
    assert_eq!(cluster.state("a"), ("ConvertFailed", true, false));
    assert_eq!(
        (text(&cluster.condition("a")["status"]), text(&cluster.condition("a")["message"])),
        ("True", "as it ended")
    );
    cluster.delete_job("a");
    assert_eq!((cluster.state("a"), cluster.job("a").unwrap().get("status")), (CONVERTING, None));
}

#[test]
fn yurthub_stays_on_a_node_that_no_conversion_gave_it() {
    let mut cluster = ConversionCluster::before_takeover();
    cluster.add("poolless", &json!({EDGE_WORKER: "true"}));
    cluster.add("joined", &json!({EDGE_WORKER: "true", NODE_POOL: "site"}));
    assert_eq!(cluster.settle(), [format!("patch ConfigMap {RECORD}")]);
    cluster.set_pool("joined", None);
    assert_eq!([cluster.state("poolless"), cluster.state("joined")], [("", false, true); 2]);
    assert_eq!((cluster.0.list(JOB).len(), cluster.0.waits().count()), (0, 2));
}

#[test]
fn a_node_from_before_the_takeover_is_converted_only_when_asked() {
    let mut cluster = ConversionCluster::before_takeover();
    for name in ["annotated", "relabelled", "untouched"] {
        cluster.add(name, &json!({NODE_POOL: "site"}));
    }
    assert_eq!(cluster.settle(), [format!("patch ConfigMap {RECORD}")]);
    assert_eq!(cluster.0.events().iter().map(|event| event.reason).collect::<Vec<_>>(), ["ConversionHeld"; 3]);
    cluster.0.restart();
    assert!(cluster.settle().is_empty());

    let opt_in = json!({"metadata": {"annotations": {yurt_api::keys::CONVERT: "True"}}});
    cluster.edit("annotated", &opt_in);
    cluster.complete("annotated");
    cluster.set_pool("relabelled", None);
    cluster.set_pool("relabelled", Some("site"));
    assert_eq!(
        ["annotated", "relabelled", "untouched"].map(|name| cluster.state(name)),
        [CONVERTED, CONVERTING, PLAIN]
    );
    cluster.complete("relabelled");
    assert_eq!(cluster.0.get(CONFIG_MAP, RECORD).unwrap()["data"], json!({"untouched": "site"}));

    cluster.0.patch(POOL, "site", &opt_in).unwrap();
    cluster.settle();
    assert_eq!(cluster.state("untouched"), CONVERTING);
}

#[test]
fn a_node_labelled_while_the_manager_is_stopped_is_converted() {
    let mut cluster = ConversionCluster::with_member("a");
    cluster.complete("a");
    cluster.add("b", &json!({NODE_POOL: "site"}));
    cluster.0.restart();
    cluster.settle();
    assert_eq!(cluster.state("b"), CONVERTING);
}

#[test]
fn a_conversion_that_upstream_began_is_finished() {
    let mut job = ConversionCluster::with_member("a").job("a").unwrap().clone();
    job["metadata"]["finalizers"] = Value::Null;
    let mut cluster = ConversionCluster::before_takeover();
    cluster.add("a", &json!({NODE_POOL: "site"}));
    let mut begun = cordoned_by("yurt-manager");
    begun["status"] =
        json!({"conditions": [{"type": "YurtNodeConversionFailed", "status": "False", "reason": "Converting"}]});
    cluster.0.patch(NODE, "a", &begun).unwrap();
    cluster.0.put(JOB, job);
    assert_eq!(cluster.settle(), [format!("patch ConfigMap {RECORD}")]);
    cluster.complete("a");
    assert_eq!(cluster.state("a"), CONVERTED);
}

#[test]
fn an_administrators_cordon_is_never_lifted() {
    let mut cluster = ConversionCluster::with_member("afterwards");
    cluster.complete("afterwards");
    cluster.edit("afterwards", &json!({"spec": {"unschedulable": true}}));
    for name in ["before", "instead", "claimed"] {
        cluster.add(name, &json!({}));
    }
    cluster.edit("before", &json!({"spec": {"unschedulable": true}}));
    let claim = json!({"metadata": {"annotations": {"fleet.yurtmanager.io/uncordon-after-conversion": "false"}}});
    for (name, meanwhile) in [("before", json!({})), ("instead", cordoned_by("kubectl")), ("claimed", claim)] {
        cluster.set_pool(name, Some("site"));
        cluster.edit(name, &meanwhile);
        cluster.complete(name);
    }
    cluster.0.restart();
    assert!(cluster.settle().is_empty());
    assert_eq!(
        ["afterwards", "before", "instead", "claimed"].map(|name| cluster.state(name)),
        [("Converted", true, true); 4]
    );
}

#[test]
fn a_deadline_under_a_second_is_refused_at_start() {
    let error = Simulator::with_flags(CONTROLLERS, &["--node-conversion-deadline=0s"]).err().unwrap();
    assert!(format!("{error:#}").contains("at least 1s"));
}

#[test]
fn an_empty_image_is_refused_at_start() {
    let error = Simulator::with_flags(CONTROLLERS, &["--node-servant-image= "]).err().unwrap();
    assert!(format!("{error:#}").contains("--node-servant-image is empty"));
}
