use std::{cell::Cell, collections::BTreeMap, time::Duration};

use yurt_api::{
    Key,
    keys::{ENV, ENV_BINDING},
};
use yurt_runtime::{ObjectRef, client::ApiError};

use super::*;
use crate::{
    engine::karmada::{CLUSTER, WORK},
    ownership,
    render::{digest, identity},
};

const ALLOW: &str = "--karmada-allow=user:admin=*";
const WEB: &str = "Deployment.apps default/web";
const API: &str = "Deployment.apps default/api";
const WEB_WORK: &str = "karmada-es-edge/web-7b7cc5b9ff";
const BUNDLE: &str = "karmada-es-edge/app-prod";
const REVISION: &str = "resourcetemplate.karmada.io/generation";

/// A hub, the one member `edge`, and a model of Karmada's controllers between them.
struct Fleet {
    hub: Simulator,
    /// By identity.
    member: BTreeMap<String, Value>,
    deleted: Vec<String>,
    is_online: bool,
}

impl Fleet {
    fn new(allow: &str) -> Self {
        let hub = hub(&["--karmada-kubeconfig=unread", allow]);
        let mut fleet = Self { hub, member: BTreeMap::new(), deleted: Vec::new(), is_online: true };
        fleet.label("edge", "prod");
        fleet
    }

    fn label(&mut self, cluster: &str, tier: &str) {
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        self.hub.put(CLUSTER, json!({"metadata": {"name": cluster, "labels": {"tier": tier}}, "status": status}));
    }

    /// Karmada deletes only what a deleted Work lists, and reports on one object to the Work that it refers to.
    fn karmada(&mut self) {
        let works: Vec<Value> = self.hub.list(WORK).into_iter().filter(|_| self.is_online).cloned().collect();
        for work in works {
            let (key, manifests) =
                (ObjectRef::of_json(WORK, &work).key, json::items(&work["spec"]["workload"]["manifests"]));
            let mut patch = json!({"status": {"conditions": [{"type": "Applied", "status": "True"}]}});
            if json::is_terminating(&work) {
                self.deleted
                    .extend(manifests.iter().map(identity).filter(|object| self.member.remove(object).is_some()));
                patch = json!({"metadata": {"finalizers": null}});
            }
            for manifest in manifests.iter().filter(|_| !json::is_terminating(&work)) {
                let mut object = manifest.clone();
                object["metadata"]["labels"]["work.karmada.io/permanent-id"] = work["metadata"]["uid"].clone();
                let is_news = self.member.insert(identity(manifest), object.clone()) != Some(object);
                if is_news && manifest["metadata"]["annotations"]["work.karmada.io/name"] == key.name() {
                    patch["status"]["manifestStatuses"] = json!([healthy(manifest)]);
                }
            }
            self.hub.patch(WORK, key.as_str(), &patch).unwrap();
        }
    }

    /// Until both sides rest. Returns the writes to Works.
    fn run(&mut self) -> Vec<String> {
        let mut writes = Vec::new();
        for _ in 0..5 {
            self.karmada();
            writes.extend(self.hub.advance(Duration::from_secs(61)).unwrap());
        }
        writes.iter().filter(|write| write.change.subject.kind == WORK).map(|write| write.change.to_string()).collect()
    }

    fn apply(&mut self, binding: &Value) -> Vec<String> {
        self.store(binding);
        self.run()
    }

    fn store(&mut self, binding: &Value) {
        let key = ObjectRef::of_json(KIND, binding).key;
        let mut object = self.hub.get(KIND, key.as_str()).unwrap_or(binding).clone();
        object["spec"] = binding["spec"].clone();
        assert_eq!(self.hub.submit("admin", KIND, object).unwrap().refusal, None);
    }

