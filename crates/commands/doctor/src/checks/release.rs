//! What `helm upgrade` would do to the release, and whether it has finished.

use yurt_api::kind::{CUSTOM_RESOURCE_DEFINITION as CRD, DEPLOYMENT, POD};
use yurt_install::upgrade;
use yurt_runtime::leader::{CHART_LEASE, DEFAULT_LEASE};

use super::{Findings, lifecycle};
use crate::{
    Facts,
    facts::{Seen, Unseen, annotation, title},
};

const RELEASE: &str = "meta.helm.sh/release-name";
const NO_DEPLOYMENT: &str = "the manager has no Deployment to read its flags from";

pub(super) fn upgradable(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let deployment = facts.site.deployment()?.ok_or_else(|| Unseen(NO_DEPLOYMENT.into()))?;
    found.warn(
        "Helm did not install the manager, so there is no release to upgrade or roll back",
        annotation(deployment, RELEASE).is_empty().then(|| title(DEPLOYMENT, deployment)),
        "Apply the whole of this project's chart with the tool that you used, and keep the old manifests. Swapping \
         only the image does not work.",
    );
    Ok(())
}

/// The values whose defaults in our chart would change what runs.
pub(super) fn values(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let flags = facts.site.flags().ok_or_else(|| Unseen(NO_DEPLOYMENT.into()))?;
    let controllers = flags.controllers().join(",");
    found.warn(
        "The manager runs the node lifecycle, which this project's chart leaves to Kubernetes by default",
        lifecycle::manager_runs_it(facts)?.then(|| format!("--controllers={controllers}")),
        "Give `helm upgrade` the same list as its value `controllers`.",
    );
    found.warn(
        "Without this flag OpenYurt v1.7 runs no controller, and this manager runs its default list",
        controllers.is_empty().then(|| "--controllers".into()),
        "Set the value `controllers` to those that you want.",
    );
    let lease = flags.values("leader-elect-resource-name").last().unwrap_or(DEFAULT_LEASE);
    found.warn(
        "The Lease is not the chart's default. Under two Leases the old and the new pods would both lead",
        (lease != CHART_LEASE).then(|| format!("Lease {}/{lease}", facts.site.namespace)),
        "Give `helm upgrade` that name as its value `leaderElectResourceName`.",
    );
    Ok(())
}

pub(super) fn crds(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let released = facts.crds.all()?.iter().filter(|crd| !annotation(crd, RELEASE).is_empty());
    let exposed = released.filter(|crd| annotation(crd, "helm.sh/resource-policy") != "keep");
    found.error(
        "These CRDs belong to a Helm release. An upgrade to a chart without them deletes them, with every object",
        exposed.map(|crd| format!("{}: release {}", title(CRD, crd), annotation(crd, RELEASE))),
        "Run `kubectl annotate crd NAME helm.sh/resource-policy=keep` for each, before any upgrade or rollback.",
    );
    Ok(())
}

pub(super) fn overlap(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let Some(deployment) = facts.site.deployment()? else { return Ok(()) };
    // Under a hand-written Deployment our own pods lack the label too.
    if deployment["spec"]["template"]["metadata"]["labels"][upgrade::OURS].is_null() {
        return Err(Unseen(format!("the Deployment's pods lack the label {}", upgrade::OURS)));
    }
    let selector = &deployment["spec"]["selector"]["matchLabels"];
    let pod = upgrade::stranger(selector, facts.manager_pods.all()?, "", facts.now);
    found.warn(
        "A pod of OpenYurt's still runs, so new API versions and webhooks are held back",
        pod.map(|name| format!("{POD} {}/{name}", facts.site.namespace)),
        "Wait for the Deployment's rollout. If it is stuck, see why the new pods are not ready.",
    );
    Ok(())
}
