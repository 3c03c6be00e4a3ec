use std::{borrow::Cow, collections::BTreeMap};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::BoxedStr;

/// A small map as one sorted slice. A device has several, and a `BTreeMap` would spend a kilobyte on each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SortedMap<V>(Box<[(BoxedStr, V)]>);

impl<V> SortedMap<V> {
    pub fn get(&self, key: &str) -> Option<&V> {
        self.0.binary_search_by(|(candidate, _)| (**candidate).cmp(key)).ok().map(|position| &self.0[position].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &V)> {
        self.0.iter().map(|(key, value)| (&**key, value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Of two entries with one key, the later counts.
impl<K: Into<BoxedStr>, V> FromIterator<(K, V)> for SortedMap<V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut sorted = BTreeMap::new();
        sorted.extend(entries.into_iter().map(|(key, value)| (key.into(), value)));
        let mut exact = Vec::with_capacity(sorted.len());
        exact.extend(sorted);
        Self(exact.into())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for SortedMap<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::<BTreeMap<BoxedStr, V>>::deserialize(deserializer)?.into_iter().flatten().collect())
    }
}

impl<V: Serialize> Serialize for SortedMap<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<V: JsonSchema> JsonSchema for SortedMap<V> {
    fn schema_name() -> Cow<'static, str> {
        BTreeMap::<String, V>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        BTreeMap::<String, V>::json_schema(generator)
    }
}
