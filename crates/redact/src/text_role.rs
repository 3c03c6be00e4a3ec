//! What the text at each place in an object is for.

use serde_json::{Map, Value};
use yurt_api::{
    json,
    keys::{self, FLEET_PREFIX},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TextRole {
    /// In a kind whose schema we know, outside all that follows.
    Plain,
    /// The same in an OAM kind, where `properties` are parameters.
    Application,
    /// Labels and selectors, whose keys mean nothing, and what the manager works out from names and addresses.
    Public,
    Annotations,
    /// A status or a rollout's record, which may repeat what other programs said.
    Report,
    /// A name. One that holds `=` is an assignment in the wrong place.
    Name,
    /// A container. A field that we do not know may be a misspelt `args`.
    Container,
    /// A list of names and values, or a map of them.
    Variables,
    Variable,
    /// The `properties` of a built-in component or trait.
    Parameters,
    /// Where we do not know the schema, so that anything may be a value.
    Unknown,
    /// A ConfigMap's entries that hold objects as YAML.
    Manifests,
    /// A ConfigMap's entries that hold another program's settings as YAML.
    Settings,
    Value,
    Secret,
}

/// The API groups, besides Kubernetes' own, in whose kinds we know every place for a value.
const KNOWN_GROUPS: &str = "openyurt.io yurtmanager.io open-cluster-management.io karmada.io";
const OAM_GROUP: &str = "core.oam.dev";

const CONTAINER_FIELDS: &str = "envFrom image imagePullPolicy lifecycle livenessProbe name ports readinessProbe \
    resizePolicy resources restartPolicy restartPolicyRules securityContext startupProbe stdin stdinOnce \
    targetContainerName terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts workingDir $patch";

const BUILT_IN_TYPES: &str =
    "cron-task daemon env expose gateway ingress ingress-1-20 resource scaler sidecar task webservice worker";
const PLAIN_PARAMETERS: &str = "addRevisionLabel annotations backoffLimit class classInSpec concurrencyPolicy \
    containerName count cpu domain existingServiceName exposeType failedJobsHistoryLimit gatewayHost hostAliases http \
    imagePullPolicy imagePullSecrets labels limit limits livenessProbe matchLabels memory name pathType port ports \
    readinessProbe replace requests restart schedule secretName startingDeadlineSeconds successfulJobsHistoryLimit \
    suspend type unset volumeMounts volumes";

/// The manager's own ConfigMaps that hold only names, addresses and labels.
const PUBLIC_CONFIG_MAPS: &str = "edge-tunnel-nodes yurt-manager-node-conversion yurt-manager-nodepool-takeover \
    yurt-manager-topology-endpoints yurt-manager-topology-endpointslices";

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

impl TextRole {
    /// Whether a number or a text that stands right here is a value.
    pub(crate) fn holds_value(self, text: &str) -> bool {
        match self {
            Self::Plain | Self::Application | Self::Public | Self::Annotations | Self::Report => false,
            Self::Name => text.contains('='),
            _ => true,
        }
    }

    pub(crate) fn item(self) -> Self {
        if self == Self::Variables { Self::Variable } else { self }
    }

    /// Follows the fields and indexes of a path.
    pub(crate) fn along(self, steps: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        steps.into_iter().fold(self, |role, step| match step.as_ref() {
            index if index == "-" || index.parse::<usize>().is_ok() => role.item(),
            name => role.field(name),
        })
    }

    fn field(self, name: &str) -> Self {
        match (self, name) {
            (Self::Public | Self::Report | Self::Manifests | Self::Settings | Self::Value | Self::Secret, _)
            | (Self::Parameters, "containers") => self,
            (Self::Annotations, _) => Self::of_annotation(name),
            (Self::Variable, "name") => Self::Name,
            (Self::Variable, "valueFrom" | "$patch") => Self::Plain,
            (Self::Variable | Self::Variables, _) | (_, "args" | "cmd" | "command" | "exec") => Self::Value,
            (_, "env" | "httpHeaders") => Self::Variables,
            (_, "stringData") => Self::Secret,
            (Self::Container, _) => {
                if lists(CONTAINER_FIELDS, name) {
                    Self::Plain
                } else {
                    Self::Value
                }
            }
            (Self::Parameters, _) if lists(PLAIN_PARAMETERS, name) => Self::Plain.field(name),
            (Self::Parameters | Self::Unknown | Self::Name, _) => match name {
                "image" | "replicas" => Self::Name,
                // A binding patches a component's data without saying that the component is a Secret.
                "data" => Self::Secret,
                _ => Self::Unknown,
            },
            (Self::Application, "properties" | "schematic") => Self::Unknown,
            (_, "containers" | "initContainers" | "ephemeralContainers") => Self::Container,
            (_, "labels" | "matchLabels" | "nodeSelector" | "selector") => Self::Public,
            (_, "annotations") => Self::Annotations,
            (_, "status") => Self::Report,
            // Any ConfigMap may feed `envFrom`, and only the pod says so.
            _ if matches!(name, "data" | "binaryData") => Self::Value,
            _ => self,
        }
    }

    /// The place of `fields[name]`, which its neighbours may tell more about.
    pub(crate) fn of_field(self, fields: &Map<String, Value>, name: &str) -> Self {
        let text = |field: &str| fields.get(field).and_then(Value::as_str);
        if text("kind") == Some("Secret") && matches!(name, "data" | "stringData") {
            return Self::Secret;
        }
        if matches!(self, Self::Value | Self::Secret | Self::Variable | Self::Variables) {
            return self.field(name);
        }
        if let (Some(api_version), Some(kind), Some(metadata)) =
            (text("apiVersion"), text("kind"), fields.get("metadata"))
        {
            return Self::in_object(api_version, kind, metadata, name);
        }
        match (self, name, text("path"), text("type")) {
            // A JSON patch's value is what it would be where it lands.
            (Self::Plain | Self::Application | Self::Unknown, "value", Some(path), _) => match path.strip_prefix('/') {
                Some(path) => self.along(path.split('/').map(|step| step.replace("~1", "/"))),
                None => Self::Value,
            },
            (Self::Application, "properties", _, Some(of_type @ ("labels" | "annotations"))) => self.field(of_type),
            (Self::Application, "properties", _, Some(of_type)) if lists(BUILT_IN_TYPES, of_type) => Self::Parameters,
            _ => self.field(name),
        }
    }

    /// The place of a whole object's top-level field.
    fn in_object(api_version: &str, kind: &str, metadata: &Value, name: &str) -> Self {
        let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
        let is_within = |domain: &str| group.strip_suffix(domain).is_some_and(|it| it.is_empty() || it.ends_with('.'));
        let is_known = !group.contains('.') || is_within("k8s.io") || KNOWN_GROUPS.split(' ').any(is_within);
        match (kind, name) {
            ("ConfigMap", "data") => Self::in_config_map(metadata),
            ("ControllerRevision", "data") => Self::Plain,
            (_, "apiVersion" | "kind" | "metadata" | "status") => Self::Plain.field(name),
            _ if group == OAM_GROUP => Self::Application.field(name),
            _ if is_known => Self::Plain.field(name),
            _ => Self::Unknown.field(name),
        }
    }

    fn in_config_map(metadata: &Value) -> Self {
        let is_labelled = |key: &str| !metadata["labels"][key].is_null();
        match json::text(&metadata["name"]) {
            _ if is_labelled(keys::ROLLOUT_OF) => Self::Report,
            _ if is_labelled(keys::ENV_BINDING_RECORD) => Self::Manifests,
            name if name == "platformadmin-framework" || name.starts_with("yurt-static-set-") => Self::Manifests,
            name if name.starts_with("leader-hub-") || lists(PUBLIC_CONFIG_MAPS, name) => Self::Public,
            "cloudcore" => Self::Settings,
            _ => Self::Value,
        }
    }

    fn of_annotation(key: &str) -> Self {
        match key.strip_prefix(FLEET_PREFIX) {
            // A signature, and digests that cover Secrets.
            _ if [keys::AUTHOR, keys::WORK_DIGEST, keys::INPUTS].contains(&key) => Self::Secret,
            // Pieces of a spec, which may be compressed.
            Some(name) if name.starts_with("parked-") || name.starts_with("carried-") => Self::Value,
            // The command line of `kubectl --record`.
            None if key == "kubernetes.io/change-cause" => Self::Value,
            _ => Self::Plain,
        }
    }
}
