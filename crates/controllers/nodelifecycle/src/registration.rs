//! Records an Event for each node that joins or leaves. The nodes that are there when the manager starts get none.

use yurt_api::{Key, Meta, Uid, condition::whole_seconds, kind};
use yurt_kubernetes::cached::node::Node;
use yurt_runtime::{Event, ObjectRef, Plan, Reconciler, View, Watch};

use crate::reasons;

pub(crate) fn reconciler() -> Reconciler {
    Reconciler::new("node_lifecycle_controller_roll", |key, view| Ok(plan(key, view))).watch(
        Watch::<Node>::all().enqueues(|delta, view, enqueue| {
            if delta.changes(|_| ()) {
                let watching = view.watched_since::<Node>().map(whole_seconds);
                let joined = delta.new.filter(|node| watching.is_some_and(|since| since <= node.meta.created));
                enqueue.all(delta.old.into_iter().chain(joined).map(|node| key_of(&node.meta)));
            }
        }),
    )
}

/// The key carries the UID, which the Event needs after the node is gone.
fn key_of(node: &Meta) -> Key {
    Key::new(&node.uid.to_string(), node.name())
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let (name, uid) = (key.name(), Uid::try_parse(key.namespace()).unwrap_or_default());
    let subject = ObjectRef { kind: kind::NODE, key: Key::cluster(name), uid, version: None };
    let mut plan = Plan::new();
    if view.get::<Node>(name).is_some_and(|node| node.meta.uid == uid) {
        plan.announce(Event::normal(
            subject,
            reasons::REGISTERED_NODE,
            format!("Listening for heartbeats from {name}"),
        ));
    } else {
        plan.announce(Event::normal(
            subject,
            reasons::REMOVING_NODE,
            format!("No longer listening for {name}: it was deleted"),
        ));
    }
    plan
}
