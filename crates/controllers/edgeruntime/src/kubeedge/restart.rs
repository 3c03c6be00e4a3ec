//! When CloudCore must restart. It reads its configuration and certificates only at start.

use serde_json::{Value, json};
use yurt_api::{
    json,
    keys::{CERTIFICATE_RENEWALS, INPUTS},
    kind::SECRET,
    names,
};

use super::{
    SERVER_SECRET, certificates,
    config::{self, ControlledConfig},
    objects::LiveObjects,
    resolve::ResolvedInstall,
};
use crate::{live::removal, reconcile::StagedWrites};

/// A CloudCore that keeps making the wrong certificate is not restarted for ever.
const MAX_RENEWALS: u64 = 3;

pub(super) fn digest(settings: &Value, stream_certificate: &Value) -> String {
    names::digest(format!("{settings}{stream_certificate}"), 16)
}

/// The pod's annotations, whose change restarts it; null for an adopted pod that can run on as it is.
/// Adds the step that discards a server certificate which lacks an address.
pub(super) fn annotations(
    install: &ResolvedInstall,
    live: &LiveObjects<'_>,
    stream_certificate: &Value,
    writes: &mut StagedWrites,
    warnings: &mut Vec<String>,
) -> Value {
    let found = install.record.found.as_ref();
    let settings = if found.is_some() { json!(ControlledConfig::wanted(install)) } else { config::settings(install) };
    let inputs = digest(&settings, stream_certificate);
    let running = &live.cloudcore.workload.object["spec"]["template"]["metadata"]["annotations"];
    let mut renewals =
        json::text(&running[CERTIFICATE_RENEWALS]).parse().ok().filter(|_| running[INPUTS] == inputs).unwrap_or(0);
    if certificates::server_is_stale(live, &install.hosts) {
        if renewals < MAX_RENEWALS {
            renewals += 1;
            writes.then([removal(SECRET, live.server_secret.object, "it does not name every advertised address")]);
        } else {
            warnings.push(format!("CloudCore keeps making a certificate in {SERVER_SECRET} that lacks an address"));
        }
    }
    let is_untouched = renewals == 0 && running[INPUTS].is_null() && found.is_some_and(|found| found.inputs == inputs);
    if is_untouched { Value::Null } else { json!({INPUTS: inputs, CERTIFICATE_RENEWALS: renewals.to_string()}) }
}
