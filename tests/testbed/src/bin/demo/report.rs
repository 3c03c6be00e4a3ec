//! Which image runs where.

use serde_json::Value;
use yurt_testbed::{terminal::table, text};

use crate::fleet::DemoFleet;

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// The Deployments whose labels match `selector`.
pub(crate) fn workloads(fleet: &DemoFleet, selector: &str) -> String {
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
pub(crate) fn tags(fleet: &DemoFleet, selector: &str) -> String {
    let tag = |deployment: &Value| {
        let pool = text(&deployment["metadata"]["labels"]["apps.openyurt.io/pool-name"]);
        format!("{pool}={}", image(deployment).rsplit(':').next().unwrap_or_default())
    };
    fleet.cluster.api("apps/v1", "deployments").labelled(selector).list().iter().map(tag).collect::<Vec<_>>().join(" ")
}

fn image(deployment: &Value) -> &str {
    text(&deployment["spec"]["template"]["spec"]["containers"][0]["image"])
}
