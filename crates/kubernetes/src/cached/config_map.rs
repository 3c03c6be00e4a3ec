//! ConfigMaps. Always watch them by name, namespace or label.

use std::collections::BTreeMap;

use serde::Deserialize;
use yurt_api::{Kind, Record, kind};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct ConfigMap {
    pub data: BTreeMap<String, String>,
}

impl Record for ConfigMap {
    const KIND: &'static Kind = kind::CONFIG_MAP;
}
