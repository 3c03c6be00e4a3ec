//! One workload's pull pods: what they show, and which to create and delete.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::SignedDuration;
use yurt_api::{
    Key, Kind, Meta, Object, Owner,
    kind::{CONFIG_MAP, CONTROLLER_REVISION, POD},
};
use yurt_kubernetes::cached::node::{Node, pool_of};
use yurt_rollout::{PullEvidence, RolloutRecord, record};
use yurt_runtime::{Change, FetchPending, Plan, Verb, View, WriteFailure};

use crate::{
    HelperPodResources, PrePuller, PullSite, is_pull_pod,
    pod::{BY_WORKLOAD, PullPod, PullState},
    site::has_disk_pressure,
};

/// How many pods one plan creates, and how many it deletes. The next plan, which may be an abort, waits for them.
const BATCH: usize = 16;
/// How old a pod that the kubelet stopped must be to be replaced. It is also how often a site without a pod is looked at.
const RETRY_AFTER: SignedDuration = SignedDuration::from_mins(1);
const MAX_REFUSAL: usize = 400;

pub struct WorkloadPulls<'a> {
    pre_puller: &'a PrePuller,
    view: &'a View<'a>,
    kind: &'static Kind,
    workload: &'a Meta,
    /// Read when first needed, so that a command can explain a rollout without pulls to a user who may not list pods.
    pods: OnceCell<BTreeMap<Key, Arc<Object<PullPod>>>>,
    /// The writes to its pods that failed in the last plan.
    failures: BTreeMap<&'a Key, &'a WriteFailure>,
}

/// A pod that is due to be created.
struct MissingPod<'s> {
    key: Key,
    site: &'s PullSite,
    node: &'s Object<Node>,
}

impl<'a> WorkloadPulls<'a> {
    pub(crate) fn new(pre_puller: &'a PrePuller, view: &'a View<'a>, kind: &'static Kind, workload: &'a Meta) -> Self {
        let failures = view.failures().iter().filter(|failure| is_pull_pod(&failure.subject));
        let failures = failures.map(|failure| (&failure.subject.key, failure)).collect();
        Self { pre_puller, view, kind, workload, pods: OnceCell::new(), failures }
    }

    fn pods(&self) -> &BTreeMap<Key, Arc<Object<PullPod>>> {
        self.pods.get_or_init(|| {
            let is_its_own =
                |pod: &Meta| pod.namespace() == self.workload.namespace() && pod.is_owned_by(self.workload);
            let pods = self.view.find_where(&BY_WORKLOAD, self.workload.uid.to_string(), is_its_own);
            pods.into_iter().map(|pod| (pod.meta.key.clone(), pod)).collect()
        })
    }

    /// That of the site's node which is worst off.
    pub fn evidence(&self, site: &PullSite) -> PullEvidence {
        let rank = |evidence: &PullEvidence| match evidence {
            PullEvidence::Failed(_) => 0,
            PullEvidence::Pulling { trouble: Some(_) } => 1,
            PullEvidence::Pulling { trouble: None } => 2,
            PullEvidence::Pulled => 3,
        };
        let worst = site.awaited.iter().map(|node| self.evidence_on(site, node)).min_by_key(rank);
        worst.unwrap_or_else(|| troubled("no node there is Ready, uncordoned and fit for the new pods".into()))
    }

    fn evidence_on(&self, site: &PullSite, node: &Object<Node>) -> PullEvidence {
        let name = node.meta.name();
        if has_disk_pressure(node) {
            return troubled(format!("node {name} is short of disk space"));
        }
        let key = site.template.key(self.workload, name);
        let Some(pod) = self.pods().get(&key).filter(|pod| !pod.meta.terminating) else {
            return self.evidence_without_pod(&key, name);
        };
        match &pod.state {
            PullState::Pulled => PullEvidence::Pulled,
            PullState::Stopped(reason) => {
                troubled(format!("node {name} refused or stopped the pull pod ({reason}), which is made again"))
            }
            PullState::Pulling(problems) => match problems.iter().min_by_key(|(_, problem)| !problem.lasts()) {
                Some((image, problem)) if problem.lasts() => {
                    PullEvidence::Failed(problem.explain(image, name, key.name()))
                }
                worst => {
                    PullEvidence::Pulling { trouble: worst.map(|(image, it)| it.explain(image, name, key.name())) }
                }
            },
        }
    }

    fn evidence_without_pod(&self, key: &Key, node: &str) -> PullEvidence {
        let Some(failure) = self.failures.get(key).filter(|failure| failure.verb == Verb::Create) else {
            let waits = self.pre_puller.backs_off_until(key, self.view.now());
            return PullEvidence::Pulling {
                trouble: waits.map(|_| format!("the pull pod on node {node} keeps being lost")),
            };
        };
        let answer = &failure.message[..failure.message.floor_char_boundary(MAX_REFUSAL)];
        let cause = format!("the pull pod for node {node} cannot be created: {answer}");
        // Each pull that ends gives back its share of a quota.
        if failure.is_refusal() && !answer.contains("exceeded quota") {
            PullEvidence::Failed(cause)
        } else {
            troubled(cause)
        }
    }

