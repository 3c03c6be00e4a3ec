//! The steps that read EdgeX for a planner, and that carry out the writes which a planner returns.

use std::{pin::pin, sync::Arc};

use serde_json::Value;
use smol_str::SmolStr;
use yurt_api::Object;
use yurt_runtime::{FetchPending, View};

use super::{EdgexClient, readings};
use crate::{
    edgex::{CommandUrls, EntryClass, EntryListing, Readings, Result},
    kinds::MirroredKind,
    names::edgex_name,
    planner::{
        desired::PropertyWrite,
        entry::{EntryWrite, ListedEntry},
    },
};

/// What EdgeX said, once the runtime has made the request.
type Response<T> = Result<Arc<Result<T>>, FetchPending>;

/// Requests to EdgeX on behalf of one reconciliation.
///
/// As with [`View::run`], a request first returns [`FetchPending`]. The runtime then makes it, and runs the
/// reconciliation again with the response. Each request is made once, however often that happens.
#[derive(Clone, Copy)]
pub(crate) struct EdgexRequests<'a> {
    pub(crate) client: &'a Arc<EdgexClient>,
    pub(crate) view: &'a View<'a>,
}

impl<'a> EdgexRequests<'a> {
    pub(crate) fn command_urls(self) -> CommandUrls<'a> {
        self.client.command.urls()
    }

    /// Lists the entries of a class anew.
    pub(crate) fn list(self, class: EntryClass) -> Response<EntryListing> {
        self.once("list", move |client| async move { client.relist(class).await })
    }

    /// This sends nothing. It is a step all the same, so that a new listing cannot arrive between two later steps.
    pub(crate) fn last_listed(self, class: EntryClass, name: &str) -> Result<Arc<ListedEntry>, FetchPending> {
        let (id, client, name) = (format!("listing {name}"), self.client.clone(), SmolStr::new(name));
        self.view.run_async(&id, &self.client.runtime, move || async move { client.listed(class, &name) })
    }

    /// One entry as it is now. Each `occasion` gets a request of its own.
    pub(crate) fn look_up(self, class: EntryClass, name: &str, occasion: &str) -> Response<Option<Value>> {
        let (id, name) = (format!("look up {name}: {occasion}"), name.to_owned());
        self.once(&id, move |client| async move { client.look_up(class, &name).await })
    }

    /// Those of these entries that EdgeX has now. A timeout ends the search.
    pub(crate) fn look_up_all(self, class: EntryClass, names: Vec<SmolStr>) -> Response<Vec<(SmolStr, Value)>> {
        self.once("confirm", move |client| async move {
            let mut entries = Vec::new();
            for name in names {
                match client.look_up(class, &name).await {
                    Ok(entry) => entries.extend(entry.map(|entry| (name, entry))),
                    Err(error) if error.is_timeout => break,
                    Err(error) => tracing::debug!(%name, "cannot import: {error}"),
                }
            }
            Ok(entries)
        })
    }

    pub(crate) fn read_device(self, device: &str, profile: &str) -> Response<Readings> {
        let (id, device, profile) = (format!("read {device}"), SmolStr::new(device), SmolStr::new(profile));
        self.once(&id, move |client| async move { readings::take(&client, &device, &profile).await })
    }

    pub(crate) fn write_entry<R: MirroredKind>(self, object: &Object<R>, write: &EntryWrite) -> Response<()> {
        let (name, key, write) = (edgex_name(&object.meta).to_owned(), object.meta.key.clone(), write.clone());
        self.once(&write.id(&name), move |client| async move {
            let metadata = &client.metadata;
            let done = match write {
                EntryWrite::Create(entry) => metadata.create(R::CLASS, &entry).await.map(|()| "created")?,
                EntryWrite::Update(fields) => metadata.update(R::CLASS, &fields).await.map(|()| "updated")?,
                EntryWrite::Delete => return metadata.delete(R::CLASS, &name, &client.listing(R::CLASS)).await,
            };
            tracing::info!(kind = R::KIND.name, %key, "{done} in EdgeX");
            Ok(())
        })
    }

    /// Sends them in order, and returns the result of each.
    pub(crate) fn write_properties(self, device: &str, writes: &[PropertyWrite]) -> Response<Vec<Result<()>>> {
        let (id, device, writes) = (format!("set {device} {writes:?}"), device.to_owned(), writes.to_vec());
        self.once(&id, move |client| async move {
            let (_permit, mut results) = (client.device_permits.acquire().await, Vec::new());
            for PropertyWrite { command, values, .. } in writes {
                let result = client.command.set(&device, &command, values).await;
                tracing::debug!(device, command, ?result, "set a value");
                results.push(result);
            }
            Ok(results)
        })
    }

    /// Does `work` once for each `id`, and only while this dock leads.
    fn once<T: Send + Sync + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        self,
        id: &str,
        work: impl FnOnce(Arc<EdgexClient>) -> F + Send + 'static,
    ) -> Response<T> {
        let client = self.client.clone();
        self.view.run_async(id, &self.client.runtime, move || async move {
            client.in_term(pin!(work(client.clone()))).await
        })
    }
}
