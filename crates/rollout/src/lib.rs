//! Which pools may move now.
