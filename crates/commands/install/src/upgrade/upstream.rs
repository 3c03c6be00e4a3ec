//! Whether upstream's manager still answers beside ours.

use jiff::Timestamp;
use serde_json::Value;
use yurt_api::{
    json, keys,
    kind::{POD, SERVICE},
};
use yurt_runtime::{FetchPending, Grant, Selection, Verb, View};
use yurt_webhook::{CONVERT_PATH, WebhookEndpoint};

const APP_NAME: &str = "app.kubernetes.io/name";
const MOST_PODS: usize = 5000;

/// The Service through which the API server calls the webhooks.
#[derive(Clone, Debug)]
pub struct WebhookService {
    pub namespace: String,
    pub name: String,
}

impl WebhookService {
    /// Lists, not gets: upstream's roles allow them too, so the answer stays available during a rollback.
    pub fn grants(&self) -> [Grant; 2] {
        let list = |kind| Grant::new(&[Verb::List], kind).in_namespace(&self.namespace);
        [list(SERVICE).named(&self.name), list(POD)]
    }

    /// A pod behind the Service that is not ours, if there is one. It costs two requests, so ask only before a write.
    pub fn upstream_pod<'v>(&self, view: &View<'v>) -> Result<Option<&'v str>, FetchPending> {
        let here = Selection::all().in_namespace(&self.namespace);
        let [service] = view.fetch_some(SERVICE, here.clone().named(&self.name), 1)? else { return Ok(None) };
        let selector = &service["spec"]["selector"];
        let candidates = match selector[APP_NAME].as_str() {
            Some(name) => here.with_label_value(APP_NAME, name),
            None => here,
        };
        let own_name = std::env::var("HOSTNAME").unwrap_or_default();
        Ok(foreign_pod(selector, view.fetch_some(POD, candidates, MOST_PODS)?, &own_name, view.now()))
    }

    pub(super) fn converter(&self) -> Value {
        WebhookEndpoint::Service { namespace: self.namespace.clone(), name: self.name.clone() }
            .client_config(CONVERT_PATH)
    }
}

/// The first of `pods` that `selector` takes and that is not ours.
///
/// Readiness does not count: upstream rewrites the webhook list for a minute before it is ready.
pub fn foreign_pod<'p>(selector: &Value, pods: &'p [Value], own_name: &str, now: Timestamp) -> Option<&'p str> {
    let selector = selector.as_object().filter(|selector| !selector.is_empty())?;
    let image = |pod: &'p Value| &pod["spec"]["containers"][0]["image"];
    // A hand-written Deployment may lack our label.
    let own_image = pods.iter().find(|pod| pod["metadata"]["name"] == own_name).map(image);
    let found = pods.iter().find(|pod| {
        let labels = &pod["metadata"]["labels"];
        let selected = selector.iter().all(|(key, value)| labels[key] == *value);
        selected && may_be_running(pod, now) && labels[keys::MANAGER].is_null() && own_image != Some(image(pod))
    });
    found.map(|pod| json::text(&pod["metadata"]["name"]))
}

/// A pod on a lost node stays in the API for ever, so the end of its grace period counts as its end.
fn may_be_running(pod: &Value, now: Timestamp) -> bool {
    let killed_at = json::text(&pod["metadata"]["deletionTimestamp"]).parse::<Timestamp>().ok();
    !matches!(json::text(&pod["status"]["phase"]), "Succeeded" | "Failed") && killed_at.is_none_or(|time| now < time)
}
