//! The one rule for what may be printed or recorded of a user's object. Nothing here does I/O.
//!
//! A *value* is text that is handed to a program: a variable's value, an argument, a command, a probe's header, an entry
//! of a ConfigMap, or a parameter whose meaning we do not know. It is found by where it stands, and is hidden unless the
//! user asks for it. A Secret's data is always hidden. Names, images, replicas and labels stay readable.
//!
//! - To show objects or their differences, [`mask`] them, compare them, and print what [`shown`] gives.
//! - To repeat what another program said, pass it through [`message`], [`refusal`] or [`container_message`].
//!
//! `text_role` decides what the text at each place in an object is for, and `passwords` catches secrets in other places.

mod known;
mod mask;
mod message;
mod passwords;
#[cfg(test)]
mod tests;
mod text_role;

pub use self::{
    known::KnownValues,
    mask::{is_masked, mask, shown},
    message::{container_message, is_denial, message, refusal, without_literals},
};

/// Stands for what is not shown.
pub const HIDDEN: &str = "(hidden)";

/// Whether the user has asked to see values. Secrets are hidden either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ValueVisibility {
    #[default]
    Hidden,
    Shown,
}
