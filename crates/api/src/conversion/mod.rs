//! Conversion between a kind's versions, without loss.
//!
//! A kind supplies plain mappings, which may lose fields. Whatever the way back would not reproduce is parked in an
//! annotation on the converted object, and is restored on return unless someone edited that field meanwhile.
//!
//! Where an edit must be merged into what was lost, the mappings carry that part themselves, in an annotation whose
//! name starts with `carried-`. They write it afresh each time, so it is never parked.

mod marks;
mod parking;
mod size;

use serde_json::Value;

use self::marks::FieldMarks;
pub(crate) use self::size::inflated;
pub use self::{marks::MarkedField, size::AnnotationFit};
use crate::{crd::CustomKind, json};

/// Rewrites an object in place. It sees stored data and server-side apply's fragments, so it must accept any shape.
pub type VersionMapping = fn(&mut Value);

/// How one version maps to and from the kind's preferred version, the hub.
pub struct Conversion {
    pub version: &'static str,
    pub to_hub: VersionMapping,
    pub from_hub: VersionMapping,
    /// The hub's fields that have no field of their own in this version.
    pub hub_only: &'static [MarkedField],
    /// This version's fields that have no field of their own in the hub.
    pub old_only: &'static [MarkedField],
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{kind} has no version {api_version:?}")]
    UnknownVersion { kind: &'static str, api_version: String },
    #[error(
        "{kind} {name:?} is too large to be shown whole in {api_version}, so this write would lose a part of it; \
         make it smaller with a patch in the version that it was written in"
    )]
    Cut { kind: &'static str, name: String, api_version: String },
}

/// One end of a conversion.
#[derive(Clone, Copy)]
struct ConversionSide {
    version: &'static str,
    /// Maps an object to this side.
    mapping: VersionMapping,
    marked: &'static [MarkedField],
}

impl Conversion {
    /// The old side and the hub's.
    fn sides(&self, hub: &'static str) -> (ConversionSide, ConversionSide) {
        (
            ConversionSide { version: self.version, mapping: self.from_hub, marked: self.old_only },
            ConversionSide { version: hub, mapping: self.to_hub, marked: self.hub_only },
        )
    }
}

impl CustomKind {
    /// `object` as it reads in `api_version`.
    pub fn convert(&self, mut object: Value, api_version: &str) -> Result<Value, Error> {
        let from = json::text(&object["apiVersion"]);
        let (source, target) = (self.conversion(from)?, self.conversion(api_version)?);
        if from == api_version {
            return Ok(object);
        }
        if AnnotationFit::of(&object) == AnnotationFit::Cut {
            let name = json::text(&object["metadata"]["name"]).to_owned();
            return Err(Error::Cut { kind: self.kind.name, name, api_version: from.to_owned() });
        }
        size::unpack(&mut object);
        if let Some((old, hub)) = source.map(|old| old.sides(self.kind.version)) {
            object = convert_between(object, old, hub);
        }
        if let Some((old, hub)) = target.map(|old| old.sides(self.kind.version)) {
            object = convert_between(object, hub, old);
        }
        size::pack(&mut object);
        // The server wants metadata in the answer, even for a fragment that it sent without any.
        json::object_at(&mut object, &["metadata"]);
        json::object_at(&mut object, &[]).insert("apiVersion".into(), api_version.into());
        Ok(object)
    }

    /// How well an object fits in the version that has the least room for it.
    pub fn fit(&self, object: &Value) -> AnnotationFit {
        let fit_in = |old: &Conversion| match self.convert(object.clone(), &self.kind.api_version_at(old.version)) {
            Ok(converted) => AnnotationFit::of(&converted),
            Err(_) => AnnotationFit::of(object),
        };
        self.conversions.iter().map(fit_in).max().unwrap_or(AnnotationFit::Roomy)
    }

    /// `None` for the hub.
    fn conversion(&self, api_version: &str) -> Result<Option<&Conversion>, Error> {
        let found = self.conversions.iter().find(|old| self.kind.api_version_at(old.version) == api_version);
        if found.is_none() && api_version != self.kind.api_version() {
            return Err(Error::UnknownVersion { kind: self.kind.name, api_version: api_version.to_owned() });
        }
        Ok(found)
    }
}

fn convert_between(mut source: Value, from: ConversionSide, to: ConversionSide) -> Value {
    let (waiting, marks) = (parking::take(&mut source, to.version), FieldMarks::take(&mut source, to.version));
    parking::take(&mut source, from.version);
    FieldMarks::take(&mut source, from.version);

    let mut target = source.clone();
    (to.mapping)(&mut target);
    parking::restore(&mut target, waiting);
    marks.follow(&mut target, to.marked);

    let mut returned = target.clone();
    (from.mapping)(&mut returned);
    let lost = parking::losses(&source, &returned);
    let marks = FieldMarks::of(&source, from.marked);
    // An empty list of marks must be there too, or the parked fields would pass for unmarked ones and all come back.
    if !from.marked.is_empty() && (!marks.is_empty() || !lost.is_empty()) {
        marks.put(&mut target, from.version);
    }
    parking::put(&mut target, from.version, &lost);
    target
}

pub(crate) fn put_annotation(object: &mut Value, key: impl Into<String>, text: impl Into<String>) {
    json::object_at(object, &["metadata", "annotations"]).insert(key.into(), Value::String(text.into()));
}

pub(crate) fn take_annotation(object: &mut Value, key: &str) -> Option<Value> {
    let taken = json::take(object, &["metadata", "annotations", key]);
    if object["metadata"]["annotations"].as_object().is_some_and(serde_json::Map::is_empty) {
        json::take(object, &["metadata", "annotations"]);
    }
    taken
}

/// `object` without its marks, which one that has been away from its version may have gained.
#[cfg(test)]
pub(crate) fn unmarked(mut object: Value) -> Value {
    for version in ["v1alpha1", "v1beta1", "v1beta2"] {
        FieldMarks::take(&mut object, version);
    }
    object
}
