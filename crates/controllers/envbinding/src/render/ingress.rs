//! The built-in traits that add an Ingress: `gateway`, and the deprecated `ingress` and `ingress-1-20`.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{
    api::{
        core::v1::ServicePort,
        networking::v1::{
            HTTPIngressPath, HTTPIngressRuleValue, Ingress, IngressBackend, IngressRule, IngressServiceBackend,
            IngressSpec, IngressTLS, ServiceBackendPort,
        },
    },
    apimachinery::pkg::{apis::meta::v1::ObjectMeta, util::intstr::IntOrString},
};
use serde_json::{Value, json};
use yurt_api::{envbinding::StringMap, json};

use super::{ComponentContext, Properties, ReleaseRules, params::Params, service, traits::TraitOutputs};

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";
const DEFAULT_CLASS: &str = "nginx";
/// The first is the default.
const PATH_TYPES: [&str; 3] = ["ImplementationSpecific", "Prefix", "Exact"];

type PortsByPath = BTreeMap<String, u16>;

pub(super) fn gateway(context: &ComponentContext<'_>, properties: &Properties) -> Result<TraitOutputs, String> {
    let mut params = Params::new(properties);
    let (paths, domain) = (params.require::<PortsByPath>("http"), params.get::<String>("domain"));
    let suffix = params.get::<String>("name").map(|name| format!("-{name}")).unwrap_or_default();
    let (name, existing) = (format!("{}{suffix}", context.name), params.get::<String>("existingServiceName"));
    let path_type = params.choice("pathType", &PATH_TYPES).unwrap_or(PATH_TYPES[0]);
    let mut spec = ingress_spec(domain.clone(), &paths, path_type, existing.as_ref().unwrap_or(&name));

    let class = params.get("class").unwrap_or_else(|| DEFAULT_CLASS.to_owned());
    let mut annotations: StringMap = params.or_empty("annotations");
    if params.or_empty("classInSpec") {
        spec.ingress_class_name = Some(class);
    } else {
        annotations.insert(CLASS_ANNOTATION.into(), class);
    }
    annotations.extend(params.get("gatewayHost").map(|host| ("ingress.controller/host".to_owned(), host)));
    let metadata = ObjectMeta {
        name: Some(name.clone()),
        annotations: Some(annotations),
        labels: params.get("labels"),
        ..Default::default()
    };
    let hosts = domain.map(|domain| vec![domain]);
    spec.tls = params.get("secretName").map(|secret| vec![IngressTLS { hosts, secret_name: Some(secret) }]);
    params.finish()?;

    let mut ingress = json!(Ingress { metadata, spec: Some(spec), status: None });
    if context.render_target.is_before(19) {
        convert_to_v1beta1(&mut ingress, true);
    }
    let service = existing.is_none().then(|| (format!("service{suffix}"), backend(context, &name, &paths, true)));
    Ok(service.into_iter().chain([(format!("ingress{suffix}"), ingress)]).collect())
}

/// The trait `ingress` if `is_beta`, and otherwise `ingress-1-20`.
pub(super) fn deprecated(
    context: &ComponentContext<'_>,
    properties: &Properties,
    is_beta: bool,
) -> Result<TraitOutputs, String> {
    let mut params = Params::new(properties);
    let (paths, domain) = (params.require::<PortsByPath>("http"), params.require::<String>("domain"));
    let class = (!is_beta).then(|| params.get("class").unwrap_or_else(|| DEFAULT_CLASS.to_owned()));
    params.finish()?;

    let annotations = class.map(|class| [(CLASS_ANNOTATION.into(), class)].into());
    let metadata = ObjectMeta { name: Some(context.name.into()), annotations, ..Default::default() };
    let spec = ingress_spec(Some(domain), &paths, PATH_TYPES[0], context.name);
    let mut ingress = json!(Ingress { metadata, spec: Some(spec), status: None });
    if is_beta {
        convert_to_v1beta1(&mut ingress, context.naming == ReleaseRules::Earlier);
    }
    Ok(vec![("service".into(), backend(context, context.name, &paths, false)), ("ingress".into(), ingress)])
}

/// The Service behind the paths.
fn backend(context: &ComponentContext<'_>, name: &str, paths: &PortsByPath, name_ports: bool) -> Value {
    let mut seen = BTreeSet::new();
    let mut distinct: Vec<u16> = paths.values().copied().filter(|port| seen.insert(*port)).collect();
    if context.naming == ReleaseRules::Earlier {
        distinct.sort_unstable();
    }
    // Kubernetes refuses several ports without names.
    let named = name_ports || distinct.len() > 1;
    let port = |port: u16| ServicePort {
        name: named.then(|| format!("port-{port}")),
        port: port.into(),
        target_port: Some(IntOrString::Int(port.into())),
        ..Default::default()
    };
    json!(service::new(context, name, distinct.into_iter().map(port).collect(), None))
}

fn ingress_spec(host: Option<String>, paths: &PortsByPath, path_type: &str, service: &str) -> IngressSpec {
    let path = |(path, port): (&String, &u16)| {
        let port = ServiceBackendPort { number: Some((*port).into()), name: None };
        let service = IngressServiceBackend { name: service.into(), port: Some(port) };
        let backend = IngressBackend { service: Some(service), resource: None };
        HTTPIngressPath { path: Some(path.clone()), path_type: path_type.into(), backend }
    };
    let http = HTTPIngressRuleValue { paths: paths.iter().map(path).collect() };
    IngressSpec { rules: Some(vec![IngressRule { host, http: Some(http) }]), ..Default::default() }
}

/// `k8s_openapi` no longer has this version. It spells a backend differently, and needs no `pathType`.
fn convert_to_v1beta1(ingress: &mut Value, keeps_path_type: bool) {
    ingress["apiVersion"] = json!("networking.k8s.io/v1beta1");
    for path in ingress.pointer_mut("/spec/rules/0/http/paths").and_then(Value::as_array_mut).into_iter().flatten() {
        let service = path["backend"]["service"].take();
        path["backend"] = json!({"serviceName": service["name"], "servicePort": service["port"]["number"]});
        if !keeps_path_type {
            json::take(path, &["pathType"]);
        }
    }
}
