//! Hub leaders.
