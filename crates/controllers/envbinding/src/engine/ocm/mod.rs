//! Open Cluster Management: a ManifestWork in the namespace of each chosen cluster.

mod kinds;

use std::collections::BTreeSet;

use serde_json::Value;
use yurt_api::{
    Key, Kind, Meta, Record,
    envbinding::{EngineName, Environment},
    json,
    keys::{ENV, ENV_BINDING},
};
use yurt_runtime::{Change, ObjectRef, Verb};

pub(crate) use self::kinds::{BY_OWNER, ManagedCluster, ManifestWork, PLACEMENT_LABEL, Placement, PlacementDecision};
use super::{
    BindingContext, DeliveryEngine, DeliveryProgress, DeliveryState, Destination, PlannedWrites, health,
    work::{self, FeedbackRule, MAX_MANIFEST_BYTES, ManifestConfig, ResourceIdentifier, WorkSpec},
};
use crate::{error::PlanResult, ownership, render::RenderedObjects};

const WORK: &Kind = ManifestWork::KIND;

pub(crate) struct OcmEngine<'a> {
    context: BindingContext<'a>,
}

impl<'a> OcmEngine<'a> {
    pub(crate) fn new(context: BindingContext<'a>) -> Self {
        Self { context }
    }

    fn work_key(&self, env: &Environment, cluster: &str) -> Key {
        Key::new(cluster, &self.context.work_name(env))
    }

    fn is_ours(&self, work: &Meta) -> bool {
        ownership::owner(work, ENV_BINDING) == Some(self.context.binding.as_str())
    }

    fn require<R: Record>(&self) -> PlanResult<()> {
        let missing = || format!("the cluster does not serve {}; install Open Cluster Management", R::KIND.resource());
        if self.context.view.is_synced::<R>() { Ok(()) } else { Err(missing().into()) }
    }

    fn target(&self, name: &str) -> Destination {
        let cluster = self.context.view.get::<ManagedCluster>(name);
        self.context.cluster(
            name,
            cluster.as_ref().and_then(|cluster| cluster.minor),
            cluster.is_none_or(|cluster| cluster.offline),
        )
    }

    fn decided(&self, env: &Environment, name: &str) -> PlanResult<Vec<Destination>> {
        self.require::<Placement>().and(self.require::<PlacementDecision>())?;
        let (view, namespace) = (self.context.view, self.context.binding.namespace());
        let placement = view.get::<Placement>(Key::new(namespace, name));
        let placement = placement.ok_or_else(|| format!("there is no Placement {namespace}/{name}"))?;
        let mut decisions = view.list_in::<PlacementDecision>(namespace);
        decisions.retain(|decision| decision.meta.labels.get(PLACEMENT_LABEL) == Some(name));
        let mut clusters: BTreeSet<String> = decisions.iter().flat_map(|decision| decision.clusters.clone()).collect();
        // A Placement that is misconfigured, as opposed to matching nothing, says nothing about where to deliver.
        let trouble = placement
            .unsatisfied
            .as_deref()
            .filter(|why| clusters.is_empty() && !why.starts_with("NoManagedClusterMatched"));
        if decisions.is_empty() || trouble.is_some() {
            let why = placement.unsatisfied.as_deref().unwrap_or("it has no PlacementDecision yet");
            return Err(format!("Placement {name}: {why}").into());
        }
        // Without tolerations a cluster drops out of a Placement when it goes offline.
        for work in view.find(&BY_OWNER, self.context.binding) {
            let is_offline = view.get::<ManagedCluster>(work.meta.namespace()).is_some_and(|cluster| cluster.offline);
            if is_offline && !work.meta.terminating && work.meta.annotations.get(ENV) == Some(&env.name) {
                clusters.insert(work.meta.namespace().to_owned());
            }
        }
        Ok(clusters.iter().map(|name| self.target(name)).collect())
    }
}

