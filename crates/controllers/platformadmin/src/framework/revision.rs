//! Which entries the framework has. An entry that stays is never touched.

use std::collections::{BTreeMap, BTreeSet};

use yurt_api::{Key, yurtappset::YurtAppSet};
use yurt_kubernetes::cached::config_map::ConfigMap;

use super::{ComponentEntry, ConfigMapEntry, Framework, NAME};
use crate::{
    catalogue::{self, COMMON_VARIABLES},
    children::{self, ChildPlanner, is_child, services::Service, sets},
    dock,
    platforms::ActivePlatform,
};

/// The framework with an entry for each component that is wanted and can be had. It loses no entry if it
/// `is_frozen`, as it is while a paused PlatformAdmin owns it.
pub(crate) fn revise(
    found: Option<&Framework>,
    planner: &ChildPlanner<'_>,
    is_frozen: bool,
    dock_image: &str,
) -> Framework {
    let (platforms, namespace) = (planner.platforms, planner.namespace);
    let wanted: BTreeSet<&str> =
        platforms.active.iter().flat_map(|user| &user.components).map(String::as_str).collect();
    let mut framework =
        found.cloned().unwrap_or_else(|| Framework { config_maps: config_maps(planner), ..Framework::default() });
    // A component of the user's own is written here before a spec can name it, so it stays until it has run.
    framework.components.retain(|entry| {
        is_frozen
            || wanted.contains(&*entry.name)
            || !(catalogue::knows(&entry.name) || has_objects(planner, &entry.name))
    });

    let own = wanted.iter().copied().filter(|name| !catalogue::knows(name));
    let in_order = own.chain(catalogue::names().filter_map(|name| wanted.get(name).copied()));
    let missing: Vec<&str> = in_order.filter(|name| framework.entry(name).is_none()).collect();
    // What runs comes first, so that the rest is rendered for the release that is installed.
    framework.components.extend(missing.iter().filter_map(|name| running(planner, name, &platforms.users_of(name))));
    for name in missing {
        let users = platforms.users_of(name);
        let Some(user) = users.first().filter(|_| framework.entry(name).is_none() && !framework.is_secure()) else {
            continue;
        };
        let release = framework.release().unwrap_or(user.release);
        framework.components.extend(if name == dock::NAME {
            dock::entry(namespace, release, dock_image, planner.view.server_minor_version())
        } else {
            catalogue::entry(name, release, &user.object.spec.image_registry)
        });
    }
    framework
}

fn config_maps(planner: &ChildPlanner<'_>) -> Vec<ConfigMapEntry> {
    let existing = children::list::<ConfigMap>(planner.view, planner.namespace);
    let existing = existing.iter().filter(|map| map.meta.name() != NAME);
    let mut all: Vec<ConfigMapEntry> =
        existing.map(|map| ConfigMapEntry::new(map.meta.name(), map.data.clone())).collect();
    if !all.iter().any(|map| map.name() == COMMON_VARIABLES) {
        all.push(ConfigMapEntry::new(COMMON_VARIABLES, BTreeMap::new()));
    }
    all
}

fn service(planner: &ChildPlanner<'_>, component: &str) -> Option<serde_json::Value> {
    let service = planner.view.get::<Service>(Key::new(planner.namespace, component))?;
    is_child::<Service>(&service.meta).then(|| service.stated_spec())
}

fn has_objects(planner: &ChildPlanner<'_>, component: &str) -> bool {
    let all = children::list::<YurtAppSet>(planner.view, planner.namespace);
    service(planner, component).is_some() || all.iter().any(|set| sets::component_of(set) == Some(component))
}

/// The entry of a component that runs and has lost its own. The catalogue's would restart it.
fn running(planner: &ChildPlanner<'_>, component: &str, users: &[&ActivePlatform]) -> Option<ComponentEntry> {
    let deployment = users.iter().find_map(|user| {
        let name = sets::name_of(planner.view, user.meta(), component);
        let set = planner.view.get::<YurtAppSet>(Key::new(planner.namespace, &name))?;
        sets::template_of(&set).filter(|_| is_child::<YurtAppSet>(&set.meta) && !set.meta.terminating).cloned()
    });
    let service = service(planner, component);
    // A Service alone does not make one of the catalogue's components: its set may be about to be created.
    (deployment.is_some() || (service.is_some() && !catalogue::knows(component)))
        .then(|| ComponentEntry::new(component, service, deployment))
}
