//! What is known of a few hundred sites. Sites of which the same is known are stored as one group.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use smol_str::SmolStr;

use crate::progress::SiteProgress;

/// Even if no two sites are alike and every name is as long as can be, a shard stays under a third of a ConfigMap.
pub(super) const CAPACITY: usize = 250;

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct RecordShard {
    pub(super) serial: i64,
    groups: Vec<SiteGroup<SmolStr, SiteProgress>>,
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
struct SiteGroup<Name, Progress> {
    sites: Vec<Name>,
    state: Progress,
}

impl RecordShard {
    pub(super) fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    pub(super) fn sites(&self) -> impl Iterator<Item = (&str, &SiteProgress)> {
        self.groups.iter().flat_map(|group| group.sites.iter().map(|name| (name.as_str(), &group.state)))
    }

    pub(super) fn len(&self) -> usize {
        self.groups.iter().map(|group| group.sites.len()).sum()
    }

    pub(super) fn to_text(serial: i64, sites: &[(&str, &SiteProgress)]) -> String {
        let mut groups = BTreeMap::<&SiteProgress, Vec<&str>>::new();
        for (name, progress) in sites {
            groups.entry(progress).or_default().push(name);
        }
        let groups: Vec<_> = groups.into_iter().map(|(state, sites)| SiteGroup { sites, state }).collect();
        json!({"serial": serial, "groups": groups}).to_string()
    }
}
