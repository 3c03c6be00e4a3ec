//! The parameters that a component's container and the `sidecar` trait share.

use k8s_openapi::{
    api::core::v1::{
        ConfigMapKeySelector, Container, EnvVar, EnvVarSource, ExecAction, HTTPGetAction, HTTPHeader,
        ObjectFieldSelector, Probe, SecretKeySelector, TCPSocketAction,
    },
    apimachinery::pkg::util::intstr::IntOrString,
};

use super::params::{Int32, Params, param_struct};

param_struct!(Variable { name: String, value: Option<String>, value_from: Option<VariableSource> });
param_struct!(VariableSource {
    secret_key_ref: Option<KeyRef>,
    config_map_key_ref: Option<KeyRef>,
    field_ref: Option<FieldRef>,
});
param_struct!(KeyRef { name: String, key: String });
param_struct!(FieldRef { field_path: String });

param_struct!(ProbeParams {
    exec: Option<Exec>,
    http_get: Option<HttpGet>,
    tcp_socket: Option<TcpSocket>,
    initial_delay_seconds: Option<Int32>,
    period_seconds: Option<Int32>,
    timeout_seconds: Option<Int32>,
    success_threshold: Option<Int32>,
    failure_threshold: Option<Int32>,
});
param_struct!(Exec { command: Vec<String> });
param_struct!(HttpGet {
    path: String,
    port: u16,
    host: Option<String>,
    scheme: Option<String>,
    http_headers: Option<Vec<Header>>,
});
param_struct!(Header { name: String, value: String });
param_struct!(TcpSocket { port: u16 });

pub(super) fn new(name: &str, params: &mut Params<'_>) -> Container {
    Container {
        name: name.into(),
        image: Some(params.require("image")),
        command: params.get("cmd"),
        env: params.get::<Vec<Variable>>("env").map(|variables| variables.into_iter().map(env_var).collect()),
        liveness_probe: params.get("livenessProbe").map(probe),
        readiness_probe: params.get("readinessProbe").map(probe),
        ..Default::default()
    }
}

fn env_var(Variable { name, value, value_from }: Variable) -> EnvVar {
    let source = |given: VariableSource| EnvVarSource {
        secret_key_ref: given.secret_key_ref.map(|KeyRef { name, key }| SecretKeySelector {
            name,
            key,
            optional: None,
        }),
        config_map_key_ref: given.config_map_key_ref.map(|KeyRef { name, key }| ConfigMapKeySelector {
            name,
            key,
            optional: None,
        }),
        field_ref: given.field_ref.map(|FieldRef { field_path }| ObjectFieldSelector { field_path, api_version: None }),
        ..Default::default()
    };
    EnvVar { name, value, value_from: value_from.map(source) }
}

/// KubeVela's stock types write out Kubernetes' defaults, so these do too.
fn probe(given: ProbeParams) -> Probe {
    let or = |number: Option<Int32>, default| Some(number.map_or(default, |number| number.0));
    Probe {
        exec: given.exec.map(|Exec { command }| ExecAction { command: Some(command) }),
        http_get: given.http_get.map(http_get),
        tcp_socket: given
            .tcp_socket
            .map(|TcpSocket { port }| TCPSocketAction { port: IntOrString::Int(port.into()), host: None }),
        initial_delay_seconds: or(given.initial_delay_seconds, 0),
        period_seconds: or(given.period_seconds, 10),
        timeout_seconds: or(given.timeout_seconds, 1),
        success_threshold: or(given.success_threshold, 1),
        failure_threshold: or(given.failure_threshold, 3),
        ..Default::default()
    }
}

fn http_get(HttpGet { path, port, host, scheme, http_headers }: HttpGet) -> HTTPGetAction {
    let header = |Header { name, value }| HTTPHeader { name, value };
    let http_headers = http_headers.map(|headers| headers.into_iter().map(header).collect());
    HTTPGetAction { path: Some(path), port: IntOrString::Int(port.into()), host, scheme, http_headers }
}
