//! The components of EdgeX napa and minnesota, without its secure mode.

mod specs;

use serde_json::json;

use crate::{
    dock,
    framework::ComponentEntry,
    release::{BOOTSTRAPPER, EdgexRelease, METADATA},
};

/// The ConfigMap whose entries every component gets as environment variables.
pub(crate) const COMMON_VARIABLES: &str = "common-variables";
/// `true` in EdgeX's secure mode.
pub(crate) const SECRET_STORE: &str = "EDGEX_SECURITY_SECRET_STORE";

const DEFAULT_REGISTRY: &str = "openyurt";

#[derive(Clone, Copy)]
struct CatalogueComponent {
    name: &'static str,
    image: &'static str,
    /// For napa and for minnesota.
    tags: [&'static str; 2],
    port: Option<u16>,
    /// It is built on EdgeX's service framework, which is told its own host name.
    is_service: bool,
    env: &'static [(&'static str, &'static str)],
    args: &'static [&'static str],
    folders: &'static [DataFolder],
    napa_folders: &'static [DataFolder],
    /// The user that the image runs as, if it cannot take a new volume over by itself.
    owner: Option<&'static str>,
    /// In napa it follows the node's time zone.
    uses_local_time: bool,
}

#[derive(Clone, Copy)]
struct DataFolder {
    name: &'static str,
    path: &'static str,
    /// The start of its claims' names. Without one it is empty in each new pod.
    claim: Option<&'static str>,
}

const fn scratch(name: &'static str, path: &'static str) -> DataFolder {
    DataFolder { name, path, claim: None }
}

const fn kept(name: &'static str, path: &'static str, claim: &'static str) -> DataFolder {
    DataFolder { name, path, claim: Some(claim) }
}

const fn service(name: &'static str, image: &'static str, port: u16) -> CatalogueComponent {
    CatalogueComponent {
        name,
        image,
        tags: ["3.1.1", "3.0.0"],
        port: Some(port),
        is_service: true,
        env: &[],
        args: &[],
        folders: &[],
        napa_folders: &[],
        owner: None,
        uses_local_time: true,
    }
}

const COMPONENTS: &[CatalogueComponent] = &[
    CatalogueComponent {
        tags: ["7.0.15-alpine", "7.0.11-alpine"],
        is_service: false,
        // By default Redis saves a lone change only after an hour, or when it is stopped in good order.
        args: &["redis-server", "--dir", "/data", "--appendonly", "yes"],
        folders: &[kept("db-data", "/data", "edgex-redis")],
        uses_local_time: false,
        ..service("edgex-redis", "redis", 6379)
    },
    CatalogueComponent {
        tags: ["1.16.6", "1.15.2"],
        is_service: false,
        // The image runs Consul in memory. It holds copies of the settings, which EdgeX's services bring along.
        folders: &[scratch("consul-config", "/consul/config"), scratch("consul-data", "/consul/data")],
        uses_local_time: false,
        ..service("edgex-core-consul", "consul", 8500)
    },
    service(METADATA, "core-metadata", 59881),
    CatalogueComponent {
        env: &[("EXTERNALMQTT_URL", "tcp://edgex-mqtt-broker:1883")],
        ..service("edgex-core-command", "core-command", 59882)
    },
    CatalogueComponent {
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
    CatalogueComponent {
        env: &[
            ("INTERVALACTIONS_SCRUBAGED_HOST", "edgex-core-data"),
            ("INTERVALACTIONS_SCRUBPUSHED_HOST", "edgex-core-data"),
        ],
        ..service("edgex-support-scheduler", "support-scheduler", 59861)
    },
    CatalogueComponent {
        tags: ["3.1.1", "3.0.1"],
        env: &[("EDGEX_PROFILE", "rules-engine")],
        ..service("edgex-app-rules-engine", "app-service-configurable", 59701)
    },
    service("edgex-device-rest", "device-rest", 59986),
    service("edgex-device-virtual", "device-virtual", 59900),
    CatalogueComponent { tags: ["3.1.0", "3.0.0"], ..service("edgex-ui-go", "edgex-ui", 4000) },
    CatalogueComponent {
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
        folders: &[kept("kuiper-data", "/kuiper/data", "edgex-kuiper-data"), scratch("kuiper-log", "/kuiper/log")],
        napa_folders: &[
            scratch("kuiper-etc", "/kuiper/etc"),
            kept("kuiper-plugins", "/kuiper/plugins", "edgex-kuiper-plugins"),
        ],
        owner: Some("kuiper"),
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
pub(crate) fn entry(name: &str, release: EdgexRelease, registry: &str) -> Option<ComponentEntry> {
    let component = COMPONENTS.iter().find(|component| component.name == name && release.is_in_catalogue())?;
    let registry = Some(registry.trim().trim_end_matches('/')).filter(|registry| !registry.is_empty());
    let deployment = component.deployment(release == EdgexRelease::Napa, registry.unwrap_or(DEFAULT_REGISTRY));
    Some(ComponentEntry::new(name, component.service().map(|service| json!(service)), Some(json!(deployment))))
}
