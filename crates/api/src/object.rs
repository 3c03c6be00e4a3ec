use std::{fmt, marker::PhantomData, ops::Deref};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, DeserializeSeed, IntoDeserializer, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::Value;
use smol_str::SmolStr;

use crate::{Meta, extent::MAX_DEPTH};

/// Longer than any field of a schema. It leaves room in an Event for the problem.
const MAX_PATH: usize = 256;

/// A resource: its metadata, and a body decoded from its other top-level fields. Dereferences to the body.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object<B> {
    pub meta: Meta,
    pub body: B,
}

/// Why an object could not be read. It names the field and never quotes its value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {problem}")]
pub struct DecodeError {
    pub path: String,
    pub problem: String,
}

impl From<serde_path_to_error::Error<serde_json::Error>> for DecodeError {
    fn from(error: serde_path_to_error::Error<serde_json::Error>) -> Self {
        let text = error.inner().to_string();
        let position = format!(" at line {} column {}", error.inner().line(), error.inner().column());
        let text = text.strip_suffix(&position).unwrap_or(&text);
        let problem = match text.rsplit_once(", expected ") {
            // A decoder within a decoder has a position of its own.
            Some((_, expected)) => format!("expected {}", expected.split(" at line ").next().unwrap_or_default()),
            None if text == "recursion limit exceeded" => format!("nests more than {MAX_DEPTH} levels deep"),
            None => text.to_owned(),
        };
        let mut path = error.path().to_string();
        path.truncate(path.floor_char_boundary(MAX_PATH));
        Self { path, problem }
    }
}

impl<B: DeserializeOwned> Object<B> {
    // Never inlined, so that crates share one copy of each record's decoder.
    #[inline(never)]
    pub fn from_json(json: &str) -> Result<Self, DecodeError> {
        // Tracking the path costs on every field, so only a failure pays for it.
        serde_json::from_str(json)
            .or_else(|_| Ok(serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))?))
    }

    pub fn from_value(value: &Value) -> Result<Self, DecodeError> {
        // Through text, because a decoder for trees would repeat the code of every record.
        Self::from_json(&value.to_string())
    }
}

impl<B> Deref for Object<B> {
    type Target = B;

    fn deref(&self) -> &B {
        &self.body
    }
}

// Written by hand because `#[serde(flatten)]` buffers the whole object, and pods are decoded by the hundred thousand.
impl<'de, B: Deserialize<'de>> Deserialize<'de> for Object<B> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor(PhantomData))
    }
}

struct ObjectVisitor<B>(PhantomData<B>);

impl<'de, B: Deserialize<'de>> Visitor<'de> for ObjectVisitor<B> {
    type Value = Object<B>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        let mut meta = Meta::default();
        let body = B::deserialize(MapAccessDeserializer::new(BodyFields { fields, meta: &mut meta }))?;
        Ok(Object { meta, body })
    }
}

/// An object's fields, with `metadata` set aside as it passes.
struct BodyFields<'m, A> {
    fields: A,
    meta: &'m mut Meta,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for BodyFields<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        while let Some(field) = self.fields.next_key::<SmolStr>()? {
            if field != "metadata" {
                return seed.deserialize(field.as_str().into_deserializer()).map(Some);
            }
            *self.meta = self.fields.next_value()?;
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.fields.next_value_seed(seed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nodepool::NodePool;

    #[test]
    fn metadata_is_read_wherever_it_stands() {
        let pool = Object::<NodePool>::from_json(
            r#"{"spec":{"hostNetwork":true},"metadata":{"name":"a","resourceVersion":"7","labels":{"z":"1","b":"2"}},
                "status":{"nodes":["n"]}}"#,
        )
        .unwrap();
        assert_eq!((pool.meta.name(), pool.meta.version, pool.meta.labels.get("b")), ("a", 7, Some("2")));
        assert!(pool.spec.host_network);
        assert_eq!(pool.status.nodes, ["n"]);
    }

    #[test]
    fn an_error_names_the_field_but_not_its_value() {
        let error = Object::<NodePool>::from_json(r#"{"spec":{"leaderReplicas":"hunter2"}}"#).unwrap_err();
        assert_eq!(error.to_string(), "spec.leaderReplicas: expected i32");
        let error = serde_path_to_error::deserialize::<_, u8>(Value::from("hunter2 at line 1")).unwrap_err();
        assert_eq!(DecodeError::from(error).problem, "expected u8");
    }
}
