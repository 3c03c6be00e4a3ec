//! Labels and annotations under our prefix that nothing will read: misspelt, or in the wrong place.

use std::fmt;

use serde::de::IgnoredAny;
use yurt_api::{
    Kind, Labels,
    keys::FLEET_PREFIX,
    kind::{DAEMON_SET, NODE},
    nodepool::{self, NodePool},
    spelling, yurtappdaemon, yurtappset, yurtstaticset,
};
use yurt_runtime::Edit;

use crate::MAX_WARNINGS;

const WORKLOADS: &[&Kind] = &[yurtappset::KIND, yurtappdaemon::KIND, yurtstaticset::KIND, DAEMON_SET];

/// The annotations that people write, each with the kinds on which it is read.
const SETTINGS: &[(&str, &[&Kind])] = &[
    ("autonomy", &[nodepool::KIND]),
    ("autonomy-threshold", &[nodepool::KIND]),
    ("convert", &[nodepool::KIND, NODE]),
    ("managed", &[yurtappdaemon::KIND]),
    ("rollout-policy", WORKLOADS),
    ("rollout-retry", WORKLOADS),
    ("time-zone", &[nodepool::KIND]),
    ("uncordon-after-conversion", &[NODE]),
];

/// The other annotations, which mostly the manager writes. A `*` stands for any ending.
const ANNOTATIONS: &[&str] = &[
    "adopted",
    "always-pulled",
    "author",
    "authors-dated-since",
    "carried-topology",
    "carried-tweaks",
    "certificate-renewals",
    "covers-all-taints",
    "delivered-topology",
    "digest",
    "displaced-attributes",
    "earlier-rendering",
    "edgeruntime-choices",
    "edgex-digests",
    "edgex-name",
    "edgex-remainder",
    "endpoint-fields",
    "env",
    "envbinding",
    "envbinding-record",
    "folded",
    "held-by",
    "inherited",
    "inherited-hashes",
    "inputs",
    "last-pool",
    "overridden-fields",
    "overridden-pods",
    "overrides",
    "parked-*",
    "released",
    "replicas-unset",
    "replicas-zeroed",
    "rollout-checkpoint",
    "rollout-refusal",
    "storage-class",
    "takeover",
    "timeouts-shortened",
    "too-large",
    "topology",
];

const LABELS: &[&str] = &[
    "coordinator",
    "edgeruntime",
    "edgex-pool",
    "envbinding",
    "envbinding-record",
    "manager",
    "rendered",
    "rollout-of",
    "shared",
    "static-pod-manifest",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Label,
    Annotation,
}

impl Place {
    /// The known keys, without the prefix.
    fn names(self) -> impl Iterator<Item = &'static str> {
        let (settings, others) = match self {
            Self::Label => (&[][..], LABELS),
            Self::Annotation => (SETTINGS, ANNOTATIONS),
        };
        settings.iter().map(|(name, _)| *name).chain(others.iter().copied())
    }

    pub(crate) fn knows(self, name: &str) -> bool {
        self.names().any(|known| known.strip_suffix('*').map_or(known == name, |stem| name.starts_with(stem)))
    }

    fn other(self) -> Self {
        match self {
            Self::Label => Self::Annotation,
            Self::Annotation => Self::Label,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Label => "label",
            Self::Annotation => "annotation",
        })
    }
}

pub(crate) fn in_metadata(kind: &Kind, Edit { new, old }: &Edit<IgnoredAny>) -> Vec<String> {
    let old = old.as_ref().map(|old| &old.meta);
    let labels = check(kind, Place::Label, &new.meta.labels, old.map(|old| &old.labels));
    let annotations = check(kind, Place::Annotation, &new.meta.annotations, old.map(|old| &old.annotations));
    labels.chain(annotations).take(MAX_WARNINGS).collect()
}

/// A pool's `spec.labels` and `spec.annotations` go to its nodes, and are easily taken for its own.
pub(crate) fn in_pool_attributes(Edit { new, old }: &Edit<NodePool>) -> Vec<String> {
    let given = |pool: &NodePool, place| -> Labels {
        let attributes = &pool.spec.attributes;
        if place == Place::Label { &attributes.labels } else { &attributes.annotations }.iter().collect()
    };
    let mut warnings = Vec::new();
    for place in [Place::Label, Place::Annotation] {
        let (new, old) = (given(new, place), old.as_ref().map(|old| given(old, place)));
        let found = check(NODE, place, &new, old.as_ref()).take(MAX_WARNINGS);
        warnings.extend(found.map(|warning| format!("spec.{place}s is for the pool's nodes, where {warning}")));
    }
    warnings
}

/// Judges the keys that are new, or have a new value.
fn check(kind: &Kind, place: Place, new: &Labels, old: Option<&Labels>) -> impl Iterator<Item = String> {
    let written = new.iter().filter(move |(key, value)| old.and_then(|old| old.get(key)) != Some(value));
    written.filter_map(move |(key, _)| Some(format!("{place} {key} {}", problem(kind, place, key)?)))
}

fn problem(kind: &Kind, place: Place, key: &str) -> Option<String> {
    let (prefix, name) = key.split_at(key.find('/')? + 1);
    if prefix != FLEET_PREFIX {
        // Other projects' keys are theirs to judge, so this takes a near miss of both the prefix and a name.
        spelling::nearest(prefix, [FLEET_PREFIX])?;
        return intended(place, name).map(|meant| format!("is unknown{}", spelling::suggestion(Some(&meant))));
    }
    if place.knows(name) {
        let (_, readers) = SETTINGS.iter().find(|(setting, readers)| *setting == name && !readers.contains(&kind))?;
        let readers: Vec<&str> = readers.iter().map(|reader| reader.name).collect();
        Some(format!("has no effect; it is read in the metadata of a {}", readers.join(" or ")))
    } else if place.other().knows(name) {
        Some(format!("has no effect; move it to the {}s", place.other()))
    } else {
        Some(format!("is unknown{}", spelling::suggestion(intended(place, name).as_deref())))
    }
}

/// A known key that is spelt nearly alike, or else a setting of which `name` is one word, such as `policy`.
fn intended(place: Place, name: &str) -> Option<String> {
    let misspelt =
        |place: Place| Some((place, spelling::nearest(name, place.names().filter(|it| !it.ends_with('*')))?));
    let shortened = || {
        let mut settings = SETTINGS.iter().map(|(setting, _)| (Place::Annotation, *setting));
        settings.find(|(_, setting)| setting.split('-').any(|word| word.eq_ignore_ascii_case(name)))
    };
    let (home, known) = misspelt(place).or_else(|| misspelt(place.other())).or_else(shortened)?;
    Some(if home == place { format!("{FLEET_PREFIX}{known}") } else { format!("the {home} {FLEET_PREFIX}{known}") })
}