    /// Leaves `binding` as commit 93544d7 delivered it: with one Work for each environment.
    fn as_released(allow: &str, binding: &Value) -> Self {
        let mut fleet = Self::new(allow);
        for env in json::items(&binding["spec"]["envs"]) {
            let (mut alone, mut ocm) = (binding.clone(), hub(&[]));
            (alone["spec"]["engine"], alone["spec"]["envs"]) = (json!("ocm"), json!([env]));
            add_cluster(&mut ocm, "edge", "prod");
            ocm.submit("admin", KIND, alone).unwrap();
            ocm.patch(KIND, BINDING, &json!({"status": {"engines": ["ocm"]}})).unwrap();
            ocm.settle().unwrap();
            let name = format!("app-{}", json::text(&env["name"]));
            let mut manifests = manifests(&ocm, &format!("edge/{name}")).to_vec();
            let annotations = json!({ENV: env["name"], "fleet.yurtmanager.io/digest": digest(&json!(manifests))});
            let reference = json!({"metadata": {
                "labels": {"karmada.io/managed": "true"},
                "annotations": {"work.karmada.io/name": name, "work.karmada.io/namespace": "karmada-es-edge"},
            }});
            for manifest in &mut manifests {
                json_patch::merge(manifest, &reference);
            }
            let mut work = json!({
                "metadata": {"name": name, "namespace": "karmada-es-edge", "annotations": annotations,
                    "finalizers": ["karmada.io/execution-controller"]},
                "spec": {"workload": {"manifests": manifests}},
            });
            ownership::set_owner(&mut work, ENV_BINDING, &Key::cluster(BINDING));
            fleet.hub.put(WORK, work);
        }
        fleet.karmada();
        fleet.store(binding);
        fleet.hub.patch(KIND, BINDING, &json!({"status": {"engines": ["karmada"]}})).unwrap();
        fleet
    }

    /// Lets that many writes to Works through, and then starts a new manager.
    fn crash_after(&mut self, writes: usize) {
        let left = Cell::new(writes);
        self.hub.refuse(move |change| {
            let is_cut = change.subject.kind == WORK && left.replace(left.get().saturating_sub(1)) == 0;
            is_cut.then(|| ApiError::new(503, "the manager is gone"))
        });
        for _ in 0..=writes {
            self.hub.settle_despite_failures().unwrap();
            self.hub.restart();
        }
        self.hub.refuse(|_| None);
    }

    fn objects(&self) -> Vec<&str> {
        self.member.keys().map(String::as_str).collect()
    }

    fn image(&self, workload: &str) -> &Value {
        &containers(&self.member[workload])[0]["image"]
    }

    #[track_caller]
    fn assert_ready(&self, key: &str) {
        let status = &self.hub.get(KIND, key).unwrap()["status"];
        let is_ready = |condition: &Value| condition["type"] == "Ready" && condition["status"] == "True";
        assert!(json::items(&status["conditions"]).iter().any(is_ready), "{status}");
    }
}

fn healthy(manifest: &Value) -> Value {
    let metadata = &manifest["metadata"];
    let revision = metadata["annotations"][REVISION].as_str().map(|number| number.parse::<i64>().unwrap());
    json!({
        "identifier": {"kind": manifest["kind"], "name": metadata["name"], "namespace": metadata["namespace"]},
        "health": if manifest["kind"] == "Ingress" { "Unhealthy" } else { "Healthy" },
        "status": {"replicas": 1, "readyReplicas": 1, "resourceTemplateGeneration": revision},
    })
}

fn worker(name: &str, image: &str) -> Value {
    json!({"name": name, "type": "worker", "properties": {"image": image}})
}

fn raw(api_version: &str, kind: &str, name: &str, more: &Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    json_patch::merge(&mut object, more);
    json!({"name": format!("c-{}", digest(&json!([api_version, kind, name]))), "type": "raw", "properties": object})
}

fn namespace(name: &str) -> Value {
    raw("v1", "Namespace", name, &json!({}))
}

fn settings(namespace: &str, mode: &str) -> Value {
    raw("v1", "ConfigMap", "settings", &json!({"metadata": {"namespace": namespace}, "data": {"mode": mode}}))
}

fn app(components: &[Value]) -> Value {
    let mut binding = binding("karmada", &[env("prod", &[])]);
    binding["spec"]["appTemplate"]["spec"]["components"] = json!(components);
    binding
}

fn other_app(components: &[Value]) -> Value {
    let mut binding = app(components);
    binding["metadata"]["name"] = json!("other");
    binding["spec"]["appTemplate"]["metadata"]["name"] = json!("other");
    binding
}

/// Adds the environment `extra`, on the same clusters.
fn twice(mut binding: Value, patches: &[Value]) -> Value {
    let mut extra = env("prod", patches);
    extra["name"] = json!("extra");
    binding["spec"]["envs"] = json!([env("prod", &[]), extra]);
    binding
}

fn shop() -> Value {
    app(&[namespace("shop"), settings("shop", "a"), worker("api", "api:1"), worker("web", "web:1")])
}

