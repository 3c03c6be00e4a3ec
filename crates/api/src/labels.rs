use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

const FEW: usize = 16;

/// Labels or annotations as one sorted slice. A `BTreeMap` spends over 500 bytes on its first entry.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Labels(Box<[(SmolStr, SmolStr)]>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&str> {
        // A scan compares lengths first, and so reads few of the long keys that are stored apart.
        let position = if self.0.len() <= FEW {
            self.0.iter().position(|(candidate, _)| candidate == key)
        } else {
            self.0.binary_search_by(|(candidate, _)| candidate.as_str().cmp(key)).ok()
        };
        Some(&self.0[position?].1)
    }

    /// The value, unless it is absent or empty.
    pub fn non_empty(&self, key: &str) -> Option<&str> {
        self.get(key).filter(|value| !value.is_empty())
    }

    /// Whether the value is `true`, as a person might type it.
    pub fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    pub fn contains(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Keeps the entries whose key is wanted.
    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        let mut entries = std::mem::take(&mut self.0).into_vec();
        entries.retain(|(key, _)| wanted(key));
        self.0 = entries.into();
    }
}

impl<K: Into<SmolStr>, V: Into<SmolStr>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let sorted: BTreeMap<_, _> = entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        Self(sorted.into_iter().collect())
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let sorted = Option::<BTreeMap<SmolStr, SmolStr>>::deserialize(deserializer)?;
        Ok(Self(sorted.unwrap_or_default().into_iter().collect()))
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
