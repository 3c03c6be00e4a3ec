//! What the controllers would do to a live cluster.
