//! The labels, annotations and taints that one node has from its pool, and the patch that brings them up to date.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};
use yurt_api::{
    Labels, Object,
    json::object_at,
    keys::{self, DISPLACED_ATTRIBUTES},
    nodepool::Attributes,
    taint::Taint,
};
use yurt_kubernetes::cached::node::Node;

use super::{
    rules::{is_reserved_annotation, is_reserved_label, is_reserved_taint},
    takeover::ToleratedDrift,
};

type StringMap = BTreeMap<String, String>;

/// The one entry of drift for a node that has left its pool and kept what the pool gave it.
const LEFTOVERS: &str = "the attributes of a pool that the node has left";

/// One of a node's two maps.
#[derive(Clone, Copy)]
enum MetadataField {
    Labels,
    Annotations,
}

impl MetadataField {
    fn reserves(self, key: &str) -> bool {
        match self {
            Self::Labels => is_reserved_label(key),
            Self::Annotations => is_reserved_annotation(key),
        }
    }

    fn entry_name(self, key: &str) -> String {
        match self {
            Self::Labels => format!("label {key}"),
            Self::Annotations => format!("annotation {key}"),
        }
    }
}

pub(super) struct PoolAttributes<'a> {
    node: &'a Object<Node>,
    /// What the pool gave. `Err` if the record does not parse.
    record: Option<Result<Attributes, ()>>,
    displaced: Attributes,
}

impl<'a> PoolAttributes<'a> {
    pub(super) fn of(node: &'a Object<Node>) -> Self {
        let read = |key| node.meta.annotations.get(key).map(|text| serde_json::from_str(text).map_err(drop));
        Self {
            node,
            record: read(keys::POOL_ATTRIBUTES),
            displaced: read(DISPLACED_ATTRIBUTES).and_then(Result::ok).unwrap_or_default(),
        }
    }

    pub(super) fn is_corrupt(&self) -> bool {
        self.record == Some(Err(()))
    }

    fn given(&self) -> Attributes {
        self.record.clone().and_then(Result::ok).unwrap_or_default()
    }

    /// Where the node differs from what its pool gave it, although the pool has not changed. Upstream never repairs
    /// that.
    pub(super) fn drift(&self, pool: Option<&Attributes>) -> BTreeSet<String> {
        let Some(pool) = pool else { return self.record.iter().map(|_| LEFTOVERS.to_owned()).collect() };
        let (given, meta) = (self.given(), &self.node.meta);
        let mut drift = BTreeSet::new();
        for (field, wanted, given, actual) in [
            (MetadataField::Labels, &pool.labels, &given.labels, &meta.labels),
            (MetadataField::Annotations, &pool.annotations, &given.annotations, &meta.annotations),
        ] {
            let unchanged = wanted.iter().filter(|(key, value)| !field.reserves(key) && given.get(*key) == Some(value));
            let drifted = unchanged.filter(|(key, value)| actual.get(key) != Some(value));
            drift.extend(drifted.map(|(key, _)| field.entry_name(key)));
        }
        let unchanged = applicable(&pool.taints).filter(|taint| given.taints.iter().any(|old| same(old, taint)));
        drift.extend(
            unchanged.filter(|taint| !self.node.spec.taints.iter().any(|has| same(has, taint))).map(taint_name),
        );
        drift
    }

    /// The pool's taints whose keys are reserved for labels or annotations. Earlier builds recorded these and set none.
    pub(super) fn formerly_withheld_taints(pool: &Attributes) -> BTreeSet<String> {
        let withheld = |taint: &&Taint| is_reserved_label(&taint.key) || is_reserved_annotation(&taint.key);
        pool.taints.iter().filter(withheld).map(taint_name).collect()
    }

