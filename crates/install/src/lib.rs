//! The objects that an install needs, derived from the declarations.
