//! Every command's help has an example, and the command line accepts it.

use clap::Command;

/// Each command that `--help` lists, with the words that call it.
fn listed(command: &Command, called: &str) -> Vec<(String, Command)> {
    let called = format!("{called} {}", command.get_name()).trim().to_owned();
    let below = command.get_subcommands().filter(|sub| !sub.is_hide_set()).flat_map(|sub| listed(sub, &called));
    below.chain([(called.clone(), command.clone())]).collect()
}

/// The arguments of each example, without what the shell would keep for itself.
fn examples(command: &Command) -> Vec<Vec<String>> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let lines = help.lines().skip_while(|line| !line.starts_with("Example")).filter(|line| line.starts_with(' '));
    let arguments = |line: &str| {
        let words = line.split_whitespace().take_while(|word| *word != "#").skip_while(|word| *word != "yurt-manager");
        words.take_while(|word| !["|", ">", "&&", "||"].contains(word)).map(|word| word.replace('\'', "")).collect()
    };
    lines.map(arguments).filter(|words: &Vec<String>| !words.is_empty()).collect()
}

#[test]
fn every_command_has_an_example_that_parses() {
    let commands = listed(&super::command(), "");
    assert!(commands.iter().any(|(called, _)| called == "yurt-manager cluster reset"));
    for (called, command) in commands {
        let examples = examples(&command);
        assert!(examples.iter().any(|words| words.join(" ").starts_with(&called)), "`{called} --help` has no example");
        for words in examples {
            if let Err(error) = super::command().try_get_matches_from(&words) {
                panic!("`{}`: {error}", words.join(" "));
            }
        }
    }
}
