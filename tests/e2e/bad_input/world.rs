//! Every controller over two settled sites in memory: `bad`, whose objects get mutated, and its neighbour `good`.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use serde_json::{Value, json};
use yurt_api::{
    Kind,
    crd::CustomKind,
    kind::{CONFIG_MAP, CUSTOM_RESOURCE_DEFINITION as CRD, DAEMON_SET, DEPLOYMENT, JOB, SERVICE},
};
use yurt_runtime::{EnabledController, ManagerSettings, ObjectRef, Registration, flags};
use yurt_simulator::Simulator;
use yurt_testbed::{items, name, text};

use super::{raven_switches, site};

#[path = "../../../cmd/yurt-manager/src/controllers.rs"]
#[allow(dead_code, reason = "only the list is wanted here")]
mod controllers;

pub(super) const USER: &str = "admin";

fn enable_all() -> Vec<EnabledController> {
    let command = flags::add(clap::Command::new("fuzz"), controllers::all().flat_map(Registration::flags));
    let (matches, settings) = (command.get_matches_from(["fuzz"]), ManagerSettings::default());
    controllers::all().map(|registration| registration.enable(&matches, &settings).unwrap()).collect()
}

/// What the controllers declare.
#[derive(Default)]
pub(super) struct Catalog {
    pub(super) kinds: BTreeSet<&'static Kind>,
    pub(super) admitted: BTreeSet<&'static Kind>,
    pub(super) custom: Vec<&'static CustomKind>,
    /// Of each stored version.
    pub(super) schemas: BTreeMap<&'static Kind, Value>,
}

pub(super) static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let mut catalog = Catalog::default();
    for EnabledController { declaration, .. } in enable_all() {
        catalog.kinds.extend(declaration.sources().map(|source| source.kind));
        catalog.admitted.extend(declaration.hooks.iter().map(|hook| hook.kind));
        catalog.custom.extend(declaration.kinds);
    }
    catalog.custom.sort_by_key(|custom| custom.kind);
    catalog.custom.dedup_by_key(|custom| custom.kind);
    for custom in &catalog.custom {
        let definition = custom.definition(&Value::Null);
        let stored = items(&definition["spec"]["versions"]).iter().find(|version| version["storage"] == true).unwrap();
        catalog.schemas.insert(custom.kind, stored["schema"]["openAPIV3Schema"].clone());
    }
    catalog
});

pub(super) fn kind_of(object: &Value) -> &'static Kind {
    let is_it = |kind: &&Kind| kind.describes(text(&object["apiVersion"]), text(&object["kind"]));
    CATALOG.kinds.iter().copied().find(is_it).unwrap_or_else(|| panic!("nothing watches {}", object["kind"]))
}

pub(super) fn key_of(object: &Value) -> String {
    ObjectRef::of_json(kind_of(object), object).key.to_string()
}

pub(super) struct World {
    pub(super) cluster: Simulator,
    /// The objects of `bad` as they settled, with those that the controllers made for it.
    pub(super) samples: Vec<Value>,
}

impl World {
    pub(super) fn new() -> Self {
        let mut cluster = Simulator::new(enable_all(), "2030-01-01T00:00:00Z".parse().unwrap());
        cluster.set_rights(|_, _, _, _| true);
        cluster.serve(&[DEPLOYMENT, SERVICE, DAEMON_SET, JOB]);
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}});
        cluster.put(kind_of(&namespace), namespace);
        cluster.put(CONFIG_MAP, raven_switches());
        // The simulator takes a status only through the subresource.
        let spec = json!({"versions": [{"name": "v1alpha1", "subresources": {"status": {}}}]});
        cluster.put(CRD, json!({"metadata": {"name": "clusterconfigurations.installer.kubesphere.io"}, "spec": spec}));
        cluster.settle().unwrap();

        for mut object in [site("good"), site("bad")].concat() {
            if object["kind"] == "ClusterConfiguration" && name(&object) == "bad" {
                object["metadata"] = json!({"name": "ks-installer", "namespace": "kubesphere-system"});
            }
            // Its many components would slow every case down, and those of a namespace share one framework.
            if object["kind"] == "PlatformAdmin" && name(&object) == "good" {
                continue;
            }
            assert_eq!(cluster.submit(USER, kind_of(&object), object).unwrap().refusal, None);
        }
        cluster.settle().unwrap();
        let established = json!({"status": {"conditions": [{"type": "Established", "status": "True"}]}});
        for definition in cluster.list(CRD).into_iter().map(|found| name(found).to_owned()).collect::<Vec<_>>() {
            cluster.patch(CRD, &definition, &established).unwrap();
        }
        cluster.settle().unwrap();

        let is_sample = |object: &&Value| name(object).contains("bad") || name(object) == "ks-installer";
        let samples = CATALOG.kinds.iter().flat_map(|kind| cluster.list(kind)).filter(is_sample).cloned().collect();
        Self { cluster, samples }
    }

    pub(super) fn of_kind(&self, kind: &Kind) -> Value {
        let found = self.samples.iter().find(|sample| kind_of(sample) == kind);
        found.unwrap_or_else(|| panic!("the fixture has no {kind}")).clone()
    }
}
