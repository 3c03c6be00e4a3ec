//! One workload's share of the control plane: its namespace, nodes, pools, account and objects.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use yurt_fault_proxy::{Narrowing, Proxy};
use yurt_testbed::{ApiError, Client, Cluster, ManagerSetup, Resource, eventually, items, name, now, text, wait_until};

use super::workload::{Step, Workload};

/// On the nodes, pools and webhook configurations of a workload.
const OWNER: &str = "testbed/workload";
const OWNED: [&str; 4] = ["nodes", "nodepools", "mutatingwebhookconfigurations", "validatingwebhookconfigurations"];
/// The user who clears up, and whom no webhook sees.
const JANITOR: &str = "janitor";

pub(super) struct Served {
    api_version: String,
    plural: String,
    namespaced: bool,
}

/// Installs every CRD, and returns the newest version of each kind. No manager is there to convert, and none need be.
pub(super) fn install_kinds(cluster: &Cluster) -> BTreeMap<String, Served> {
    let setup = cluster.manager().controllers("*,envbinding,edgeruntime").flags(&["--only=crds"]);
    setup.edit_manifests(|all| all.iter_mut().for_each(|crd| crd["spec"]["conversion"] = Value::Null)).install();
    let definitions = cluster.api("apiextensions.k8s.io/v1", "customresourcedefinitions").list();
    let mut kinds = BTreeMap::new();
    for definition in &definitions {
        let spec = &definition["spec"];
        let stored = items(&spec["versions"]).iter().find(|version| version["storage"] == true).unwrap();
        let api_version = format!("{}/{}", text(&spec["group"]), text(&stored["name"]));
        let (plural, namespaced) = (text(&spec["names"]["plural"]).into(), spec["scope"] == "Namespaced");
        kinds.insert(text(&spec["names"]["kind"]).into(), Served { api_version, plural, namespaced });
    }
    let groups = ["apiextensions", "certificates", "coordination", "discovery", "networking", "rbac.authorization"];
    let versions = groups.map(|group| format!("{group}.k8s.io/v1")).into_iter();
    for api_version in versions.chain(["v1", "apps/v1", "batch/v1"].map(String::from)) {
        let root = if api_version == "v1" { "api" } else { "apis" };
        let listed = cluster.get_path(&format!("/{root}/{api_version}")).unwrap().body;
        for entry in items(&listed["resources"]).iter().filter(|entry| !text(&entry["name"]).contains('/')) {
            let (plural, namespaced) = (text(&entry["name"]).into(), entry["namespaced"] == true);
            kinds.insert(text(&entry["kind"]).into(), Served { api_version: api_version.clone(), plural, namespaced });
        }
    }
    kinds
}

pub(super) struct Stage<'a> {
    pub(super) workload: &'a Workload,
    pub(super) setup: ManagerSetup,
    cluster: &'a Cluster,
    kinds: &'a BTreeMap<String, Served>,
    narrowings: Vec<Narrowing>,
}

impl<'a> Stage<'a> {
    /// Gives the workload's manager the generated rights of its controllers, and no others.
    pub(super) fn new(
        cluster: &'a Cluster,
        kinds: &'a BTreeMap<String, Served>,
        workload: &'a Workload,
        all: &[Workload],
    ) -> Self {
        let setup = cluster.manager().namespace(&workload.name).controllers(&workload.controllers);
        let flags: Vec<&str> = workload.flags.iter().map(String::as_str).collect();
        let setup = setup.flags(&flags).flags(&["--disable-independent-webhooks=*", "--v=4"]);
        let owner = workload.name.clone();
        let only = if workload.webhooks { "--only=rbac,webhooks" } else { "--only=rbac" };
        let adapt = move |all: &mut Vec<Value>| all.iter_mut().for_each(|manifest| set_apart(manifest, &owner));
        setup.clone().flags(&[only]).edit_manifests(adapt).install();

        let others = all.iter().filter(|other| other.name != workload.name);
        let elsewhere = others.map(|other| format!("metadata.namespace!={}", other.name)).collect::<Vec<_>>().join(",");
        let narrowing =
            |resource: &str, parameter, selector| Narrowing { resource: resource.into(), parameter, selector };
        let by_label = OWNED.map(|plural| narrowing(plural, "labelSelector", format!("{OWNER}={}", workload.name)));
        let namespaced = kinds.values().filter(|kind| kind.namespaced);
        let by_namespace = namespaced.map(|kind| narrowing(&kind.plural, "fieldSelector", elsewhere.clone()));
        Self { workload, setup, cluster, kinds, narrowings: by_namespace.chain(by_label).collect() }
    }

