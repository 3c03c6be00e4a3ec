//! PlatformAdmin.
