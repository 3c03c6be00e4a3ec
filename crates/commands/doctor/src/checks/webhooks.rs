//! Whether the API server can call the manager, and would trust it.

use jiff::SignedDuration;
use serde_json::Value;
use yurt_api::json;
use yurt_pki::Certificate;
use yurt_runtime::admission::AdmissionPhase;

use super::Findings;
use crate::{
    Facts,
    facts::{Seen, Target, Unseen, key, name},
    gather::certificates,
};

/// The manager renews with months to spare, so this little means that renewal fails.
const EXPIRY_MARGIN: SignedDuration = SignedDuration::from_hours(30 * 24);
const REPUBLISH: &str =
    "A running manager puts this right by itself. Start it, or see its log for the write that fails.";

pub(super) fn entries(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let (mut absent, mut missing, mut unserved) = (Vec::new(), Vec::new(), Vec::new());
    for phase in [AdmissionPhase::Mutating, AdmissionPhase::Validating] {
        let (kind, name) = yurt_webhook::configuration(phase);
        let served: Vec<&str> =
            facts.needs.hooks.iter().filter(|(of, _)| *of == phase).map(|(_, path)| *path).collect();
        let Some(configuration) = facts.site.configurations.named(name)? else {
            absent.extend(served.first().map(|_| format!("{kind} {name}")));
            continue;
        };
        let entries = json::items(&configuration["webhooks"]);
        let lacking = served.iter().filter(|path| !entries.iter().any(|entry| calls(entry, path)));
        missing.extend(lacking.map(|path| format!("{kind}: {path}")));
        let refusing = entries.iter().filter(|entry| entry["failurePolicy"] != "Ignore");
        let strangers = refusing.filter(|entry| !served.iter().any(|path| calls(entry, path)));
        unserved.extend(strangers.map(|entry| format!("{kind}: {}", json::text(&entry["name"]))));
    }
    found.error(
        "A webhook configuration is missing, so the manager never becomes ready",
        absent,
        "Run `helm upgrade`, or apply `yurt-manager manifests --only=webhooks` under the manager's flags.",
    );
    let cure =
        "The leader matches the list to its flags once OpenYurt's pods have stopped. See its log if it does not.";
    found.warn("These webhooks are not registered, so objects get past their defaults and checks", missing, cure);
    found.error("These entries refuse every request, because the manager does not serve them", unserved, cure);
    Ok(())
}

fn calls(entry: &Value, path: &str) -> bool {
    let config = &entry["clientConfig"];
    config["url"].as_str().unwrap_or(json::text(&config["service"]["path"])).ends_with(path)
}

pub(super) fn reachable(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let targets = facts.targets()?;
    let mut faults = Vec::new();
    for target in &targets {
        let Some(called) = target.service() else { continue };
        let port = target.config["service"]["port"].as_i64().unwrap_or(443);
        let service = facts.services.all()?.iter().find(|service| key(service) == called);
        let endpoints = facts.endpoints.all()?.iter().find(|endpoints| key(endpoints) == called);
        let mut subsets = endpoints.into_iter().flat_map(|endpoints| json::items(&endpoints["subsets"]));
        let fault = match service {
            None => "absent".into(),
            Some(service) if service["spec"]["type"] == "ExternalName" => continue,
            Some(service) if !json::items(&service["spec"]["ports"]).iter().any(|has| has["port"] == port) => {
                format!("it has no port {port}")
            }
            Some(_) if subsets.all(|subset| json::items(&subset["addresses"]).is_empty()) => "no ready endpoint".into(),
            Some(_) => continue,
        };
        faults.push(format!("Service {called}: {fault}"));
    }
    found.error(
        "The API server cannot reach the webhooks, so it refuses changes to pools, sets and gateways",
        faults,
        "Get a pod of the manager ready, and check the Service's selector. `helm upgrade` restores the Service.",
    );

    // Nothing in the cluster stands for a URL. Only a conversion through the same address shows that it answers.
    let address = |target: &Target<'_>| Some(target.url()?.authority()?.to_string());
    let mut untried: Vec<String> = targets.iter().filter_map(address).collect();
    if !untried.is_empty() {
        for conversion in facts.conversions.all()?.iter().filter(|conversion| conversion.failure.is_none()) {
            let answered = targets.iter().find(|target| name(target.holder) == conversion.crd).and_then(address);
            untried.retain(|other| Some(other) != answered.as_ref());
        }
    }
    untried.first().map_or(Ok(()), |url| Err(Unseen(format!("no read has shown that {url} answers the API server"))))
}

