//! Keys, certificates and small certificate authorities, in the PEM forms that Go programs read and write.
//!
//! An [`Authority`] is a [`Certificate`] with its [`PrivateKey`], and signs other certificates. The crate does no I/O.

mod authority;
mod certificate;
mod key;

pub use authority::{Authority, CLOCK_SKEW};
pub use certificate::Certificate;
pub use key::PrivateKey;
