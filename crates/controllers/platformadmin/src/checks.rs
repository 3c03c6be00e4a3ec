//! What `yurt-manager doctor` checks for the EdgeX platforms that OpenYurt installed.

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{Kind, Object, json, keys, kind, platformadmin};
use yurt_runtime::checks::{
    AppliesWhen, Check, CheckFindings, CheckResult, ClusterSnapshot, ListRequest, ManagerOrigin,
};
use yurt_workloads::checks::APP_SETS;

use crate::{dock, framework};

/// OpenYurt v1.4 serves nothing newer than v1alpha2.
const PLATFORM: &Kind = &Kind { fallback_version: Some("v1alpha2"), ..*platformadmin::KIND };
pub(crate) const PLATFORMS: ListRequest = ListRequest::all(PLATFORM);
const FRAMEWORKS: ListRequest = ListRequest::all(kind::CONFIG_MAP).named(framework::NAME);
const DOCKS: ListRequest = ListRequest::all(kind::DEPLOYMENT).with_label_value("app", dock::NAME);

pub(crate) const CHECKS: &[Check] = &[
    Check::new("iot-dock", 500, AppliesWhen::Always, old_docks).reading(&[DOCKS]),
    Check::new("edgex-data", 510, AppliesWhen::Always, volatile_data).reading(&[APP_SETS]),
    Check::new("platform-admins", 520, AppliesWhen::Always, incomplete_platforms)
        .reading(&[PLATFORMS, FRAMEWORKS, APP_SETS]),
    Check::new("edgex-leftovers", 530, AppliesWhen::Always, leftovers).reading(&[APP_SETS, PLATFORMS]),
];

/// An object's spec, read as `S`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct WithSpec<S: Default> {
    spec: S,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PlatformSpec {
    version: String,
    nodepools: Vec<String>,
    /// v1alpha2 names one pool.
    pool_name: String,
}

