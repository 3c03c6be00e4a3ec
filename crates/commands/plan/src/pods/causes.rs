//! Which changes reach running pods, and what each does to one.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use yurt_api::{
    Key, Object, json, keys,
    kind::{DAEMON_SET, DEPLOYMENT, JOB, NODE, POD, STATEFUL_SET},
    taint::Taint,
    yurtstaticset::{self, Strategy},
};
use yurt_kubernetes::cached::{
    node::Node,
    pod::{MIRROR, STATIC_POD_HASH, Toleration},
};
use yurt_simulator::Difference;
use yurt_workloads::content;

use super::{Effect, Pod, is_running};

const CONVERSION_JOB: &str = "openyurt.io/conversion-node";
const DAEMON_REVISION: &str = "controller-revision-hash";

/// The name of a kind, and a key.
type Workload = (&'static str, Key);

/// Which of a workload's pods get a new template.
enum Outdated {
    /// A StatefulSet's partition; 0 for all pods.
    FromOrdinal(u64),
    /// Daemon pods of this revision, one of which is being replaced.
    Revision(String),
    /// Static pods with another hash than this, which a worker installs.
    UnlessHash(String),
}

#[derive(Default)]
struct Fate {
    deleted: bool,
    surplus: u64,
    outdated: Option<Outdated>,
}

#[derive(Default)]
pub(crate) struct Disruptions {
    workloads: HashMap<Workload, Fate>,
    /// The NoExecute taints that nodes had before they got more.
    tainted: HashMap<String, Vec<Taint>>,
    converted: HashSet<String>,
    /// What pods tolerated before that changed.
    retolerated: HashMap<Key, Vec<Toleration>>,
    reimaged: HashSet<Key>,
    deleted: Vec<Object<Pod>>,
    deleted_keys: HashSet<Key>,
}

impl Disruptions {
    pub(crate) fn note(&mut self, Difference { kind, key, before, after }: &Difference) {
        let [before, after] = [before, after].map(|object| object.as_ref().unwrap_or(&Value::Null));
        if *kind == POD {
            self.note_pod(key, before, after);
        } else if *kind == NODE {
            let taints = |node| Object::<Node>::from_value(node).map(|node| node.evicting_taints().cloned().collect());
            let [old, new]: [Vec<Taint>; 2] = [before, after].map(|node| taints(node).unwrap_or_default());
            if new.iter().any(|taint| !old.contains(taint)) {
                self.tainted.entry(key.to_string()).or_insert(old);
            }
        } else if *kind == JOB {
            if is_replaced(before, after) && after["metadata"]["labels"][CONVERSION_JOB].is_string() {
                self.converted.insert(json::text(&after["spec"]["template"]["spec"]["nodeName"]).into());
            }
        } else if [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, yurtstaticset::KIND].contains(kind) && !before.is_null() {
            self.note_workload((kind.name, key.clone()), before, after);
        }
    }

    fn note_workload(&mut self, workload: Workload, before: &Value, after: &Value) {
        let (old, new) = (&before["spec"], &after["spec"]);
        let replicas = |spec: &Value| spec["replicas"].as_u64().unwrap_or(1);
        // Static pods outlive their set.
        let deleted = is_replaced(before, after) && workload.0 != yurtstaticset::KIND.name;
        let surplus = replicas(old).saturating_sub(replicas(new));
        let outdated =
            !after.is_null() && rolls(workload.0, after) && !content::equal(&old["template"], &new["template"]);
        if deleted || outdated || surplus > 0 {
            let partition = new["updateStrategy"]["rollingUpdate"]["partition"].as_u64().unwrap_or_default();
            let fate = self.workloads.entry(workload).or_default();
            (fate.deleted, fate.surplus) = (fate.deleted || deleted, fate.surplus + surplus);
            fate.outdated = outdated.then_some(Outdated::FromOrdinal(partition)).or(fate.outdated.take());
        }
    }

    fn note_pod(&mut self, key: &Key, before: &Value, after: &Value) {
        if let Ok(new) = Object::<Pod>::from_value(after)
            && is_replaced(before, after)
            && let Some(set) = new.meta.controller().filter(|owner| owner.is_a(yurtstaticset::KIND))
        {
            let hash = new.meta.annotations.get(STATIC_POD_HASH).unwrap_or_default();
            self.outdate(
                (yurtstaticset::KIND.name, Key::new(key.namespace(), &set.name)),
                Outdated::UnlessHash(hash.into()),
            );
        }
        let Some(old) = Object::<Pod>::from_value(before).ok().filter(is_running) else { return };
        if is_replaced(before, after) {
            // Only an upgrade deletes a daemon pod. The rest of its revision follows, one budget at a time.
            if let Some((set, revision)) = workload_of(&old).zip(old.meta.labels.get(DAEMON_REVISION))
                && set.0 == DAEMON_SET.name
            {
                self.outdate(set, Outdated::Revision(revision.into()));
            }
            self.deleted_keys.insert(key.clone());
            self.deleted.push(old);
        } else if images(before).ne(images(after)) {
            self.reimaged.insert(key.clone());
        } else if before["spec"]["tolerations"] != after["spec"]["tolerations"] {
            self.retolerated.entry(key.clone()).or_insert(old.body.spec.tolerations);
        }
    }

    fn outdate(&mut self, workload: Workload, which: Outdated) {
        self.workloads.entry(workload).or_default().outdated.get_or_insert(which);
    }

    pub(super) fn is_empty(&self) -> bool {
        let Self { workloads, tainted, converted, retolerated, reimaged, deleted, .. } = self;
        [workloads.len(), tainted.len(), converted.len(), retolerated.len(), reimaged.len(), deleted.len()] == [0; 6]
    }

    /// The pods that the simulator no longer holds as they ran.
    pub(super) fn take_deleted(&mut self) -> Vec<Object<Pod>> {
        std::mem::take(&mut self.deleted)
    }

    /// The worst that happens to a pod whose node ends up with `taints`, and why.
    pub(super) fn fate(&mut self, pod: &Object<Pod>, taints: &[Taint]) -> Option<(Effect, String)> {
        let (key, node) = (&pod.meta.key, &pod.spec.node_name);
        let old_taints = self.tainted.get(node).map_or(taints, Vec::as_slice);
        let old_tolerations = self.retolerated.get(key).unwrap_or(&pod.spec.tolerations);
        // The kubelet keeps a static pod whatever becomes of its mirror.
        if let Some(taint) = first_evicting(taints, &pod.spec.tolerations)
            && first_evicting(old_taints, old_tolerations).is_none()
            && !pod.meta.annotations.contains(MIRROR)
        {
            return Some((
                Effect::Eviction,
                format!("the taint {}:{} is not tolerated for good", taint.key, taint.effect),
            ));
        }
        let of_workload = workload_of(pod).and_then(|workload| {
            let (effect, what) = self.workloads.get_mut(&workload)?.strike(pod)?;
            Some((effect, format!("{} {} {what}", workload.0, workload.1)))
        });
        let own = [
            (self.deleted_keys.contains(key), Effect::Eviction, "the manager deletes them"),
            (self.reimaged.contains(key), Effect::Restart, "they get a new image"),
            (self.converted.contains(node), Effect::Restart, "their node is converted or reverted"),
        ];
        of_workload.or_else(|| own.iter().find(|(holds, ..)| *holds).map(|(_, effect, why)| (*effect, (*why).into())))
    }
}

impl Fate {
    fn strike(&mut self, pod: &Object<Pod>) -> Option<(Effect, &'static str)> {
        if self.deleted {
            return Some((Effect::Eviction, "is deleted"));
        }
        if self.surplus > 0 {
            self.surplus -= 1;
            return Some((Effect::Eviction, "is scaled down"));
        }
        let (effect, meta) = (Effect::Restart, &pod.meta);
        match self.outdated.as_ref()? {
            Outdated::FromOrdinal(partition) => {
                let ordinal = meta.name().rsplit('-').next().and_then(|number| number.parse::<u64>().ok());
                ordinal.is_none_or(|ordinal| ordinal >= *partition).then_some((effect, "gets a new pod template"))
            }
            Outdated::Revision(old) => {
                (meta.labels.get(DAEMON_REVISION) == Some(old)).then_some((effect, "is upgraded"))
            }
            Outdated::UnlessHash(new) => {
                (meta.annotations.get(STATIC_POD_HASH) != Some(new)).then_some((effect, "is upgraded"))
            }
        }
    }
}

/// Whether `after` is something other than `before` living on.
fn is_replaced(before: &Value, after: &Value) -> bool {
    ["uid", "deletionTimestamp"].iter().any(|field| before["metadata"][field] != after["metadata"][field])
}

/// Whether a new template reaches the pods without anyone asking.
fn rolls(kind: &str, workload: &Value) -> bool {
    let spec = &workload["spec"];
    if kind == yurtstaticset::KIND.name {
        return Strategy::parse(json::text(&spec["upgradeStrategy"]["type"])) != Some(Strategy::Ota);
    }
    let ours = json::text(&workload["metadata"]["annotations"][keys::UPDATE_STRATEGY]);
    let by_us =
        Strategy::parse(ours) == Some(Strategy::AdvancedRollingUpdate) || ours.trim().eq_ignore_ascii_case("Auto");
    spec["paused"] != true && (spec["updateStrategy"]["type"] != "OnDelete" || by_us)
}

fn images(pod: &Value) -> impl Iterator<Item = &Value> {
    json::items(&pod["spec"]["containers"]).iter().map(|container| &container["image"])
}

/// Like Kubernetes, this goes by the first toleration that matches.
fn first_evicting<'t>(taints: &'t [Taint], tolerations: &[Toleration]) -> Option<&'t Taint> {
    taints.iter().find(|taint| tolerations.iter().find(|it| it.tolerates(taint)).is_none_or(|it| it.seconds.is_some()))
}

/// By names alone, which spares reading the ReplicaSets.
fn workload_of(pod: &Object<Pod>) -> Option<Workload> {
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