    /// Through it a manager sees nothing of the other workloads.
    pub(super) fn proxy(&self, seed: u64) -> Proxy {
        Proxy::start(self.cluster.url(), self.cluster.ca(), self.narrowings.clone(), seed).unwrap()
    }

    pub(super) fn ca(&self) -> &str {
        self.cluster.ca()
    }

    pub(super) fn compares(&self, plural: &str) -> bool {
        self.workload.compares.keys().any(|kind| self.kinds[kind].plural == plural)
    }

    fn api(&self, client: &Client, kind: &str, namespace: Option<&str>) -> Resource {
        let served = self.kinds.get(kind).unwrap_or_else(|| panic!("the kind {kind:?} is not served"));
        let resource = client.api(&served.api_version, &served.plural);
        if served.namespaced { resource.within(namespace.unwrap_or(&self.workload.name)) } else { resource }
    }

    fn home(&self, client: &Client, object: &Value) -> Resource {
        self.api(client, text(&object["kind"]), object["metadata"]["namespace"].as_str())
    }

    /// Everything that is compared.
    pub(super) fn objects(&self) -> Result<Vec<Value>, ApiError> {
        let mut objects = Vec::new();
        for (kind, scope) in &self.workload.compares {
            let own = scope.namespaces.is_empty().then_some(&self.workload.name);
            for namespace in scope.namespaces.iter().chain(own) {
                let mut resource = self.api(self.cluster, kind, Some(namespace));
                if OWNED.contains(&self.kinds[kind].plural.as_str()) {
                    resource = resource.labelled(&format!("{OWNER}={}", self.workload.name));
                }
                let Value::Array(mut found) = resource.try_get("")?.body["items"].take() else { continue };
                found.retain(|object| name(object).contains(&scope.named));
                for object in &mut found {
                    object["kind"] = kind.as_str().into();
                }
                objects.append(&mut found);
            }
        }
        Ok(objects)
    }

    /// Makes a step's edits from the `done`th on. Each can be tried again after an error.
    pub(super) fn edit(&self, step: &Step, done: &mut usize) -> Result<(), ApiError> {
        let user = step.node_user.as_ref().map(|user| self.cluster.as_user(user, &["system:nodes", "system:masters"]));
        let client = user.as_ref().unwrap_or(self.cluster);
        while let Some(object) = step.apply.iter().chain(&step.delete).nth(*done) {
            if *done < step.apply.len() { self.apply_as(client, object) } else { self.delete_as(client, object) }?;
            *done += 1;
        }
        Ok(())
    }

    pub(super) fn apply(&self, object: &Value) -> Result<(), ApiError> {
        self.apply_as(self.cluster, object)
    }

    pub(super) fn delete(&self, object: &Value) -> Result<(), ApiError> {
        self.delete_as(self.cluster, object)
    }

    fn apply_as(&self, client: &Client, object: &Value) -> Result<(), ApiError> {
        let home = self.home(client, object).param("fieldValidation", "Strict");
        if object["kind"] == "RolloutAction" {
            return self.ask(&home, object);
        }
        let is_status_only = object.as_object().unwrap().len() == 3 && object["status"].is_object();
        let patched = if !is_status_only {
            home.try_patch(name(object), object.clone())
        } else if matches!(text(&object["kind"]), "Node" | "Pod") {
            home.subresource("status").try_strategic_patch(name(object), object.clone())
        } else {
            home.subresource("status").try_patch(name(object), object.clone())
        };
        match patched {
            Err(error) if error.code == 404 && !is_status_only => home.try_create(self.completed(object)).map(drop),
            other => other.map(drop),
        }
    }

