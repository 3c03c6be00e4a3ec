//! Pulls a pod's next images onto its node when yurthub asks, so that the upgrade itself needs no download.

mod job;
mod puller;
mod reasons;

use anyhow::Result;
use serde_json::Value;
use yurt_api::{
    Key, Object, json,
    kind::{DAEMON_SET, JOB, POD},
    reason::Reports,
    yurtstaticset,
};
use yurt_kubernetes::cached::{
    node::ConditionStatus,
    pod::{Condition, Pod},
};
use yurt_node_upgrade::{ConditionEdit, static_set_of};
use yurt_pre_pull::HelperPodResources;
use yurt_runtime::{
    Change, Controller, Declaration, FetchPending, Grant, ManagerSettings, Plan, Reconciler, Selection, Verb, View,
    Watch, checks::Check,
};

use self::job::CachedJob;
use crate::{VERSION_PREFIX, version_in};

const ASKED: &str = "yurthub asked for its next images";
/// How many of a Job's pods are read. It makes at most two.
const MAX_PULLERS: usize = 4;

pub(crate) struct ImagePreheat;

impl Controller for ImagePreheat {
    const NAME: &'static str = "image-preheat-controller";
    const ALIASES: &'static [&'static str] = &["imagepreheat"];
    const ABOUT: &'static str = "Pulls a pod's next images onto its node when yurthub asks";
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS, yurt_node_upgrade::reasons::REPORTS];
    const CHECKS: &'static [Check] = crate::checks::PREHEAT_CHECKS;
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let pods = Watch::<Pod>::all().enqueues(|delta, _, enqueue| {
            enqueue.all(delta.new.filter(|pod| open_request(pod).is_some()).map(|pod| pod.meta.key.clone()));
        });
        let jobs = Watch::<CachedJob>::all().enqueues(|delta, _, enqueue| {
            for job in delta.both() {
                let pods = job.meta.owners.iter().filter(|owner| owner.is_a(POD));
                enqueue.all(pods.map(|pod| Key::new(job.meta.namespace(), &pod.name)));
            }
        });
        Ok(HelperPodResources::declare(Declaration::new())
            .reconciler(Reconciler::new("preheat", plan).watch(pods).watch(jobs))
            .may(Grant::new(&[Verb::Get], DAEMON_SET))
            .may(Grant::new(&[Verb::Get], yurtstaticset::KIND))
            .may(Grant::new(&[Verb::Create, Verb::Delete], JOB))
            .may(Grant::status(POD))
            .may(Grant::owner(POD)))
    }
}

/// The request from yurthub that has not been answered yet. A failure replaces the message's prefix, so it is not taken
/// for a new request.
fn open_request(pod: &Object<Pod>) -> Option<&Condition> {
    let request = pod.upgrade.as_ref()?.image_ready.as_deref()?;
    let open = request.status == ConditionStatus::False && request.message.starts_with(VERSION_PREFIX.trim_end());
    (open && !pod.meta.terminating).then_some(request)
}

fn plan(key: &Key, view: &View<'_>) -> Result<Plan> {
    let Some(pod) = view.get::<Pod>(key) else { return Ok(Plan::new()) };
    let Some(request) = open_request(&pod) else { return Ok(Plan::new()) };
    let answer = |pulled: bool, message: &str| {
        Plan::of(ConditionEdit::image_ready(&pod, pulled, message, view.now()).because(ASKED))
    };

    let version = version_in(&request.message);
    let offer = pod.upgrade.as_ref().and_then(|upgrade| upgrade.need_upgrade.as_deref());
    if offer.is_none_or(|offer| offer.status != ConditionStatus::True || version_in(&offer.message) != version) {
        return Ok(Plan::of(ConditionEdit::images_outdated(&pod, view.now()).because(ASKED)));
    }
    let Some(next) = next_spec(&pod, view)? else {
        return Ok(answer(false, "no DaemonSet or YurtStaticSet has a template for this pod"));
    };
    // A static pod's conditions name no version.
    let job_key = job::key(&pod.meta, &if version.is_empty() { puller::digest(next) } else { version.to_owned() });

    let Some(job) = view.get::<CachedJob>(&job_key) else {
        let refusal = view.failures().iter().find(|it| it.verb == Verb::Create && matches!(it.code, 400 | 403 | 422));
        if let Some(refusal) = refusal {
            return Ok(answer(false, &format!("job {} was refused: {}", job_key.name(), refusal.message)));
        }
        let job = job::render(&job_key, &pod, next, HelperPodResources::allowed_in(key.namespace(), view)?);
        return Ok(Plan::of(Change::create(JOB, job, "yurthub asked for the images")));
    };
    let failure = job.failure();
    // The Job of an earlier pod of this name is about to be collected.
    let is_ours = job.meta.is_owned_by(&pod.meta) && !job.meta.terminating;
    if !is_ours || (!job.has_succeeded() && failure.is_none()) {
        let mut plan = Plan::new();
        plan.wait(reasons::PULLING_IMAGES, format!("job {} has not finished", job_key.name()));
        return Ok(plan);
    }
    let pullers = Selection::all().in_namespace(key.namespace()).with_label_value("job-name", job_key.name());
    if job.has_succeeded()
        || view.fetch_some(POD, pullers, MAX_PULLERS)?.iter().any(|puller| job::pulled_everything(&job.meta, puller))
    {
        return Ok(answer(true, &request.message));
    }
    let mut plan = answer(false, &format!("job {} failed: {}", job_key.name(), failure.unwrap_or_default()));
    plan.then(Change::delete(&job, "the next request must pull again"));
    Ok(plan)
}

/// The spec that the pod will have once it is upgraded.
fn next_spec<'v>(pod: &Object<Pod>, view: &View<'v>) -> Result<Option<&'v Value>, FetchPending> {
    let owner = match (pod.meta.controller().filter(|owner| owner.is_a(DAEMON_SET)), static_set_of(pod)) {
        (Some(owner), _) => view
            .fetch(DAEMON_SET, &Key::new(pod.meta.namespace(), &owner.name))?
            .filter(|set| set["metadata"]["uid"] == owner.uid.as_str()),
        (None, Some(set)) => view.fetch(yurtstaticset::KIND, &set)?,
        (None, None) => None,
    };
    let alive = owner.filter(|owner| !json::is_terminating(owner));
    Ok(alive.map(|owner| &owner["spec"]["template"]["spec"]))
}
