//! The device controller that runs at a site.