impl DeliveryEngine for OcmEngine<'_> {
    fn targets(&self, env: &Environment) -> PlanResult<Vec<Destination>> {
        self.require::<ManagedCluster>().and(self.require::<ManifestWork>())?;
        let (view, placement) = (self.context.view, &env.placement);
        match (&placement.placement_name, &placement.cluster_selector) {
            (Some(name), _) => self.decided(env, name),
            (None, Some(choice)) if !choice.name.is_empty() => Ok(vec![self.target(&choice.name)]),
            (None, Some(choice)) => {
                let clusters = view.list_where::<ManagedCluster>(|cluster| choice.matches(&cluster.labels));
                let targets = clusters
                    .iter()
                    .map(|cluster| self.context.cluster(cluster.meta.name(), cluster.minor, cluster.offline));
                Ok(super::limit(choice, targets.collect(), |target| {
                    let work = view.get::<ManifestWork>(self.work_key(env, &target.name));
                    work.is_some_and(|work| self.is_ours(&work.meta) && !work.meta.terminating)
                }))
            }
            (None, None) => Ok(Vec::new()),
        }
    }

    fn package(&self, env: &Environment, target: &Destination, rendered: &RenderedObjects) -> Value {
        let mut metadata = ownership::metadata(&self.work_key(env, &target.name), ENV_BINDING, self.context.binding);
        metadata.annotations.get_or_insert_default().insert(ENV.into(), env.name.clone());
        let manifest_configs = Some(rendered.objects.iter().filter_map(replica_feedback).collect());
        work::object(WORK, metadata, WorkSpec { manifest_configs, ..WorkSpec::of(&rendered.objects) })
    }

    fn authorise(&self, cluster: &str) -> PlanResult<()> {
        let BindingContext { view, author, .. } = self.context;
        // One review settles it for an author whose right is cluster-wide.
        if view.allows(author.user()?, Verb::Create, WORK, "")?? {
            return Ok(());
        }
        author.require(view, Verb::Create, WORK, cluster)
    }

    fn deliver(
        &self,
        env: &Environment,
        target: &Destination,
        rendered: &RenderedObjects,
        planned: &mut PlannedWrites,
    ) -> PlanResult<DeliveryProgress> {
        if rendered.bytes > MAX_MANIFEST_BYTES {
            let bytes = rendered.bytes;
            return Err(format!(
                "its objects take {bytes} bytes, and a work holds {MAX_MANIFEST_BYTES}; split the application"
            )
            .into());
        }
        let key = self.work_key(env, &target.name);
        planned.claim(EngineName::Ocm, key.as_str(), &env.name)?;
        let wanted = || self.authorise(&target.name).map(|()| self.package(env, target, rendered));
        let reason = format!("environment {} of {} goes there", env.name, self.context.binding);
        planned.deliveries.push(match self.context.view.get::<ManifestWork>(&key) {
            Some(work) if !self.is_ours(&work.meta) => {
                return Err(ownership::foreign(format_args!("{WORK} {key}")).into());
            }
            Some(work) if work.meta.terminating => {
                let message = "the last work is still being deleted".into();
                return Ok(DeliveryProgress { message, ..DeliveryProgress::of(DeliveryState::Pending) });
            }
            Some(work) if work.digest == rendered.digest => return Ok(work.progress.clone()),
            Some(work) => Change::merge(ObjectRef::new(WORK, &work.meta), wanted()?, reason),
            None => Change::create(WORK, wanted()?, reason),
        });
        Ok(self.context.refusal(WORK, &key).unwrap_or_else(|| DeliveryProgress::of(DeliveryState::Pending)))
    }

    fn observe(&self, env: &Environment, target: &Destination) -> DeliveryProgress {
        let work = self.context.view.get::<ManifestWork>(self.work_key(env, &target.name));
        let ours = work.filter(|work| self.is_ours(&work.meta));
        ours.map_or_else(|| DeliveryProgress::of(DeliveryState::Pending), |work| work.progress.clone())
    }

    fn withdraw(&self, planned: &mut PlannedWrites) -> PlanResult<bool> {
        // Plans wait for every kind that is served, so this one is not, and has no objects.
        if !self.context.view.is_synced::<ManifestWork>() {
            return Ok(false);
        }
        let (mut had_any, mut refusal) = (false, None);
        let works = self.context.view.find(&BY_OWNER, self.context.binding);
        // A work that is being deleted counts as gone: its cluster may stay offline for ever.
        for work in works.iter().map(|work| &work.meta).filter(|work| self.is_ours(work) && !work.terminating) {
            had_any = true;
            let (env, cluster) = (work.annotations.get(ENV).unwrap_or_default(), work.namespace());
            if planned.is_claimed(EngineName::Ocm, work.key.to_string())
                || planned.is_kept(EngineName::Ocm, env, cluster)
            {
                continue;
            }
            match self.authorise(cluster) {
                Ok(()) => {
                    let reason = format!("{} no longer delivers there", self.context.binding);
                    planned.withdrawals.push(Change::delete(ObjectRef::new(WORK, work), reason));
                }
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        refusal.map_or(Ok(had_any), Err)
    }
}

/// Asks the agent for the replicas of a workload.
fn replica_feedback(object: &Value) -> Option<ManifestConfig<'_>> {
    let (group, resource) = health::counted(object)?;
    let [name, namespace] = ["name", "namespace"].map(|field| json::text(&object["metadata"][field]));
    Some(ManifestConfig {
        resource_identifier: ResourceIdentifier { group, resource, name, namespace },
        feedback_rules: [FeedbackRule::WellKnownStatus],
    })
}
