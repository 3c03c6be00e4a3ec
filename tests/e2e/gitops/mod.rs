//! What Helm, Flux and Argo CD make of our objects.

mod argocd;
mod helm;
mod unobserved;

use serde_json::Value;
use yurt_testbed::{documents, read, repository};

/// One object of each kind that reports whether it is ready.
fn objects() -> Vec<Value> {
    documents(&read(repository("tests/e2e/gitops/objects.yaml")))
}
