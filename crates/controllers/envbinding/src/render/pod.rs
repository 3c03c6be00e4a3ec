//! The pod of a built-in component type.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{HostAlias, LocalObjectReference, PodSpec, ResourceRequirements},
    apimachinery::pkg::api::resource,
};

use super::{
    container,
    params::{Params, QuantityParam, non_empty, param_struct},
    volumes,
};

param_struct!(HostAliasParams { ip: String, hostnames: Vec<String> });

/// With one container, named as the component.
pub(super) fn spec(name: &str, params: &mut Params<'_>) -> PodSpec {
    let mut container = container::new(name, params);
    container.image_pull_policy =
        params.choice("imagePullPolicy", &["Always", "Never", "IfNotPresent"]).map(Into::into);
    let amounts = amounts(params.get("cpu"), params.get("memory"));
    if !amounts.is_empty() {
        container.resources =
            Some(ResourceRequirements { requests: Some(amounts.clone()), limits: Some(amounts), ..Default::default() });
    }
    let (mounts, volumes) = volumes::read(params);
    container.volume_mounts = non_empty(mounts);
    let secrets =
        params.or_empty::<Vec<String>>("imagePullSecrets").into_iter().map(|name| LocalObjectReference { name });
    PodSpec {
        containers: vec![container],
        volumes: non_empty(volumes),
        image_pull_secrets: non_empty(secrets),
        ..Default::default()
    }
}

pub(super) fn amounts(
    cpu: Option<QuantityParam>,
    memory: Option<QuantityParam>,
) -> BTreeMap<String, resource::Quantity> {
    let given = [("cpu", cpu), ("memory", memory)].into_iter();
    given.filter_map(|(name, amount)| Some((name.to_owned(), resource::Quantity(amount?.0)))).collect()
}

pub(super) fn host_aliases(params: &mut Params<'_>) -> Option<Vec<HostAlias>> {
    let alias = |HostAliasParams { ip, hostnames }| HostAlias { ip, hostnames: Some(hostnames) };
    Some(params.get::<Vec<HostAliasParams>>("hostAliases")?.into_iter().map(alias).collect())
}
