//! Which entries the framework has. An entry that stays is never touched.

use std::collections::{BTreeMap, BTreeSet};

use yurt_api::{Key, yurtappset::YurtAppSet};
use yurt_kubernetes::cached::config_map::ConfigMap;

use super::{Entry, Framework, NAME, Variables};
use crate::{
    catalogue::{self, COMMON_VARIABLES},
    children::{self, Ledger, is_child, services::Service, sets},
    dock,
    roster::Platform,
};

/// The framework with an entry for each component that is wanted and can be had. A frozen one loses none.
pub(crate) fn revise(found: Option<&Framework>, ledger: &Ledger<'_>, is_frozen: bool, dock_image: &str) -> Framework {
    let (roster, namespace) = (ledger.roster, ledger.namespace);
    let wanted: BTreeSet<&str> = roster.active.iter().flat_map(|user| &user.components).map(String::as_str).collect();
    let mut framework =
        found.cloned().unwrap_or_else(|| Framework { config_maps: config_maps(ledger), ..Framework::default() });
    // A component of the user's own is written here before a spec can name it, so it stays until it has run.
    framework.components.retain(|entry| {
        is_frozen
            || wanted.contains(&*entry.name)
            || !(catalogue::knows(&entry.name) || has_objects(ledger, &entry.name))
    });

    let own = wanted.iter().copied().filter(|name| !catalogue::knows(name));
    let in_order = own.chain(catalogue::names().filter_map(|name| wanted.get(name).copied()));
    let missing: Vec<&str> = in_order.filter(|name| framework.entry(name).is_none()).collect();
    // What runs comes first, so that the rest is rendered for the release that is installed.
    framework.components.extend(missing.iter().filter_map(|name| running(ledger, name, &roster.users_of(name))));
    for name in missing {
        let users = roster.users_of(name);
        let Some(user) = users.first().filter(|_| framework.entry(name).is_none() && !framework.is_secure()) else {
            continue;
        };
        let release = framework.release().unwrap_or(user.release);
        framework.components.extend(if name == dock::NAME {
            dock::entry(namespace, release, dock_image, ledger.view.server_minor_version())
        } else {
            catalogue::entry(name, release, &user.object.spec.image_registry)
        });
    }
    framework
}

fn config_maps(ledger: &Ledger<'_>) -> Vec<Variables> {
    let existing = children::list::<ConfigMap>(ledger.view, ledger.namespace);
    let existing = existing.iter().filter(|map| map.meta.name() != NAME);
    let mut all: Vec<Variables> = existing.map(|map| Variables::new(map.meta.name(), map.data.clone())).collect();
    if !all.iter().any(|map| map.name() == COMMON_VARIABLES) {
        all.push(Variables::new(COMMON_VARIABLES, BTreeMap::new()));
    }
    all
}

fn service(ledger: &Ledger<'_>, component: &str) -> Option<serde_json::Value> {
    let service = ledger.view.get::<Service>(Key::new(ledger.namespace, component))?;
    is_child::<Service>(&service.meta).then(|| service.stated_spec())
}

fn has_objects(ledger: &Ledger<'_>, component: &str) -> bool {
    let all = children::list::<YurtAppSet>(ledger.view, ledger.namespace);
    service(ledger, component).is_some() || all.iter().any(|set| sets::component_of(set) == Some(component))
}

/// The entry of a component that runs and has lost its own. The catalogue's would restart it.
fn running(ledger: &Ledger<'_>, component: &str, users: &[&Platform]) -> Option<Entry> {
    let deployment = users.iter().find_map(|user| {
        let name = sets::name_of(ledger.view, user.meta(), component);
        let set = ledger.view.get::<YurtAppSet>(Key::new(ledger.namespace, &name))?;
        sets::template_of(&set).filter(|_| is_child::<YurtAppSet>(&set.meta) && !set.meta.terminating).cloned()
    });
    let service = service(ledger, component);
    // A Service alone does not make one of the catalogue's components: its set may be about to be created.
    (deployment.is_some() || (service.is_some() && !catalogue::knows(component)))
        .then(|| Entry::new(component, service, deployment))
}
