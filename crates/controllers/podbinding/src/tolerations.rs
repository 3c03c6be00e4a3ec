//! Edits one pod's tolerations to match its autonomy.
//!
//! On a running pod the API server lets us add a toleration or change its seconds, and nothing else.

use serde_json::{Map, Value, json};
use yurt_autonomy::{Autonomy, AutonomyDuration};
use yurt_kubernetes::{
    cached::pod::{Outage, Tolerations},
    toleration::Toleration,
};

pub(crate) struct TolerationEdit<'a> {
    current: &'a Tolerations,
    wanted: Vec<Toleration>,
    annotations: Map<String, Value>,
    /// The annotations whose original is needed and is not a number.
    pub(crate) unreadable: Vec<&'static str>,
}

impl<'a> TolerationEdit<'a> {
    pub(crate) fn new(current: &'a Tolerations, autonomy: Autonomy) -> Self {
        let mut edit = Self { current, wanted: current.to_vec(), annotations: Map::new(), unreadable: Vec::new() };
        for outage in Outage::BOTH {
            let added = autonomy.held_by_site && edit.add_if_lacking(outage);
            if !added {
                edit.retime(outage, autonomy.duration());
            }
        }
        edit
    }

    /// A merge patch, unless the tolerations are right as they are.
    pub(crate) fn into_patch(self) -> Option<Value> {
        let Self { current, wanted, annotations, .. } = self;
        (**current != *wanted)
            .then(|| json!({"metadata": {"annotations": annotations}, "spec": {"tolerations": wanted}}))
    }

    /// A site must also hold a pod that has no toleration for the taint, or only a limited one for all taints.
    /// The new one goes first, where eviction finds it. It cannot be removed, so its original is what applied before.
    fn add_if_lacking(&mut self, outage: Outage) -> bool {
        let taint = outage.taint();
        let original = match self.current.governing(&taint) {
            None => 0,
            Some(Toleration { key, seconds: Some(seconds), .. }) if key.is_empty() => *seconds,
            Some(_) => return false,
        };
        let toleration =
            Toleration { key: taint.key, operator: "Exists".into(), effect: taint.effect, ..Toleration::default() };
        self.wanted.insert(0, toleration);
        self.save(outage, Some(original));
        true
    }

    fn retime(&mut self, outage: Outage, duration: Option<AutonomyDuration>) {
        let taint = outage.taint();
        let is_for_taint = |it: &&mut Toleration| it.key == taint.key && it.tolerates(&taint);
        let Some(toleration) = self.wanted.iter_mut().find(is_for_taint) else { return };
        let annotation = self.current.saved(outage);
        let saved = annotation.and_then(|text| text.trim().parse().ok());
        if duration.is_none() && annotation.is_some() && saved.is_none() {
            self.unreadable.push(outage.annotation());
        }
        // A toleration with no limit and no saved original was set by the pod's owner or by an old release, and must
        // not be shortened.
        let Some(original) = saved.or(toleration.seconds) else { return };
        let seconds = match duration {
            None => Some(original),
            Some(AutonomyDuration::Unlimited) => None,
            Some(AutonomyDuration::Seconds(seconds)) => Some(seconds),
        };
        if std::mem::replace(&mut toleration.seconds, seconds) != seconds {
            // An original that stayed behind would undo the owner's next edit.
            self.save(outage, Some(original).filter(|_| seconds != Some(original)));
        }
    }

    fn save(&mut self, outage: Outage, original: Option<i64>) {
        self.annotations.insert(outage.annotation().into(), original.map(|seconds| seconds.to_string()).into());
    }
}
