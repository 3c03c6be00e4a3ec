//! What is wrong with an install, and the cure.

mod kinds;

pub use kinds::grants;
