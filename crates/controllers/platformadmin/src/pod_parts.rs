//! What the Deployment specs of EdgeX's components and of the dock have in common.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::{
        apps::v1::{DeploymentStrategy, RollingUpdateDeployment},
        core::v1::Container,
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};

pub(crate) fn labels(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect()
}

pub(crate) fn selector(pairs: &[(&str, &str)]) -> LabelSelector {
    LabelSelector { match_labels: Some(labels(pairs)), match_expressions: None }
}

pub(crate) fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).into()).collect()
}

pub(crate) fn container(name: &str, image: &str) -> Container {
    Container {
        name: name.into(),
        image: Some(image.into()),
        image_pull_policy: Some("IfNotPresent".into()),
        ..Container::default()
    }
}

/// A rolling update that stops the old pod before it starts the new one.
pub(crate) fn without_surge() -> DeploymentStrategy {
    let rolling_update = RollingUpdateDeployment { max_surge: Some(IntOrString::Int(0)), max_unavailable: None };
    DeploymentStrategy { type_: Some("RollingUpdate".into()), rolling_update: Some(rolling_update) }
}
