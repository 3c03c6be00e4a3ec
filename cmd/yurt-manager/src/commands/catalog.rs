//! `yurt-manager catalog`: the declarations as JSON, from which the chart's data and the reference pages are generated.

use anyhow::Result;
use clap::{Arg, ArgMatches, Command, FromArgMatches};
use serde_json::{Value, json};
use yurt_api::{keys, reason::Reports};
use yurt_runtime::{Grant, ManagerSettings, admission::AdmissionPhase, cache::WatchSource, flags};

use crate::{
    cli::{self, Options},
    controllers,
};

pub(super) const NAME: &str = "catalog";

pub(super) fn command() -> Command {
    cli::with_manager_flags(Command::new(NAME).hide(true), &[])
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let options = Options::from_arg_matches(matches)?;
    let (install, _) = options.install(matches)?;
    let names = controllers::all().map(|registration| registration.name).collect();
    let settings = ManagerSettings { user: install.user.clone(), ..options.settings(names) };
    let mut described = Vec::new();
    for registration in controllers::all() {
        let declaration = registration.enable(matches, &settings)?.declaration;
        let entries = |phase: AdmissionPhase| -> Vec<Value> {
            let hooks = declaration.hooks.iter().filter(|hook| hook.phase == phase);
            hooks.map(|hook| install.endpoint.entry(hook)).collect()
        };
        let gauges = declaration
            .gauges
            .iter()
            .map(|gauge| json!({"name": gauge.name, "help": gauge.help, "labels": gauge.labels}));
        let user_roles = declaration
            .user_roles
            .iter()
            .map(|role| json!({"name": role.name, "rules": yurt_install::rules(&role.grants).remove(&None)}));
        let mut when_off = Vec::new();
        for stand_in in registration.stand_ins {
            when_off.extend(install.grants_for(&stand_in.enable(matches, &settings)?.declaration));
        }
        described.push(json!({
            "name": registration.name,
            "aliases": registration.aliases,
            "role": format!("{:?}", registration.role),
            "about": registration.about,
            "flags": describe(registration.flags()),
            "rbac": rules(&install.grants_for(&declaration)),
            "idleRbac": rules(&install.idle_grants_for(&declaration)),
            "prerequisites": declaration.prerequisites().map(object_of).collect::<Vec<_>>(),
            "offRbac": rules(&when_off),
            "userRoles": user_roles.collect::<Vec<_>>(),
            "mutating": entries(AdmissionPhase::Mutating),
            "validating": entries(AdmissionPhase::Validating),
            "gauges": gauges.collect::<Vec<_>>(),
        }));
    }
    let kinds = controllers::all().flat_map(|registration| registration.defines);
    let crds = kinds.map(|custom| custom.definition(&Value::Null));
    let catalog = json!({
        "flags": describe(flags::of::<Options>()),
        "rbac": rules(&install.base_grants()),
        "uninstallRbac": rules(&super::prepare_uninstall::uninstall(&options, matches)?.grants()),
        "controllers": described,
        "crds": crds.collect::<Vec<_>>(),
        "keys": keys::all().collect::<Vec<_>>(),
        "reporters": reporters(),
    });
    super::print(&format!("{catalog:#}\n"))
}

/// Everything that reports conditions or reasons, with those that it does.
fn reporters() -> Vec<Value> {
    let of_controllers = controllers::all().flat_map(|registration| {
        // Its first alias is the short name that users type.
        let name = registration.aliases.first().unwrap_or(&registration.name);
        let own_and_stand_ins = std::iter::once(registration).chain(registration.stand_ins);
        own_and_stand_ins.flat_map(|it| it.reports).map(move |reports| (*name, *reports))
    });
    let others = [
        ("any controller", yurt_runtime::reasons::REPORTS),
        ("the webhook server", yurt_webhook::reasons::REPORTS),
        ("iot-dock", yurt_iot_dock::reasons::REPORTS),
    ];
    let describe = |(name, Reports { conditions, reasons }): (&str, &Reports)| {
        let conditions: Vec<_> = conditions.iter().map(|it| json!({"name": it.name, "about": it.about})).collect();
        let reasons: Vec<_> =
            reasons.iter().map(|it| json!({"name": it.name, "about": it.about, "severity": it.severity})).collect();
        json!({"name": name, "conditions": conditions, "reasons": reasons})
    };
    of_controllers.chain(others).map(describe).collect()
}

fn object_of(source: &WatchSource) -> Value {
    let Grant { kind, namespace, name, .. } = source.grant();
    json!({"apiVersion": kind.api_version(), "kind": kind.name, "namespace": namespace, "name": name})
}

fn rules(grants: &[Grant]) -> Vec<Value> {
    yurt_install::rules(grants)
        .into_iter()
        .map(|(namespace, rules)| json!({"namespace": namespace, "rules": rules}))
        .collect()
}

fn describe(declared: Vec<Arg>) -> Vec<Value> {
    let command = flags::add(Command::new(NAME), declared);
    let described = command.get_arguments().filter(|flag| !flag.is_hide_set()).map(|flag| {
        let defaults: Vec<_> = flag.get_default_values().iter().map(|value| value.to_string_lossy()).collect();
        json!({
            "name": flag.get_long(),
            "value": flag.get_value_names().and_then(<[_]>::first).map(ToString::to_string),
            "default": defaults.join(","),
            "help": flag.get_help().map(ToString::to_string),
        })
    });
    described.collect()
}