    /// Ends the plan with the writes that leave pull pods at these sites and at no other.
    pub fn keep(&self, sites: impl IntoIterator<Item = PullSite>, plan: &mut Plan) -> Result<(), FetchPending> {
        // A command that only asks why a site waits may lack the rights that sizing a pod needs.
        if self.view.is_explaining() {
            return Ok(());
        }
        let (mut kept, mut missing) = (BTreeSet::new(), Vec::new());
        let sites: Vec<PullSite> = sites.into_iter().collect();
        for site in &sites {
            let awaited = site.awaited.iter().map(|node| (node, true));
            for (node, is_awaited) in awaited.chain(site.excused.iter().map(|node| (node, false))) {
                let key = site.template.key(self.workload, node.meta.name());
                match self.pods().get(&key) {
                    _ if has_disk_pressure(node) => {}
                    Some(pod) => kept.extend((!is_awaited || self.stays(pod, plan)).then_some(key)),
                    None if !is_awaited => {}
                    None => match self.pre_puller.backs_off_until(&key, self.view.now()) {
                        Some(time) => plan.requeue_at(time),
                        None => missing.push(MissingPod { key, site, node }),
                    },
                }
            }
            // A change of a node enqueues only the workloads that have a pod in its pool.
            if site.waits_without_a_pod()
                && let Ok(time) = self.view.now().checked_add(RETRY_AFTER)
            {
                plan.requeue_at(time);
            }
        }
        let unwanted = self.pods().iter().filter(|(key, pod)| !kept.contains(*key) && !pod.meta.terminating);
        let deletions = self.batch(unwanted, |(key, _)| key).into_iter().map(|(_, pod)| {
            let has_stopped = matches!(pod.state, PullState::Stopped(_));
            Change::delete(pod, if has_stopped { "its node has stopped it" } else { "no update waits for its images" })
        });
        let creations = self.creations(&self.batch(missing.into_iter(), |pod| &pod.key))?;
        self.add_last(deletions.chain(creations).collect(), plan);
        Ok(())
    }

    /// A pod that its node has stopped stays a while, to say why and so that a full node is not asked without pause.
    fn stays(&self, pod: &Object<PullPod>, plan: &mut Plan) -> bool {
        let PullState::Stopped(_) = pod.state else { return true };
        let due = pod.meta.created.checked_add(RETRY_AFTER).ok().filter(|due| *due > self.view.now());
        due.inspect(|due| plan.requeue_at(*due)).is_some()
    }

    /// The first few, and all whose write has failed. The writer sends those only now and then, and they must neither
    /// drop out of the evidence nor keep the rest from their turn.
    fn batch<T>(&self, all: impl Iterator<Item = T>, key_of: impl Fn(&T) -> &Key) -> Vec<T> {
        let mut room = 0..BATCH;
        all.filter(|item| self.failures.contains_key(key_of(item)) || room.next().is_some()).collect()
    }

    fn creations(&self, missing: &[MissingPod<'_>]) -> Result<Vec<Change>, FetchPending> {
        let head = || self.view.get::<RolloutRecord>(record::head_key(self.kind, &self.workload.key));
        let Some(head) = missing.first().and_then(|_| head()).filter(|head| head.meta.is_owned_by(self.workload))
        else {
            return Ok(Vec::new());
        };
        // A pod without a controller could be adopted, and would stop a drain. The workload cannot be that controller,
        // because a DaemonSet disowns a pod that lacks its labels, and a static set takes its own for upgrade workers.
        let controller = Owner { controller: true, ..Owner::new(CONFIG_MAP, &head.meta) };
        let owners = [Owner::new(self.kind, self.workload), controller];
        let resources = HelperPodResources::least_in(self.workload.namespace(), self.view)?;
        let create = |MissingPod { site, node, .. }: &MissingPod<'_>| {
            let place = (pool_of(&node.meta).unwrap_or_default(), node.meta.name());
            let reason = format!("node {} is to have the new images before its update", place.1);
            Change::create(POD, site.template.pod(self.workload, place, &owners, &resources), reason)
        };
        Ok(missing.iter().map(create).collect())
    }

    /// As the last stage, so that no pod delays or blocks another write. If one site's write keeps failing, no later
    /// stage is reached, so they then go at the end of that one. They do wait for the rollout's own records.
    fn add_last(&self, changes: Vec<Change>, plan: &mut Plan) {
        if changes.is_empty() {
            return;
        }
        let failed: BTreeSet<_> = self.view.failures().iter().map(|it| (it.subject.kind, &it.subject.key)).collect();
        let blocks = |change: &Change| {
            let is_record = [CONFIG_MAP, CONTROLLER_REVISION].contains(&change.subject.kind);
            (!is_record || change.verb() == Verb::Delete)
                && failed.contains(&(change.subject.kind, &change.subject.key))
        };
        match plan.stages.iter_mut().find(|stage| stage.iter().any(blocks)) {
            Some(stage) => stage.extend(changes),
            None => plan.then_all(changes),
        }
    }
}

fn troubled(trouble: String) -> PullEvidence {
    PullEvidence::Pulling { trouble: Some(trouble) }
}
