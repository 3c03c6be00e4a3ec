//! YurtStaticSet.
