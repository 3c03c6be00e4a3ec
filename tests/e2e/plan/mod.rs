//! `yurt-manager plan`.