/// The pod templates stay raw, because users wrote them and the API server does not check them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ComponentSetSpec {
    pools: Vec<String>,
    workload: Value,
    /// Where v1alpha1 has it.
    workload_template: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DockSpec {
    template: WithSpec<DockPodSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DockPodSpec {
    containers: Vec<DockContainer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DockContainer {
    image: String,
}

type CheckedPlatform = Object<WithSpec<PlatformSpec>>;
/// A YurtAppSet that a PlatformAdmin made.
type ComponentSet = Object<WithSpec<ComponentSetSpec>>;

fn old_docks(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let is_old = |deployment: &Object<WithSpec<DockSpec>>| {
        deployment.spec.template.spec.containers.iter().any(|container| container.image.contains("yurt-iot-dock:v1.4."))
    };
    found.warn(
        "When a yurt-iot-dock v1.4 is stopped, it deletes every Device, DeviceService and DeviceProfile in its namespace",
        cluster.titles(&DOCKS, is_old)?,
        "Before anything replaces its pod, save them: `kubectl get devices,deviceservices,deviceprofiles -A -o yaml`. \
         Then change its image in ConfigMap platformadmin-framework.",
    );
    Ok(())
}

fn volatile_data(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    found.warn(
        "These EdgeX components keep their data in an emptyDir, so anything that replaces a pod erases its pool's data",
        components(cluster)?.iter().filter(|set| keeps_data_in_empty_dir(set)).map(|set| APP_SETS.title(&set.meta)),
        if cluster.origin == Ok(ManagerOrigin::Upstream) {
            "Take over only while the check `restarts` passes, and leave its entry in the framework ConfigMap as it is."
        } else {
            "Save each pool's data, give the entry in ConfigMap platformadmin-framework a claim named like \
             `edgex-redis-{{nodepool-name}}`, which restarts the pods, and load the data again. The commands are in \
             docs/how-to/iot.md, under \"Moving an older platform's data\"."
        },
    );
    Ok(())
}

fn keeps_data_in_empty_dir(set: &ComponentSet) -> bool {
    let deployments = [&set.spec.workload["workloadTemplate"], &set.spec.workload_template]
        .map(|template| &template["deploymentTemplate"]);
    // A long name is shortened, and then only the label tells which component the set runs.
    let runs = |component: &str| {
        set.meta.name().ends_with(component)
            || deployments.iter().any(|deployment| deployment["metadata"]["labels"]["app"] == component)
    };
    let holds_data = |volume: &Value| {
        (runs("edgex-redis") && volume["name"].as_str().is_none_or(|name| name == "db-data"))
            || (runs("edgex-kuiper") && volume["name"] == "kuiper-data")
    };
    let mut volumes = deployments.iter().flat_map(|it| json::items(&it["spec"]["template"]["spec"]["volumes"]));
    volumes.any(|volume| holds_data(volume) && volume["emptyDir"].is_object())
}

fn incomplete_platforms(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let (platforms, frameworks) = (cluster.list(&PLATFORMS)?, cluster.metadata(&FRAMEWORKS)?);
    let title = |platform: &CheckedPlatform| PLATFORMS.title(&platform.meta);
    let is_blank = |platform: &&CheckedPlatform| pools(platform).is_empty() || platform.spec.version.is_empty();
    found.warn(
        "These PlatformAdmins name no pool or no release, as happens after an upgrade from v1.5, and are left alone",
        platforms.iter().filter(is_blank).map(title),
        "Set spec.nodepools and spec.version to what is running.",
    );
    let sets = components(cluster)?;
    let has_lost_framework = |platform: &&CheckedPlatform| {
        !frameworks.iter().any(|framework| framework.namespace() == platform.meta.namespace())
            && sets.iter().any(|set| set.meta.is_owned_by(&platform.meta))
    };
    found.warn(
        "The framework ConfigMap of these running PlatformAdmins is gone, and it is the only record of their components",
        platforms.iter().filter(has_lost_framework).map(title),
        "Restore ConfigMap platformadmin-framework from a backup. One made from the catalogue may differ from what runs.",
    );
    Ok(())
}

fn leftovers(cluster: &ClusterSnapshot, found: &mut CheckFindings) -> CheckResult {
    let sets = components(cluster)?;
    let platforms: Vec<CheckedPlatform> = if sets.is_empty() { Vec::new() } else { cluster.list(&PLATFORMS)? };
    let (mut twins, mut stale) = (Vec::new(), Vec::new());
    for set in &sets {
        let owners: Vec<_> = platforms.iter().filter(|platform| set.meta.is_owned_by(&platform.meta)).collect();
        if owners.is_empty() || owners.iter().any(|owner| pools(owner).is_empty()) {
            continue;
        }
        let new_names: Vec<_> = owners.iter().map(|it| format!("{}-{}", it.meta.name(), set.meta.name())).collect();
        let is_twin = |other: &ComponentSet| {
            other.meta.namespace() == set.meta.namespace() && new_names.iter().any(|name| name == other.meta.name())
        };
        if sets.iter().any(is_twin) {
            twins.push(APP_SETS.title(&set.meta));
        }
        let is_dropped = |pool: &&String| !owners.iter().any(|owner| pools(owner).contains(pool));
        let dropped = set.spec.pools.iter().filter(is_dropped);
        stale.extend(dropped.map(|pool| format!("{}: pool {pool}", APP_SETS.title(&set.meta))));
    }
    found.warn(
        "These EdgeX components run twice: under their name from before OpenYurt v1.6, and under the present one",
        twins,
        "Find out which of the two holds the data, and delete the other.",
    );
    found.warn(
        "These EdgeX components still run in pools that their PlatformAdmin no longer lists",
        stale,
        "List the pool again, or take it out of the YurtAppSet's spec.pools, which stops its pods.",
    );
    Ok(())
}

fn components(cluster: &ClusterSnapshot) -> CheckResult<Vec<ComponentSet>> {
    let mut sets: Vec<ComponentSet> = cluster.list(&APP_SETS)?;
    sets.retain(|set| set.meta.labels.non_empty(keys::IOT_GENERATED).is_some());
    Ok(sets)
}

fn pools(platform: &CheckedPlatform) -> Vec<&String> {
    platform.spec.nodepools.iter().chain([&platform.spec.pool_name]).filter(|pool| !pool.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_simulator::CheckFixture;

    use super::*;

    const UID: &str = "00000000-0000-0000-0000-000000000001";

    fn component(spec: &Value) -> Value {
        let metadata = json!({"labels": {keys::IOT_GENERATED: "Deployment"}, "ownerReferences": [{"uid": UID}]});
        json!({"metadata": metadata, "spec": spec})
    }

    fn without_framework(spec: &Value) -> CheckFixture {
        CheckFixture::upstream(CHECKS).with(&PLATFORMS, "pa", &json!({"metadata": {"uid": UID}, "spec": spec})).with(
            &APP_SETS,
            "pa-edgex-ui",
            &component(&json!({"pools": ["a"]})),
        )
    }

    fn platform(spec: &Value) -> CheckFixture {
        without_framework(spec).with(&FRAMEWORKS, "platformadmin-framework", &json!({}))
    }

    fn running() -> Value {
        json!({"version": "napa", "nodepools": ["a"]})
    }

    #[test]
    fn a_dock_that_deletes_devices_when_stopped_is_named() {
        let dock = |image: &str| {
            let deployment = json!({"spec": {"template": {"spec": {"containers": [{"image": image}]}}}});
            CheckFixture::ours(CHECKS).with(&DOCKS, "dock", &deployment)
        };
        dock("openyurt/yurt-iot-dock:v1.4.0").finds("warning iot-dock", "save them");
        dock("openyurt/yurt-iot-dock:latest").passes();
    }

    #[test]
    fn edgex_data_on_an_empty_dir_is_named() {
        let pods = json!({"template": {"spec": {"volumes": [{"emptyDir": {}}]}}});
        let set = component(&json!({"workload": {"workloadTemplate": {"deploymentTemplate": {"spec": pods}}}}));
        platform(&running()).with(&APP_SETS, "pa-edgex-core-data", &set).passes();
        platform(&running()).with(&APP_SETS, "pa-edgex-redis", &set).finds("warning edgex-data", "erases");
        CheckFixture::ours(CHECKS)
            .with(&APP_SETS, "pa-edgex-redis", &set)
            .finds("warning edgex-data", "Moving an older");
    }

    #[test]
    fn a_platform_admin_needs_its_pools_its_release_and_its_framework() {
        let check = "warning platform-admins";
        platform(&json!({"version": "napa"})).finds(check, "no pool");
        platform(&json!({"version": "", "nodepools": ["a"]})).finds(check, "no release");
        without_framework(&running()).finds(check, "is gone");
        platform(&json!({"version": "napa", "poolName": "a"})).passes();
    }

    #[test]
    fn components_under_old_names_or_in_dropped_pools_are_named() {
        let with = |name, spec| platform(&running()).with(&APP_SETS, name, &component(&spec));
        with("edgex-ui", json!({})).finds("warning edgex-leftovers", "home/edgex-ui");
        with("pa-edgex-core-data", json!({"pools": ["a", "b"]})).finds("warning edgex-leftovers", "pool b");
    }
}
