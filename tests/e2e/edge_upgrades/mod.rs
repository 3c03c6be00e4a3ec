//! Edge upgrades.
