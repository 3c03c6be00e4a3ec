//! What enqueues the one key. The planner fetches what it needs, so the cache holds only a digest of each object.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use yurt_api::{
    Kind, Record,
    clusterconfiguration::{self, ClusterConfiguration},
    keys::EDGERUNTIME,
    kind, names,
};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::{Reconciler, Selection, Watch};

use crate::{endpoint, kubeedge, reconcile};

/// An install makes some thirty objects, and their news can share one plan.
const PAUSE_AFTER_WRITING: Duration = Duration::from_millis(300);

const KINDS: [&Kind; 10] = [
    kind::CONFIG_MAP,
    kind::SECRET,
    kind::SERVICE,
    kind::DEPLOYMENT,
    kind::DAEMON_SET,
    kind::CLUSTER_ROLE,
    kind::CUSTOM_RESOURCE_DEFINITION,
    kind::CLUSTER_ROLE_BINDING,
    kind::SERVICE_ACCOUNT,
    kind::NAMESPACE,
];

/// The content of an object of the kind at this position in [`KINDS`].
#[derive(PartialEq, Deserialize)]
#[serde(from = "Value")]
struct ContentDigest<const AT: usize>(String);

type ConfigMap = ContentDigest<0>;
type Secret = ContentDigest<1>;

impl<const AT: usize> From<Value> for ContentDigest<AT> {
    fn from(body: Value) -> Self {
        // The items of a list come without their kind.
        let mut fields = body.as_object().cloned().unwrap_or_default();
        fields.retain(|name, _| name != "kind" && name != "apiVersion");
        Self(names::digest(Value::from(fields).to_string(), 16))
    }
}

impl<const AT: usize> Record for ContentDigest<AT> {
    const KIND: &'static Kind = KINDS[AT];
}

fn any_change<R: Record>(selection: Selection) -> Watch<R> {
    Watch::only(selection).enqueues(|_, _, enqueue| enqueue.key(clusterconfiguration::key()))
}

fn managed<const AT: usize>() -> Watch<ContentDigest<AT>> {
    any_change(Selection::all().with_label(EDGERUNTIME))
}

pub(crate) fn reconciler() -> Reconciler {
    // Nodes matter only while an address is wanted, or while those left behind are reported.
    let nodes = Watch::<Node>::all().enqueues(|delta, view, enqueue| {
        let status = &view.get::<ClusterConfiguration>(clusterconfiguration::key());
        let phase = status.as_ref().and_then(|found| found.status["edgeruntime"]["status"].as_str());
        if phase.is_some_and(|phase| phase != "enabled") && delta.changes(kubeedge::role_and_address) {
            enqueue.key(clusterconfiguration::key());
        }
    });
    Reconciler::new("edgeruntime", |_, view| reconcile::plan(view))
        .coalesce(PAUSE_AFTER_WRITING)
        .watch(any_change::<ClusterConfiguration>(Selection::all().named(clusterconfiguration::NAME)))
        .watch(any_change::<ConfigMap>(Selection::all().named(endpoint::CONFIG_MAP_NAME)))
        .watch(any_change::<Secret>(Selection::all().named(kubeedge::SERVER_SECRET)))
        .watch(any_change::<Secret>(Selection::all().with_label_value("name", kubeedge::CLOUDCORE)))
        .watch(nodes)
        .watch(managed::<0>())
        .watch(managed::<1>())
        .watch(managed::<2>())
        .watch(managed::<3>())
        .watch(managed::<4>())
        .watch(managed::<5>())
        .watch(managed::<6>())
        .watch(managed::<7>())
        .watch(managed::<8>())
        .watch(managed::<9>())
}
