//! Answers kubectl when a shell asks it to complete `kubectl yurt …`.
//!
//! kubectl 1.26 and later run `kubectl_complete-yurt` with the words after `yurt`. The last of them is the one being
//! typed, and may be empty. The answer has a line for each candidate, with its description after a tab, and a last
//! line that tells the shell whether to offer files.

use std::{collections::BTreeSet, ffi::OsString};

use clap::{Arg, Command, ValueHint};

use super::{plugin, words};
use crate::{commands, controllers};

const OFFER_FILES: &str = ":0\n";
const OFFER_NO_FILES: &str = ":4\n";

pub(crate) fn complete(arguments: &[OsString]) -> String {
    let mut before = arguments.to_vec();
    let typed = before.pop().unwrap_or_default();
    let typed = typed.to_string_lossy();
    let mut root = plugin::command();
    root.build();
    let (command, names, rest) = words::split_subcommands(&root, before);

    if let Some(flag) = rest.last().and_then(|word| words::flag_awaiting_value(command, &word.to_string_lossy())) {
        values(Some(flag), &typed)
    } else if let Some((name, value)) = typed.strip_prefix("--").and_then(|flag| flag.split_once('=')) {
        // kubectl's shell scripts put `--name=` back before each candidate.
        values(words::long(command, name), value)
    } else if typed.starts_with('-') {
        answer(flags(command), &typed)
    } else if words::first_positional(command, &rest).is_some() {
        OFFER_NO_FILES.into()
    } else if command.has_subcommands() {
        let listed = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
        answer(listed.map(|subcommand| line(subcommand.get_name(), subcommand.get_about())), &typed)
    } else if names.first().is_some_and(|name| name == commands::ROLLOUT) {
        answer(yurt_rollout_command::short_names().into_iter().map(|kind| format!("{kind}\n")), &typed)
    } else if command.get_name() == commands::STATUS {
        let kinds = controllers::all().flat_map(|controller| controller.status_kinds);
        let plurals: BTreeSet<&str> = kinds.map(|listed| listed.kind.plural).collect();
        answer(plurals.into_iter().map(|plural| format!("{plural}\n")), &typed)
    } else {
        values(command.get_positionals().next(), &typed)
    }
}

fn flags(command: &Command) -> impl Iterator<Item = String> {
    command.get_arguments().filter(|flag| !flag.is_hide_set()).flat_map(|flag| {
        let spellings = [flag.get_long().map(|name| format!("--{name}")), flag.get_short().map(|it| format!("-{it}"))];
        spellings.into_iter().flatten().map(|spelling| line(&spelling, flag.get_help()))
    })
}

fn values(argument: Option<&Arg>, typed: &str) -> String {
    let Some(argument) = argument else { return OFFER_NO_FILES.into() };
    let names_file = argument.get_value_names().is_some_and(|names| names.iter().any(|name| name == "FILE"));
    if names_file || argument.get_value_hint() == ValueHint::AnyPath {
        return OFFER_FILES.into();
    }
    // In a list, only the last item is being typed.
    let last_item = argument.get_value_delimiter().and_then(|delimiter| typed.rfind(delimiter)).map_or(0, |at| at + 1);
    let listed = argument.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
    answer(listed.map(|value| line(&format!("{}{}", &typed[..last_item], value.get_name()), value.get_help())), typed)
}

fn line(candidate: &str, description: Option<&impl ToString>) -> String {
    description.map_or_else(|| format!("{candidate}\n"), |text| format!("{candidate}\t{}\n", text.to_string()))
}

fn answer(lines: impl Iterator<Item = String>, typed: &str) -> String {
    lines.filter(|line| line.starts_with(typed)).chain([OFFER_NO_FILES.into()]).collect()
}
