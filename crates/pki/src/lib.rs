//! Keys, certificates and small certificate authorities, in the PEM forms that Go programs read and write.

mod authority;
mod certificate;
mod key;

pub use authority::{Authority, CLOCK_SKEW};
pub use certificate::Certificate;
pub use key::PrivateKey;
