//! What a user can do to the running demo.

use std::{str::FromStr, thread::sleep};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use yurt_testbed::{PATIENCE, eventually_within, items, name, terminal::step, text};

use crate::{
    fleet::{DemoFleet, TOLERATION},
    report, week,
};

pub(crate) const HELP: &str = "Commands:
  status [WHAT]   Run yurt-manager status, on the fleet or on one object such as pool/factory
  cut POOL        Cut a site off. factory has site autonomy and keeps its pods; store loses them
  restore POOL    Bring it back
  rollout TAG     Roll an image tag out, canary first. The tag broken never gets ready
  week            Play docs/how-to/operate-a-rollout.md on the retail chain
  quit            Stop and remove everything, as Ctrl-C does";

const POLICY: &str = "fleet.yurtmanager.io/rollout-policy";

#[derive(Clone)]
pub(crate) enum Command {
    Status(Vec<String>),
    Cut(String),
    Restore(String),
    Rollout(String),
    Week,
    Quit,
}

impl FromStr for Command {
    type Err = anyhow::Error;

    fn from_str(line: &str) -> Result<Self> {
        Ok(match line.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
            ["status", ref target @ ..] => Self::Status(target.iter().map(ToString::to_string).collect()),
            ["cut", pool] => Self::Cut(pool.into()),
            ["restore", pool] => Self::Restore(pool.into()),
            ["rollout", tag] => Self::Rollout(tag.into()),
            ["week"] => Self::Week,
            ["quit" | "exit"] => Self::Quit,
            _ => bail!("{HELP}"),
        })
    }
}

impl Command {
    pub(crate) fn run(&self, fleet: &DemoFleet) -> Result<()> {
        match self {
            Self::Status(target) => fleet.show_status(target)?,
            Self::Cut(pool) => cut(fleet, known(fleet, pool)?)?,
            Self::Restore(pool) => restore(fleet, known(fleet, pool)?)?,
            Self::Rollout(tag) => rollout(fleet, tag)?,
            Self::Week => week::play(fleet)?,
            Self::Quit => {}
        }
        Ok(())
    }
}

fn known<'a>(fleet: &DemoFleet, pool: &'a str) -> Result<&'a str> {
    let pools = fleet.cluster.pools().names();
    ensure!(pools.iter().any(|known| known == pool), "there is no pool {pool}; there are {}", pools.join(", "));
    Ok(pool)
}

fn living_pods(fleet: &DemoFleet, pool: &str) -> Vec<Value> {
    let pods = fleet.cluster.pods("default").labelled(&format!("apps.openyurt.io/pool-name={pool}")).list();
    pods.into_iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()).collect()
}

fn wait_for_nodes(fleet: &DemoFleet, pool: &str, unreachable: bool) {
    let evicts = |taint: &Value| taint["key"] == "node.kubernetes.io/unreachable" && taint["effect"] == "NoExecute";
    let nodes = fleet.cluster.nodes().labelled(&format!("apps.openyurt.io/nodepool={pool}"));
    nodes.wait_for_list(|nodes| {
        nodes.iter().all(|node| items(&node["spec"]["taints"]).iter().any(evicts) == unreachable)
    });
}

fn cut(fleet: &DemoFleet, pool: &str) -> Result<()> {
    let before = living_pods(fleet, pool);
    step(&format!("Cut {pool} off, and wait until Kubernetes notices"), || {
        fleet.cluster.silence_pool(pool);
        wait_for_nodes(fleet, pool, true);
    });
    step("Wait for longer than its pods would tolerate that", || sleep(TOLERATION * 2));
    let after = living_pods(fleet, pool);
    let kept = before.iter().filter(|old| after.iter().any(|pod| pod["metadata"]["uid"] == old["metadata"]["uid"]));
    let slices = fleet.cluster.api("discovery.k8s.io/v1", "endpointslices").within("default").list();
    let endpoints = slices.iter().flat_map(|slice| items(&slice["endpoints"]));
    let is_here = |endpoint: &Value| before.iter().any(|pod| endpoint["targetRef"]["name"] == name(pod));
    let serving = endpoints.filter(|endpoint| is_here(endpoint) && endpoint["conditions"]["ready"] == true).count();
    fleet.show_status(&["pools"])?;
    println!("{pool} kept {} of {} pods. Its ready endpoints: {serving}.\n", kept.count(), before.len());
    Ok(())
}

fn restore(fleet: &DemoFleet, pool: &str) -> Result<()> {
    step(&format!("Bring {pool} back"), || {
        fleet.cluster.revive_pool(pool);
        wait_for_nodes(fleet, pool, false);
        fleet.cluster.pools().wait_for(pool, |pool| {
            pool["status"]["unreadyNodeNum"] == 0 && yurt_testbed::condition(pool, "SiteConnected")["status"] != "False"
        });
    });
    fleet.show_status(&["pools"])
}

fn rollout(fleet: &DemoFleet, tag: &str) -> Result<()> {
    let sets = fleet.sets().list();
    let set = sets.iter().find(|set| set["metadata"]["annotations"][POLICY].is_string());
    let set = set.context("no YurtAppSet names a RolloutPolicy")?;
    let field = "/spec/workload/workloadTemplate/deploymentTemplate/spec/template/spec/containers/0/image";
    let old = set.pointer(field).map(text).context("the set has no Deployment template")?;
    let image = format!("{}:{tag}", old.rsplit_once(':').map_or(old, |(repository, _)| repository));
    ensure!(image != old, "{} already asks for {image}", name(set));

    let policies = fleet.cluster.api("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies").within("default");
    let progress = || {
        let policy = policies.get(text(&set["metadata"]["annotations"][POLICY]));
        items(&policy["status"]["workloads"])
            .iter()
            .find(|entry| entry["name"] == name(set))
            .cloned()
            .unwrap_or_default()
    };
    let old_revision = progress()["revision"].take();
    let patch = json!([{"op": "replace", "path": field, "value": image}]);
    fleet.sets().try_patch(name(set), patch).map_err(|refusal| anyhow!(refusal.message))?;
    println!("Rolling {image} out to {}", name(set));
    let selector = format!("apps.openyurt.io/ref-yurtappset={}", name(set));
    let mut shown = String::new();
    eventually_within(PATIENCE * 3, "the rollout to end", progress, |entry| {
        let is_new = entry["revision"] != old_revision;
        let update =
            format!("  {}  {}: {}", report::tags(fleet, &selector), text(&entry["state"]), text(&entry["message"]));
        if is_new && update != shown {
            println!("{update}");
            shown = update;
        }
        let is_moving = matches!(text(&entry["state"]), "Progressing" | "Waiting") || entry["reason"] == "RollingBack";
        let needs_a_person = matches!(text(&entry["reason"]), "WaveOffline" | "AwaitingApproval" | "Paused" | "Frozen");
        is_new && (needs_a_person || !is_moving)
    });
    println!("\n{}", report::workloads(fleet, &selector));
    Ok(())
}
