//! What the user asked to see.

use anyhow::{Context, Result, bail, ensure};
use yurt_api::{Key, json, kind, names};
use yurt_runtime::{
    CacheOutage, Selection,
    client::ApiClient,
    status_rows::{SiteKind, StatusKind, StatusScope},
};

use crate::{StatusCatalog, report::ReportGap};

/// How many namespaces an error names.
const MAX_NAMESAKES: usize = 10;

/// The fleet, one kind, or one object.
pub struct StatusQuery {
    pub(crate) kind: Option<&'static StatusKind>,
    pub(crate) name: Option<String>,
    /// `None` for all namespaces.
    pub(crate) namespace: Option<String>,
    /// Set if the named workload's sites are to be listed.
    pub(crate) sites: Option<SiteKind>,
}

impl StatusQuery {
    /// Reads nothing, `KIND`, `KIND/NAME` or `KIND/NAMESPACE/NAME`. A space does as well as a slash.
    pub fn parse(catalog: &StatusCatalog, arguments: &[String], namespace: Option<&str>) -> Result<Self> {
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
        let plurals = || catalog.kinds.iter().map(|listed| listed.kind.plural).collect::<Vec<_>>().join(", ");
        let unknown = |kind| format!("{kind:?} is no kind; write KIND or KIND/NAME, with {}", plurals());
        let listed = kind.map(|kind| catalog.named(kind).with_context(|| unknown(kind))).transpose()?;
        let namespace = namespace.map(str::to_ascii_lowercase);
        if let Some(namespace) = &namespace {
            ensure!(names::is_dns_label(namespace), "{namespace:?} cannot name a namespace");
        }
        // Only a certificate request may have capitals in its name.
        let keeps_case = listed.is_some_and(|listed| listed.kind == kind::CERTIFICATE_SIGNING_REQUEST);
        let name = name.map(|name| if keeps_case { name.to_owned() } else { name.to_ascii_lowercase() });
        let namespace = namespace.filter(|_| listed.is_none_or(|listed| listed.kind.namespaced));
        Ok(Self { kind: listed, name, namespace, sites: None })
    }

    /// Also lists the sites of the named workload.
    pub fn with_sites(self, catalog: &StatusCatalog) -> Result<Self> {
        let kind = self.object().and_then(|(listed, _)| listed.sites);
        let kind = kind.with_context(|| format!("--pools needs one workload: {}", catalog.workload_arguments()))?;
        Ok(Self { sites: Some(kind), ..self })
    }

    pub fn is_one_kind(&self) -> bool {
        self.scope() == StatusScope::Kind
    }

    pub(crate) fn scope(&self) -> StatusScope {
        match (self.kind, &self.name) {
            (None, _) => StatusScope::Fleet,
            (_, None) => StatusScope::Kind,
            _ => StatusScope::Object,
        }
    }

    pub(crate) fn object(&self) -> Option<(&'static StatusKind, Key)> {
        Some((self.kind?, Key::new(self.namespace.as_deref().unwrap_or_default(), self.name.as_ref()?)))
    }

    /// Makes sure that the named object exists, and finds its namespace if none was given.
    pub(crate) async fn locate(&mut self, api: &ApiClient) -> Result<()> {
        let (Some(StatusKind { kind, .. }), Some(name)) = (self.kind, &self.name) else { return Ok(()) };
        let named = Selection::all().named(name);
        let (selection, place) = match &self.namespace {
            Some(namespace) => (named.in_namespace(namespace), format!(" in namespace {namespace}")),
            None => (named, if kind.namespaced { " in any namespace" } else { "" }.to_owned()),
        };
        let found = match api.list(kind, &selection, MAX_NAMESAKES).await {
            Ok(found) => found,
            Err(error) if error.code == 403 && kind.namespaced && self.namespace.is_none() => {
                bail!("{} in all namespaces; name one with -n", ReportGap::new(kind, CacheOutage::Forbidden).message)
            }
            Err(error) => bail!(match error.code {
                403 => ReportGap::new(kind, CacheOutage::Forbidden).message + &place,
                404 => ReportGap::new(kind, CacheOutage::NotServed).message,
                _ => ReportGap::new(kind, CacheOutage::Failed(error.message)).message,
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
