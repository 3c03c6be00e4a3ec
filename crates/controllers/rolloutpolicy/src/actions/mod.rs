//! All that concerns a RolloutAction apart from carrying it out, which its workload's controller does.
//!
//! `admission` lets one in, with the `rights` of its author and the `revisions` that it may name, and adds `warnings`.
//! `unanswered` says why nothing comes of one, and `pruning` deletes those that are old.

mod admission;
mod doctor;
mod pruning;
mod revisions;
mod rights;
mod status_rows;
#[cfg(test)]
mod tests;
mod unanswered;
mod warnings;

use yurt_api::rolloutaction::KIND;
use yurt_runtime::{Declaration, Grant, Verb};

pub(crate) use self::{
    doctor::{DOCTOR_CHECK, ROLLBACK_CHECK},
    status_rows::STATUS_KIND,
};

pub(crate) fn declare(declaration: Declaration) -> Declaration {
    declaration
        .hook(admission::mutation())
        .hook(warnings::add(admission::validation()))
        .may(Grant::access_reviews())
        .user_roles(rights::roles())
        .reconciler(unanswered::reconciler())
        .may(Grant::status(KIND))
        .reconciler(pruning::reconciler())
        .may(Grant::new(&[Verb::Delete], KIND))
}
