//! Everything that the checks judge.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use yurt_api::{Key, Kind, crd::CustomKind, json};
use yurt_install::upgrade::{self, OURS};
use yurt_pki::Certificate;
use yurt_runtime::{Grant, SERVICE_ACCOUNT, admission::AdmissionPhase};

use crate::{Site, rehearsal::Rehearsal};

/// Why something could not be looked at. A check that meets one is never counted as passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Unseen(pub(crate) String);

pub(crate) type Seen<T> = Result<T, Unseen>;

/// The objects that one read returned.
pub(crate) struct List<T = Value>(pub(crate) Seen<Vec<T>>);

impl<T> List<T> {
    pub(crate) fn all(&self) -> Seen<&[T]> {
        self.0.as_deref().map_err(Clone::clone)
    }
}

impl List {
    pub(crate) fn named(&self, wanted: &str) -> Seen<Option<&Value>> {
        Ok(self.all()?.iter().find(|object| name(object) == wanted))
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Ok(Vec::new()))
    }
}

/// What the operator asks about, beside the install itself.
#[derive(Default)]
pub struct Intent {
    /// The Lease that the flags name; `None` if they switch the election off.
    pub lease: Option<String>,
    /// Why this release refuses the Deployment's flags, if it does.
    pub refused_flags: Option<String>,
    /// Whether going back to OpenYurt is planned.
    pub rollback: bool,
}

/// What this release needs under the install's flags.
#[derive(Default)]
pub(crate) struct Needs {
    pub(crate) controllers: Vec<&'static str>,
    pub(crate) used_kinds: Vec<&'static CustomKind>,
    pub(crate) grants: Vec<Grant>,
    /// The path of each admission webhook.
    pub(crate) hooks: Vec<(AdmissionPhase, &'static str)>,
}

impl Needs {
    /// The used kinds that have older versions.
    pub(crate) fn converted_kinds(&self) -> impl Iterator<Item = &'static Kind> {
        self.used_kinds.iter().filter(|custom| !custom.conversions.is_empty()).map(|custom| custom.kind)
    }
}

/// Whose manager is installed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Installed {
    Ours,
    Upstream,
    Nothing,
}

/// A read of one object in a version that it is not stored in.
pub(crate) struct Conversion {
    pub(crate) crd: String,
    pub(crate) failure: Option<String>,
}

/// One look at a cluster. Of Secrets it holds certificates and names, never keys.
#[derive(Default)]
pub struct Facts {
    pub(crate) site: Site,
    pub(crate) intent: Intent,
    pub(crate) needs: Needs,
    /// When the Leases were read.
    pub(crate) now: Timestamp,
    pub(crate) server_minor: Option<u32>,

    pub(crate) leases: List,
    pub(crate) node_leases: List,
    pub(crate) nodes: List,
    pub(crate) manager_pods: List,
    pub(crate) controller_managers: List,

    pub(crate) crds: List,
    pub(crate) conversions: List<Conversion>,
    /// Those that the webhooks are called through.
    pub(crate) services: List,
    pub(crate) endpoints: List,
    /// The chain in the webhook Secret, leaf first.
    pub(crate) served: List<Certificate>,

    /// The admission policy on what nodes change, and its binding.
    pub(crate) node_policy: List,

    pub(crate) cluster_roles: List,
    pub(crate) cluster_role_bindings: List,
    pub(crate) roles: List,
    pub(crate) role_bindings: List,

    pub(crate) pools: List,
    pub(crate) app_sets: List,
    pub(crate) app_daemons: List,
    pub(crate) overriders: List,
    pub(crate) static_sets: List,
    /// The ConfigMaps of static sets.
    pub(crate) manifests: List,
    pub(crate) daemon_sets: List,
    pub(crate) conversion_jobs: List,
    pub(crate) platforms: List,
    pub(crate) frameworks: List,
    pub(crate) docks: List,
    pub(crate) env_bindings: List,
    pub(crate) cloud_cores: List,

