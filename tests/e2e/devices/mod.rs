//! The device controller.
