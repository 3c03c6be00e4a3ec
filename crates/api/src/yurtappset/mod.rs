//! YurtAppSet.
