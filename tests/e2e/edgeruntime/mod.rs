//! edgeruntime.
