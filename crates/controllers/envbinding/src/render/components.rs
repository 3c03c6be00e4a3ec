//! The built-in component types.

use k8s_openapi::{
    api::{
        apps::v1::{DaemonSet, DaemonSetSpec, Deployment, DeploymentSpec},
        batch::v1::{CronJob, CronJobSpec, Job, JobSpec, JobTemplateSpec},
        core::v1::{ContainerPort, PodSpec, PodTemplateSpec},
    },
    apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta},
};
use serde_json::{Map, Value, json};
use yurt_api::{envbinding::StringMap, json};

use super::{
    APP_LABEL, COMPONENT_LABEL, ComponentContext, Properties, ReleaseRules,
    params::{Params, QuantityParam, non_empty, param_struct},
    pod,
    service::{self, PortParams},
};

/// The workload, and further objects by key.
pub(super) type ComponentOutputs = (Value, Vec<(String, Value)>);
pub(super) type ComponentBuilder = fn(&ComponentContext<'_>, &Properties) -> Result<ComponentOutputs, String>;

param_struct!(ResourceLimits { cpu: Option<QuantityParam>, memory: Option<QuantityParam> });

/// The workload of `webservice` or of `daemon`.
#[derive(Clone, Copy)]
enum ServerKind {
    Deployment,
    DaemonSet,
}

pub(super) fn built_in(name: &str) -> Option<ComponentBuilder> {
    Some(match name {
        "worker" => worker,
        "webservice" => |context, properties| server(ServerKind::Deployment, context, properties),
        "daemon" => |context, properties| server(ServerKind::DaemonSet, context, properties),
        "task" => task,
        "cron-task" => cron_task,
        "k8s-objects" => objects,
        "raw" => |_, properties| Ok((properties.clone().into(), Vec::new())),
        _ => return None,
    })
}

fn worker(context: &ComponentContext<'_>, properties: &Properties) -> Result<ComponentOutputs, String> {
    let mut params = Params::new(properties);
    let metadata = ObjectMeta { labels: Some(own_labels(context)), ..Default::default() };
    let pod = pod::spec(context.name, &mut params);
    params.finish()?;
    Ok((replicated(ServerKind::Deployment, context, metadata, pod), Vec::new()))
}

fn server(
    kind: ServerKind,
    context: &ComponentContext<'_>,
    properties: &Properties,
) -> Result<ComponentOutputs, String> {
    let mut params = Params::new(properties);
    let (mut metadata, mut pod) = (pod_metadata(context, &mut params), pod::spec(context.name, &mut params));
    pod.host_aliases = pod::host_aliases(&mut params);
    if params.or_empty("addRevisionLabel") {
        metadata.labels.get_or_insert_default().insert("app.oam.dev/revision".into(), String::new());
    }
    let (ports, single) = (params.get::<Vec<PortParams>>("ports"), params.get::<u16>("port"));
    let container = &mut pod.containers[0];
    container.ports = match &ports {
        Some(ports) => non_empty(ports.iter().map(PortParams::of_container)),
        None => non_empty(single.map(|port| ContainerPort { container_port: port.into(), ..Default::default() })),
    };
    let mut types = service::TYPES.to_vec();
    match kind {
        ServerKind::Deployment => {
            container.args = params.get("args");
            if let Some(ResourceLimits { cpu, memory }) = params.get("limit") {
                container
                    .resources
                    .get_or_insert_default()
                    .limits
                    .get_or_insert_default()
                    .extend(pod::amounts(cpu, memory));
            }
        }
        ServerKind::DaemonSet => types.push("ExternalName"),
    }
    let expose_as = params.choice("exposeType", &types).unwrap_or("ClusterIP");
    params.finish()?;

    let exposed = non_empty(ports.iter().flatten().filter(|port| port.expose).map(|port| port.of_service(expose_as)));
    let service = exposed.map(|ports| service::new(context, context.name, ports, Some(expose_as)));
    let extras = service.map(|service| ("webserviceExpose".to_owned(), json!(service)));
    Ok((replicated(kind, context, metadata, pod), extras.into_iter().collect()))
}

fn task(context: &ComponentContext<'_>, properties: &Properties) -> Result<ComponentOutputs, String> {
    let mut params = Params::new(properties);
    let spec = job_spec(context, &mut params);
    params.finish()?;
    let name = (context.naming == ReleaseRules::Current).then(|| format!("{}-{}", context.app.name, context.name));
    let job = Job { metadata: ObjectMeta { name, ..Default::default() }, spec: Some(spec), status: None };
    Ok((without_empty_metadata(json!(job)), Vec::new()))
}

fn cron_task(context: &ComponentContext<'_>, properties: &Properties) -> Result<ComponentOutputs, String> {
    let mut params = Params::new(properties);
    let mut job = job_spec(context, &mut params);
    job.template.spec.get_or_insert_default().host_aliases = pod::host_aliases(&mut params);
    job.backoff_limit = params.int32("backoffLimit").or(Some(6));
    job.ttl_seconds_after_finished = params.int32("ttlSecondsAfterFinished");
    job.active_deadline_seconds = params.get::<u32>("activeDeadlineSeconds").map(Into::into);
    let spec = CronJobSpec {
        schedule: params.require("schedule"),
        concurrency_policy: Some(
            params.choice("concurrencyPolicy", &["Allow", "Forbid", "Replace"]).unwrap_or("Allow").into(),
        ),
        suspend: Some(params.or_empty("suspend")),
        successful_jobs_history_limit: params.int32("successfulJobsHistoryLimit").or(Some(3)),
        failed_jobs_history_limit: params.int32("failedJobsHistoryLimit").or(Some(1)),
        starting_deadline_seconds: params.get::<u32>("startingDeadlineSeconds").map(Into::into),
        job_template: JobTemplateSpec { metadata: job.template.metadata.clone(), spec: Some(job) },
        time_zone: None,
    };
    params.finish()?;
    let mut cron_job = without_empty_metadata(json!(CronJob { spec: Some(spec), ..Default::default() }));
    if context.render_target.is_before(25) {
        cron_job["apiVersion"] = json!("batch/v1beta1");
    }
    Ok((cron_job, Vec::new()))
}

fn objects(_: &ComponentContext<'_>, properties: &Properties) -> Result<ComponentOutputs, String> {
    let mut params = Params::new(properties);
    let mut objects = params.require::<Vec<Map<String, Value>>>("objects").into_iter().map(Value::Object);
    params.finish()?;
    let workload = objects.next().unwrap_or_default();
    Ok((workload, objects.zip(1..).map(|(object, index)| (format!("objects-{index}"), object)).collect()))
}

fn own_labels(context: &ComponentContext<'_>) -> StringMap {
    [(COMPONENT_LABEL.into(), context.name.into()), (APP_LABEL.into(), context.app.name.clone())].into()
}

fn pod_metadata(context: &ComponentContext<'_>, params: &mut Params<'_>) -> ObjectMeta {
    let mut labels: StringMap = params.or_empty("labels");
    labels.extend(own_labels(context));
    ObjectMeta { labels: Some(labels), annotations: params.get("annotations"), ..Default::default() }
}

fn job_spec(context: &ComponentContext<'_>, params: &mut Params<'_>) -> JobSpec {
    let (metadata, mut pod) = (pod_metadata(context, params), pod::spec(context.name, params));
    pod.restart_policy = Some(params.choice("restart", &["Never", "OnFailure"]).unwrap_or("Never").into());
    let count = params.int32("count").or(Some(1));
    let template = PodTemplateSpec { metadata: Some(metadata), spec: Some(pod) };
    JobSpec { parallelism: count, completions: count, template, ..Default::default() }
}

fn replicated(kind: ServerKind, context: &ComponentContext<'_>, metadata: ObjectMeta, pod: PodSpec) -> Value {
    let selector = LabelSelector { match_labels: Some(context.pod_selector()), match_expressions: None };
    let template = PodTemplateSpec { metadata: Some(metadata), spec: Some(pod) };
    without_empty_metadata(match kind {
        ServerKind::Deployment => {
            let spec = DeploymentSpec { selector, template, ..Default::default() };
            json!(Deployment { spec: Some(spec), ..Default::default() })
        }
        ServerKind::DaemonSet => {
            let spec = DaemonSetSpec { selector, template, ..Default::default() };
            json!(DaemonSet { spec: Some(spec), ..Default::default() })
        }
    })
}

/// A trait's template reads the workload before it is named, and may ask whether it has metadata.
fn without_empty_metadata(mut workload: Value) -> Value {
    json::object_at(&mut workload, &[]).retain(|field, value| field != "metadata" || *value != json!({}));
    workload
}
