//! What the user asked to see.

use anyhow::{Context, Result, bail, ensure};
use yurt_api::{Key, json, kind, names};
use yurt_runtime::{CacheOutage, Selection, client::ApiClient};

use crate::{
    report::{Gap, Reach},
    sites::SiteKind,
    topic::{TOPICS, Topic},
};

/// How many namespaces an error names.
const MAX_NAMESAKES: usize = 10;

/// The fleet, one kind, or one object.
pub struct Query {
    pub(crate) topic: Option<&'static Topic>,
    pub(crate) name: Option<String>,
    /// `None` for all namespaces.
    pub(crate) namespace: Option<String>,
    /// Set if the named workload's sites are to be listed.
    pub(crate) sites: Option<SiteKind>,
}

impl Query {
    /// Reads nothing, `KIND`, `KIND/NAME` or `KIND/NAMESPACE/NAME`. A space does as well as a slash.
    pub fn parse(arguments: &[String], namespace: Option<&str>) -> Result<Self> {
        let words = arguments.iter().flat_map(|argument| argument.split('/')).flat_map(str::split_whitespace);
        let namespace = namespace.map(str::trim).filter(|namespace| !namespace.is_empty());
        let (kind, namespace, name) = match words.collect::<Vec<_>>()[..] {
            [] => (None, namespace, None),
            [kind] => (Some(kind), namespace, None),
            [kind, name] => (Some(kind), namespace, Some(name)),
            [kind, within, name] => {
                ensure!(namespace.is_none_or(|flag| flag.eq_ignore_ascii_case(within)), "-n names another namespace");
                (Some(kind), Some(within), Some(name))
            }
            _ => bail!("name one object at most, as KIND/NAME"),
        };
        let kinds = || TOPICS.iter().map(|topic| topic.kind.plural).collect::<Vec<_>>().join(", ");
        let topic = kind.map(|kind| {
            Topic::named(kind)
                .with_context(|| format!("{kind:?} is no kind; write KIND or KIND/NAME, with {}", kinds()))
        });
        let topic = topic.transpose()?;
        let namespace = namespace.map(str::to_ascii_lowercase);
        if let Some(namespace) = &namespace {
            ensure!(names::is_dns_label(namespace), "{namespace:?} cannot name a namespace");
        }
        // Only a certificate request may have capitals in its name.
        let keeps_case = topic.is_some_and(|topic| topic.kind == kind::CERTIFICATE_SIGNING_REQUEST);
        let name = name.map(|name| if keeps_case { name.to_owned() } else { name.to_ascii_lowercase() });
        let namespace = namespace.filter(|_| topic.is_none_or(|topic| topic.kind.namespaced));
        Ok(Self { topic, name, namespace, sites: None })
    }

    /// Also lists the sites of the named workload.
    pub fn with_sites(self) -> Result<Self> {
        let kind = self.object().and_then(|(topic, _)| topic.sites);
        let kind = kind.context("--pools needs one workload: yas/NAME, yad/NAME, yss/NAME or ds/NAME")?;
        Ok(Self { sites: Some(kind), ..self })
    }

    pub fn is_one_kind(&self) -> bool {
        self.reach() == Reach::Kind
    }

    pub(crate) fn reach(&self) -> Reach {
        match (self.topic, &self.name) {
            (None, _) => Reach::Fleet,
            (_, None) => Reach::Kind,
            _ => Reach::Object,
        }
    }

    pub(crate) fn object(&self) -> Option<(&'static Topic, Key)> {
        Some((self.topic?, Key::new(self.namespace.as_deref().unwrap_or_default(), self.name.as_ref()?)))
    }

    /// Makes sure that the named object exists, and finds its namespace if none was given.
    pub(crate) async fn locate(&mut self, api: &ApiClient) -> Result<()> {
        let (Some(Topic { kind, .. }), Some(name)) = (self.topic, &self.name) else { return Ok(()) };
        let named = Selection::all().named(name);
        let (selection, place) = match &self.namespace {
            Some(namespace) => (named.in_namespace(namespace), format!(" in namespace {namespace}")),
            None => (named, if kind.namespaced { " in any namespace" } else { "" }.to_owned()),
        };
        let found = match api.list(kind, &selection, MAX_NAMESAKES).await {
            Ok(found) => found,
            Err(error) if error.code == 403 && kind.namespaced && self.namespace.is_none() => {
                bail!("{} in all namespaces; name one with -n", Gap::new(kind, CacheOutage::Forbidden).message)
            }
            Err(error) => bail!(match error.code {
                403 => Gap::new(kind, CacheOutage::Forbidden).message + &place,
                404 => Gap::new(kind, CacheOutage::NotServed).message,
                _ => Gap::new(kind, CacheOutage::Failed(error.message)).message,
            }),
        };
        match found.iter().map(|object| json::text(&object["metadata"]["namespace"])).collect::<Vec<_>>()[..] {
            [] => bail!("there is no {kind} {name}{place}"),
            [namespace] => self.namespace = kind.namespaced.then(|| namespace.to_owned()),
            ref several => bail!("there is a {kind} {name} in each of {}; choose with -n", several.join(", ")),
        }
        Ok(())
    }
}
