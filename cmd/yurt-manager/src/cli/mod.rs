//! The command line, of the manager and of the kubectl plugin.

mod ignored;
mod lease;
mod options;
pub(crate) mod plugin;
pub(crate) mod plugin_completion;
mod program;
mod selection;
#[cfg(test)]
mod tests;
mod words;

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Command, builder::PossibleValuesParser, error::ErrorKind, value_parser};
use yurt_runtime::{Registration, flags};

pub(crate) use self::{
    ignored::{flags as ignored_flags, report_ignored},
    options::{ListenAddress, Options},
    program::Program,
};
use crate::{commands, controllers};

const NAME: &str = "yurt-manager";
/// Puts a flag after those that a subcommand declares itself.
const AFTER_OWN_FLAGS: usize = 100;

pub(crate) fn command() -> Command {
    // A chart that renders an empty value can leave an empty argument.
    let empty = Arg::new("empty").hide(true).action(ArgAction::Append).value_parser(PossibleValuesParser::new([""]));
    without_positionals().arg(empty)
}

/// Parses the arguments of `yurt-manager`. Any word that is not a flag or empty is taken for a subcommand.
pub(crate) fn parse(arguments: &[OsString]) -> Result<ArgMatches, clap::Error> {
    let mut root = command().no_binary_name(true);
    match words::first_positional(&root, arguments).map(|index| (index, &arguments[index])) {
        // Only a command without positional arguments suggests the nearest subcommand.
        Some((_, word)) if root.find_subcommand(word).is_none() => {
            without_positionals().no_binary_name(true).try_get_matches_from([word])
        }
        Some((1.., word)) => {
            let message = format!("put the subcommand first, and its flags after it: {NAME} {} …", word.display());
            Err(root.error(ErrorKind::ArgumentConflict, message))
        }
        _ => root.try_get_matches_from(arguments),
    }
}

fn without_positionals() -> Command {
    let root = Command::new(NAME)
        .bin_name(NAME)
        .about("Runs the cloud side of a Kubernetes edge fleet")
        .args_conflicts_with_subcommands(true)
        .args_override_self(true)
        .disable_help_subcommand(true)
        .after_help(format!(
            "{}\n\nExample:\n  yurt-manager --controllers=nodepool,yurtappset --apply-crds",
            controller_list()
        ));
    flags::add(root, manager_flags()).subcommands(commands::subcommands())
}

/// Lets a subcommand accept every flag of the manager, so that one list of arguments serves both. Its help lists only
/// those in `shown`.
pub(crate) fn with_manager_flags(command: Command, shown: &[&str]) -> Command {
    let all = manager_flags().map(|flag| {
        let is_shown = flag.get_long().is_some_and(|name| shown.contains(&name));
        flag.hide(!is_shown).display_order(AFTER_OWN_FLAGS)
    });
    // The last of a repeated flag wins, so that a chart's extra arguments can override its own.
    flags::add(command.args_override_self(true), all)
}

/// Adds kubectl's `-A`, in each of its spellings, to a subcommand that looks at every namespace by default.
pub(crate) fn with_all_namespaces(command: Command) -> Command {
    let flag = Arg::new("all_namespaces").long("all-namespaces").short('A').value_parser(value_parser!(bool));
    flags::add(command, [flag.hide_default_value(true).help("Look at every namespace, which is the default")])
}

fn manager_flags() -> impl Iterator<Item = Arg> {
    let of_controllers =
        controllers::all().flat_map(Registration::flags).map(|flag| flag.help_heading("Controllers' options"));
    flags::of::<Options>().into_iter().chain(of_controllers).chain(ignored_flags())
}

fn controller_list() -> String {
    let lines = controllers::all().map(|controller| {
        format!("  {:<31}{}", controller.aliases.first().unwrap_or(&controller.name), controller.about)
    });
    format!("Controllers and independent webhooks:\n{}", lines.collect::<Vec<_>>().join("\n"))
}