#[test]
fn the_allow_list_limits_who_delivers_where() {
    let mut fleet = Fleet::new("--karmada-allow=User:ann = ed*, ");
    fleet.label("core", "prod");
    let hub = &mut fleet.hub;
    submit(hub, "admin", &binding("karmada", &[env("prod", &[])]));
    assert!(hub.list(WORK).is_empty());
    submit(hub, "ann", &binding("karmada", &[env("prod", &[web(&json!({}))])]));
    assert_eq!(keys(hub, WORK), [WEB_WORK]);
    assert_reports(hub, "--karmada-allow does not let ann deliver to core");
    assert!(Simulator::with_flags(crate::CONTROLLERS, &["--karmada-allow=ann"]).is_err());
}

#[test]
fn without_a_kubeconfig_the_condition_names_the_flag() {
    let mut hub = hub(&[]);
    submit(&mut hub, "admin", &binding("karmada", &[env("prod", &[])]));
    assert_reports(&hub, "--karmada-kubeconfig");
}

#[test]
fn two_workloads_become_ready_and_a_dropped_one_goes() {
    let mut fleet = Fleet::new(ALLOW);
    let ingress = raw("networking.k8s.io/v1", "Ingress", "door", &json!({}));
    assert_eq!(fleet.apply(&app(&[worker("api", "api:1"), worker("web", "web:1"), ingress.clone()])).len(), 3);
    fleet.assert_ready(BINDING);
    assert_eq!(status(&fleet.hub)["environments"][0]["details"][0]["readyReplicas"], 2);
    assert_eq!(fleet.apply(&app(&[worker("web", "web:1"), ingress])).len(), 1);
    assert_eq!(fleet.deleted, [API]);
    fleet.hub.delete(KIND, BINDING);
    fleet.run();
    assert!(fleet.member.is_empty() && fleet.hub.list(WORK).is_empty() && fleet.hub.list(KIND).is_empty());
}

#[test]
fn a_report_on_the_last_version_does_not_make_the_next_ready() {
    let mut fleet = Fleet::new(ALLOW);
    fleet.apply(&app(&[worker("web", "web:1")]));
    fleet.is_online = false;
    fleet.apply(&app(&[worker("web", "web:2")]));
    assert_eq!(condition(&fleet.hub, "Ready")["status"], "False");
    fleet.is_online = true;
    fleet.run();
    fleet.assert_ready(BINDING);
}

#[test]
fn works_have_karmadas_names_or_else_valid_ones_of_their_own() {
    let mut fleet = Fleet::new(ALLOW);
    let role = |name: &str| raw("rbac.authorization.k8s.io/v1", "ClusterRole", name, &json!({}));
    let (ours, knative) =
        (raw("v1", "Service", "web", &json!({})), raw("knative.dev/v1", "Service", "web", &json!({})));
    let mut components =
        vec![namespace("shop"), role("Shop:Reader"), role("a&b"), role(&"x".repeat(253)), knative, ours];
    fleet.apply(&app(&components));
    let names: Vec<String> = keys(&fleet.hub, WORK).iter().map(|key| Key::cluster(key).name().to_owned()).collect();
    assert_eq!(names[3..], ["shop-55c4c4674c", "shop.reader-56f65c769", "web-6f9c988bc9"]);
    assert!(names[..3].iter().all(|name| name.starts_with("envbinding-") && name.len() < 64), "{names:?}");

    // The Service keeps its Work when the usual name becomes free.
    components.remove(4);
    assert_eq!(fleet.apply(&app(&components)).len(), 1);
    assert_eq!(fleet.deleted, ["Service.knative.dev default/web"]);
}

#[test]
fn a_namespace_comes_first_then_configuration_and_what_is_replaced_goes_last() {
    let mut fleet = Fleet::new(ALLOW);
    fleet.apply(&app(&[worker("old", "old:1")]));
    fleet.store(&app(&[worker("web", "web:1"), settings("shop", "a"), namespace("shop")]));
    let mut counts = Vec::new();
    for _ in 0..3 {
        assert!(fleet.deleted.is_empty());
        fleet.hub.advance(Duration::from_mins(2)).unwrap();
        fleet.karmada();
        counts.push(fleet.objects().join(", "));
    }
    assert_eq!(
        counts,
        [
            "Deployment.apps default/old, Namespace shop",
            "ConfigMap shop/settings, Deployment.apps default/old, Namespace shop",
            "ConfigMap shop/settings, Deployment.apps default/web, Namespace shop",
        ]
    );
}

