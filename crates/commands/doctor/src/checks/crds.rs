//! Whether the CRDs serve, store and convert what they should.

use serde_json::Value;
use yurt_api::{Kind, json, kind::CUSTOM_RESOURCE_DEFINITION as CRD};
use yurt_install::upgrade;
use yurt_runtime::checks::{CheckFindings, CheckResult, ManagerOrigin};

use crate::facts::InstallFacts;

pub(super) fn served(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let (mut lacking, mut refused) = (Vec::new(), Vec::new());
    for kind in facts.needs.used_kinds.iter().map(|custom| custom.kind) {
        match facts.crds.named(&kind.resource())? {
            None => lacking.push(format!("{}: absent", crd_title(kind))),
            Some(crd) if !upgrade::is_established(crd) => refused.push(crd_title(kind)),
            // Withdrawing the newest version is a step of going back.
            Some(crd) if !upgrade::serves(crd, kind.version) && !facts.request.rollback => {
                lacking.push(format!("{}: {} is not served", crd_title(kind), kind.version));
            }
            Some(_) => {}
        }
    }
    found.error(
        "Controllers wait for CRDs that are missing or out of date",
        lacking,
        "Run `yurt-manager crds apply`. New versions are served only once OpenYurt's pods have stopped.",
    );
    found.error(
        "The API server has not established these CRDs",
        refused,
        "Their conditions say why. Usually another CRD has taken one of their names.",
    );
    Ok(())
}

pub(super) fn stored(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for kind in facts.needs.converted_kinds() {
        let Some(crd) = facts.crds.named(&kind.resource())? else { continue };
        let older: Vec<&str> = stored_versions(crd).filter(|version| *version != kind.version).collect();
        if !older.is_empty() {
            old.push(format!("{}: {}", crd_title(kind), older.join(", ")));
        }
        if !upgrade::serves(crd, kind.version) {
            new.push(format!("{}: {}", crd_title(kind), kind.version));
        }
    }
    let problem = "Objects may be stored in older versions, so reading them needs the conversion webhook";
    if facts.origin()? == ManagerOrigin::Ours {
        found.warn(problem, old, "Once you no longer want to roll back, run `yurt-manager crds move-storage`.");
    } else {
        let cure = "Nothing yet: they stay so through a takeover. `yurt-manager crds move-storage` moves them later.";
        found.warn(problem, old, cure);
        found.warn(
            "A takeover adds versions that the installed OpenYurt cannot convert",
            new,
            "If you go back, run `yurt-manager crds withdraw` just before `helm rollback`.",
        );
    }
    Ok(())
}

pub(super) fn conversion(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let attempts = facts.conversions.as_ref().map_err(Clone::clone)?;
    found.error(
        "The API server cannot convert these kinds, which also stalls garbage collection and namespace deletion",
        attempts.iter().filter_map(|attempt| Some(format!("{CRD} {}: {}", attempt.crd, attempt.failure.as_ref()?))),
        "Cure any finding about the pods, the webhook Service or its CA. Failing that, open the way from the API \
         server to the manager's webhook port.",
    );
    Ok(())
}

/// A version that was never stored is one that the takeover added.
pub(super) fn rollback_versions(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let mut newer = Vec::new();
    for kind in facts.needs.converted_kinds() {
        let Some(crd) = facts.crds.named(&kind.resource())? else { continue };
        let was_never_stored = stored_versions(crd).all(|version| version != kind.version);
        if upgrade::serves(crd, kind.version) && was_never_stored {
            newer.push(format!("{}: {}", crd_title(kind), kind.version));
        }
    }
    found.error(
        "These versions are served, and the release that set the cluster up cannot convert to them",
        newer,
        "Run `yurt-manager crds withdraw` just before `helm rollback`.",
    );
    Ok(())
}

fn crd_title(kind: &Kind) -> String {
    format!("{CRD} {}", kind.resource())
}

fn stored_versions(crd: &Value) -> impl Iterator<Item = &str> {
    json::items(&crd["status"]["storedVersions"]).iter().map(json::text)
}