    /// The merge patch that gives the node what `pool` has and takes back the rest; empty if there is nothing to do.
    pub(super) fn patch(&self, pool: Option<&Attributes>, tolerated: &ToleratedDrift) -> Value {
        let mut patch = json!({});
        if pool.is_none() && (self.record.is_none() || tolerated.contains(LEFTOVERS)) {
            return patch;
        }
        let (meta, given, mut displaced) = (&self.node.meta, self.given(), self.displaced.clone());
        let mut record = pool.cloned().unwrap_or_default();
        let mut labels =
            edits(MetadataField::Labels, &meta.labels, &given.labels, &record.labels, &mut displaced.labels, tolerated);
        let mut annotations = edits(
            MetadataField::Annotations,
            &meta.annotations,
            &given.annotations,
            &record.annotations,
            &mut displaced.annotations,
            tolerated,
        );
        let taints = self.taints(&given.taints, &mut record.taints, tolerated);

        let text = |attributes: &Attributes| serde_json::to_string(attributes).ok().into();
        if pool.is_none() {
            annotations.insert(keys::POOL_ATTRIBUTES.into(), Value::Null);
            labels.extend(meta.labels.get(keys::HOST_NETWORK).map(|_| (keys::HOST_NETWORK.into(), Value::Null)));
        } else if record != given || self.is_corrupt() {
            annotations.insert(keys::POOL_ATTRIBUTES.into(), text(&record));
        }
        if displaced != self.displaced {
            let value = if displaced == Attributes::default() { Value::Null } else { text(&displaced) };
            annotations.insert(DISPLACED_ATTRIBUTES.into(), value);
        }

        for (field, edits) in [("labels", labels), ("annotations", annotations)] {
            if !edits.is_empty() {
                object_at(&mut patch, &["metadata"]).insert(field.into(), edits.into());
            }
        }
        if *taints != *self.node.spec.taints {
            object_at(&mut patch, &["spec"]).insert("taints".into(), json!(taints));
        }
        patch
    }

    /// The node's new taints. A taint of its own wins over the pool's, which then stays out of `record`.
    fn taints(&self, given: &[Taint], record: &mut Vec<Taint>, tolerated: &ToleratedDrift) -> Vec<Taint> {
        let mut taints = self.node.spec.taints.to_vec();
        let was_given = |taint: &Taint| given.iter().any(|old| old.competes_with(taint));
        record.retain(|wanted| was_given(wanted) || !taints.iter().any(|own| own.competes_with(wanted)));
        taints.retain(|has| {
            let withdrawn = !record.iter().any(|wanted| wanted.competes_with(has));
            !(withdrawn && applicable(given).any(|old| same(old, has)))
        });
        for wanted in applicable(record).filter(|wanted| !tolerated.contains(&taint_name(wanted))) {
            match taints.iter_mut().find(|has| has.competes_with(wanted)) {
                Some(has) => has.value.clone_from(&wanted.value),
                None => taints.push(wanted.clone()),
            }
        }
        taints
    }
}

/// The edits to the node's labels or annotations. A value of its own that they overwrite is saved in `displaced`, and
/// is restored from there when the pool drops the key.
fn edits(
    field: MetadataField,
    actual: &Labels,
    given: &StringMap,
    wanted: &StringMap,
    displaced: &mut StringMap,
    tolerated: &ToleratedDrift,
) -> Map<String, Value> {
    let mut edits = Map::new();
    for (key, value) in given.iter().filter(|(key, _)| !wanted.contains_key(*key) && !field.reserves(key)) {
        let own = displaced.remove(key);
        // If someone has changed the value since the pool gave it, it is theirs and stays.
        if actual.get(key) == Some(value) && own.as_ref() != Some(value) {
            edits.insert(key.clone(), own.into());
        }
    }
    for (key, value) in
        wanted.iter().filter(|(key, _)| !field.reserves(key) && !tolerated.contains(&field.entry_name(key)))
    {
        if let Some(own) = actual.get(key).filter(|_| !given.contains_key(key)) {
            displaced.insert(key.clone(), own.to_owned());
        }
        if actual.get(key) != Some(value) {
            edits.insert(key.clone(), value.as_str().into());
        }
    }
    edits
}

/// A pool stored by upstream may hold reserved or repeated taints. The first of a repeated one counts.
fn applicable(taints: &[Taint]) -> impl Iterator<Item = &Taint> {
    let is_first = |index: usize, taint: &Taint| !taints[..index].iter().any(|earlier| earlier.competes_with(taint));
    taints
        .iter()
        .enumerate()
        .filter(move |(index, taint)| !is_reserved_taint(&taint.key) && is_first(*index, taint))
        .map(|(_, taint)| taint)
}

fn same(a: &Taint, b: &Taint) -> bool {
    a.competes_with(b) && a.value == b.value
}

fn taint_name(taint: &Taint) -> String {
    format!("taint {}:{}", taint.key, taint.effect)
}
