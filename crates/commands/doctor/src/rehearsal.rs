//! What the real planners would do to the cluster as it is, played through in memory.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;
use yurt_api::{Kind, gateway, json, kind, nodebucket, nodepool, poolservice, yurtstaticset};
use yurt_install::Install;
use yurt_kubernetes::{
    cached::pod::NEED_UPGRADE,
    disruption::{self, Disruption},
};
use yurt_runtime::{ControllerRole, Event, client::ApiClient};
use yurt_simulator::{GapCause, ObjectChange, Simulator};

use crate::facts::{Seen, Unseen, annotation, condition};

/// A way in which a write is felt at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Pods,
    /// The version that an OTA pod is offered changes.
    Offer,
    Tolerations,
    Node,
    Hubs,
    Seat,
    Balancer,
    /// Endpoints are sent to every node again.
    Resend,
}

#[derive(Default)]
pub(crate) struct Rehearsal {
    pub(crate) effects: Vec<(Effect, String)>,
    pub(crate) warnings: Vec<Event>,
    /// The first thing that could not be foreseen.
    pub(crate) gap: Option<Unseen>,
}

impl Rehearsal {
    pub(crate) async fn run(api: &ApiClient, install: Install) -> Self {
        let failed = |error| Self { gap: Some(Unseen(format!("{error:#}"))), ..Self::default() };
        Self::try_run(api, install).await.unwrap_or_else(failed)
    }

    async fn try_run(api: &ApiClient, install: Install) -> Result<Self> {
        let Install { mut controllers, mut stand_ins, namespace, kinds, .. } = install;
        // Whether or not the manager has their rights, they show what is left to undo.
        controllers.append(&mut stand_ins);
        // The others have checks of their own or none, and would need Secrets or other clusters.
        controllers.retain(|enabled| {
            enabled.role == ControllerRole::Controller
                && enabled.declaration.grants().all(|grant| grant.kind != kind::SECRET)
        });
        let mut simulator = Simulator::load(controllers, &namespace, &kinds, api).await?;
        simulator.foresee(drop).await;
        let effects = simulator.take_differences().flat_map(|difference| effects(&difference)).collect();
        // Some are given only until a status has recorded them, and so are not among the last plans' warnings.
        let given = simulator.events().iter().filter(|event| event.warning).cloned();
        let warnings = given.chain(simulator.warnings()).collect();
        let mut gaps = simulator.gaps().into_iter();
        let gap = gaps.find(|gap| matches!(gap.cause, GapCause::Unanswered | GapCause::Forbidden | GapCause::Failing));
        Ok(Self { effects, warnings, gap: gap.map(|gap| Unseen(gap.message)) })
    }

    pub(crate) fn causing(&self, wanted: Effect) -> impl Iterator<Item = String> {
        self.effects.iter().filter(move |(effect, _)| *effect == wanted).map(|(_, what)| what.clone())
    }

    /// The objects that get this warning.
    pub(crate) fn warned(&self, reason: &str) -> impl Iterator<Item = String> {
        self.warnings.iter().filter(move |event| event.reason == reason).map(|event| event.subject.to_string())
    }

    /// The objects that get such warnings, in the planners' words.
    pub(crate) fn explained(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = String> {
        let wanted = self.warnings.iter().filter(move |event| is_wanted(event.reason.name));
        wanted.map(|event| format!("{}: {}", event.subject, event.message))
    }

    pub(crate) fn is_whole(&self) -> Seen<()> {
        self.gap.clone().map_or(Ok(()), Err)
    }
}

/// How one object's change would be felt. It names fields and never quotes them.
pub(crate) fn effects(ObjectChange { kind: of, key, before, after }: &ObjectChange) -> Vec<(Effect, String)> {
    let is_balancer = [kind::SERVICE, poolservice::KIND].contains(of);
    let is_present = |object: &&Value| !json::is_terminating(object);
    let felt = match (before.as_ref().filter(is_present), after.as_ref().filter(is_present)) {
        (Some(_), None) if is_balancer => vec![(Effect::Balancer, "deleted")],
        (Some(_), None) if *of == nodebucket::KIND => vec![(Effect::Hubs, "deleted")],
        (Some(had), Some(has)) => effects_of_edit(of, had, has),
        _ => Vec::new(),
    };
    let disruptions = disruption::classify(of, before.as_ref(), after.as_ref());
    let on_pods = disruptions.iter().filter_map(|disruption| effect_on_pods(of, disruption));
    on_pods.chain(felt).map(|(effect, how)| (effect, format!("{of} {key}: {how}"))).collect()
}

fn effect_on_pods(of: &Kind, disruption: &Disruption) -> Option<(Effect, &'static str)> {
    Some(match disruption {
        Disruption::Created => (Effect::Pods, "created"),
        Disruption::Deleted => (Effect::Pods, "deleted"),
        // A static set's template is reported once it has become a manifest, and a taint with the node's other changes.
        Disruption::NewTemplate { .. } if of == yurtstaticset::KIND => return None,
        Disruption::NewEvictingTaint { .. } => return None,
        Disruption::NewTemplate { .. } => (Effect::Pods, "its pod template changes"),
        Disruption::Scaled { .. } => (Effect::Pods, "its replicas change"),
        Disruption::NewImages => (Effect::Pods, "its images change"),
        Disruption::NewStaticManifest => (Effect::Pods, "its static pods get a new manifest"),
        Disruption::NewTolerations => (Effect::Tolerations, "its tolerations change"),
    })
}

fn effects_of_edit(of: &Kind, had: &Value, has: &Value) -> Vec<(Effect, &'static str)> {
    let differs = |path| had.pointer(path) != has.pointer(path);
    let loses = |list| !seats(&had["status"][list]).is_subset(&seats(&has["status"][list]));
    let [was_offered, is_offered] = [had, has].map(|pod| condition(pod, NEED_UPGRADE));
    let is_reoffered = [was_offered, is_offered].iter().all(|offer| offer["status"] == "True")
        && was_offered["message"] != is_offered["message"];
    let changes = |key| annotation(had, key) != annotation(has, key);
    let is_node = of == kind::NODE;
    let tests = [
        (is_reoffered, Effect::Offer, "its offer changes"),
        (is_node && differs("/metadata/labels"), Effect::Node, "its labels change"),
        (is_node && differs("/spec/taints"), Effect::Node, "its taints change"),
        (is_node && differs("/spec/unschedulable"), Effect::Node, "its cordon changes"),
        (of == nodepool::KIND && loses("leaderEndpoints"), Effect::Hubs, "a leader loses its seat"),
        (of == gateway::KIND && loses("activeEndpoints"), Effect::Seat, "an endpoint loses its seat"),
        (changes("openyurt.io/update-trigger"), Effect::Resend, "its topology is delivered"),
    ];
    tests.into_iter().filter(|(holds, ..)| *holds).map(|(_, effect, how)| (effect, how)).collect()
}

fn seats(list: &Value) -> BTreeSet<[&str; 2]> {
    json::items(list).iter().map(|seat| ["nodeName", "type"].map(|field| json::text(&seat[field]))).collect()
}
