//! `yurt-manager status`.