#[test]
fn a_dropped_namespace_stays_while_the_binding_delivers_into_it() {
    for mut fleet in [Fleet::new(ALLOW), Fleet::as_released(ALLOW, &shop())] {
        if fleet.member.is_empty() {
            fleet.apply(&shop());
        }
        fleet.apply(&app(&[settings("shop", "a")]));
        assert_eq!(fleet.objects(), ["ConfigMap shop/settings", "Namespace shop"]);
        fleet.assert_ready(BINDING);
    }
}

#[test]
fn a_cluster_that_changes_environment_loses_nothing() {
    let mut fleet = Fleet::new(ALLOW);
    let mut binding = shop();
    binding["spec"]["envs"] = json!([env("test", &[web(&json!({"image": "web:2"}))]), env("prod", &[])]);
    fleet.apply(&binding);
    for (tier, image) in [("test", "web:2"), ("prod", "web:1")] {
        fleet.label("edge", tier);
        assert_eq!(fleet.run().len(), 4);
        assert!(fleet.image(WEB) == image && fleet.deleted.is_empty());
    }
}

#[test]
fn environments_share_an_equal_object_and_the_holder_keeps_an_unequal_one() {
    let mut fleet = Fleet::new(ALLOW);
    assert_eq!(fleet.apply(&twice(shop(), &[])).len(), 4);
    fleet.assert_ready(BINDING);
    let mut binding = twice(shop(), &[web(&json!({"image": "web:2"}))]);
    assert_eq!(fleet.apply(&binding), [""; 0]);
    assert_reports(&fleet.hub, "environment prod delivers Deployment.apps default/web with other content");
    binding["spec"]["envs"].as_array_mut().unwrap().remove(0);
    fleet.apply(&binding);
    assert!(fleet.image(WEB) == "web:2" && fleet.deleted.is_empty());
    fleet.assert_ready(BINDING);
}

#[test]
fn an_object_that_moves_to_another_environment_and_changes_is_not_deleted_on_the_way() {
    let mut fleet = Fleet::new(ALLOW);
    let mut binding = twice(app(&[worker("api", "api:1")]), &[]);
    binding["spec"]["envs"][0]["patch"]["components"] = json!([worker("web", "web:1")]);
    fleet.apply(&binding);
    fleet.apply(&twice(app(&[worker("api", "api:1")]), &[worker("web", "web:2")]));
    assert!(fleet.image(WEB) == "web:2" && fleet.deleted.is_empty());
}

#[test]
fn the_last_binding_to_leave_deletes_a_shared_object() {
    for order in [[BINDING, "default/other"], ["default/other", BINDING]] {
        let mut fleet = Fleet::new(ALLOW);
        fleet.apply(&shop());
        assert_eq!(fleet.apply(&other_app(&[namespace("shop")])).len(), 1);
        fleet.assert_ready("default/other");
        fleet.hub.delete(KIND, order[0]);
        fleet.run();
        assert!(fleet.member.contains_key("Namespace shop"));
        fleet.assert_ready(order[1]);
        fleet.hub.delete(KIND, order[1]);
        fleet.run();
        assert!(fleet.member.is_empty() && fleet.hub.list(KIND).is_empty(), "{:?}", fleet.objects());
    }
}

#[test]
fn another_bindings_object_is_reported_and_not_overwritten() {
    let mut fleet = Fleet::new(ALLOW);
    fleet.apply(&other_app(&[settings("default", "theirs")]));
    assert_eq!(fleet.apply(&app(&[settings("default", "ours")])), [""; 0]);
    assert_reports(&fleet.hub, "EnvBinding default/other delivers ConfigMap default/settings with other content");
    fleet.hub.delete(KIND, BINDING);
    assert_eq!(fleet.run(), [""; 0]);
}

#[test]
fn a_work_that_karmada_has_taken_over_is_never_written() {
    let mut fleet = Fleet::new(ALLOW);
    fleet.apply(&app(&[worker("web", "web:1")]));
    let mut manifest = fleet.member[WEB].clone();
    manifest["metadata"]["annotations"][REVISION] = json!("1");
    fleet.hub.patch(WORK, WEB_WORK, &json!({"spec": {"workload": {"manifests": [manifest]}}})).unwrap();
    assert_eq!(fleet.run(), [""; 0]);
    fleet.assert_ready(BINDING);
    assert_eq!(fleet.apply(&app(&[worker("web", "web:2")])), [""; 0]);
    assert_reports(&fleet.hub, "exists and is not this binding's");
    fleet.hub.delete(KIND, BINDING);
    assert!(fleet.run().is_empty() && fleet.hub.list(KIND).is_empty());
}

