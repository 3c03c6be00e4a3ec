//! Plans the writes that keep our webhook configurations and CRDs pointing at us. No other object is even watched.

mod list;
mod timeouts;

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Kind, Object, Record, json,
    keys::{self, PARKED_WEBHOOKS, TIMEOUTS_SHORTENED},
    kind,
};
use yurt_runtime::{
    Change, FetchPending, Grant, Plan, Selection, Verb, View, Watch,
    admission::{AdmissionPhase, configuration},
    cache::WatchSource,
};

use self::list::{match_list, path_of};
use crate::{CONVERT_PATH, WebhookEndpoint, reasons::WEBHOOK_CONFIGURATION_MISSING};

#[derive(PartialEq, Deserialize)]
struct WebhookConfiguration<const MUTATING: bool> {
    #[serde(default, deserialize_with = "json::null_as_default")]
    webhooks: Vec<Value>,
}

impl<const MUTATING: bool> WebhookConfiguration<MUTATING> {
    const PHASE: AdmissionPhase = if MUTATING { AdmissionPhase::Mutating } else { AdmissionPhase::Validating };

    fn read(view: &View<'_>) -> Option<std::sync::Arc<Object<Self>>> {
        view.get(configuration(Self::PHASE).1)
    }

    fn source() -> WatchSource {
        Watch::<Self>::only(Selection::all().named(configuration(Self::PHASE).1)).into()
    }
}

impl<const MUTATING: bool> Record for WebhookConfiguration<MUTATING> {
    const KIND: &'static Kind = if MUTATING { kind::MUTATING_WEBHOOKS } else { kind::VALIDATING_WEBHOOKS };
}

#[derive(PartialEq, Deserialize)]
struct ConvertingCrd {
    spec: ConvertingCrdSpec,
}

#[derive(PartialEq, Deserialize)]
struct ConvertingCrdSpec {
    #[serde(default)]
    conversion: Value,
}

impl Record for ConvertingCrd {
    const KIND: &'static Kind = kind::CUSTOM_RESOURCE_DEFINITION;
}

/// What this replica may change besides the CA. Replicas can differ in their flags, and must not fight.
#[derive(Clone, Copy)]
pub(crate) struct EditScope<'a> {
    pub(crate) address: bool,
    /// Given to the leader, which may edit the list of webhooks unless this finds upstream.
    pub(crate) list: Option<&'a FindUpstream>,
}

