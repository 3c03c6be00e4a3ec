//! The ways to deliver, behind one interface.

mod conditions;
mod health;
pub(crate) mod karmada;
pub(crate) mod ocm;
mod planned_writes;
pub(crate) mod single_cluster;
mod work;

use serde_json::Value;
use yurt_api::{
    Key,
    envbinding::{DestinationSelector, Environment, Spec, Status},
    names,
};
use yurt_runtime::View;

pub(crate) use self::{health::ReplicaCounts, planned_writes::PlannedWrites};
use crate::{
    author::Author,
    error::PlanResult,
    render::{RenderTarget, RenderedObjects},
};

/// What every engine works from during one plan.
#[derive(Clone, Copy)]
pub(crate) struct BindingContext<'a> {
    pub(crate) view: &'a View<'a>,
    pub(crate) binding: &'a Key,
    pub(crate) spec: &'a Spec,
    pub(crate) status: &'a Status,
    pub(crate) author: &'a Author,
}

pub(crate) trait DeliveryEngine {
    /// Where an environment goes, by name. An error means that this is not known, so nothing may be withdrawn.
    fn targets(&self, env: &Environment) -> PlanResult<Vec<Destination>>;

    /// What would be delivered, for the record.
    fn package(&self, env: &Environment, target: &Destination, rendered: &RenderedObjects) -> Value;

    /// Whether the author may write at a destination now. An engine that writes as the author leaves it to the server.
    fn authorise(&self, _destination: &str) -> PlanResult<()> {
        Ok(())
    }

    /// Claims the objects of this delivery, and adds the writes that they need.
    fn deliver(
        &self,
        env: &Environment,
        target: &Destination,
        rendered: &RenderedObjects,
        planned: &mut PlannedWrites,
    ) -> PlanResult<DeliveryProgress>;

    /// How the last delivery is doing, where that can be told without rendering it.
    fn observe(&self, _env: &Environment, _target: &Destination) -> DeliveryProgress {
        DeliveryProgress::of(DeliveryState::Pending)
    }

    /// Deletes what this engine delivered and `planned` no longer wants. Returns whether it had delivered anything.
    fn withdraw(&self, planned: &mut PlannedWrites) -> PlanResult<bool>;
}

/// A cluster, or for single-cluster a namespace.
pub(crate) struct Destination {
    pub(crate) name: String,
    pub(crate) render_target: RenderTarget,
    pub(crate) offline: bool,
}

/// In the order in which they need attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DeliveryState {
    Failed,
    Pending,
    Applied,
    Offline,
    Ready,
    Recorded,
}

#[derive(Clone, PartialEq)]
pub(crate) struct DeliveryProgress {
    pub(crate) state: DeliveryState,
    pub(crate) replicas: ReplicaCounts,
    pub(crate) message: String,
}

impl DeliveryProgress {
    pub(crate) fn of(state: DeliveryState) -> Self {
        Self { state, replicas: ReplicaCounts::default(), message: String::new() }
    }

    pub(crate) fn failed(message: String) -> Self {
        Self { message, ..Self::of(DeliveryState::Failed) }
    }

    fn applied(replicas: ReplicaCounts) -> Self {
        Self { replicas, ..Self::of(if replicas.lagging { DeliveryState::Applied } else { DeliveryState::Ready }) }
    }
}

impl BindingContext<'_> {
    /// The name is kept short, because OCM's agent puts 65 characters before it to name an object of its own.
    fn work_name(&self, env: &Environment) -> String {
        names::shorten(&format!("{}-{}", self.spec.app_template.metadata.name, env.name), 180)
    }

    fn cluster(&self, name: &str, minor: Option<u32>, offline: bool) -> Destination {
        let namespace = self.spec.app_template.metadata.namespace().to_owned();
        Destination {
            name: name.to_owned(),
            render_target: RenderTarget { namespace, cluster: name.to_owned(), minor },
            offline,
        }
    }

    /// Fails with the server's reason if it refused the last write of this object.
    fn refusal(&self, kind: &yurt_api::Kind, key: &Key) -> Option<DeliveryProgress> {
        let mut failures = self.view.failures().iter();
        let failure = failures.find(|failure| failure.subject.kind == kind && failure.subject.key == *key)?;
        Some(DeliveryProgress::failed(failure.message.clone()))
    }
}

/// Applies the count. Targets that already have the delivery keep it, and the rest are taken online ones first.
fn limit(
    choice: &DestinationSelector,
    mut matches: Vec<Destination>,
    is_served: impl Fn(&Destination) -> bool,
) -> Vec<Destination> {
    if let Some(count) = choice.count.and_then(|count| usize::try_from(count).ok()) {
        matches.sort_by_cached_key(|target| (!is_served(target), target.offline, target.name.clone()));
        matches.truncate(count);
    }
    matches.sort_by(|a, b| a.name.cmp(&b.name));
    matches
}

/// The 20 of `v1.20.2`.
fn minor_version(version: &Value) -> Option<u32> {
    version.as_str()?.split('.').nth(1)?.parse().ok()
}
