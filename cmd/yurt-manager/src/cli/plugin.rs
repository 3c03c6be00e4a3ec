//! `kubectl yurt`: the same subcommands, and no manager.

use std::{ffi::OsString, process::ExitCode};

use anyhow::{Result, ensure};
use clap::{Arg, ArgAction, Command};

use super::{NAME, words};
use crate::commands;

/// The file that kubectl looks for on the `PATH`.
const FILE_NAME: &str = "kubectl-yurt";
const CALLED: &str = "kubectl yurt";

pub(crate) fn command() -> Command {
    let subcommands = commands::subcommands();
    let names: Vec<String> = subcommands.iter().map(|subcommand| subcommand.get_name().to_owned()).collect();
    Command::new(FILE_NAME)
        .bin_name(CALLED)
        .no_binary_name(true)
        .about("Look after a Kubernetes edge fleet that yurt-manager runs")
        .after_help(
            "Examples:\n  kubectl yurt status -A\n  kubectl yurt plan -f set.yaml\n  \
             kubectl yurt doctor --context=production",
        )
        .arg(Arg::new("version").long("version").action(ArgAction::SetTrue).help("Print the version and exit"))
        .subcommand_required(true)
        .subcommands(subcommands.into_iter().map(|subcommand| reword_examples(subcommand, &names)))
        // It runs in a pod at a site, so it is of no use at a terminal.
        .mut_subcommand(commands::IOT_DOCK, |dock| dock.hide(true))
}

/// Makes the help of `command` and its subcommands say `kubectl yurt` before each of `names`.
fn reword_examples(mut command: Command, names: &[String]) -> Command {
    if let Some(help) = command.get_after_help().map(ToString::to_string) {
        let reword = |help: String, name| help.replace(&format!("{NAME} {name}"), &format!("{CALLED} {name}"));
        let help = names.iter().fold(help, reword);
        // A shell finds a completion script by the name of the file that it completes.
        let is_completions = command.get_name() == commands::COMPLETIONS;
        command = command.after_help(if is_completions { help.replace(NAME, FILE_NAME) } else { help });
    }
    command.mut_subcommands(|subcommand| reword_examples(subcommand, names))
}

pub(crate) fn lacks_subcommand(arguments: &[OsString]) -> bool {
    words::first_positional(&command(), arguments).is_none()
}

/// Flags without a subcommand fail, since whoever gave them may be expecting a manager to run.
pub(crate) fn print_help_or_version(arguments: &[OsString]) -> Result<ExitCode> {
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    if has("--version") {
        commands::print_version()?;
    } else {
        commands::print(&command().render_help().to_string())?;
        ensure!(
            arguments.is_empty() || has("-h") || has("--help"),
            "name one of the commands above; {CALLED} does not run the manager"
        );
    }
    Ok(ExitCode::SUCCESS)
}
