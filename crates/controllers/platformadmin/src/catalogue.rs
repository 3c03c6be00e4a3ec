//! The components of EdgeX napa and minnesota, without its secure mode.

use serde_json::{Value, json};

use crate::{
    dock,
    framework::Entry,
    release::{BOOTSTRAPPER, METADATA, Release},
};

/// The ConfigMap whose entries every component gets as environment variables.
pub(crate) const COMMON_VARIABLES: &str = "common-variables";
/// `true` in EdgeX's secure mode.
pub(crate) const SECRET_STORE: &str = "EDGEX_SECURITY_SECRET_STORE";

const DEFAULT_REGISTRY: &str = "openyurt";

#[derive(Clone, Copy)]
struct Component {
    name: &'static str,
    image: &'static str,
    /// For napa and for minnesota.
    tags: [&'static str; 2],
    port: Option<u16>,
    /// It is built on EdgeX's service framework, which is told its own host name.
    is_service: bool,
    env: &'static [(&'static str, &'static str)],
    /// Empty folders, by name and path.
    folders: &'static [(&'static str, &'static str)],
    napa_folders: &'static [(&'static str, &'static str)],
    /// In napa it follows the node's time zone.
    uses_local_time: bool,
}

const fn service(name: &'static str, image: &'static str, port: u16) -> Component {
    Component {
        name,
        image,
        tags: ["3.1.1", "3.0.0"],
        port: Some(port),
        is_service: true,
        env: &[],
        folders: &[],
        napa_folders: &[],
        uses_local_time: true,
    }
}

const COMPONENTS: &[Component] = &[
    Component {
        tags: ["7.0.15-alpine", "7.0.11-alpine"],
        is_service: false,
        folders: &[("db-data", "/data")],
        uses_local_time: false,
        ..service("edgex-redis", "redis", 6379)
    },
    Component {
        tags: ["1.16.6", "1.15.2"],
        is_service: false,
        folders: &[("consul-config", "/consul/config"), ("consul-data", "/consul/data")],
        uses_local_time: false,
        ..service("edgex-core-consul", "consul", 8500)
    },
    service(METADATA, "core-metadata", 59881),
    Component {
        env: &[("EXTERNALMQTT_URL", "tcp://edgex-mqtt-broker:1883")],
        ..service("edgex-core-command", "core-command", 59882)
    },
    Component {
        port: None,
        is_service: false,
        env: &[
            (SECRET_STORE, "false"),
            ("ALL_SERVICES_DATABASE_HOST", "edgex-redis"),
            ("ALL_SERVICES_MESSAGEBUS_HOST", "edgex-redis"),
            ("ALL_SERVICES_REGISTRY_HOST", "edgex-core-consul"),
            ("APP_SERVICES_CLIENTS_CORE_METADATA_HOST", METADATA),
            ("DEVICE_SERVICES_CLIENTS_CORE_METADATA_HOST", METADATA),
        ],
        ..service(BOOTSTRAPPER, "core-common-config-bootstrapper", 0)
    },
    service("edgex-core-data", "core-data", 59880),
    service("edgex-support-notifications", "support-notifications", 59860),
    Component {
        env: &[
            ("INTERVALACTIONS_SCRUBAGED_HOST", "edgex-core-data"),
            ("INTERVALACTIONS_SCRUBPUSHED_HOST", "edgex-core-data"),
        ],
        ..service("edgex-support-scheduler", "support-scheduler", 59861)
    },
    Component {
        tags: ["3.1.1", "3.0.1"],
        env: &[("EDGEX_PROFILE", "rules-engine")],
        ..service("edgex-app-rules-engine", "app-service-configurable", 59701)
    },
    service("edgex-device-rest", "device-rest", 59986),
    service("edgex-device-virtual", "device-virtual", 59900),
    Component { tags: ["3.1.0", "3.0.0"], ..service("edgex-ui-go", "edgex-ui", 4000) },
    Component {
        tags: ["1.11.5-alpine", "1.9.2-alpine"],
        is_service: false,
        env: &[
            ("KUIPER__BASIC__CONSOLELOG", "true"),
            ("KUIPER__BASIC__RESTPORT", "59720"),
            ("EDGEX__DEFAULT__TOPIC", "edgex/rules-events"),
            ("EDGEX__DEFAULT__SERVER", "edgex-redis"),
            ("EDGEX__DEFAULT__PORT", "6379"),
            ("EDGEX__DEFAULT__PROTOCOL", "redis"),
            ("EDGEX__DEFAULT__TYPE", "redis"),
            ("CONNECTION__EDGEX__REDISMSGBUS__SERVER", "edgex-redis"),
            ("CONNECTION__EDGEX__REDISMSGBUS__PORT", "6379"),
            ("CONNECTION__EDGEX__REDISMSGBUS__PROTOCOL", "redis"),
            ("CONNECTION__EDGEX__REDISMSGBUS__TYPE", "redis"),
        ],
        folders: &[("kuiper-data", "/kuiper/data"), ("kuiper-log", "/kuiper/log")],
        napa_folders: &[("kuiper-etc", "/kuiper/etc"), ("kuiper-plugins", "/kuiper/plugins")],
        ..service("edgex-kuiper", "ekuiper", 59720)
    },
];

/// The dock comes last.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    COMPONENTS.iter().map(|component| component.name).chain([dock::NAME])
}

