//! The two kinds that yurthub filters.

use std::sync::Arc;

use yurt_api::{Index, Key, Object, Record};
use yurt_kubernetes::cached::endpoints::{EndpointSlice, Endpoints, SERVICE_NAME};
use yurt_runtime::{View, Watch};

pub(crate) trait FilteredKind: Record {
    const CONTROLLER: &'static str;
    const ALIAS: &'static str;
    const ABOUT: &'static str;
    const WORKERS: &'static str;

    fn watch() -> Watch<Self>;
    fn service(target: &Object<Self>) -> Option<Key>;
    fn of_service(service: &Key, view: &View<'_>) -> Vec<Arc<Object<Self>>>;

    /// Whether Kubernetes would undo a write to it at once.
    fn is_contested(&self, _view: &View<'_>) -> bool {
        false
    }
}

impl FilteredKind for Endpoints {
    const CONTROLLER: &'static str = "service-topology-endpoints-controller";
    const ALIAS: &'static str = "servicetopologyendpoints";
    const ABOUT: &'static str = "Sends a Service's Endpoints to the nodes again when its topology changes";
    const WORKERS: &'static str = "endpoints";

    fn watch() -> Watch<Self> {
        Watch::all()
    }

    fn service(endpoints: &Object<Self>) -> Option<Key> {
        Some(endpoints.meta.key.clone())
    }

    fn of_service(service: &Key, view: &View<'_>) -> Vec<Arc<Object<Self>>> {
        view.get(service).into_iter().collect()
    }
}

static SLICES_BY_SERVICE: Index<EndpointSlice> = Index::new(|slice| {
    <EndpointSlice as FilteredKind>::service(slice).map(|key| key.as_str().into()).into_iter().collect()
});

impl FilteredKind for EndpointSlice {
    const CONTROLLER: &'static str = "service-topology-endpointslice-controller";
    const ALIAS: &'static str = "servicetopologyendpointslices";
    const ABOUT: &'static str = "Sends a Service's EndpointSlices to the nodes again when its topology changes";
    const WORKERS: &'static str = "endpointslice";

    fn watch() -> Watch<Self> {
        Watch::all().index(&SLICES_BY_SERVICE)
    }

    fn service(slice: &Object<Self>) -> Option<Key> {
        slice.meta.labels.non_empty(SERVICE_NAME).map(|name| Key::new(slice.meta.namespace(), name))
    }

    fn of_service(service: &Key, view: &View<'_>) -> Vec<Arc<Object<Self>>> {
        view.find(&SLICES_BY_SERVICE, service)
    }

    /// Before 1.21, any change to an empty slice makes Kubernetes rebuild it without its annotations. It holds nothing to
    /// filter, so leaving it alone costs nothing.
    fn is_contested(&self, view: &View<'_>) -> bool {
        self.is_empty() && view.server_minor_version().is_none_or(|minor| minor < 21)
    }
}
