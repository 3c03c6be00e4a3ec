//! The component that runs `yurt-manager iot-dock` at a site.

use k8s_openapi::{
    api::{
        apps::v1::DeploymentSpec,
        core::v1::{
            Capabilities, Container, EnvVar, EnvVarSource, HTTPGetAction, ObjectFieldSelector, PodSecurityContext,
            PodSpec, PodTemplateSpec, Probe, ResourceRequirements, SeccompProfile, SecurityContext,
        },
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta, util::intstr::IntOrString},
};
use serde_json::{Value, json};
use yurt_api::{json, keys::WORKLOAD_POOL};

use crate::{
    framework::ComponentEntry,
    pod_parts::{self, labels, selector, without_surge, words},
    release::EdgexRelease,
};

/// Of the component, and of its ServiceAccount, Role and RoleBinding.
pub(crate) const NAME: &str = "yurt-iot-dock";
pub(crate) const DEFAULT_IMAGE: &str = concat!("yurt-manager:v", env!("CARGO_PKG_VERSION"));

const SUBCOMMAND: &str = "iot-dock";
const PROBE_PORT: u16 = 8081;

pub(crate) fn parse_image(text: &str) -> Result<String, &'static str> {
    let image = text.trim();
    if image.is_empty() || image.contains(char::is_whitespace) {
        return Err("name an image, such as registry.example.com/yurt-manager:v1.0.0");
    }
    Ok(image.into())
}

/// `None` for a release whose API the dock does not speak.
pub(crate) fn entry(
    namespace: &str,
    release: EdgexRelease,
    image: &str,
    server_minor: Option<u32>,
) -> Option<ComponentEntry> {
    let pod_labels = [("app", NAME), ("control-plane", "platformadmin-controller")];
    // Admission would refuse the field where Kubernetes lacks it.
    let has_seccomp = server_minor.is_none_or(|minor| minor >= 19);
    let pod = PodSpec {
        service_account_name: Some(NAME.into()),
        security_context: Some(PodSecurityContext {
            run_as_user: Some(65532),
            run_as_non_root: Some(true),
            seccomp_profile: has_seccomp
                .then(|| SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
            ..PodSecurityContext::default()
        }),
        termination_grace_period_seconds: Some(10),
        containers: vec![container(namespace, release, image)],
        ..PodSpec::default()
    };
    let metadata =
        ObjectMeta { labels: Some(labels(&pod_labels)), namespace: Some(namespace.into()), ..ObjectMeta::default() };
    let deployment = DeploymentSpec {
        selector: selector(&pod_labels),
        // It elects no leader, so the old pod goes before the new one comes.
        strategy: Some(without_surge()),
        template: PodTemplateSpec { metadata: Some(metadata), spec: Some(pod) },
        ..DeploymentSpec::default()
    };
    (release > EdgexRelease::Hanoi).then(|| ComponentEntry::new(NAME, None, Some(json!(deployment))))
}

fn container(namespace: &str, release: EdgexRelease, image: &str) -> Container {
    let pool_label =
        ObjectFieldSelector { field_path: format!("metadata.labels['{WORKLOAD_POOL}']"), api_version: None };
    let pool = EnvVarSource { field_ref: Some(pool_label), ..EnvVarSource::default() };
    let amounts = |cpu: &str, memory: &str| {
        Some([("cpu".into(), Quantity(cpu.into())), ("memory".into(), Quantity(memory.into()))].into())
    };
    Container {
        // Told its pool, it needs no right to read pods or nodes.
        command: Some(words(&["/usr/local/bin/yurt-manager", SUBCOMMAND, "--nodepool=$(NODE_POOL)"])),
        env: Some(vec![EnvVar { name: "NODE_POOL".into(), value: None, value_from: Some(pool) }]),
        args: Some(vec![
            format!("--health-probe-bind-address=:{PROBE_PORT}"),
            "--metrics-bind-address=127.0.0.1:8080".into(),
            "--leader-elect=false".into(),
            format!("--namespace={namespace}"),
            format!("--version={release}"),
        ]),
        liveness_probe: Some(probe("/healthz", 15, 20)),
        readiness_probe: Some(probe("/readyz", 5, 10)),
        resources: Some(ResourceRequirements {
            requests: amounts("512m", "256Mi"),
            limits: amounts("1024m", "512Mi"),
            claims: None,
        }),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: Some(true),
            capabilities: Some(Capabilities { drop: Some(words(&["ALL"])), add: None }),
            ..SecurityContext::default()
        }),
        ..pod_parts::container(NAME, image)
    }
}

fn probe(path: &str, delay: i32, period: i32) -> Probe {
    let request = HTTPGetAction {
        path: Some(path.into()),
        port: IntOrString::Int(PROBE_PORT.into()),
        ..HTTPGetAction::default()
    };
    Probe {
        http_get: Some(request),
        initial_delay_seconds: Some(delay),
        period_seconds: Some(period),
        ..Probe::default()
    }
}

/// Whether this Deployment spec runs under the account that we keep. Upstream's dock runs under the default one.
pub(crate) fn uses_account(deployment: &Value) -> bool {
    let pod = &deployment["template"]["spec"];
    let is_ours = |container: &Value| {
        ["command", "args"].iter().flat_map(|list| json::items(&container[*list])).any(|word| word == SUBCOMMAND)
    };
    pod["serviceAccountName"] == NAME && json::items(&pod["containers"]).iter().any(is_ours)
}
