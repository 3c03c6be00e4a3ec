//! Where the manager runs, and under which flags.

use anyhow::{Result, bail};
use serde_json::Value;
use yurt_api::{json, kind::DEPLOYMENT};
use yurt_runtime::{
    Selection,
    admission::AdmissionPhase,
    client::{ApiClient, ApiError},
};

use crate::{
    facts::{List, Seen},
    gather::{list, list_each},
};

/// The name that every chart gives the Deployment and its container.
const MANAGER: &str = "yurt-manager";

/// The manager's namespace, Deployment and webhook configurations.
#[derive(Default)]
pub struct Site {
    pub namespace: String,
    pub(crate) deployments: List,
    pub(crate) configurations: List,
}

impl Site {
    /// Looks in `namespace`, or else where the webhooks' Service is. It fails if the API server cannot be used at all.
    pub async fn find(api: &ApiClient, namespace: Option<&str>) -> Result<Self> {
        match api.list(DEPLOYMENT, &Selection::all().in_namespace("default").named(MANAGER), 1).await {
            Err(error) if error.code == ApiError::NO_ANSWER => bail!(error),
            Err(error) if error.code == 401 => bail!("the API server refuses these credentials: {error}"),
            Err(error) if error.code != 403 => bail!("the API server does not work: {error}"),
            _ => {}
        }
        let wanted = [AdmissionPhase::Mutating, AdmissionPhase::Validating].map(yurt_webhook::configuration);
        let configurations = list_each(api, wanted.map(|(kind, name)| (kind, Selection::all().named(name)))).await;
        let mut entries = configurations.0.iter().flatten().flat_map(|found| json::items(&found["webhooks"]));
        let called = entries.find_map(|entry| entry["clientConfig"]["service"]["namespace"].as_str());
        let namespace = namespace.or(called).unwrap_or("kube-system").to_owned();
        let deployments = list(api, DEPLOYMENT, Selection::all().in_namespace(&namespace).named(MANAGER)).await;
        Ok(Self { namespace, deployments, configurations })
    }

    /// The Deployment's flags, less those named in `replaced` and those that only its pod can make sense of.
    pub fn flags_without(&self, replaced: &[&str]) -> Vec<String> {
        // Reading an address would look its host up.
        const LOCAL: [&str; 4] = ["metrics-addr", "health-probe-addr", "kubeconfig", "working-namespace"];
        let flags = self.flags().unwrap_or_default().0.into_iter();
        let is_wanted = |flag: &String| {
            let name = flag.trim_start_matches('-').split('=').next().unwrap_or_default();
            !(LOCAL.contains(&name) || replaced.contains(&name) || flag.contains("$("))
        };
        flags.filter(is_wanted).collect()
    }

    pub(crate) fn deployment(&self) -> Seen<Option<&Value>> {
        Ok(self.deployments.all()?.first())
    }

    /// `None` if there is no Deployment, or it starts the manager through another program.
    pub(crate) fn flags(&self) -> Option<Flags> {
        Flags::of(self.container()?, MANAGER)
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let entry = json::items(&self.container()?["env"]).iter().rfind(|entry| entry["name"] == name)?;
        Some(json::text(&entry["value"]).trim()).filter(|value| !value.is_empty())
    }

    fn container(&self) -> Option<&Value> {
        let containers = json::items(&self.deployment().ok()??["spec"]["template"]["spec"]["containers"]);
        containers.iter().find(|container| container["name"] == MANAGER).or(containers.first())
    }
}

/// A container's flags, each joined to its value by `=`.
#[derive(Default)]
pub(crate) struct Flags(Vec<String>);

impl Flags {
    /// `None` unless the container runs `program` itself.
    pub(crate) fn of(container: &Value, program: &str) -> Option<Self> {
        let command = json::items(&container["command"]);
        if command.first().is_some_and(|first| !json::text(first).ends_with(program)) {
            return None;
        }
        let mut words = command.iter().skip(1).chain(json::items(&container["args"])).map(json::text).peekable();
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            // A list of controllers may itself begin with a dash.
            let is_value = |next: &&str| !next.is_empty() && (!next.starts_with('-') || word == "--controllers");
            let value = if word.starts_with('-') && !word.contains('=') { words.next_if(is_value) } else { None };
            flags.push(value.map_or_else(|| word.to_owned(), |value| format!("{word}={value}")));
        }
        Some(Self(flags))
    }

    /// The values of every `--name`, in order.
    pub(crate) fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(move |flag| flag.strip_prefix("--")?.strip_prefix(name)?.strip_prefix('='))
    }

    pub(crate) fn controllers(&self) -> Vec<&str> {
        let items = self.values("controllers").flat_map(|list| list.split(',')).map(str::trim);
        items.filter(|item| !item.is_empty()).collect()
    }

    /// Whether `--controllers` switches on the one with these `names`. `None` if the flag is absent.
    pub(crate) fn switch_on(&self, names: &[&str]) -> Option<bool> {
        let list = self.controllers();
        let first_mention = list.iter().find(|item| names.contains(&item.trim_start_matches('-')));
        (!list.is_empty()).then(|| first_mention.map_or(list.contains(&"*"), |item| !item.starts_with('-')))
    }
}
