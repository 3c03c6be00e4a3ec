//! The cluster beneath a simulator. It is only ever sent GET requests, and each object is read once.

use std::{
    cell::RefCell,
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet},
};

use serde_json::Value;
use yurt_api::{Key, Kind, crd::CustomKind, extent};

use super::{
    ForecastGap, GapCause,
    object_store::{ObjectId, ObjectStore},
    stored_object::StoredObject,
};
use yurt_runtime::{
    RequestRoute, SERVICE_ACCOUNT, Selection,
    client::{ApiClient, ApiError, ListWatch},
    discovery,
};

const PAGE_SIZE: usize = 500;
/// After this many requests for a kind in one namespace, one list of it spares the rest.
const REQUESTS_BEFORE_LISTING: usize = 16;

/// A kind in one namespace, or in all.
type ListScope = (&'static Kind, Option<String>);

pub(super) struct LiveCluster {
    pub(super) api: ApiClient,
    /// The user that the manager would run as.
    pub(super) account: String,
    pub(super) custom: Vec<&'static CustomKind>,
    pub(super) gaps: RefCell<BTreeSet<ForecastGap>>,
    known: RefCell<CompletedReads>,
}

#[derive(Default)]
struct CompletedReads {
    lists: HashMap<ListScope, Vec<Selection>>,
    objects: HashSet<ObjectId>,
    requests: HashMap<ListScope, usize>,
    /// Our kinds that the cluster has no CRD for.
    undefined: HashSet<&'static Kind>,
}

impl LiveCluster {
    pub(super) fn new(api: ApiClient, namespace: &str, custom: &[&'static CustomKind]) -> Self {
        let account = format!("system:serviceaccount:{namespace}:{SERVICE_ACCOUNT}");
        Self { api, account, custom: custom.to_vec(), gaps: RefCell::default(), known: RefCell::default() }
    }

    pub(super) fn note(&self, cause: GapCause, kind: Option<&'static Kind>, message: String) {
        self.gaps.borrow_mut().insert(ForecastGap { cause, kind, message });
    }

    /// Notes why a read failed, unless it is that the kind is not served, which the manager would be told too.
    pub(super) fn note_failure(&self, kind: &'static Kind, error: &ApiError) {
        let resource = kind.resource();
        match error.code {
            400 | 404 => {}
            403 => self.note(GapCause::Forbidden, Some(kind), format!("you may not read {resource}")),
            _ => self.note(GapCause::Unanswered, Some(kind), format!("cannot read {resource}: {error}")),
        }
    }

    /// Makes sure that `objects` has the object if the cluster does.
    pub(super) async fn get(
        &self,
        route: &RequestRoute,
        id: &ObjectId,
        objects: &RefCell<&mut ObjectStore>,
    ) -> Result<(), ApiError> {
        let (kind, key) = (id.0, &id.1);
        let selection = only(key);
        if objects.borrow().get(id).is_some()
            || self.known.borrow().objects.contains(id)
            || self.is_covered(route, kind, &selection, objects).await
        {
            return Ok(());
        }
        let api = self.reach(route).await?;
        let found = self.in_served_version(kind, async |served| api.get(served, key).await).await?;
        if let Some(object) = found {
            objects.borrow_mut().adopt(kind, StoredObject::of(&self.to_hub(kind, object)?));
        }
        self.known.borrow_mut().objects.insert(id.clone());
        Ok(())
    }

    /// Makes sure that `objects` has every selected object of the cluster.
    pub(super) async fn list(
        &self,
        route: &RequestRoute,
        kind: &'static Kind,
        selection: &Selection,
        objects: &RefCell<&mut ObjectStore>,
    ) -> Result<(), ApiError> {
        if selection.parameters().is_none() || self.is_covered(route, kind, selection, objects).await {
            return Ok(());
        }
        self.read_pages(route, kind, selection, objects).await
    }

    /// Whether a list has already read the selected objects. It makes that list once a kind has been asked for often.
    async fn is_covered(
        &self,
        route: &RequestRoute,
        kind: &'static Kind,
        selection: &Selection,
        objects: &RefCell<&mut ObjectStore>,
    ) -> bool {
        let scope = (kind, selection.namespace.clone());
        let requests = {
            let mut known = self.known.borrow_mut();
            let lists = [&scope, &(kind, None)].map(|scope| known.lists.get(scope));
            if lists.into_iter().flatten().flatten().any(|listed| listed.covers(selection)) {
                return true;
            }
            *known.requests.entry(scope).and_modify(|requests| *requests += 1).or_insert(1)
        };
        requests == REQUESTS_BEFORE_LISTING
            && self.read_pages(route, kind, &within(selection.namespace.as_deref()), objects).await.is_ok()
    }

    async fn read_pages(
        &self,
        route: &RequestRoute,
        kind: &'static Kind,
        selection: &Selection,
        objects: &RefCell<&mut ObjectStore>,
    ) -> Result<(), ApiError> {
        let api = self.reach(route).await?;
        let read = async |served: &'static Kind| {
            let adopt = |item: &str| {
                let stored = if served == kind {
                    StoredObject::listed(kind, item).map_err(ApiError::garbled)?
                } else {
                    StoredObject::of(&self.to_hub(kind, extent::fold(item).map_err(ApiError::garbled)?)?)
                };
                objects.borrow_mut().adopt(kind, stored);
                Ok(())
            };
            ListWatch { api: &api, kind: served, selection, protobuf: None }.pages(PAGE_SIZE, usize::MAX, adopt).await
        };
        self.in_served_version(kind, read).await?;
        self.known.borrow_mut().lists.entry((kind, selection.namespace.clone())).or_default().push(selection.clone());
        Ok(())
    }

    /// The client for the route's API server. The route's user is ignored, because reading as another user would need
    /// the right to impersonate.
    async fn reach(&self, route: &RequestRoute) -> Result<ApiClient, ApiError> {
        self.api.via(&RequestRoute { kubeconfig: route.kubeconfig.clone(), user: None }).await
    }

    /// Reads one of our kinds in the newest version that the cluster serves. If it serves none, there is no object.
    async fn in_served_version<T: Default>(
        &self,
        kind: &'static Kind,
        read: impl AsyncFn(&'static Kind) -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        let Some(custom) = self.definition(kind) else { return read(kind).await };
        if self.known.borrow().undefined.contains(kind) {
            return Ok(T::default());
        }
        let mut older: Vec<&str> = custom.conversions.iter().map(|conversion| conversion.version).collect();
        older.sort_by_key(|version| Reverse(kube::core::Version::parse(version).priority()));
        let resource = kind.resource();
        for served in std::iter::once(kind).chain(older.into_iter().map(|version| at_version(kind, version))) {
            match read(served).await {
                Err(error) if error.code == 404 => {}
                Ok(found) if served != kind => {
                    let message = format!("{resource} are read in {} and shown in {}", served.version, kind.version);
                    self.note(GapCause::Converted, Some(kind), message);
                    return Ok(found);
                }
                other => return other,
            }
        }
        self.known.borrow_mut().undefined.insert(kind);
        self.note(GapCause::MissingDefinition, Some(kind), format!("{resource} have no CRD yet, and count as empty"));
        Ok(T::default())
    }

    fn to_hub(&self, kind: &Kind, object: Value) -> Result<Value, ApiError> {
        let Some(custom) = self.definition(kind) else { return Ok(object) };
        custom.convert(object, &kind.api_version()).map_err(ApiError::garbled)
    }

    fn definition(&self, kind: &Kind) -> Option<&'static CustomKind> {
        self.custom.iter().copied().find(|custom| custom.kind == kind)
    }
}

fn at_version(kind: &Kind, version: &str) -> &'static Kind {
    let resource = serde_json::json!({"kind": kind.name, "name": kind.plural, "namespaced": kind.namespaced});
    discovery::intern_kind(&kind.api_version_at(version), &resource)
}

fn within(namespace: Option<&str>) -> Selection {
    namespace.map_or_else(Selection::all, |namespace| Selection::all().in_namespace(namespace))
}

fn only(key: &Key) -> Selection {
    within(Some(key.namespace()).filter(|namespace| !namespace.is_empty())).named(key.name())
}
