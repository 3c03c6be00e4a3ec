//! `yurt-manager completions`.

use anyhow::Result;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use clap_complete::Shell;

use crate::cli::{self, Program, plugin};

pub(crate) const NAME: &str = "completions";

#[derive(Args)]
struct Flags {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(super) fn command() -> Command {
    Flags::augment_args(Command::new(NAME)).about("Print a script that completes commands and flags").after_help(
        "Examples:\n  yurt-manager completions bash > ~/.local/share/bash-completion/completions/yurt-manager\n  \
         yurt-manager completions zsh > ~/.zfunc/_yurt-manager\n  \
         yurt-manager completions fish > ~/.config/fish/completions/yurt-manager.fish",
    )
}

/// The plugin's script completes `kubectl-yurt`. `kubectl yurt` is for kubectl's own script, which asks the plugin.
pub(super) fn run(program: Program, matches: &ArgMatches) -> Result<()> {
    let mut offered = as_in_help(&if program == Program::Manager { cli::command() } else { plugin::command() });
    let name = offered.get_name().to_owned();
    // Into memory first: the generator panics if its output is closed early.
    let mut script = Vec::new();
    clap_complete::generate(Flags::from_arg_matches(matches)?.shell, &mut offered, &name, &mut script);
    // In bash's script it spells the hyphen of our name in two ways, and no subcommand's flags would complete.
    super::print(&String::from_utf8_lossy(&script).replace(&name.replace('-', "__subcmd__"), &name.replace('-', "__")))
}

/// Only what `--help` lists. The generator would also offer the flags that are accepted and ignored.
fn as_in_help(command: &Command) -> Command {
    let bare = Command::new(command.get_name().to_owned()).disable_help_subcommand(true);
    bare.about(command.get_about().cloned().unwrap_or_default())
        .args(command.get_arguments().filter(|flag| !flag.is_hide_set()))
        .subcommands(command.get_subcommands().filter(|sub| !sub.is_hide_set()).map(as_in_help))
}