pub(super) fn trusted(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let (with_ca, without): (Vec<_>, Vec<_>) = facts.targets()?.into_iter().partition(|it| !authorities(it).is_empty());
    found.error("The API server has been given no CA for the manager", without.iter().map(holder), REPUBLISH);
    if with_ca.is_empty() {
        return Ok(());
    }
    let chain = served(facts)?;
    let (Some(leaf), Some(top)) = (chain.first(), chain.last()) else {
        found.error("The webhook Secret holds no certificate", with_ca.iter().map(holder), REPUBLISH);
        return Ok(());
    };
    let names = with_ca.iter().filter_map(Target::service).map(|it| format!("{}.{}.svc", it.name(), it.namespace()));
    found.error("The manager's certificate is not for these names", names.filter(|it| !leaf.is_for(it)), REPUBLISH);

    let host = |target: &Target<'_>| Some(target.url()?.host()?.trim_matches(['[', ']']).to_owned());
    let (elsewhere, here): (Vec<_>, Vec<_>) =
        with_ca.iter().partition(|it| host(it).is_some_and(|it| !leaf.is_for(&it)));
    let distrusting = here.into_iter().filter(|target| !authorities(target).iter().any(|ca| top.is_signed_by(ca)));
    found.error(
        "The CA that the API server trusts did not sign the manager's certificate",
        distrusting.map(holder),
        REPUBLISH,
    );
    let other = elsewhere.into_iter().find_map(host);
    other.map_or(Ok(()), |host| Err(Unseen(format!("the certificate that {host} serves is not the webhook Secret's"))))
}

pub(super) fn expiry(facts: &Facts, found: &mut Findings) -> Seen<()> {
    let (targets, served) = (facts.targets()?, served(facts));
    let chain = served.clone().unwrap_or_default();
    // A bundle also holds the CA that was just replaced, whose end does not matter.
    let in_use = |target| {
        let signs = |ca: &Certificate| chain.last().is_some_and(|top| top.is_signed_by(ca));
        authorities(target).into_iter().max_by_key(|ca| (signs(ca), ca.not_after))
    };
    let all = targets.iter().filter_map(in_use).chain(chain.iter().cloned());
    let (expired, due): (Vec<_>, Vec<_>) = all
        .filter(|it| it.not_after.duration_since(facts.now) < EXPIRY_MARGIN)
        .partition(|it| it.not_after <= facts.now);
    let describe = |it: Certificate| format!("certificate {}: valid until {}", it.common_name, it.not_after);
    let cure =
        "A running manager renews it. See its log for why it cannot, or empty the webhook Secret to force a new CA.";
    found.error("The webhooks' certificate or CA has expired", expired.into_iter().map(describe), cure);
    found.warn("The webhooks' certificate or CA expires within 30 days", due.into_iter().map(describe), cure);
    served.map(drop)
}

fn served(facts: &Facts) -> Seen<&[Certificate]> {
    if facts.keeps_certificate_in_folder()? {
        return Err(Unseen("the manager keeps its certificate in a folder on its own host".into()));
    }
    facts.served.all()
}

fn authorities(target: &Target<'_>) -> Vec<Certificate> {
    certificates(&target.config["caBundle"])
}

fn holder(target: &Target<'_>) -> String {
    format!("{} {}", json::text(&target.holder["kind"]), name(target.holder))
}
