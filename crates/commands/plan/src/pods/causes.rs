//! Collects the disruptions of all changes, and then says which of them reaches a given pod.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use yurt_api::{
    Key, Object, json, keys,
    kind::{DAEMON_SET, DEPLOYMENT, JOB, POD, STATEFUL_SET},
    taint::Taint,
    yurtstaticset,
};
use yurt_kubernetes::{
    cached::pod::MIRROR,
    disruption::{self, Disruption},
    toleration::{Toleration, first_evicting},
};
use yurt_runtime::simulation::ObjectChange;

use super::{Pod, PodEffect, is_running};

pub(crate) const DAEMON_REVISION: &str = "controller-revision-hash";

/// A workload's kind and key.
type WorkloadKey = (&'static str, Key);

/// Which of a workload's pods get a new template.
enum OutdatedPods {
    /// The pods from a StatefulSet's partition on. With 0 it is every pod.
    FromOrdinal(u64),
    /// Daemon pods of this revision, one of which is being replaced.
    Revision(String),
    /// Static pods with another hash than this, which a worker installs.
    UnlessHash(String),
}

/// What all changes to one workload come to.
#[derive(Default)]
struct WorkloadDisruption {
    deleted: bool,
    /// How many of the pods that a scale-down removes have yet to be counted.
    surplus: u64,
    outdated: Option<OutdatedPods>,
}

#[derive(Default)]
pub(crate) struct PendingDisruptions {
    workloads: HashMap<WorkloadKey, WorkloadDisruption>,
    /// The NoExecute taints that nodes had before they got more.
    tainted: HashMap<String, Vec<Taint>>,
    /// The nodes that get a conversion Job.
    converted: HashSet<String>,
    /// What pods tolerated before that changed.
    retolerated: HashMap<Key, Vec<Toleration>>,
    /// The pods that get a new image in place.
    reimaged: HashSet<Key>,
    deleted: Vec<Object<Pod>>,
    deleted_keys: HashSet<Key>,
}

impl PendingDisruptions {
    pub(crate) fn note(&mut self, ObjectChange { kind, key, before, after }: &ObjectChange) {
        let disruptions = disruption::classify(kind, before.as_ref(), after.as_ref());
        let [before, after] = [before, after].map(|object| object.as_ref().unwrap_or(&Value::Null));
        for disruption in disruptions {
            match disruption {
                Disruption::NewEvictingTaint { earlier } => {
                    self.tainted.entry(key.to_string()).or_insert(earlier);
                }
                Disruption::Created if *kind == JOB => self.note_conversion(after),
                Disruption::Created if *kind == POD => self.note_upgrade_worker(after),
                _ if *kind == POD => self.note_pod(&disruption, before),
                _ => self.note_workload((kind.name, key.clone()), &disruption),
            }
        }
    }

    fn note_workload(&mut self, workload: WorkloadKey, disruption: &Disruption) {
        match *disruption {
            Disruption::Deleted => self.workloads.entry(workload).or_default().deleted = true,
            Disruption::Scaled { from, to } if from > to => {
                self.workloads.entry(workload).or_default().surplus += from - to;
            }
            Disruption::NewTemplate { rolls: true, partition } => {
                self.workloads.entry(workload).or_default().outdated = Some(OutdatedPods::FromOrdinal(partition));
            }
            _ => {}
        }
    }

    /// A Job that converts or reverts a node restarts every pod there.
    fn note_conversion(&mut self, job: &Value) {
        if job["metadata"]["labels"][keys::CONVERSION_NODE].is_string() {
            self.converted.insert(json::text(&job["spec"]["template"]["spec"]["nodeName"]).into());
        }
    }

    /// The first upgrade worker of a YurtStaticSet shows that each of its outdated pods will get one.
    fn note_upgrade_worker(&mut self, pod: &Value) {
        if let Ok(Object { meta, .. }) = Object::<Pod>::from_value(pod)
            && meta.labels.get(keys::PRE_PULL_OF).is_none()
            && let Some(set) = meta.controller().filter(|owner| owner.is_a(yurtstaticset::KIND))
        {
            let hash = meta.annotations.get(keys::STATIC_POD_HASH).unwrap_or_default();
            let workload = (yurtstaticset::KIND.name, Key::new(meta.namespace(), &set.name));
            self.outdate(workload, OutdatedPods::UnlessHash(hash.into()));
        }
    }

    fn note_pod(&mut self, disruption: &Disruption, before: &Value) {
        let Some(old) = Object::<Pod>::from_value(before).ok().filter(is_running) else { return };
        let key = old.meta.key.clone();
        match disruption {
            Disruption::Deleted => {
                // Only an upgrade deletes a daemon pod. The rest of its revision follows, one budget at a time.
                if let Some((set, revision)) = workload_of(&old).zip(old.meta.labels.get(DAEMON_REVISION))
                    && set.0 == DAEMON_SET.name
                {
                    self.outdate(set, OutdatedPods::Revision(revision.into()));
                }
                self.deleted_keys.insert(key);
                self.deleted.push(old);
            }
            Disruption::NewImages => {
                self.reimaged.insert(key);
            }
            Disruption::NewTolerations => {
                self.retolerated.entry(key).or_insert(old.body.spec.tolerations);
            }
            _ => {}
        }
    }

    fn outdate(&mut self, workload: WorkloadKey, which: OutdatedPods) {
        self.workloads.entry(workload).or_default().outdated.get_or_insert(which);
    }

    pub(super) fn is_empty(&self) -> bool {
        let Self { workloads, tainted, converted, retolerated, reimaged, deleted, .. } = self;
        [workloads.len(), tainted.len(), converted.len(), retolerated.len(), reimaged.len(), deleted.len()] == [0; 6]
    }

    /// The pods that the plan deletes, as they were while they ran. The simulator no longer has them.
    pub(super) fn take_deleted(&mut self) -> Vec<Object<Pod>> {
        std::mem::take(&mut self.deleted)
    }

    /// The worst that happens to a pod whose node ends up with `taints`, and why.
    pub(super) fn effect_on(&mut self, pod: &Object<Pod>, taints: &[Taint]) -> Option<(PodEffect, String)> {
        let (key, node) = (&pod.meta.key, &pod.spec.node_name);
        let old_taints = self.tainted.get(node).map_or(taints, Vec::as_slice);
        let old_tolerations = self.retolerated.get(key).unwrap_or(&pod.spec.tolerations);
        // The kubelet keeps a static pod whatever becomes of its mirror.
        if let Some(taint) = first_evicting(taints, &pod.spec.tolerations)
            && first_evicting(old_taints, old_tolerations).is_none()
            && !pod.meta.annotations.contains(MIRROR)
        {
            return Some((
                PodEffect::Eviction,
                format!("the taint {}:{} is not tolerated for good", taint.key, taint.effect),
            ));
        }
        let of_workload = workload_of(pod).and_then(|workload| {
            let (effect, what) = self.workloads.get_mut(&workload)?.effect_on(pod)?;
            Some((effect, format!("{} {} {what}", workload.0, workload.1)))
        });
        let own = [
            (self.deleted_keys.contains(key), PodEffect::Eviction, "the manager deletes them"),
            (self.reimaged.contains(key), PodEffect::Restart, "they get a new image"),
            (self.converted.contains(node), PodEffect::Restart, "their node is converted or reverted"),
        ];
        of_workload.or_else(|| own.iter().find(|(holds, ..)| *holds).map(|(_, effect, why)| (*effect, (*why).into())))
    }
}

impl WorkloadDisruption {
    fn effect_on(&mut self, pod: &Object<Pod>) -> Option<(PodEffect, &'static str)> {
        if self.deleted {
            return Some((PodEffect::Eviction, "is deleted"));
        }
        if self.surplus > 0 {
            self.surplus -= 1;
            return Some((PodEffect::Eviction, "is scaled down"));
        }
        let (effect, meta) = (PodEffect::Restart, &pod.meta);
        match self.outdated.as_ref()? {
            OutdatedPods::FromOrdinal(partition) => {
                let ordinal = meta.name().rsplit('-').next().and_then(|number| number.parse::<u64>().ok());
                ordinal.is_none_or(|ordinal| ordinal >= *partition).then_some((effect, "gets a new pod template"))
            }
            OutdatedPods::Revision(old) => {
                (meta.labels.get(DAEMON_REVISION) == Some(old)).then_some((effect, "is upgraded"))
            }
            OutdatedPods::UnlessHash(new) => {
                (meta.annotations.get(keys::STATIC_POD_HASH) != Some(new)).then_some((effect, "is upgraded"))
            }
        }
    }
}

/// The workload that a pod belongs to. It is worked out from names alone, so that no ReplicaSet has to be read.
fn workload_of(pod: &Object<Pod>) -> Option<WorkloadKey> {
    fn stem<'n>(name: &'n str, suffix: &str) -> Option<&'n str> {
        name.strip_suffix(suffix)?.strip_suffix('-')
    }
    let meta = &pod.meta;
    let (kind, name) = if meta.annotations.contains(MIRROR) {
        (yurtstaticset::KIND, stem(meta.name(), &pod.spec.node_name)?)
    } else {
        let owner = meta.controller()?;
        match owner.kind.as_str() {
            "ReplicaSet" => (DEPLOYMENT, stem(&owner.name, meta.labels.get("pod-template-hash")?)?),
            _ => ([STATEFUL_SET, DAEMON_SET].into_iter().find(|kind| owner.is_a(kind))?, owner.name.as_str()),
        }
    };
    Some((kind.name, Key::new(meta.namespace(), name)))
}
