//! An EdgeX for tests, which can be made to fail.