#[test]
fn a_split_that_stops_after_any_write_loses_nothing_and_goes_on() {
    const WRITES: usize = 7;
    for (is_online, stop) in [true, false].into_iter().flat_map(|online| (0..=WRITES).map(move |stop| (online, stop))) {
        let mut fleet = Fleet::as_released(ALLOW, &shop());
        let before = fleet.member.clone();
        fleet.is_online = is_online;
        fleet.crash_after(stop);
        fleet.karmada();
        let carried = |work: &Value| json::items(&work["spec"]["workload"]["manifests"]).iter().map(identity).collect();
        let carried: Vec<Vec<String>> = fleet.hub.list(WORK).into_iter().map(carried).collect();
        assert!(before.keys().all(|object| carried.concat().contains(object)), "{carried:?}");

        // Objects whose Works were made before the stop may leave the bundle in a write of their own.
        let writes = fleet.run();
        assert!([WRITES, WRITES + 1].contains(&(stop + writes.len())), "stopped after {stop}: {writes:?}");
        fleet.is_online = true;
        assert!(fleet.run().is_empty() && fleet.deleted.is_empty());
        fleet.assert_ready(BINDING);
        assert!(before.iter().all(|(object, old)| fleet.member[object]["spec"] == old["spec"]));
        assert!(fleet.hub.get(WORK, BUNDLE).is_none());
    }
}

#[test]
fn a_binding_that_is_deleted_during_its_split_leaves_nothing() {
    for stop in 0..7 {
        let mut fleet = Fleet::as_released(ALLOW, &shop());
        fleet.crash_after(stop);
        fleet.hub.delete(KIND, BINDING);
        fleet.run();
        assert!(fleet.member.is_empty() && fleet.hub.list(WORK).is_empty(), "{stop}: {:?}", fleet.objects());
    }
}

#[test]
fn what_is_dropped_before_the_split_goes_with_the_bundle() {
    let mut fleet = Fleet::as_released(ALLOW, &shop());
    fleet.apply(&app(&[namespace("shop"), settings("shop", "a"), worker("web", "web:1")]));
    assert!(fleet.deleted == [API] && fleet.hub.get(WORK, BUNDLE).is_none());
    fleet.assert_ready(BINDING);
}

#[test]
fn a_bundle_is_left_alone_without_the_right_to_write_or_while_its_environment_fails() {
    let mut fleet = Fleet::as_released("--karmada-allow=user:ann=*", &shop());
    assert_eq!(fleet.run(), [""; 0]);
    assert_eq!(condition(&fleet.hub, "Synced")["status"], "True");

    let mut fleet = Fleet::as_released(ALLOW, &shop());
    assert_eq!(fleet.apply(&app(&[json!({"name": "web", "type": "unknown"})])), [""; 0]);
}

#[test]
fn bundles_that_differ_on_an_object_stay_until_they_agree() {
    let mut fleet = Fleet::as_released(ALLOW, &twice(shop(), &[web(&json!({"image": "web:2"}))]));
    assert_eq!(fleet.run(), [""; 0]);
    assert_reports(&fleet.hub, "with other content");
    fleet.apply(&twice(shop(), &[]));
    assert!(fleet.hub.list(WORK).len() == 4 && fleet.deleted.is_empty());
    fleet.assert_ready(BINDING);
}

#[test]
fn a_bundle_does_not_take_another_bindings_object_with_it() {
    let mut fleet = Fleet::as_released(ALLOW, &shop());
    fleet.hub.refuse(|change| (change.subject.key.as_str() == BUNDLE).then(|| ApiError::new(503, "not yet")));
    fleet.store(&other_app(&[namespace("shop")]));
    fleet.hub.settle_despite_failures().unwrap();
    fleet.hub.refuse(|_| None);
    fleet.hub.delete(KIND, BINDING);
    fleet.run();
    assert_eq!(fleet.objects(), ["Namespace shop"]);
    assert!(!fleet.deleted.contains(&"Namespace shop".to_owned()));
}

#[test]
fn the_record_lists_the_works_and_nothing_of_a_secret() {
    let mut fleet = Fleet::new(ALLOW);
    fleet.apply(&app(&[worker("web", "web:1"), raw("v1", "Secret", "key", &json!({"stringData": {"pin": "tulip"}}))]));
    let record = json::text(&fleet.hub.get(kind::CONFIG_MAP, BINDING).unwrap()["data"]["prod"]);
    assert!(record.contains("kind: List") && record.contains("name: web-7b7cc5b9ff"), "{record}");
    assert!(["tulip", "digest", REVISION].iter().all(|part| !record.contains(part)), "{record}");
}
