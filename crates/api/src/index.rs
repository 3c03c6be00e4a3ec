use smol_str::SmolStr;

use crate::{Meta, Object};

/// A way to find records of type `R` by something other than their key. Declare it as a `static`.
pub struct Index<R>(IndexValues<R>);

enum IndexValues<R> {
    OfObject(fn(&Object<R>) -> Vec<SmolStr>),
    OfMetadata(fn(&Meta) -> Vec<SmolStr>),
}

impl<R> Index<R> {
    /// `values` gives the texts under which an object is found. An object that cannot be read may belong under any of
    /// them.
    pub const fn new(values: fn(&Object<R>) -> Vec<SmolStr>) -> Self {
        Self(IndexValues::OfObject(values))
    }

    /// Prefer this where metadata is enough. An object whose body cannot be read then holds up only the plans that
    /// would have found it.
    pub const fn of_metadata(values: fn(&Meta) -> Vec<SmolStr>) -> Self {
        Self(IndexValues::OfMetadata(values))
    }

    pub fn values(&self, object: &Object<R>) -> Vec<SmolStr> {
        match self.0 {
            IndexValues::OfObject(values) => values(object),
            IndexValues::OfMetadata(values) => values(&object.meta),
        }
    }

    /// Whether an object of which only the metadata is known may belong under `value`.
    pub fn may_file(&self, meta: &Meta, value: &str) -> bool {
        match self.0 {
            IndexValues::OfObject(_) => true,
            IndexValues::OfMetadata(values) => values(meta).iter().any(|found| found == value),
        }
    }
}
