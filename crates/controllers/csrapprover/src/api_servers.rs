//! Where clients reach the API servers, as far as the cluster says.

use std::collections::BTreeSet;

use serde::Deserialize;
use yurt_api::{Key, Kind, Record, json::null_as_default, kind};
use yurt_kubernetes::cached::config_map::ConfigMap;
use yurt_runtime::{Selection, View, Watch};

use crate::host::ServingHost;

/// The namespace and name of the API servers' Service, and so of its Endpoints.
pub(crate) const SERVICE: (&str, &str) = ("default", "kubernetes");
/// kubeadm publishes a kubeconfig here for joining nodes. It names the load balancer, if there is one.
const CLUSTER_INFO: (&str, &str) = ("kube-public", "cluster-info");

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Endpoints {
    #[serde(deserialize_with = "null_as_default")]
    subsets: Vec<EndpointSubset>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EndpointSubset {
    #[serde(deserialize_with = "null_as_default")]
    addresses: Vec<EndpointAddress>,
    #[serde(deserialize_with = "null_as_default")]
    not_ready_addresses: Vec<EndpointAddress>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct EndpointAddress {
    ip: String,
}

impl Record for Endpoints {
    const KIND: &'static Kind = kind::ENDPOINTS;
}

pub(crate) fn watch_endpoints() -> Watch<Endpoints> {
    Watch::only(Selection::all().in_namespace(SERVICE.0).named(SERVICE.1))
}

pub(crate) fn watch_cluster_info() -> Watch<ConfigMap> {
    Watch::only(Selection::all().in_namespace(CLUSTER_INFO.0).named(CLUSTER_INFO.1))
}

pub(crate) fn hosts(view: &View<'_>) -> BTreeSet<ServingHost> {
    let endpoints = view.get::<Endpoints>(Key::new(SERVICE.0, SERVICE.1));
    let cluster_info = view.get::<ConfigMap>(Key::new(CLUSTER_INFO.0, CLUSTER_INFO.1));
    let advertised = endpoints.iter().flat_map(|endpoints| advertised(endpoints));
    advertised.chain(cluster_info.iter().flat_map(|info| published(info))).collect()
}

pub(crate) fn advertised(endpoints: &Endpoints) -> impl Iterator<Item = ServingHost> {
    let addresses = endpoints.subsets.iter().flat_map(|it| it.addresses.iter().chain(&it.not_ready_addresses));
    addresses.map(|address| ServingHost::new(&address.ip))
}

/// The host of every URL in the kubeconfig, so that one which does not parse hides none.
pub(crate) fn published(cluster_info: &ConfigMap) -> impl Iterator<Item = ServingHost> {
    let urls = cluster_info.data.get("kubeconfig").into_iter().flat_map(|text| text.split("https://").skip(1));
    let ends_authority = |letter: char| letter.is_whitespace() || "/\"',}".contains(letter);
    urls.filter_map(move |url| url.split(ends_authority).next()).map(ServingHost::of_authority)
}

pub(crate) fn is_cluster_info(key: &Key) -> bool {
    (key.namespace(), key.name()) == CLUSTER_INFO
}
