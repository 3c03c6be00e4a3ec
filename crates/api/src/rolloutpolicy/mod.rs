//! RolloutPolicy.
