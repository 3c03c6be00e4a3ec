//! Calls to the webhook server, made as the API server would.

use std::io::{Read, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use yurt_testbed::{Cluster, Manager, read, text};

use crate::bad_input::callers::begin_post;

/// Posts over a new connection that trusts `bundle`, and returns the status code and body.
fn post(manager: &Manager, bundle: &str, path: &str, declared_length: usize, body: &str) -> (u16, String) {
    let mut stream = begin_post(manager, bundle, path, declared_length);
    stream.write_all(body.as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.to_owned())
}

fn review(manager: &Manager, bundle: &str, path: &str, review: &Value) -> Value {
    let body = review.to_string();
    let (code, answer) = post(manager, bundle, path, body.len(), &body);
    assert_eq!(code, 200, "{answer}");
    serde_json::from_str(&answer).unwrap()
}

fn conversion(version: &str, objects: &Value) -> Value {
    let request = json!({"uid": "u", "desiredAPIVersion": "apps.openyurt.io/v1alpha1", "objects": objects});
    json!({"apiVersion": format!("apiextensions.k8s.io/{version}"), "kind": "ConversionReview", "request": request})
}

/// Fails unless the manager serves a certificate that `bundle` vouches for.
pub(super) fn convert_nothing(manager: &Manager, bundle: &str) {
    assert_eq!(
        review(manager, bundle, "/convert", &conversion("v1", &json!([])))["response"]["result"]["status"],
        "Success"
    );
}

fn shared() -> (&'static Manager, String) {
    let manager = Cluster::shared_manager();
    (manager, read(manager.setup().cert_dir().join("ca-cert.pem")))
}

#[test]
fn reviews_are_answered_in_the_version_that_they_came_in() {
    let (manager, bundle) = shared();
    let pool =
        json!({"apiVersion": "apps.openyurt.io/v1beta2", "kind": "NodePool", "metadata": {"name": "a"}, "spec": {}});
    for version in ["v1", "v1beta1"] {
        let asked = conversion(version, &json!([pool]));
        let answer = review(manager, &bundle, "/convert", &asked);
        assert_eq!((&answer["apiVersion"], &answer["response"]["uid"]), (&asked["apiVersion"], &json!("u")));
        assert_eq!(answer["response"]["convertedObjects"][0]["apiVersion"], "apps.openyurt.io/v1alpha1");

        let request = json!({"uid": "u", "operation": "CREATE", "object": pool});
        let asked =
            json!({"apiVersion": format!("admission.k8s.io/{version}"), "kind": "AdmissionReview", "request": request});
        let answer = review(manager, &bundle, "/mutate-apps-openyurt-io-v1beta2-nodepool", &asked);
        assert_eq!((&answer["apiVersion"], &answer["response"]["uid"]), (&asked["apiVersion"], &json!("u")));
        let patch: Vec<Value> =
            serde_json::from_slice(&BASE64_STANDARD.decode(text(&answer["response"]["patch"])).unwrap()).unwrap();
        assert!(patch.contains(&json!({"op": "add", "path": "/spec/type", "value": "Edge"})), "{patch:?}");
    }
}

#[test]
fn a_body_past_the_limit_is_refused_before_it_is_sent() {
    let (manager, bundle) = shared();
    for (path, mebibytes) in [("/mutate-core-openyurt-io-v1-node", 8), ("/convert", 64)] {
        let answer = post(manager, &bundle, path, (mebibytes << 20) + 1, "");
        assert_eq!(answer, (413, format!("the body is over the limit of {mebibytes} MiB")));
    }
}

#[test]
fn a_broken_review_gets_an_error_and_harms_nothing() {
    let (manager, bundle) = shared();
    let deep = format!(r#"{{"apiVersion":"v1","request":{{"uid":"u","operation":{}"#, "[".repeat(100_000));
    for body in ["", "{}", "null", "\u{feff}junk", &deep] {
        for path in ["/convert", "/validate-apps-openyurt-io-v1beta2-nodepool"] {
            assert_eq!(post(manager, &bundle, path, body.len(), body).0, 400, "{path}");
        }
    }
    let answer = review(
        manager,
        &bundle,
        "/convert",
        &conversion("v1", &json!([{"apiVersion": "example.com/v1", "kind": "Stranger"}])),
    );
    assert_eq!(answer["response"]["result"]["status"], "Failure");

    let unreadable =
        json!({"apiVersion": "admission.k8s.io/v1", "request": {"uid": "u", "operation": "CREATE", "object": 7}});
    for (path, allowed) in
        [("/mutate-core-openyurt-io-v1-node", true), ("/mutate-apps-openyurt-io-v1beta2-nodepool", false)]
    {
        assert_eq!(review(manager, &bundle, path, &unreadable)["response"]["allowed"], allowed, "{path}");
    }
}