/// Whether upstream's manager still answers beside us. It would undo any edit of the list.
pub type FindUpstream = dyn Fn(&View<'_>) -> Result<bool, FetchPending> + Send + Sync;

const UPSTREAM_CHECK: jiff::SignedDuration = jiff::SignedDuration::from_secs(3);
/// The first Kubernetes minor version that always stores `matchConditions`. Older ones refuse a manifest with them, and
/// where a feature gate drops them they would be written for ever.
const MATCH_CONDITIONS_SINCE: u32 = 30;

pub(crate) struct Publisher {
    pub(crate) endpoint: WebhookEndpoint,
    /// The entry of each hook that we serve.
    pub(crate) entries: Vec<(AdmissionPhase, Value)>,
    /// The match condition of each hook that has one, by its path.
    pub(crate) conditions: Vec<(&'static str, String)>,
    /// The CRDs whose conversions we serve.
    pub(crate) definitions: Vec<String>,
}

impl Publisher {
    pub(crate) fn sources(&self) -> Vec<WatchSource> {
        let definitions =
            self.definitions.iter().map(|name| Watch::<ConvertingCrd>::only(Selection::all().named(name)).into());
        [WebhookConfiguration::<true>::source(), WebhookConfiguration::<false>::source()]
            .into_iter()
            .chain(definitions)
            .collect()
    }

    pub(crate) fn grants(&self) -> Vec<Grant> {
        let verbs = vec![Verb::List, Verb::Watch, Verb::Patch];
        self.sources().iter().map(|source| Grant { verbs: verbs.clone(), ..source.grant() }).collect()
    }

    /// The CAs that the API server trusts for us now, as PEM.
    pub(crate) fn trusted(view: &View<'_>) -> String {
        let mutating = WebhookConfiguration::<true>::read(view).and_then(|found| found.webhooks.first().cloned());
        let entry = mutating
            .or_else(|| WebhookConfiguration::<false>::read(view)?.webhooks.first().cloned())
            .unwrap_or_default();
        let bundle = BASE64_STANDARD.decode(json::text(&entry["clientConfig"]["caBundle"])).unwrap_or_default();
        String::from_utf8(bundle).unwrap_or_default()
    }

    /// The plan waits if a configuration that we need is missing.
    pub(crate) fn plan(&self, view: &View<'_>, authorities: &str, scope: EditScope<'_>) -> Result<Plan> {
        let bundle = BASE64_STANDARD.encode(authorities);
        let mut plan = Plan::new();
        let mut changes = Vec::new();
        changes.extend(self.configure::<true>(view, &bundle, scope, &mut plan)?);
        changes.extend(self.configure::<false>(view, &bundle, scope, &mut plan)?);
        for definition in
            view.list::<ConvertingCrd>().iter().filter(|found| found.spec.conversion["strategy"] == "Webhook")
        {
            let current = &definition.spec.conversion["webhook"]["clientConfig"];
            let wanted = self.client_config(current, CONVERT_PATH, &bundle, scope);
            if wanted != *current {
                let patch =
                    json!({"spec": {"conversion": {"webhook": {"clientConfig": json::merge_diff(current, &wanted)}}}});
                changes.push(Change::merge(definition, patch, "its conversions must reach us"));
            }
        }
        plan.then_all(changes);
        Ok(plan)
    }

    fn configure<const MUTATING: bool>(
        &self,
        view: &View<'_>,
        bundle: &str,
        scope: EditScope<'_>,
        plan: &mut Plan,
    ) -> Result<Option<Change>> {
        let phase = WebhookConfiguration::<MUTATING>::PHASE;
        let served: Vec<&Value> = self.entries.iter().filter(|(of, _)| *of == phase).map(|(_, entry)| entry).collect();
        let Some(stored) = WebhookConfiguration::<MUTATING>::read(view) else {
            if !served.is_empty() {
                let (kind, name) = configuration(phase);
                let message = format!("{kind} {name} does not exist; apply `yurt-manager manifests`");
                plan.wait(WEBHOOK_CONFIGURATION_MISSING, message);
            }
            return Ok(None);
        };
        let listed_in = |key: &str| -> Vec<Value> {
            stored.meta.annotations.get(key).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
        };
        let was_parked = listed_in(PARKED_WEBHOOKS);
        let (mut entries, mut parked) = (stored.webhooks.clone(), was_parked.clone());
        let mut shortened = None;
        if let Some(find_upstream) = scope.list {
            let upstreams = listed_in(keys::WEBHOOK_TEMPLATE);
            shortened = timeouts::due(&stored.meta.annotations).filter(|_| !upstreams.is_empty());
            if shortened.is_some() {
                entries.iter_mut().chain(&mut parked).for_each(timeouts::shorten);
            }
            match_list(&mut entries, &mut parked, &served, &upstreams);
            if (entries != stored.webhooks || shortened.is_some()) && find_upstream(view)? {
                (entries, parked, shortened) = (stored.webhooks.clone(), was_parked.clone(), None);
                plan.requeue_at(view.now().checked_add(UPSTREAM_CHECK)?);
            }
        }
        for entry in &mut entries {
            let wanted = self.client_config(&entry["clientConfig"], &path_of(entry), bundle, scope);
            json::object_at(entry, &[]).insert("clientConfig".into(), wanted);
            if view.server_minor_version() >= Some(MATCH_CONDITIONS_SINCE) {
                self.add_condition(entry);
            }
        }

        let mut patch = json::merge_diff(&json!({"webhooks": stored.webhooks}), &json!({"webhooks": entries}));
        if parked != was_parked {
            let text = (!parked.is_empty()).then(|| json!(parked).to_string());
            json::object_at(&mut patch, &["metadata", "annotations"]).insert(PARKED_WEBHOOKS.into(), text.into());
        }
        if let Some(takeover) = shortened {
            json::object_at(&mut patch, &["metadata", "annotations"])
                .insert(TIMEOUTS_SHORTENED.into(), takeover.into());
        }
        Ok(Some(Change::merge(&stored, patch, "its webhooks must reach us")))
    }

    /// Conditions that an operator wrote stay.
    fn add_condition(&self, entry: &mut Value) {
        if let Some((_, expression)) = self.conditions.iter().find(|(path, _)| *path == path_of(entry)) {
            let conditions = json!([{"name": "worth-a-call", "expression": expression}]);
            json::object_at(entry, &[]).entry("matchConditions").or_insert(conditions);
        }
    }

    fn client_config(&self, current: &Value, path: &str, bundle: &str, scope: EditScope<'_>) -> Value {
        // Without a host of our own, a URL is the operator's choice: a proxy or a load balancer in front of us.
        let chosen = matches!(self.endpoint, WebhookEndpoint::Service { .. }) && current["url"].is_string();
        let mut wanted = if scope.address && !chosen { self.endpoint.client_config(path) } else { current.clone() };
        if let (Some(Value::Object(service)), Some(port)) = (wanted.get_mut("service"), current["service"].get("port"))
        {
            service.insert("port".into(), port.clone());
        }
        json::object_at(&mut wanted, &[]).insert("caBundle".into(), bundle.into());
        wanted
    }
}
