//! The fleet, as tables.

use serde_json::Value;
use yurt_testbed::{condition, items, name, terminal::table, text};

use crate::fleet::Fleet;

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

pub(crate) fn pools(fleet: &Fleet) -> String {
    let row = |pool: Value| {
        let (status, link) = (&pool["status"], condition(&pool, "SiteConnected"));
        let nodes = format!("{}/{}", count(&status["readyNodeNum"]), items(&status["nodes"]).len());
        vec![name(&pool).into(), nodes, link["status"].as_str().unwrap_or("-").into()]
    };
    table(&["POOL", "NODES READY", "SITE CONNECTED"], fleet.cluster.pools().list().into_iter().map(row))
}

/// The Deployments whose labels match `selector`.
pub(crate) fn workloads(fleet: &Fleet, selector: &str) -> String {
    let row = |deployment: Value| {
        let (labels, spec) = (&deployment["metadata"]["labels"], &deployment["spec"]);
        vec![
            text(&labels["apps.openyurt.io/ref-yurtappset"]).into(),
            text(&labels["apps.openyurt.io/pool-name"]).into(),
            format!("{}/{}", count(&deployment["status"]["readyReplicas"]), count(&spec["replicas"])),
            image(&deployment).into(),
        ]
    };
    let deployments = fleet.cluster.api("apps/v1", "deployments").labelled(selector).list();
    table(&["YURTAPPSET", "POOL", "PODS READY", "IMAGE"], deployments.into_iter().map(row))
}

/// Such as `lab=1.28 store=1.27`.
pub(crate) fn tags(fleet: &Fleet, selector: &str) -> String {
    let tag = |deployment: &Value| {
        let pool = text(&deployment["metadata"]["labels"]["apps.openyurt.io/pool-name"]);
        format!("{pool}={}", image(deployment).rsplit(':').next().unwrap_or_default())
    };
    fleet.cluster.api("apps/v1", "deployments").labelled(selector).list().iter().map(tag).collect::<Vec<_>>().join(" ")
}

fn image(deployment: &Value) -> &str {
    text(&deployment["spec"]["template"]["spec"]["containers"][0]["image"])
}

pub(crate) fn gateways(fleet: &Fleet) -> String {
    let row = |gateway: Value| {
        let describe = |endpoint: &Value| format!("{} on {}", text(&endpoint["type"]), text(&endpoint["nodeName"]));
        let active: Vec<_> = items(&gateway["status"]["activeEndpoints"]).iter().map(describe).collect();
        vec![name(&gateway).into(), if active.is_empty() { "none".into() } else { active.join(", ") }]
    };
    table(&["GATEWAY", "ACTIVE ENDPOINTS"], fleet.gateways().list().into_iter().map(row))
}
