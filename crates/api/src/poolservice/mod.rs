//! PoolService.
