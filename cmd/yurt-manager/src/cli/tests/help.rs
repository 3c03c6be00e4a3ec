//! Every command's help has an example that the command line accepts, and lists only the command's own flags.

use clap::{Arg, Command};

use super::arguments;
use crate::cli::{self, plugin};

/// Each command that `--help` lists, with the words that call it.
fn listed(command: &Command, called: &str) -> Vec<(String, Command)> {
    let subcommands = command.get_subcommands().filter(|sub| !sub.is_hide_set());
    let below = subcommands.flat_map(|sub| listed(sub, &format!("{called} {}", sub.get_name())));
    below.chain([(called.to_owned(), command.clone())]).collect()
}

/// What follows `program` in each example, without what the shell would keep for itself.
fn examples(command: &Command, program: &str) -> Vec<String> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let lines = help.lines().skip_while(|line| !line.starts_with("Example")).filter(|line| line.starts_with(' '));
    let arguments = |line: &str| {
        let words = line.split_once(&format!(" {program} "))?.1.split_whitespace();
        let words = words.take_while(|word| !["#", "|", ">", "&&", "||"].contains(word));
        Some(words.collect::<Vec<_>>().join(" ").replace('\'', ""))
    };
    lines.filter_map(arguments).collect()
}

#[test]
fn every_command_has_an_example_that_parses() {
    for (program, root) in [("yurt-manager", cli::command().no_binary_name(true)), ("kubectl yurt", plugin::command())]
    {
        let commands = listed(&root, program);
        assert!(commands.iter().any(|(called, _)| *called == format!("{program} cluster reset")));
        for (called, command) in commands {
            let examples = examples(&command, program);
            let calls_it = |example: &String| format!("{program} {example}").starts_with(&called);
            assert!(examples.iter().any(calls_it), "`{called} --help` has no example");
            for example in examples {
                if let Err(error) = root.clone().try_get_matches_from(arguments(&example)) {
                    panic!("`{program} {example}`: {error}");
                }
            }
        }
    }
}

#[test]
fn the_plugins_help_never_tells_the_user_to_run_the_manager() {
    for (called, _) in listed(&plugin::command(), "") {
        let help = plugin::command().try_get_matches_from(arguments(&format!("{called} --help"))).unwrap_err();
        let help = help.to_string();
        assert!(help.contains(&format!("Usage: kubectl yurt{called}")), "{help}");
        assert!(!help.replace("yurt-manager runs", "").contains("yurt-manager "), "{help}");
    }
}

#[test]
fn a_subcommand_accepts_the_managers_flags_and_lists_only_those_that_concern_it() {
    let manager = cli::command();
    for (name, expected) in [
        ("status", "kubeconfig"),
        ("plan", "kubeconfig controllers"),
        ("doctor", "kubeconfig working-namespace"),
        ("manifests", "working-namespace controllers disable-independent-webhooks webhook-port"),
        ("crds", "kubeconfig working-namespace controllers"),
        ("prepare-uninstall", "kubeconfig working-namespace leader-elect-resource-name"),
    ] {
        let subcommand = manager.find_subcommand(name).unwrap();
        let accepted = manager.get_arguments().filter_map(Arg::get_long).map(|long| {
            let found = subcommand.get_arguments().find(|flag| flag.get_long() == Some(long));
            found.unwrap_or_else(|| panic!("{name} refuses --{long}"))
        });
        let shown: Vec<_> = accepted.filter(|flag| !flag.is_hide_set()).filter_map(Arg::get_long).collect();
        assert_eq!(shown.join(" "), expected, "{name}");
    }
}
