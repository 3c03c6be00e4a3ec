//! envbinding.
