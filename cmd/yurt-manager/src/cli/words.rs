//! Tells subcommands from flags and their values, in a command line that may be mistyped or unfinished.

use std::ffi::OsString;

use clap::{Arg, Command};

/// The deepest subcommand that `words` name, the words that name it, and all the others in their order.
pub(super) fn split_subcommands(root: &Command, mut words: Vec<OsString>) -> (&Command, Vec<OsString>, Vec<OsString>) {
    let (mut command, mut names) = (root, Vec::new());
    while let Some(index) = first_positional(command, &words)
        && let Some(subcommand) = command.find_subcommand(&words[index])
    {
        command = subcommand;
        names.push(words.remove(index));
    }
    (command, names, words)
}

/// The index of the first word before `--` that is not a flag, a flag's value or empty.
pub(super) fn first_positional(command: &Command, words: &[OsString]) -> Option<usize> {
    let mut words = words.iter().map(|word| word.to_string_lossy()).enumerate().peekable();
    while let Some((index, word)) = words.next().filter(|(_, word)| word != "--") {
        if !word.is_empty() && !word.starts_with('-') {
            return Some(index);
        }
        if flag_awaiting_value(command, &word).is_some() {
            words.next();
        } else if word.strip_prefix("--").is_some_and(|name| !name.contains('=') && long(command, name).is_none()) {
            // An unknown flag may have a value. The parser will complain of the flag, which is the real mistake.
            words.next_if(|(_, next)| !next.starts_with('-') && command.find_subcommand(&**next).is_none());
        }
    }
    None
}

/// The flag that `word` ends in, if the next word is its value.
pub(super) fn flag_awaiting_value<'c>(command: &'c Command, word: &str) -> Option<&'c Arg> {
    let takes_next_word = |flag: &&Arg| flag.get_action().takes_values() && !flag.is_require_equals_set();
    if let Some(name) = word.strip_prefix("--") {
        return long(command, name).filter(takes_next_word);
    }
    // In `-An shop` the value follows, and in `-nshop` it is attached.
    let mut letters = word.strip_prefix('-')?.chars();
    let short = |letter| find(command, &|flag| flag.get_short() == Some(letter));
    let flag = letters.by_ref().filter_map(short).find(takes_next_word)?;
    letters.next().is_none().then_some(flag)
}

pub(super) fn long<'c>(command: &'c Command, name: &str) -> Option<&'c Arg> {
    find(command, &|flag| {
        flag.get_long() == Some(name) || flag.get_all_aliases().is_some_and(|all| all.contains(&name))
    })
}

/// A flag of `command`, or else of a subcommand that may be named later in the line.
fn find<'c>(command: &'c Command, is_it: &dyn Fn(&Arg) -> bool) -> Option<&'c Arg> {
    let own = command.get_arguments().find(|flag| is_it(flag));
    own.or_else(|| command.get_subcommands().find_map(|subcommand| find(subcommand, is_it)))
}
