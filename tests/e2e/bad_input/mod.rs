//! Invalid objects, limits and slow clients.
