//! Autonomy.
