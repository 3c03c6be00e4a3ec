//! Every controller under faults.
