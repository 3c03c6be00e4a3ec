//! What is wrong with an install, and the cure.
//!
//! [`Site::find`] locates the manager, [`Facts::gather`] reads the cluster once, and [`diagnose`] judges what was read.
//! Only the first two do I/O, and they send nothing but GETs to the API server. What becomes of existing objects at a
//! takeover is not guessed: the real planners are rehearsed on a copy in memory.

mod checks;
mod facts;
mod gather;
mod kinds;
mod rehearsal;
mod report;
mod site;
#[cfg(test)]
mod tests;

pub use checks::diagnose;
pub use facts::{Facts, Intent};
pub use kinds::grants;
pub use report::Report;
pub use site::Site;
