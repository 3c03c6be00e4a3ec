//! Whether the CRDs serve, store and convert what they should.

use serde_json::Value;
use yurt_api::{json, kind::CUSTOM_RESOURCE_DEFINITION as CRD};
use yurt_install::upgrade;

use super::Findings;
use crate::{
    Facts,
    facts::{Installed, Seen, title},
};

pub(super) fn served(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let (mut lacking, mut refused) = (Vec::new(), Vec::new());
    for kind in facts.needs.used_kinds.iter().map(|custom| custom.kind) {
        match facts.crds.named(&kind.resource())? {
            None => lacking.push(format!("{CRD} {}: absent", kind.resource())),
            Some(crd) if !upgrade::is_established(crd) => refused.push(title(CRD, crd)),
            // Withdrawing them is a step of going back.
            Some(crd) if !upgrade::serves(crd, kind.version) && !facts.intent.rollback => {
                lacking.push(format!("{}: {} is not served", title(CRD, crd), kind.version));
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

pub(super) fn stored(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for kind in facts.needs.converted_kinds() {
        let Some(crd) = facts.crds.named(&kind.resource())? else { continue };
        let older: Vec<&str> = stored_versions(crd).filter(|version| *version != kind.version).collect();
        if !older.is_empty() {
            old.push(format!("{}: {}", title(CRD, crd), older.join(", ")));
        }
        if !upgrade::serves(crd, kind.version) {
            new.push(format!("{}: {}", title(CRD, crd), kind.version));
        }
    }
    let problem = "Objects may be stored in older versions, so reading them needs the conversion webhook";
    if facts.installed()? == Installed::Ours {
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

pub(super) fn stored_versions(crd: &Value) -> impl Iterator<Item = &str> {
    json::items(&crd["status"]["storedVersions"]).iter().map(json::text)
}

pub(super) fn conversion(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let conversions = facts.conversions.all()?.iter();
    found.error(
        "The API server cannot convert these kinds, which also stalls garbage collection and namespace deletion",
        conversions.filter_map(|it| Some(format!("{CRD} {}: {}", it.crd, it.failure.as_ref()?))),
        "Cure any finding about the pods, the webhook Service or its CA. Failing that, open the way from the API \
         server to the manager's webhook port.",
    );
    Ok(())
}
