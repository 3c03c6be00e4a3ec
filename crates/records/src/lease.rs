//! Node Leases.
