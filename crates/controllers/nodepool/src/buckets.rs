//! Keeps each member of a pool in exactly one NodeBucket, with as few writes as it can.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};
use yurt_api::{
    Index, Key, Object, Owner, keys, names,
    nodebucket::{self, BucketMember, NodeBucket},
    nodepool::{self, NodePool},
};
use yurt_kubernetes::cached::node::{self, Node, pool_of};
use yurt_runtime::{Change, Plan, Reconciler, View, Watch};

use crate::membership::COALESCE_PERIOD;

static BY_POOL: Index<NodeBucket> =
    Index::of_metadata(|bucket| bucket.labels.get(keys::BUCKET_POOL).map(Into::into).into_iter().collect());

pub(crate) fn reconciler(capacity: usize) -> Reconciler {
    Reconciler::new("node-bucket-controller", move |key, view| Ok(plan(key, view, capacity)))
        .watch(Watch::<NodePool>::all().enqueues(|delta, _, enqueue| {
            if delta.changes(|_| ()) {
                enqueue.all(delta.new.map(|pool| pool.meta.key.clone()));
            }
        }))
        .watch(Watch::<Node>::all().index(&node::BY_POOL).enqueues(|delta, _, enqueue| {
            if delta.changes(|node| pool_of(&node.meta)) {
                enqueue.all(delta.both().filter_map(|node| pool_of(&node.meta)).map(Key::cluster));
            }
        }))
        .watch(Watch::<NodeBucket>::all().index(&BY_POOL).enqueues(|delta, _, enqueue| {
            enqueue.all(delta.both().filter_map(|bucket| bucket.meta.labels.get(keys::BUCKET_POOL)).map(Key::cluster));
        }))
        .coalesce(COALESCE_PERIOD)
}

/// A bucket, and the names that it should hold.
struct BucketContents<'a> {
    stored: &'a Object<NodeBucket>,
    names: Vec<&'a str>,
}

impl BucketContents<'_> {
    fn is_changed(&self) -> bool {
        let stored = self.stored.nodes.iter().map(|member| member.name.as_str());
        !stored.eq(self.names.iter().copied()) || usize::try_from(self.stored.num_nodes) != Ok(self.names.len())
    }
}

fn plan(key: &Key, view: &View<'_>, capacity: usize) -> Plan {
    let mut plan = Plan::new();
    let Some(pool) = view.get::<NodePool>(key).filter(|pool| !pool.meta.terminating) else { return plan };
    let members = view.find(&node::BY_POOL, key);
    let mut buckets = view.find(&BY_POOL, key);
    // The buckets of an earlier pool of this name are left to the garbage collector.
    buckets
        .retain(|bucket| !bucket.meta.terminating && bucket.meta.controller().is_none_or(|owner| owner.is(&pool.meta)));

    let (planned, overflow) = pack(&members, &buckets, capacity);
    let (emptied, kept): (Vec<_>, Vec<_>) = planned.into_iter().partition(|bucket| bucket.names.is_empty());
    let created = overflow.chunks(capacity).zip(unused_names(&pool, view)).map(|(names, name)| {
        let metadata = ObjectMeta {
            name: Some(name),
            labels: Some([(keys::BUCKET_POOL.into(), key.name().into())].into()),
            owner_references: Some(vec![Owner::controlling(nodepool::KIND, &pool.meta).into()]),
            ..ObjectMeta::default()
        };
        let mut bucket = contents(names);
        bucket["metadata"] = json!(metadata);
        Change::create(nodebucket::KIND, bucket, "the pool's other buckets have no room")
    });
    let rewritten = kept.iter().filter(|bucket| bucket.is_changed());
    let rewritten = rewritten.map(|bucket| Change::merge(bucket.stored, contents(&bucket.names), "members changed"));
    // yurthub joins all buckets, so a name that moves must arrive before it leaves.
    plan.then_all(created.chain(rewritten));
    plan.then_all(emptied.iter().map(|bucket| Change::delete(bucket.stored, "no member is left in it")));
    plan
}

/// Returns what each existing bucket should hold, and the members that need new ones.
fn pack<'a>(
    members: &'a [Arc<Object<Node>>],
    buckets: &'a [Arc<Object<NodeBucket>>],
    capacity: usize,
) -> (Vec<BucketContents<'a>>, Vec<&'a str>) {
    let mut unplaced: BTreeSet<&str> = members.iter().map(|node| node.meta.name()).collect();
    let mut planned: Vec<BucketContents<'a>> = buckets
        .iter()
        .map(|stored| {
            let listed = stored.nodes.iter().map(|member| member.name.as_str());
            BucketContents { stored, names: listed.filter(|name| unplaced.remove(name)).collect() }
        })
        .collect();
    let mut unplaced: Vec<&str> = unplaced.into_iter().collect();
    planned.sort_by_key(|bucket| Reverse(bucket.names.len()));

    // Fill the buckets that must be written anyway, because that costs no further write.
    for bucket in planned.iter_mut().filter(|bucket| bucket.is_changed()) {
        let room = capacity.saturating_sub(bucket.names.len()).min(unplaced.len());
        bucket.names.extend(unplaced.drain(..room));
    }
    let remainder = unplaced.len() % capacity;
    if let Some(bucket) = planned.iter_mut().find(|bucket| bucket.names.len() + remainder <= capacity) {
        bucket.names.extend(unplaced.drain(unplaced.len() - remainder..));
    }

    // Thin buckets are merged only along with another change, so a settled pool is never written.
    let in_use = planned.iter().filter(|bucket| !bucket.names.is_empty()).count();
    if in_use > 2 * members.len().div_ceil(capacity) && planned.iter().any(BucketContents::is_changed) {
        planned.sort_by_key(|bucket| bucket.names.len());
        if let [thinnest, next, ..] = &mut planned[buckets.len() - in_use..]
            && thinnest.names.len() + next.names.len() <= capacity
        {
            next.names.append(&mut thinnest.names);
        }
    }
    (planned, unplaced)
}

fn contents(names: &[&str]) -> Value {
    let nodes = names.iter().map(|name| BucketMember { name: (*name).to_owned() }).collect();
    json!(NodeBucket { num_nodes: names.len().try_into().unwrap_or(i32::MAX), nodes })
}

/// The same names every time, so that a retry after a lost reply cannot make a second bucket.
fn unused_names<'a>(pool: &'a Object<NodePool>, view: &'a View<'_>) -> impl Iterator<Item = String> + 'a {
    let candidates = (0..u32::MAX).map(|serial| names::digest(format!("{}/{serial}", pool.meta.uid), 6));
    let candidates = candidates.map(|suffix| names::with_suffix(pool.meta.name(), &suffix, names::MAX_SUBDOMAIN));
    candidates.filter(|name| view.get::<NodeBucket>(name).is_none())
}
