//! The record that we keep on the namespace. It holds the choices that must not change by themselves, such as the
//! version and the address, and what was found when an install was adopted.

use std::{collections::BTreeMap, ops::Not};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use yurt_api::{
    json,
    keys::{self, INPUTS},
};
use yurt_takeover::AnnotationRecord;

use super::{
    CLOUDCORE, certificates,
    config::{self, ControlledConfig},
    objects::LiveObjects,
    own_settings,
    restart::{self},
    spec::{IptablesMode, PerPort},
    version::KubeEdgeVersion,
    workloads,
};

/// On the namespace, which outlives a disabled install.
pub(super) const INSTALL_RECORD: AnnotationRecord<InstallRecord> =
    AnnotationRecord::json_in_field_order(keys::EDGERUNTIME_CHOICES);
/// The key of CloudCore's Service in [`InstallRecord::own`]. A workload's is its name.
pub(super) const SERVICE: &str = "service";

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct InstallRecord {
    pub(super) version: String,
    /// In use while the spec names no address.
    pub(super) addresses: Vec<String>,
    /// The node whose address was picked.
    pub(super) node: Option<String>,
    pub(super) adopted: LegacyAdoption,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) found: Option<AdoptedConfig>,
    /// The [own settings](own_settings) of each adopted object.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) own: BTreeMap<String, Value>,
    /// Whether the install began with our broker. The nodes of any other may have one already, on the same port.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) broker: bool,
}

/// What an earlier release of ours carried over when it adopted an install and rewrote its objects. They keep that form.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LegacyAdoption {
    pub(super) host_network: bool,
    pub(super) node_limit: Option<u16>,
    pub(super) ports: PerPort<Option<u16>>,
    pub(super) node_ports: PerPort<Option<u16>>,
    pub(super) images: BTreeMap<String, String>,
    pub(super) node_selector: BTreeMap<String, String>,
    pub(super) tolerations: Vec<Value>,
    pub(super) node_terms: Vec<Value>,
}

/// How CloudCore was configured when we adopted it.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AdoptedConfig {
    /// For an image that does not tell.
    pub(super) version: Option<String>,
    pub(super) node_limit: u16,
    pub(super) ports: PerPort<u16>,
    pub(super) iptables: (bool, IptablesMode),
    /// The digest of what the running pod read. Until that changes, the pod need not restart.
    pub(super) inputs: String,
}

impl InstallRecord {
    /// What is recorded, brought up to date with the objects that we adopt.
    pub(super) fn read(live: &LiveObjects<'_>) -> Self {
        let mut record = INSTALL_RECORD.read_json(live.namespace.object).unwrap_or_default();
        let core = &live.cloudcore.workload;
        let is_foreign = core.exists() && !core.is_ours();
        let is_rendered = core.object["spec"]["template"]["metadata"]["annotations"][INPUTS].is_string();
        // Only at first sight: by the time that the Deployment is adopted, the Service and ConfigMap already are.
        let is_new = is_foreign && !live.namespace.is_ours();
        if is_new || (record.found.is_none() && (own_settings::is_adopted(core) || (is_foreign && !is_rendered))) {
            record = Self::of_adopted(live);
        }
        for component in live.components() {
            let live_object = &component.workload;
            let is_adopted = match component.name {
                CLOUDCORE => record.found.is_some(),
                name => {
                    record.own.contains_key(name)
                        || own_settings::is_adopted(live_object)
                        || (live_object.exists() && !live_object.is_ours())
                }
            };
            if is_adopted {
                let recorded = record.own.entry(component.name.to_owned()).or_default();
                *recorded = own_settings::settings(live_object, component.name, recorded);
            }
        }
        if let Some(cloudcore) = record.own.get(CLOUDCORE) {
            // An install without a Service exposes nothing, and ours does not either until a field says so.
            let labels = cloudcore["selector"].get("matchLabels").cloned();
            let unexposed =
                json!({"type": "ClusterIP", "selector": labels.unwrap_or(json!(workloads::labels(&live.cloudcore)))});
            let first = if live.service.exists() { Value::Null } else { unexposed };
            let recorded = record.own.entry(SERVICE.to_owned()).or_insert(first);
            *recorded = own_settings::settings(&live.service, CLOUDCORE, recorded);
        }
        record
    }

    fn of_adopted(live: &LiveObjects<'_>) -> Self {
        let file = config::parse(live.config.object);
        let version = KubeEdgeVersion::of_image(json::text(&live.cloudcore.container()["image"]));
        // Before v1.8, CloudCore cannot write the rules itself.
        let is_external = live.iptables.workload.exists() || version.is_some_and(|version| version.minor <= 7);
        let controlled =
            ControlledConfig::read(&file, if is_external { IptablesMode::External } else { IptablesMode::Internal });
        let ControlledConfig { node_limit, ports, iptables, .. } = controlled;
        let inputs = restart::digest(&json!(controlled), &live.stream_secret.object["data"][certificates::CERTIFICATE]);
        let found = AdoptedConfig { version: None, node_limit, ports, iptables, inputs };
        Self { addresses: config::hosts(&file), found: Some(found), ..Self::default() }
    }
}