pub(crate) fn knows(name: &str) -> bool {
    names().any(|known| known == name)
}

/// A new framework entry for one of EdgeX's own components. A blank `registry` means the default one.
pub(crate) fn entry(name: &str, release: Release, registry: &str) -> Option<Entry> {
    let component = COMPONENTS.iter().find(|component| component.name == name && release.is_in_catalogue())?;
    let registry = Some(registry.trim().trim_end_matches('/')).filter(|registry| !registry.is_empty());
    let deployment = component.deployment(release == Release::Napa, registry.unwrap_or(DEFAULT_REGISTRY));
    Some(Entry::new(name, component.service(), Some(deployment)))
}

impl Component {
    fn service(&self) -> Option<Value> {
        let port = self.port?;
        let ports = json!([{"name": format!("tcp-{port}"), "protocol": "TCP", "port": port, "targetPort": port}]);
        Some(json!({"selector": {"app": self.name}, "ports": ports}))
    }

    fn deployment(&self, is_napa: bool, registry: &str) -> Value {
        let folders = self.folders.iter().chain(self.napa_folders.iter().filter(|_| is_napa));
        let (mut volumes, mut mounts): (Vec<Value>, Vec<Value>) = folders
            .map(|(name, path)| (json!({"name": name, "emptyDir": {}}), json!({"name": name, "mountPath": path})))
            .unzip();
        if is_napa && self.uses_local_time {
            let (name, path) = ("anonymous-volume1", "/etc/localtime");
            volumes.push(json!({"name": name, "hostPath": {"path": path, "type": "FileOrCreate"}}));
            mounts.push(json!({"name": name, "mountPath": path}));
        }
        let identity = [(SECRET_STORE, "false"), ("SERVICE_HOST", self.name)];
        let env = identity.iter().filter(|_| self.is_service).chain(self.env);
        let env = env.map(|(name, value)| json!({"name": name, "value": value})).collect();
        let port = |port| json!({"name": format!("tcp-{port}"), "containerPort": port, "protocol": "TCP"});
        let [napa_tag, minnesota_tag] = self.tags;
        let container = json!({
            "name": self.name,
            "image": format!("{registry}/{}:{}", self.image, if is_napa { napa_tag } else { minnesota_tag }),
            "imagePullPolicy": "IfNotPresent",
            "envFrom": [{"configMapRef": {"name": COMMON_VARIABLES}}],
        });
        let ports = self.port.into_iter().map(port).collect();
        let container = with_lists(container, [("env", env), ("ports", ports), ("volumeMounts", mounts)]);
        let pod = with_lists(json!({"hostname": self.name, "containers": [container]}), [("volumes", volumes)]);
        json!({
            "selector": {"matchLabels": {"app": self.name}},
            // Two pods of one service would fight over its registration.
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0}},
            "template": {"metadata": {"labels": {"app": self.name}}, "spec": pod},
        })
    }
}

/// Adds the lists that are not empty.
fn with_lists<const N: usize>(mut object: Value, lists: [(&str, Vec<Value>); N]) -> Value {
    let filled = lists.into_iter().filter(|(_, items)| !items.is_empty());
    yurt_api::json::object_at(&mut object, &[]).extend(filled.map(|(field, items)| (field.into(), items.into())));
    object
}
