//! Which fields of a protobuf message to read. The numbers are those of Kubernetes' `generated.proto` files, and never change.

/// The fields to read, in any order.
pub type Message = &'static [Field];

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub number: u64,
    /// Its key in JSON.
    pub name: &'static str,
    pub holds: Type,
    pub repeated: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Type {
    Text,
    Flag,
    Integer,
    /// `Time` or `MicroTime`.
    Time,
    /// One entry of a map from text to text.
    MapEntry,
    Object(Message),
}

pub const fn one(number: u64, name: &'static str, holds: Type) -> Field {
    Field { number, name, holds, repeated: false }
}

pub const fn many(number: u64, name: &'static str, holds: Type) -> Field {
    Field { number, name, holds, repeated: true }
}

use Type::{Flag, Integer, MapEntry, Object, Text, Time};

const OWNER: Message = &[
    one(1, "kind", Text),
    one(3, "name", Text),
    one(4, "uid", Text),
    one(5, "apiVersion", Text),
    one(6, "controller", Flag),
    one(7, "blockOwnerDeletion", Flag),
];

/// The first field of every resource.
pub const METADATA: Field = one(
    1,
    "metadata",
    Object(&[
        one(1, "name", Text),
        one(3, "namespace", Text),
        one(5, "uid", Text),
        one(6, "resourceVersion", Text),
        one(7, "generation", Integer),
        one(8, "creationTimestamp", Time),
        one(9, "deletionTimestamp", Time),
        many(11, "labels", MapEntry),
        many(12, "annotations", MapEntry),
        many(13, "ownerReferences", Object(OWNER)),
        many(14, "finalizers", Text),
    ]),
);
