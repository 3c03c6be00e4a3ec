//! This manager beside OpenYurt's: the same results, and taking over from it.

mod fleet;
mod handover;
mod same_objects;
