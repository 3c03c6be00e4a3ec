//! What the controllers that upgrade one pod on each node share.
