//! YurtAppDaemon.