    pub(crate) rehearsal: Rehearsal,
}

/// One place where the API server is told to call the manager.
pub(crate) struct Target<'f> {
    /// The webhook configuration or CRD that says so.
    pub(crate) holder: &'f Value,
    pub(crate) config: &'f Value,
}

impl Target<'_> {
    pub(crate) fn service(&self) -> Option<Key> {
        let service = self.config.get("service")?;
        Some(Key::new(json::text(&service["namespace"]), json::text(&service["name"])))
    }

    pub(crate) fn url(&self) -> Option<http::Uri> {
        self.config["url"].as_str()?.parse().ok()
    }
}

impl Facts {
    pub(crate) fn installed(&self) -> Seen<Installed> {
        let deployment = self.site.deployment()?;
        if deployment.is_some_and(|found| !found["spec"]["template"]["metadata"]["labels"][OURS].is_null()) {
            return Ok(Installed::Ours);
        }
        // Outside the cluster, or under a hand-written Deployment, only the roles tell.
        let has_role = |name| self.cluster_roles.named(name).map(|found| found.is_some());
        Ok(if has_role(SERVICE_ACCOUNT)? {
            Installed::Ours
        } else if deployment.is_some() || has_role("yurt-manager-basecontroller")? || has_role("yurt-manager-role")? {
            Installed::Upstream
        } else if self.site.configurations.all()?.is_empty() {
            Installed::Nothing
        } else {
            Installed::Ours
        })
    }

    pub(crate) fn runs(&self, controller: &str) -> bool {
        self.needs.controllers.contains(&controller)
    }

    /// Every admission entry and conversion webhook.
    pub(crate) fn targets(&self) -> Seen<Vec<Target<'_>>> {
        let admission = self.site.configurations.all()?.iter().flat_map(|holder| {
            json::items(&holder["webhooks"]).iter().map(move |entry| Target { holder, config: &entry["clientConfig"] })
        });
        let converting = self.crds.all()?.iter().filter(|crd| upgrade::converts(crd));
        let conversion = converting
            .map(|holder| Target { holder, config: &holder["spec"]["conversion"]["webhook"]["clientConfig"] });
        Ok(admission.chain(conversion).collect())
    }

    /// Whether the manager keeps its certificate in a folder, as one outside the cluster does by default.
    pub(crate) fn keeps_certificate_in_folder(&self) -> Seen<bool> {
        if self.site.deployment()?.is_some() {
            let writer = self.site.variable("WEBHOOK_CERT_WRITER");
            return Ok(writer.map_or(self.site.variable("WEBHOOK_HOST").is_some(), |it| it.eq_ignore_ascii_case("fs")));
        }
        Ok(self.targets()?.iter().all(|target| target.service().is_none()) && self.served.all()?.is_empty())
    }
}

pub(crate) fn name(object: &Value) -> &str {
    json::text(&object["metadata"]["name"])
}

pub(crate) fn namespace(object: &Value) -> &str {
    json::text(&object["metadata"]["namespace"])
}

pub(crate) fn key(object: &Value) -> Key {
    Key::new(namespace(object), name(object))
}

pub(crate) fn label<'v>(object: &'v Value, key: &str) -> &'v str {
    json::text(&object["metadata"]["labels"][key])
}

pub(crate) fn annotation<'v>(object: &'v Value, key: &str) -> &'v str {
    json::text(&object["metadata"]["annotations"][key])
}

/// A status condition, or null.
pub(crate) fn condition<'v>(object: &'v Value, name: &str) -> &'v Value {
    json::items(&object["status"]["conditions"]).iter().find(|found| found["type"] == name).unwrap_or(&Value::Null)
}

/// How a report names an object.
pub(crate) fn title(kind: &Kind, object: &Value) -> String {
    format!("{kind} {}", key(object))
}
