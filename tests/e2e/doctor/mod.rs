//! `yurt-manager doctor`.
