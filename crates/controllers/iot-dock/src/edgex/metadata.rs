//! core-metadata, which keeps devices, their services and their profiles. An entry stays JSON, so that an update keeps
//! the fields that we do not know.

use std::{collections::BTreeMap, sync::Arc};

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use smol_str::SmolStr;

use super::{
    EdgexApi, EntryClass, Result, ServiceAddress,
    service::{ResponseStatus, ServiceClient, segment},
};

const PAGE_SIZE: i32 = 256;
/// Asks for as many as the server allows, for one that allows fewer than [`PAGE_SIZE`].
const SERVERS_LIMIT: i32 = -1;
const MAX_ANSWER: usize = 16 << 20;
const MAX_LISTING: usize = 64 << 20;
const MAX_ENTRIES: usize = 50_000;

/// The entries of one class, by name.
#[derive(Clone, Default)]
pub(crate) struct EntryListing {
    entries: Arc<BTreeMap<SmolStr, Arc<str>>>,
    /// It has as many entries as EdgeX counted on every page, and no later attempt has failed.
    pub(crate) is_complete: bool,
}

impl EntryListing {
    pub(crate) fn names(&self) -> impl ExactSizeIterator<Item = &SmolStr> {
        self.entries.keys()
    }

    /// The entry as EdgeX wrote it.
    pub(crate) fn text(&self, name: &str) -> Option<&Arc<str>> {
        self.entries.get(name)
    }

    pub(crate) fn get(&self, name: &str) -> Option<Value> {
        serde_json::from_str(self.entries.get(name)?).ok()
    }

    /// Whether it shows that EdgeX had no such entry.
    pub(crate) fn rules_out(&self, name: &str) -> bool {
        self.is_complete && !self.has(name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub(crate) fn identity(&self, name: &str) -> Option<EntryIdentity> {
        serde_json::from_str(self.entries.get(name)?).ok()
    }

    /// The entries that `later` still has, and that were not made anew in between.
    pub(crate) fn survivors_in(&self, later: &Self) -> impl Iterator<Item = &SmolStr> {
        self.names().filter(|name| self.identity(name).is_some_and(|own| later.identity(name) == Some(own)))
    }
}

/// Tells an entry from a later one of the same name. The id would not do alone, because a client may choose it.
#[derive(PartialEq, Deserialize)]
pub(crate) struct EntryIdentity {
    pub(crate) id: SmolStr,
    created: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListingPage<'a> {
    #[serde(rename = "statusCode")]
    code: u16,
    /// EdgeX 2.0 does not count.
    total_count: Option<usize>,
    #[serde(borrow, alias = "services", alias = "profiles")]
    devices: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct NamedEntry {
    name: SmolStr,
}

pub(crate) struct CoreMetadata {
    service: ServiceClient,
    api: EdgexApi,
}

impl CoreMetadata {
    pub(crate) fn new(address: &ServiceAddress, api: EdgexApi) -> Self {
        Self { service: ServiceClient::new("core-metadata", address, api, MAX_ANSWER), api }
    }

    /// Entries that are the same in `previous` share its memory.
    pub(crate) async fn list(&self, class: EntryClass, previous: &EntryListing) -> Result<EntryListing> {
        match self.list_by(class, PAGE_SIZE, previous).await {
            Err(error) if error.code == Some(400) => self.list_by(class, SERVERS_LIMIT, previous).await,
            other => other,
        }
    }

    async fn list_by(&self, class: EntryClass, limit: i32, previous: &EntryListing) -> Result<EntryListing> {
        let mut entries = BTreeMap::new();
        let (mut offset, mut bytes, mut totals) = (0, 0, Vec::new());
        loop {
            let path = format!("/{}/all?offset={offset}&limit={limit}", class.route());
            let body = self.service.send(Method::GET, &path, None).await?;
            let ListingPage { code: 200, total_count, devices: items } = self.service.parse(&body)? else {
                return Err(self.service.garbled());
            };
            let (items, known) = (items.unwrap_or_default(), entries.len());
            let end = offset + items.len();
            bytes += body.len();
            if end.max(total_count.unwrap_or(0)) > MAX_ENTRIES || bytes > MAX_LISTING {
                let megabytes = MAX_LISTING >> 20;
                return Err(self.service.error(format_args!("lists over {MAX_ENTRIES} entries or {megabytes} MiB")));
            }
            for item in items.iter().map(|item| item.get()) {
                // An entry without a name leaves the listing short, and so incomplete.
                if let Ok(NamedEntry { name }) = serde_json::from_str(item) {
                    let same = previous.entries.get(&name).filter(|old| ***old == *item);
                    entries.insert(name, same.cloned().unwrap_or_else(|| item.into()));
                }
            }
            totals.push(total_count);
            let is_last = total_count.map_or(items.len() < usize::try_from(limit).unwrap_or(0), |all| end >= all);
            if is_last || entries.len() == known {
                let is_complete = totals.iter().all(|total| total.unwrap_or(end) == entries.len());
                return Ok(EntryListing { entries: entries.into(), is_complete });
            }
            // EdgeX 4.0 sorts by the millisecond of creation, and breaks ties anew for each page. Without an overlap,
            // an entry at the end of a page could be on neither.
            offset = end - items.len() / 8;
        }
    }

    /// `None` only if EdgeX itself says that there is none. `listing` answers for a name that fits in no URL.
    pub(crate) async fn get(&self, class: EntryClass, name: &str, listing: &EntryListing) -> Result<Option<Value>> {
        let path = match entry_path(class, name) {
            Ok(path) => path,
            Err(_) if listing.is_complete => return Ok(listing.get(name)),
            Err(error) => return Err(error),
        };
        let body = match self.service.send(Method::GET, &path, None).await {
            Err(error) if error.is_not_found() => return Ok(None),
            other => other?,
        };
        let entry = self.service.parse::<Value>(&body)?.get_mut(class.field()).map(Value::take);
        entry.filter(|entry| entry["name"] == name).map(Some).ok_or_else(|| self.service.garbled())
    }

    pub(crate) async fn create(&self, class: EntryClass, entry: &Value) -> Result<()> {
        self.submit(Method::POST, class, entry).await
    }

    /// `entry` is a whole profile, or the name and the changed fields of anything else.
    pub(crate) async fn update(&self, class: EntryClass, entry: &Value) -> Result<()> {
        self.submit(if class == EntryClass::Profile { Method::PUT } else { Method::PATCH }, class, entry).await
    }

    /// Succeeds if there is none afterwards.
    pub(crate) async fn delete(&self, class: EntryClass, name: &str, listing: &EntryListing) -> Result<()> {
        let path = match entry_path(class, name) {
            Err(_) if listing.rules_out(name) => return Ok(()),
            other => other?,
        };
        match self.service.send(Method::DELETE, &path, None).await {
            Err(error) if error.is_not_found() => Ok(()),
            other => self.service.check(self.service.parse(&other?)?),
        }
    }

    async fn submit(&self, method: Method, class: EntryClass, entry: &Value) -> Result<()> {
        let request = json!([{"apiVersion": self.api.as_str(), class.field(): entry}]);
        let body = self.service.send(method, &format!("/{}", class.route()), Some(&request)).await?;
        let [reported]: [ResponseStatus; 1] = self.service.parse(&body)?;
        self.service.check(reported)
    }
}

fn entry_path(class: EntryClass, name: &str) -> Result<String> {
    Ok(format!("/{}/name/{}", class.route(), segment(name)?))
}
