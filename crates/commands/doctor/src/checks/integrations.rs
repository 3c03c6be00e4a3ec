//! What the manager adopts from others: EdgeX, KubeEdge's CloudCore and KubeVela's bindings.

use serde_json::Value;
use yurt_api::{json, kind::DEPLOYMENT};

use super::Findings;
use crate::{
    Facts,
    facts::{Installed, Seen, label, name, namespace, title},
    kinds::{APP_SET, ENV_BINDING, PLATFORM_ADMIN},
};

pub(super) fn old_docks(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let is_old = |container: &Value| json::text(&container["image"]).contains("yurt-iot-dock:v1.4.");
    let runs_old = |dock: &&Value| json::items(&dock["spec"]["template"]["spec"]["containers"]).iter().any(is_old);
    found.warn(
        "When a yurt-iot-dock v1.4 is stopped, it deletes every Device, DeviceService and DeviceProfile in its namespace",
        facts.docks.all()?.iter().filter(runs_old).map(|dock| title(DEPLOYMENT, dock)),
        "Before anything replaces its pod, save them: `kubectl get devices,deviceservices,deviceprofiles -A -o yaml`. \
         Then change its image in ConfigMap platformadmin-framework.",
    );
    Ok(())
}

pub(super) fn edgex_data(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let is_volatile = |set: &&Value| {
        // The second place is v1alpha1's.
        let templates = [&set["spec"]["workload"]["workloadTemplate"], &set["spec"]["workloadTemplate"]];
        let pods = templates.map(|template| &template["deploymentTemplate"]["spec"]["template"]["spec"]);
        let mut volumes = pods.into_iter().flat_map(|pod| json::items(&pod["volumes"]));
        // A long name is shortened, so the label has to tell.
        let runs = |component: &str| {
            name(set).ends_with(component)
                || templates.iter().any(|template| label(&template["deploymentTemplate"], "app") == component)
        };
        let is_data = |volume: &Value| {
            (runs("edgex-redis") && volume["name"].as_str().is_none_or(|name| name == "db-data"))
                || (runs("edgex-kuiper") && volume["name"] == "kuiper-data")
        };
        volumes.any(|volume| is_data(volume) && volume["emptyDir"].is_object())
    };
    found.warn(
        "These EdgeX components keep their data in an emptyDir, so anything that replaces a pod erases its pool's data",
        components(facts)?.filter(is_volatile).map(|set| title(APP_SET, set)),
        if facts.installed() == Ok(Installed::Upstream) {
            "Take over only while the check `restarts` passes, and leave its entry in the framework ConfigMap as it is."
        } else {
            "Save each pool's data, give the entry in ConfigMap platformadmin-framework a claim named like \
             `edgex-redis-{{nodepool-name}}`, which restarts the pods, and load the data again. The commands are in \
             docs/how-to/iot.md, under \"Moving an older platform's data\"."
        },
    );
    Ok(())
}

pub(super) fn platform_admins(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let (platforms, frameworks) = (facts.platforms.all()?, facts.frameworks.all()?);
    let named = |platform| title(PLATFORM_ADMIN, platform);
    let is_blank =
        |platform: &&Value| pools(platform).is_empty() || json::text(&platform["spec"]["version"]).is_empty();
    found.warn(
        "These PlatformAdmins name no pool or no release, as happens after an upgrade from v1.5, and are left alone",
        platforms.iter().filter(is_blank).map(named),
        "Set spec.nodepools and spec.version to what is running.",
    );
    let sets: Vec<&Value> = components(facts)?.collect();
    let has_lost_it = |platform: &&Value| {
        !frameworks.iter().any(|framework| namespace(framework) == namespace(platform))
            && sets.iter().any(|set| is_owned_by(set, platform))
    };
    found.warn(
        "The framework ConfigMap of these running PlatformAdmins is gone, and it is the only record of their components",
        platforms.iter().filter(has_lost_it).map(named),
        "Restore ConfigMap platformadmin-framework from a backup. One made from the catalogue may differ from what runs.",
    );
    Ok(())
}

pub(super) fn edgex_leftovers(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let (mut twins, mut stale) = (Vec::new(), Vec::new());
    for set in components(facts)? {
        let owners: Vec<&Value> = facts.platforms.all()?.iter().filter(|owner| is_owned_by(set, owner)).collect();
        if owners.is_empty() || owners.iter().any(|owner| pools(owner).is_empty()) {
            continue;
        }
        let has_new_name = |owner: &&Value| format!("{}-{}", name(owner), name(set));
        let is_twin = |other: &Value| {
            namespace(other) == namespace(set) && owners.iter().any(|it| has_new_name(it) == name(other))
        };
        if components(facts)?.any(is_twin) {
            twins.push(title(APP_SET, set));
        }
        let listed = json::items(&set["spec"]["pools"]).iter().map(json::text);
        let dropped = listed.filter(|pool| !owners.iter().any(|owner| pools(owner).contains(pool)));
        stale.extend(dropped.map(|pool| format!("{}: pool {pool}", title(APP_SET, set))));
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

/// The YurtAppSets that PlatformAdmins have made.
fn components(facts: &Facts) -> Seen<impl Iterator<Item = &Value>> {
    Ok(facts.app_sets.all()?.iter().filter(|set| !label(set, "iot.openyurt.io/generate").is_empty()))
}

fn pools(platform: &Value) -> Vec<&str> {
    let listed = json::items(&platform["spec"]["nodepools"]).iter().chain([&platform["spec"]["poolName"]]);
    listed.map(json::text).filter(|pool| !pool.is_empty()).collect()
}

fn is_owned_by(object: &Value, owner: &Value) -> bool {
    json::items(&object["metadata"]["ownerReferences"]).iter().any(|it| it["uid"] == owner["metadata"]["uid"])
}

pub(super) fn cloud_core(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let foreign = facts.cloud_cores.all()?.iter().filter(|it| label(it, "fleet.yurtmanager.io/edgeruntime").is_empty());
    found.warn(
        "This CloudCore will be adopted when the edge runtime is switched on",
        foreign.map(|deployment| title(DEPLOYMENT, deployment)),
        "Run `yurt-manager plan` on the ClusterConfiguration first: a field that differs from what runs restarts it.",
    );
    Ok(())
}

pub(super) fn env_bindings(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let tracked = facts.env_bindings.all()?.iter().filter(|binding| binding["status"]["resourceTracker"].is_object());
    found.warn(
        "KubeVela delivered these bindings. What its ResourceTracker owns is not adopted, and would run twice",
        tracked.map(|binding| title(ENV_BINDING, binding)),
        "Stop KubeVela's controller. Once this manager has delivered them, delete the ResourceTracker.",
    );
    Ok(())
}
