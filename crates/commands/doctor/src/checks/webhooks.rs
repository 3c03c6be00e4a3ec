//! Whether the API server can call the manager, and would trust it.

use jiff::SignedDuration;
use yurt_pki::Certificate;
use yurt_runtime::{
    admission::{self, AdmissionPhase},
    checks::{CannotCheck, CheckFindings, CheckResult},
};

use crate::{
    facts::{InstallFacts, WebhookCall},
    gather::certificates,
    objects::{CalledEndpoints, CalledService, ServiceReference, WebhookConfiguration, WebhookEntry},
};

/// The manager renews with months to spare, so a certificate with this little left means that renewal fails.
const EXPIRY_MARGIN: SignedDuration = SignedDuration::from_hours(30 * 24);
const REPUBLISH: &str =
    "A running manager puts this right by itself. Start it, or see its log for the write that fails.";

pub(super) fn entries(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let configurations = facts.manager.configurations.decode::<WebhookConfiguration>()?;
    let (mut absent, mut missing, mut unserved) = (Vec::new(), Vec::new(), Vec::new());
    for phase in [AdmissionPhase::Mutating, AdmissionPhase::Validating] {
        let (kind, name) = admission::configuration(phase);
        let served: Vec<&str> =
            facts.needs.hooks.iter().filter(|(of, _)| *of == phase).map(|(_, path)| *path).collect();
        let Some(configuration) = configurations.iter().find(|stored| stored.meta.name() == name) else {
            absent.extend(served.first().map(|_| format!("{kind} {name}")));
            continue;
        };
        let entries = &configuration.webhooks;
        let lacking = served.iter().filter(|path| !entries.iter().any(|entry| calls(entry, path)));
        missing.extend(lacking.map(|path| format!("{kind}: {path}")));
        let failing_closed = entries.iter().filter(|entry| entry.failure_policy != "Ignore");
        let unknown = failing_closed.filter(|entry| !served.iter().any(|path| calls(entry, path)));
        unserved.extend(unknown.map(|entry| format!("{kind}: {}", entry.name)));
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

fn calls(WebhookEntry { client_config, .. }: &WebhookEntry, path: &str) -> bool {
    let address = client_config.url.as_ref().or(client_config.service.as_ref().map(|service| &service.path));
    address.is_some_and(|address| address.ends_with(path))
}

pub(super) fn reachable(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let calls = facts.webhook_calls()?;
    let mut faults = Vec::new();
    for called in calls.iter().filter_map(|call| call.config.service.as_ref()) {
        faults.extend(service_fault(facts, called)?.map(|fault| format!("Service {}: {fault}", called.key())));
    }
    found.error(
        "The API server cannot reach the webhooks, so it refuses changes to pools, sets and gateways",
        faults,
        "Get a pod of the manager ready, and check the Service's selector. `helm upgrade` restores the Service.",
    );

    // No object in the cluster stands for a URL. Only a conversion through the same address shows that it answers.
    let address = |call: &WebhookCall| Some(call.url()?.authority()?.to_string());
    let mut untried: Vec<String> = calls.iter().filter_map(address).collect();
    if !untried.is_empty() {
        for converted in facts.conversions.as_ref().map_err(Clone::clone)?.iter().filter(|it| it.failure.is_none()) {
            let answered = calls.iter().find(|call| call.holder_name == converted.crd).and_then(address);
            untried.retain(|other| Some(other) != answered.as_ref());
        }
    }
    let unproven = |url| Err(CannotCheck(format!("no read has shown that {url} answers the API server")));
    untried.first().map_or(Ok(()), unproven)
}

fn service_fault(facts: &InstallFacts, called: &ServiceReference) -> CheckResult<Option<String>> {
    let (key, port) = (called.key(), called.port.unwrap_or(443));
    let service = facts.services.decode::<CalledService>()?.into_iter().find(|service| service.meta.key == key);
    let endpoints = facts.endpoints.decode::<CalledEndpoints>()?.into_iter().find(|it| it.meta.key == key);
    let is_ready = endpoints.is_some_and(|it| it.subsets.iter().any(|subset| !subset.addresses.is_empty()));
    Ok(match service {
        None => Some("absent".into()),
        Some(service) if service.spec.service_type == "ExternalName" => None,
        Some(service) if service.spec.ports.iter().all(|has| has.port != port) => {
            Some(format!("it has no port {port}"))
        }
        Some(_) => (!is_ready).then(|| "no ready endpoint".into()),
    })
}

pub(super) fn trusted(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let (with_ca, without): (Vec<_>, Vec<_>) =
        facts.webhook_calls()?.into_iter().partition(|call| !authorities(call).is_empty());
    let holders = without.iter().map(WebhookCall::holder);
    found.error("The API server has been given no CA for the manager", holders, REPUBLISH);
    if with_ca.is_empty() {
        return Ok(());
    }
    let chain = served_chain(facts)?;
    let (Some(leaf), Some(top)) = (chain.first(), chain.last()) else {
        found.error("The webhook Secret holds no certificate", with_ca.iter().map(WebhookCall::holder), REPUBLISH);
        return Ok(());
    };
    let services = with_ca.iter().filter_map(WebhookCall::service);
    let names = services.map(|service| format!("{}.{}.svc", service.name(), service.namespace()));
    found.error("The manager's certificate is not for these names", names.filter(|it| !leaf.is_for(it)), REPUBLISH);

    let host = |call: &WebhookCall| Some(call.url()?.host()?.trim_matches(['[', ']']).to_owned());
    let (elsewhere, here): (Vec<_>, Vec<_>) =
        with_ca.iter().partition(|call| host(call).is_some_and(|host| !leaf.is_for(&host)));
    let distrusting = here.into_iter().filter(|call| !authorities(call).iter().any(|ca| top.is_signed_by(ca)));
    found.error(
        "The CA that the API server trusts did not sign the manager's certificate",
        distrusting.map(WebhookCall::holder),
        REPUBLISH,
    );
    let unknown = |host| Err(CannotCheck(format!("the certificate that {host} serves is not the webhook Secret's")));
    elsewhere.into_iter().find_map(host).map_or(Ok(()), unknown)
}

pub(super) fn expiry(facts: &InstallFacts, found: &mut CheckFindings) -> CheckResult {
    let (calls, served) = (facts.webhook_calls()?, served_chain(facts));
    let chain = served.clone().unwrap_or_default();
    // A bundle also holds the CA that was just replaced, whose end does not matter.
    let ca_in_use = |call| {
        let signs = |ca: &Certificate| chain.last().is_some_and(|top| top.is_signed_by(ca));
        authorities(call).into_iter().max_by_key(|ca| (signs(ca), ca.not_after))
    };
    let all = calls.iter().filter_map(ca_in_use).chain(chain.iter().cloned());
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

fn served_chain(facts: &InstallFacts) -> CheckResult<&[Certificate]> {
    if facts.keeps_certificate_in_folder()? {
        return Err(CannotCheck("the manager keeps its certificate in a folder on its own host".into()));
    }
    facts.served.as_deref().map_err(Clone::clone)
}

fn authorities(call: &WebhookCall) -> Vec<Certificate> {
    certificates(call.config.ca_bundle.as_deref().unwrap_or_default())
}