    /// Creates an action unless it exists. In it, `rollout: present` stands for the ID that its workload has now.
    fn ask(&self, actions: &Resource, action: &Value) -> Result<(), ApiError> {
        let mut action = action.clone();
        let spec = &mut action["spec"];
        if spec["rollout"] == "present" {
            let workloads = self.api(self.cluster, text(&spec["workload"]["kind"]), None);
            spec["rollout"] =
                workloads.try_get(text(&spec["workload"]["name"]))?.body["status"]["rollout"]["id"].take();
        }
        // It lifts only what was created in an earlier second.
        if matches!(text(&spec["action"]), "Resume" | "Unpin") {
            let all = actions.try_get("")?.body;
            let latest = items(&all["items"]).iter().map(|it| text(&it["metadata"]["creationTimestamp"])).max();
            wait_until("the next second", || Some(format!("{:.0}", jiff::Timestamp::now()).as_str()) > latest);
        }
        match actions.try_create(action) {
            Err(error) if error.code != 409 => Err(error),
            _ => Ok(()),
        }
    }

    /// A node is Ready unless it says otherwise.
    fn completed(&self, object: &Value) -> Value {
        let mut object = object.clone();
        if OWNED.contains(&self.kinds[text(&object["kind"])].plural.as_str()) {
            object["metadata"]["labels"][OWNER] = self.workload.name.as_str().into();
        }
        if object["kind"] == "Node" && object["status"].is_null() {
            object["status"] = json!({
                "addresses": [{"type": "InternalIP", "address": "192.0.2.1"}],
                "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": now()}],
            });
        }
        object
    }

    fn delete_as(&self, client: &Client, object: &Value) -> Result<(), ApiError> {
        let options = json!({"propagationPolicy": "Background", "gracePeriodSeconds": 0});
        match self.home(client, object).try_delete_with(name(object), options) {
            Err(error) if error.code != 404 => Err(error),
            _ => Ok(()),
        }
    }

    /// Deletes what the last run left, and creates what is given.
    pub(super) fn reset(&self) {
        let janitor = self.cluster.as_user(JANITOR, &["system:masters"]);
        let clear = || {
            let mut left = self.objects()?;
            left.retain(|object| !self.workload.compares[text(&object["kind"])].lasting);
            for object in &left {
                self.delete_as(&janitor, object)?;
                if object["metadata"]["finalizers"].is_array() {
                    self.home(&janitor, object).try_patch(name(object), json!({"metadata": {"finalizers": null}}))?;
                }
            }
            Ok(left.len())
        };
        eventually("the last run's objects to go", clear, |left: &Result<_, ApiError>| matches!(left, Ok(0))).ok();
        for object in &self.workload.given {
            eventually(&format!("{object} to be stored"), || self.apply(object), Result::is_ok).ok();
        }
    }
}

/// Makes one of the manager's manifests the workload's own.
fn set_apart(manifest: &mut Value, owner: &str) {
    if text(&manifest["kind"]).contains("Role") {
        let namespace = manifest["metadata"]["namespace"].as_str().unwrap_or("cluster").to_owned();
        for pointer in ["/metadata/name", "/roleRef/name"] {
            if let Some(name) = manifest.pointer_mut(pointer).filter(|name| text(name).starts_with("yurt-manager")) {
                *name = format!("{}-{owner}-{namespace}", text(name)).into();
            }
        }
    }
    if let Some(Value::Array(hooks)) = manifest.get_mut("webhooks") {
        let condition = json!([{"name": JANITOR, "expression": format!("request.userInfo.username != '{JANITOR}'")}]);
        for hook in hooks {
            hook["matchConditions"] = condition.clone();
        }
        manifest["metadata"]["labels"][OWNER] = owner.into();
    }
}
