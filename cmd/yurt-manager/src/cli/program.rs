//! The one binary is three programs, told apart by the name that it is called by.

use std::{
    ffi::{OsStr, OsString},
    path::Path,
};

use super::{plugin, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Program {
    /// `yurt-manager`, and any name but those below.
    Manager,
    /// `kubectl-yurt`, which kubectl runs for `kubectl yurt`.
    Plugin,
    /// `kubectl_complete-yurt`, which kubectl asks how a `kubectl yurt` command line may go on.
    PluginCompletion,
}

impl Program {
    /// A plugin that is installed under another name, such as `kubectl-fleet`, must start no manager either.
    pub(crate) fn called_as(path: &OsStr) -> Self {
        match Path::new(path).file_name().unwrap_or_default().to_string_lossy() {
            name if name.starts_with("kubectl-") => Self::Plugin,
            name if name.starts_with("kubectl_complete-") => Self::PluginCompletion,
            _ => Self::Manager,
        }
    }

    /// kubectl takes flags before its verb, as in `kubectl -A get pods`. The parser wants them after the subcommand.
    pub(crate) fn arrange(self, arguments: Vec<OsString>) -> Vec<OsString> {
        if self != Self::Plugin {
            return arguments;
        }
        let root = plugin::command();
        let (command, mut arranged, mut rest) = words::split_subcommands(&root, arguments);
        // A mistyped subcommand goes first too, so that the parser complains of it and not of a flag before it.
        if let Some(index) = words::first_positional(command, &rest).filter(|_| command.has_subcommands()) {
            arranged.extend(rest.split_off(index));
        } else {
            arranged.extend(rest);
        }
        arranged
    }
}
