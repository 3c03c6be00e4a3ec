//! The TLS server for admission and conversion.
