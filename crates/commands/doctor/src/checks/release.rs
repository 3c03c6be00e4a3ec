//! What `helm upgrade` would do to the release, and whether it has finished.

use serde::de::IgnoredAny;
use yurt_api::{
    keys,
    kind::{CUSTOM_RESOURCE_DEFINITION as CRD, DEPLOYMENT, POD},
};
use yurt_install::upgrade;
use yurt_runtime::{
    checks::{CannotCheck, CheckFindings, CheckResult},
    leader::{CHART_LEASE, DEFAULT_LEASE},
};

use crate::{facts::InstallFacts, objects::title};

const RELEASE: &str = "meta.helm.sh/release-name";
const RESOURCE_POLICY: &str = "helm.sh/resource-policy";
const NO_DEPLOYMENT: &str = "the manager has no Deployment to read its flags from";

pub(super) fn upgradable(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let deployment = facts.manager.deployment()?.ok_or_else(|| CannotCheck(NO_DEPLOYMENT.into()))?;
    found.warn(
        "Helm did not install the manager, so there is no release to upgrade or roll back",
        deployment.meta.annotations.non_empty(RELEASE).is_none().then(|| title(DEPLOYMENT, &deployment.meta)),
        "Apply the whole of this project's chart with the tool that you used, and keep the old manifests. Swapping \
         only the image does not work.",
    );
    Ok(())
}

/// The values whose defaults in our chart would change what runs.
pub(super) fn values(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let flags = facts.manager.flags().ok_or_else(|| CannotCheck(NO_DEPLOYMENT.into()))?;
    found.warn(
        "Without this flag OpenYurt v1.7 runs no controller, and this manager runs its default list",
        flags.controllers().is_empty().then(|| "--controllers".into()),
        "Set the value `controllers` to those that you want.",
    );
    let lease = flags.values("leader-elect-resource-name").last().unwrap_or(DEFAULT_LEASE);
    found.warn(
        "The Lease is not the chart's default. Under two Leases the old and the new pods would both lead",
        (lease != CHART_LEASE).then(|| format!("Lease {}/{lease}", facts.manager.namespace)),
        "Give `helm upgrade` that name as its value `leaderElectResourceName`.",
    );
    Ok(())
}

pub(super) fn crds(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let crds = facts.crds.decode::<IgnoredAny>()?;
    let deletable = crds.iter().map(|crd| &crd.meta).filter(|crd| crd.annotations.get(RESOURCE_POLICY) != Some("keep"));
    found.error(
        "These CRDs belong to a Helm release. An upgrade to a chart without them deletes them, with every object",
        deletable
            .filter_map(|crd| Some(format!("{}: release {}", title(CRD, crd), crd.annotations.non_empty(RELEASE)?))),
        "Run `kubectl annotate crd NAME helm.sh/resource-policy=keep` for each, before any upgrade or rollback.",
    );
    Ok(())
}

pub(super) fn overlap(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let Some(deployment) = facts.manager.deployment()? else { return Ok(()) };
    // Under a hand-written Deployment our own pods lack the label too.
    if !deployment.spec.template.meta.labels.contains(keys::MANAGER) {
        return Err(CannotCheck(format!("the Deployment's pods lack the label {}", keys::MANAGER)));
    }
    let pod = upgrade::foreign_pod(&deployment.spec.selector.match_labels, facts.manager_pods.all()?, "", facts.now);
    found.warn(
        "A pod of OpenYurt's still runs, so new API versions and webhooks are held back",
        pod.map(|name| format!("{POD} {}/{name}", facts.manager.namespace)),
        "Wait for the Deployment's rollout. If it is stuck, see why the new pods are not ready.",
    );
    Ok(())
}
