//! YurtAppOverrider.
