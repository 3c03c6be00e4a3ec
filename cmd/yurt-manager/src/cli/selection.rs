//! Which controllers and independent webhooks run.

use anyhow::{Result, bail};
use yurt_runtime::{ControllerRole, Registration};

use crate::controllers;

pub(super) const DEFAULT: &str = "-nodelifecycle,*";

pub(super) struct ChosenControllers {
    pub(super) enabled: Vec<&'static Registration>,
    /// Those of them that the list names, and does not merely cover with `*`.
    pub(super) named: Vec<&'static str>,
    /// The stand-ins of the controllers that the list switches off by name.
    pub(super) granted_stand_ins: Vec<&'static Registration>,
    /// The stand-ins of those that it does not mention.
    pub(super) other_stand_ins: Vec<&'static Registration>,
    /// What was asked for and will not happen.
    pub(super) remarks: Vec<String>,
}

pub(super) fn choose(controller_list: &[String], disabled_webhooks: &[String]) -> Result<ChosenControllers> {
    // An unknown name here is no error, so another letter case would leave the webhook on.
    let disabled: Vec<String> = disabled_webhooks.iter().map(|name| name.to_lowercase()).collect();
    let (mut list, disabled) = (items(controller_list), items(&disabled));
    if list.is_empty() {
        list = DEFAULT.split(',').collect();
    }
    let (webhooks, controllers): (Vec<&Registration>, Vec<&Registration>) =
        controllers::all().partition(|found| found.role == ControllerRole::IndependentWebhook);
    let known: Vec<&str> = controllers.iter().flat_map(|found| found.names()).collect();
    for name in list.iter().filter(|item| **item != "*").map(|item| item.strip_prefix('-').unwrap_or(item)) {
        if !known.contains(&name) {
            let nearest = known.iter().min_by_key(|known| strsim::damerau_levenshtein(known, &name.to_lowercase()));
            bail!("{name:?} is not in the list of known controllers; did you mean {:?}?", nearest.unwrap_or(&""));
        }
    }

    let is_on = |names: &[&str], role: ControllerRole| {
        let first_mention = list.iter().find(|item| names.contains(&item.strip_prefix('-').unwrap_or(item)));
        first_mention.map_or(role == ControllerRole::Controller && list.contains(&"*"), |item| !item.starts_with('-'))
    };
    let unknown =
        disabled.iter().filter(|name| **name != "*" && !webhooks.iter().any(|webhook| webhook.name == **name));
    let remarks = unknown.map(|name| format!("--disable-independent-webhooks: there is no webhook {name:?}")).collect();

    let is_named = |found: &&&Registration| is_on(&found.names().collect::<Vec<_>>(), ControllerRole::OptIn);
    let named = controllers.iter().filter(is_named).map(|found| found.name).collect();
    let (mut granted_stand_ins, mut other_stand_ins) = (Vec::new(), Vec::new());
    for off in controllers.iter().filter(|found| !is_on(&found.names().collect::<Vec<_>>(), found.role)) {
        let is_mentioned = off.names().any(|name| list.iter().any(|item| item.strip_prefix('-') == Some(name)));
        if is_mentioned { &mut granted_stand_ins } else { &mut other_stand_ins }.extend(off.stand_ins);
    }
    let controllers = controllers.iter().filter(|found| is_on(&found.names().collect::<Vec<_>>(), found.role));
    let webhooks = webhooks.iter().filter(|webhook| !disabled.contains(&"*") && !disabled.contains(&webhook.name));
    Ok(ChosenControllers {
        enabled: controllers.chain(webhooks).copied().collect(),
        named,
        granted_stand_ins,
        other_stand_ins,
        remarks,
    })
}

fn items(list: &[String]) -> Vec<&str> {
    list.iter().map(|item| item.trim()).filter(|item| !item.is_empty()).collect()
}
