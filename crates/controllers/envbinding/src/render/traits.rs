//! The built-in traits that change the workload.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, EnvVar, ResourceRequirements, VolumeMount};
use serde_json::{Value, json};
use yurt_api::json;

use super::{
    ComponentContext, Properties, container, ingress,
    params::{Params, QuantityParam, non_empty, param_struct},
    pod, service,
};

/// Further objects, by key.
pub(super) type TraitOutputs = Vec<(String, Value)>;
/// Changes the workload. That may be a user's own object, so it stays raw JSON.
pub(super) type TraitApplier = fn(&ComponentContext<'_>, &Properties, &mut Value) -> Result<TraitOutputs, String>;

param_struct!(EnvEdit {
    container_name: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    replace: bool,
    #[serde(default)]
    unset: Vec<String>,
});
param_struct!(SharedVolume { name: String, path: String });
param_struct!(Amounts { cpu: Option<QuantityParam>, memory: Option<QuantityParam> });

pub(super) fn built_in(name: &str) -> Option<TraitApplier> {
    Some(match name {
        "scaler" => |_, properties, workload| scale(properties, workload).map(|()| Vec::new()),
        "labels" => |_, properties, workload| set_metadata("labels", properties, workload).map(|()| Vec::new()),
        "annotations" => {
            |_, properties, workload| set_metadata("annotations", properties, workload).map(|()| Vec::new())
        }
        "env" => |context, properties, workload| env(context, properties, workload).map(|()| Vec::new()),
        "sidecar" => |_, properties, workload| sidecar(properties, workload).map(|()| Vec::new()),
        "resource" => |_, properties, workload| resource(properties, workload).map(|()| Vec::new()),
        "expose" => |context, properties, _| service::expose(context, properties),
        "gateway" => |context, properties, _| ingress::gateway(context, properties),
        "ingress" => |context, properties, _| ingress::deprecated(context, properties, true),
        "ingress-1-20" => |context, properties, _| ingress::deprecated(context, properties, false),
        _ => return None,
    })
}

fn scale(properties: &Properties, workload: &mut Value) -> Result<(), String> {
    let mut params = Params::new(properties);
    let replicas = params.int32("replicas").unwrap_or(1);
    json::object_at(workload, &["spec"]).insert("replicas".into(), replicas.into());
    params.finish()
}

fn set_metadata(field: &str, properties: &Properties, workload: &mut Value) -> Result<(), String> {
    if let Some((key, _)) = properties.iter().find(|(_, value)| !value.is_string() && !value.is_null()) {
        return Err(format!("properties.{key}: expected a string or null; quote the value"));
    }
    let patch = json!({"metadata": {field: properties}});
    for holder in ["", "/spec/template", "/spec/jobTemplate", "/spec/jobTemplate/spec/template"] {
        if let Some(holder) = workload.pointer_mut(holder) {
            json_patch::merge(holder, &patch);
        }
    }
    Ok(())
}

fn containers(workload: &mut Value) -> Result<&mut Vec<Value>, String> {
    let places = ["/spec/template/spec/containers", "/spec/jobTemplate/spec/template/spec/containers"];
    let place = places.into_iter().find(|place| workload.pointer(place).is_some()).unwrap_or("/spec/containers");
    workload.pointer_mut(place).and_then(Value::as_array_mut).ok_or_else(|| "the workload has no containers".into())
}

fn env(context: &ComponentContext<'_>, properties: &Properties, workload: &mut Value) -> Result<(), String> {
    let mut params = Params::new(properties);
    let edits = params.get::<Vec<EnvEdit>>("containers").unwrap_or_else(|| {
        vec![EnvEdit {
            container_name: params.get("containerName"),
            env: params.or_empty("env"),
            replace: params.or_empty("replace"),
            unset: params.or_empty("unset"),
        }]
    });
    params.finish()?;
    for edit in edits {
        let name = edit.container_name.as_deref().filter(|name| !name.is_empty()).unwrap_or(context.name);
        let container = containers(workload)?.iter_mut().find(|container| container["name"] == name);
        let container = container.ok_or_else(|| format!("properties.containerName: there is no container {name}"))?;
        let mut variables = if edit.replace { Vec::new() } else { json::items(&container["env"]).to_vec() };
        for (name, value) in &edit.env {
            let variable = EnvVar { name: name.clone(), value: Some(value.clone()), value_from: None };
            put_by_name(&mut variables, json!(variable), |old, new| *old = new);
        }
        variables.retain(|variable| !edit.unset.iter().any(|name| variable["name"] == *name));
        json_patch::merge(container, &json!({"env": non_empty(variables)}));
    }
    Ok(())
}

fn sidecar(properties: &Properties, workload: &mut Value) -> Result<(), String> {
    let mut params = Params::new(properties);
    let name: String = params.require("name");
    let shared = container::new(&name, &mut params);
    let args = params.get("args");
    let mount = |SharedVolume { name, path }| VolumeMount { name, mount_path: path, ..Default::default() };
    let volume_mounts = non_empty(params.or_empty::<Vec<SharedVolume>>("volumes").into_iter().map(mount));
    let sidecar = Container { args, volume_mounts, ..shared };
    params.finish()?;
    put_by_name(containers(workload)?, json!(sidecar), |old, new| json_patch::merge(old, &new));
    Ok(())
}

fn resource(properties: &Properties, workload: &mut Value) -> Result<(), String> {
    let mut params = Params::new(properties);
    let flat = Amounts { cpu: params.get("cpu"), memory: params.get("memory") };
    let filled = |given: Amounts| Amounts {
        cpu: given.cpu.or_else(|| Some(QuantityParam("1".into()))),
        memory: given.memory.or_else(|| Some(QuantityParam("2048Mi".into()))),
    };
    let (requests, limits) = (params.get("requests").map(filled), params.get("limits").map(filled));
    for (path, amounts) in [("", Some(&flat)), ("requests.", requests.as_ref()), ("limits.", limits.as_ref())] {
        let Some(QuantityParam(memory)) = amounts.and_then(|amounts| amounts.memory.as_ref()) else { continue };
        let digits = memory.trim_end_matches(char::is_alphabetic);
        // A small number without a unit is bytes, and hardly meant so.
        let is_bytes = memory.parse::<f64>().is_ok_and(|bytes| bytes >= 1e6);
        let has_unit = digits != memory && !memory.ends_with(['m', 'u', 'n']);
        if !(is_bytes || has_unit && digits.parse::<u64>().is_ok_and(|amount| amount > 0)) {
            params.refuse(&format!("{path}memory"), "write a positive whole number and a unit, such as 128Mi");
        }
    }
    params.finish()?;
    let by_name = |Amounts { cpu, memory }| pod::amounts(cpu, memory);
    let (requests, limits) = match (requests.map(by_name), limits.map(by_name)) {
        (None, None) => {
            let both = Some(by_name(flat));
            (both.clone(), both)
        }
        apart => apart,
    };
    let resources = ResourceRequirements { requests, limits, claims: None };
    let first = containers(workload)?.first_mut().ok_or("the workload has no containers")?;
    json_patch::merge(first, &json!({"resources": resources}));
    Ok(())
}

fn put_by_name(items: &mut Vec<Value>, item: Value, combine: fn(&mut Value, Value)) {
    match items.iter_mut().find(|existing| existing["name"] == item["name"]) {
        Some(existing) => combine(existing, item),
        None => items.push(item),
    }
}
