//! The built-in component types.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use yurt_api::json;

use super::{
    APP_LABEL, COMPONENT_LABEL, ComponentContext, Properties, ReleaseRules,
    network::{self, PortParams},
    params::{Int32, Params, Quantity, listed, without_nulls},
    pod::{self, param_struct},
};

/// The workload, and further objects by key.
pub(super) type ComponentOutputs = (Value, Vec<(String, Value)>);
pub(super) type ComponentBuilder = fn(&ComponentContext<'_>, &Properties) -> Result<ComponentOutputs, String>;

param_struct!(ResourceLimits { cpu: Option<Quantity>, memory: Option<Quantity> });

pub(super) fn built_in(name: &str) -> Option<ComponentBuilder> {
    Some(match name {
        "worker" => worker,
        "webservice" => |context, properties| server("Deployment", context, properties),
        "daemon" => |context, properties| server("DaemonSet", context, properties),
        "task" => task,
        "cron-task" => cron_task,
        "k8s-objects" => objects,
        "raw" => |_, properties| Ok((properties.clone().into(), Vec::new())),
        _ => return None,
    })
}

fn worker(context: &ComponentContext<'_>, properties: &Properties) -> Result<ComponentOutputs, String> {
    let mut params = Params::new(properties);
    let template = json!({"metadata": {"labels": own_labels(context)}, "spec": pod::spec(context.name, &mut params)});
    params.finish()?;
    Ok((replicated("Deployment", context, &template), Vec::new()))
}

fn server(kind: &str, context: &ComponentContext<'_>, properties: &Properties) -> Result<ComponentOutputs, String> {
    let mut params = Params::new(properties);
    let mut template = template(context, &mut params);
    template["spec"]["hostAliases"] = pod::host_aliases(&mut params);
    if params.or_empty("addRevisionLabel") {
        template["metadata"]["labels"]["app.oam.dev/revision"] = json!("");
    }
    let (ports, single) = (params.get::<Vec<PortParams>>("ports"), params.get::<u16>("port"));
    let container = &mut template["spec"]["containers"][0];
    container["ports"] = match &ports {
        Some(ports) => listed(ports.iter().map(PortParams::of_container)),
        None => listed(single.map(|port| json!({"containerPort": port}))),
    };
    let mut types = network::SERVICE_TYPES.to_vec();
    if kind == "Deployment" {
        container["args"] = json!(params.get::<Vec<String>>("args"));
        if let Value::Object(limits) = without_nulls(json!(params.get::<ResourceLimits>("limit"))) {
            json::object_at(container, &["resources", "limits"]).extend(limits);
        }
    } else {
        types.push("ExternalName");
    }
    let expose_as = params.choice("exposeType", &types).unwrap_or("ClusterIP");
    params.finish()?;

    let exposed: Vec<Value> =
        ports.iter().flatten().filter(|port| port.expose).map(|port| port.of_service(expose_as)).collect();
    let service = (!exposed.is_empty()).then(|| network::service(context, context.name, &exposed, Some(expose_as)));
    let extras = service.map(|service| ("webserviceExpose".to_owned(), service));
    Ok((replicated(kind, context, &template), extras.into_iter().collect()))
}

fn task(context: &ComponentContext<'_>, properties: &Properties) -> Result<ComponentOutputs, String> {
    let mut params = Params::new(properties);
    let spec = job_spec(context, &mut params);
    params.finish()?;
    let named = json!({"name": format!("{}-{}", context.app.name, context.name)});
    let metadata = (context.naming == ReleaseRules::Current).then_some(named);
    Ok((
        without_nulls(json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})),
        Vec::new(),
    ))
}

fn cron_task(context: &ComponentContext<'_>, properties: &Properties) -> Result<ComponentOutputs, String> {
    let mut params = Params::new(properties);
    let mut job = job_spec(context, &mut params);
    job["template"]["spec"]["hostAliases"] = pod::host_aliases(&mut params);
    job["backoffLimit"] = json!(params.get("backoffLimit").unwrap_or(Int32(6)));
    job["ttlSecondsAfterFinished"] = json!(params.get::<Int32>("ttlSecondsAfterFinished"));
    job["activeDeadlineSeconds"] = json!(params.get::<u32>("activeDeadlineSeconds"));
    let spec = json!({
        "schedule": params.require::<String>("schedule"),
        "concurrencyPolicy": params.choice("concurrencyPolicy", &["Allow", "Forbid", "Replace"]).unwrap_or("Allow"),
        "suspend": params.or_empty::<bool>("suspend"),
        "successfulJobsHistoryLimit": params.get("successfulJobsHistoryLimit").unwrap_or(Int32(3)),
        "failedJobsHistoryLimit": params.get("failedJobsHistoryLimit").unwrap_or(Int32(1)),
        "startingDeadlineSeconds": params.get::<u32>("startingDeadlineSeconds"),
        "jobTemplate": {"metadata": job["template"]["metadata"], "spec": job},
    });
    params.finish()?;
    let api_version = if context.render_target.is_before(25) { "batch/v1beta1" } else { "batch/v1" };
    Ok((without_nulls(json!({"apiVersion": api_version, "kind": "CronJob", "spec": spec})), Vec::new()))
}

fn objects(_: &ComponentContext<'_>, properties: &Properties) -> Result<ComponentOutputs, String> {
    let mut params = Params::new(properties);
    let mut objects = params.require::<Vec<Map<String, Value>>>("objects").into_iter().map(Value::Object);
    params.finish()?;
    let workload = objects.next().unwrap_or_default();
    Ok((workload, objects.zip(1..).map(|(object, index)| (format!("objects-{index}"), object)).collect()))
}

fn own_labels(context: &ComponentContext<'_>) -> BTreeMap<String, String> {
    [(COMPONENT_LABEL.into(), context.name.into()), (APP_LABEL.into(), context.app.name.clone())].into()
}

fn template(context: &ComponentContext<'_>, params: &mut Params<'_>) -> Value {
    let mut labels: BTreeMap<String, String> = params.or_empty("labels");
    labels.extend(own_labels(context));
    let annotations = params.get::<BTreeMap<String, String>>("annotations");
    json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": pod::spec(context.name, params)})
}

fn job_spec(context: &ComponentContext<'_>, params: &mut Params<'_>) -> Value {
    let mut template = template(context, params);
    template["spec"]["restartPolicy"] = json!(params.choice("restart", &["Never", "OnFailure"]).unwrap_or("Never"));
    let count = params.get("count").unwrap_or(Int32(1));
    json!({"parallelism": count, "completions": count, "template": template})
}

fn replicated(kind: &str, context: &ComponentContext<'_>, template: &Value) -> Value {
    let selector = json!({"matchLabels": {COMPONENT_LABEL: context.name}});
    without_nulls(json!({"apiVersion": "apps/v1", "kind": kind, "spec": {"selector": selector, "template": template}}))
}
