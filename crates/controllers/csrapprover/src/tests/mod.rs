mod fixtures;
mod joining;
mod serving_names;
mod tunnel_servers;

use anyhow::Result;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use yurt_api::{json::text, kind::CERTIFICATE_SIGNING_REQUEST as CSR};
use yurt_runtime::{Controller, Declaration, Event, GaugeSample, ManagerSettings, Registration, client::ApiError};
use yurt_simulator::Simulator;

use self::fixtures::*;
use crate::CsrApprover;

/// A name, and groups that are separated by spaces.
type User = (&'static str, &'static str);

const TOKEN: User = ("system:bootstrap:abcdef", "system:bootstrappers");
const NODE_A: User = ("system:node:a", "system:nodes");
const RAVEN: User = ("system:serviceaccount:kube-system:raven-agent-account", "system:serviceaccounts");
const MANAGER: User = ("system:serviceaccount:kube-system:yurt-manager", "system:serviceaccounts");
const STRANGER: User = ("system:serviceaccount:shop:raven-agent-account", "system:serviceaccounts");

const HUB: &[&str] = &["openyurt:yurthub", "system:nodes"];
const HOSTS: &[(u8, &str)] = &[(DNS, "kubernetes"), (DNS, "kubernetes.default.svc")];
const NOT_ENTITLED: &str = "RequesterNotEntitled";
const UNKNOWN: &str = "UnknownShape";
const IGNORED: &str = "ignored";

/// Stands for the controller of that name, which lives in another crate.
struct Coordinator;

impl Controller for Coordinator {
    const NAME: &'static str = "yurt-coordinator-cert-controller";
    const ABOUT: &'static str = "";
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        Ok(Declaration::new())
    }
}

const BOTH: &[Registration] = &[Registration::of::<CsrApprover>(), Registration::of::<Coordinator>()];

fn cluster(flags: &[&str]) -> Simulator {
    Simulator::with_flags(BOTH, flags).unwrap()
}

fn submit(cluster: &mut Simulator, (user, groups): User, request: &Value) {
    let mut request = request.clone();
    request["spec"]["username"] = user.into();
    request["spec"]["groups"] = groups.split(' ').chain(["system:authenticated"]).collect();
    cluster.put(CSR, request);
}

/// The approval's message; or, with the request untouched, the Event's reason or [`IGNORED`].
fn outcome_in(mut cluster: Simulator, user: User, request: &Value) -> String {
    submit(&mut cluster, user, request);
    let writes = cluster.settle().unwrap();
    let outcome = match (writes.as_slice(), cluster.events()) {
        ([], []) => IGNORED,
        ([], [event]) => event.reason.name,
        ([write], [] | [Event { reason: yurt_api::Reason { name: "NodeNotVerified", .. }, .. }]) => {
            text(&write.after.as_ref().unwrap()["status"]["conditions"][0]["message"])
        }
        other => panic!("{other:?}"),
    };
    let outcome = outcome.to_owned();
    cluster.restart();
    assert!(cluster.settle().unwrap().is_empty());
    outcome
}

fn outcome(user: User, request: &Value) -> String {
    outcome_in(cluster(&[]), user, request)
}

fn is_approved(outcome: &str) -> bool {
    outcome.starts_with("Auto approving ")
}

/// Sends `request` in place of the last one. `None` if it is approved, and otherwise the Event as `reason: message`.
fn refusal(cluster: &mut Simulator, user: User, request: &Value) -> Option<String> {
    cluster.delete(CSR, "csr");
    submit(cluster, user, request);
    let earlier = cluster.events().len();
    (!is_granted(cluster)).then(|| {
        let event = cluster.events()[earlier..].iter().rfind(|event| event.reason != "Unreadable").unwrap();
        format!("{}: {}", event.reason, event.message)
    })
}

#[track_caller]
fn assert_refused(cluster: &mut Simulator, user: User, request: &Value, words: &str) {
    let refusal = refusal(cluster, user, request).unwrap_or_else(|| panic!("approved, but expected {words:?}"));
    assert!(refusal.contains(words), "{refusal}");
}

/// Whether the last request is approved once every change has had its effect.
fn is_granted(cluster: &mut Simulator) -> bool {
    cluster.settle().unwrap();
    cluster.get(CSR, "csr").unwrap()["status"]["conditions"][0]["type"] == "Approved"
}

fn tunnel_requests() -> [Value; 3] {
    [
        serving("system:node:tunnel-proxy-server", HOSTS),
        client("tunnel-proxy-client", &["openyurt:yurttunnel"]),
        client("tunnel-agent-client", &["openyurt:yurttunnel"]),
    ]
}

#[test]
fn a_yurthub_is_approved_from_a_bootstrap_token_and_renews_as_its_own_node() {
    for user in [TOKEN, NODE_A] {
        assert_eq!(outcome(user, &client("system:node:a", HUB)), "Auto approving yurthub node client certificate");
    }
    for user in [NODE_A, RAVEN, STRANGER] {
        assert_eq!(outcome(user, &client("system:node:b", HUB)), NOT_ENTITLED);
    }
}

#[test]
fn a_bootstrap_token_gets_no_other_subject() {
    for (request, reason) in [
        (client("admin", &["system:masters"]), UNKNOWN),
        (client("system:node:a", &["openyurt:yurthub", "system:nodes", "system:masters"]), UNKNOWN),
        (client("system:kube-controller-manager", HUB), UNKNOWN),
        (client("system:kube-controller-manager", &["openyurt:yurt-coordinator"]), UNKNOWN),
        (client("system:node:", HUB), "UnsafeIdentity"),
        (client("system:node:*.example.com", HUB), "UnsafeIdentity"),
        (client("system:node:a", &["system:nodes", "openyurt:tenant:shop"]), "UnsafeIdentity"),
        (serving("system:node:a", HOSTS), NOT_ENTITLED),
    ] {
        assert_eq!(outcome(TOKEN, &request), reason);
    }
}

#[test]
fn a_node_gets_a_serving_certificate_under_its_own_name_only() {
    assert_eq!(outcome(NODE_A, &serving("system:node:a", HOSTS)), "Auto approving openyurt tls server certificate");
    assert_eq!(outcome(NODE_A, &serving("system:node:b", HOSTS)), NOT_ENTITLED);
    assert_eq!(outcome(RAVEN, &serving("system:node:b", HOSTS)), NOT_ENTITLED);
    assert_eq!(outcome(NODE_A, &serving("system:node:a", &[])), IGNORED);
    for other in [(EMAIL, "a@example.com"), (URI, "spiffe://example.com/a")] {
        assert_eq!(outcome(NODE_A, &serving("system:node:a", &[HOSTS[0], other])), "UnsafeIdentity");
    }
}

#[test]
fn tunnel_certificates_go_to_trusted_accounts_and_the_agents_also_to_nodes() {
    let approved = |user| tunnel_requests().map(|request| is_approved(&outcome(user, &request)));
    assert_eq!(approved(RAVEN), [true; 3]);
    assert_eq!(approved(NODE_A), [false, false, true]);
    assert_eq!((approved(STRANGER), approved(TOKEN)), ([false; 3], [false; 3]));
}

#[test]
fn trusted_accounts_are_listed_by_flag() {
    let [request, ..] = tunnel_requests();
    for listed in [" shop/raven-agent-account ,,", STRANGER.0] {
        let cluster = || cluster(&["--csr-trusted-service-accounts", listed]);
        assert!(is_approved(&outcome_in(cluster(), STRANGER, &request)));
        assert_eq!(outcome_in(cluster(), RAVEN, &request), NOT_ENTITLED);
    }
    let error = Simulator::with_flags(BOTH, &["--csr-trusted-service-accounts=raven"]).err().unwrap();
    assert!(format!("{error:#}").contains(r#"write "raven" as namespace/name"#), "{error:#}");
}

#[test]
fn coordinator_certificates_go_to_the_manager_while_it_issues_them() {
    for family in ["yurt", "pool"] {
        let organization = format!("openyurt:{family}-coordinator");
        let request = client(&format!("{organization}:node-lease-proxy-client"), &[&organization]);
        let message = format!("Auto approving {family}coordinator-apiserver client certificate");
        assert_eq!(outcome(MANAGER, &request), message);
        assert_eq!(outcome(RAVEN, &request), NOT_ENTITLED);
        assert_eq!(outcome_in(Simulator::with_flags(&BOTH[..1], &[]).unwrap(), MANAGER, &request), UNKNOWN);
    }
}

#[test]
fn the_shape_rule_ignores_the_requester_but_not_the_shape() {
    let outcome = |request: &Value| outcome_in(cluster(&["--csr-approval-rule=Shape"]), STRANGER, request);
    let tenant = client("system:node:b", &["openyurt:yurthub", "system:nodes", "openyurt:tenant:shop"]);
    for request in tunnel_requests().iter().chain([&tenant, &serving_for("b", "*.example.com")]) {
        assert!(is_approved(&outcome(request)));
    }
    assert_eq!(outcome(&client("system:node:b", &["openyurt:yurthub", "system:masters"])), UNKNOWN);
}

#[test]
fn another_usage_or_signer_or_a_denial_leaves_the_request_untouched() {
    for (part, field, value, expected) in [
        ("spec", "usages", json!(["digital signature", "key encipherment", "client auth", "server auth"]), UNKNOWN),
        ("spec", "signerName", json!("kubernetes.io/legacy-unknown"), UNKNOWN),
        ("spec", "signerName", Value::Null, UNKNOWN),
        ("status", "conditions", json!([{"type": "Denied"}]), IGNORED),
    ] {
        let mut request = client("system:node:a", HUB);
        request[part][field] = value;
        assert_eq!(outcome(TOKEN, &request), expected, "{field}");
    }
}

#[test]
fn key_encipherment_may_be_left_out() {
    for (mut request, expected) in [
        (client("system:node:a", HUB), "Auto approving yurthub node client certificate"),
        (serving_for("a", "a 192.168.1.10"), "Auto approving openyurt tls server certificate"),
        (serving_for("a", "b"), "ServingNameNotAllowed"),
    ] {
        request["spec"]["usages"].as_array_mut().unwrap().retain(|usage| usage != "key encipherment");
        assert_eq!(outcome(NODE_A, &request), expected);
    }
}

#[test]
fn the_requests_of_kubelets_and_people_are_left_in_silence() {
    let mut kubelet = client("system:node:a", &["system:nodes"]);
    kubelet["spec"]["signerName"] = "kubernetes.io/kube-apiserver-client-kubelet".into();
    assert_eq!(outcome(TOKEN, &kubelet), IGNORED);
    assert_eq!(outcome(("alice", "staff"), &client("alice", &["staff"])), IGNORED);
}

#[test]
fn malformed_huge_and_ambiguous_requests_are_ignored() {
    let hub = subject("system:node:a", HUB);
    let followed_by = |more: &[Vec<u8>]| pem(&[hub.clone(), more.concat()].concat(), &[]);
    let masters = der(SET, &attribute(ORGANIZATION, UTF8, b"system:masters"));
    let good = pem(&hub, &[]);
    assert!(is_approved(&outcome(TOKEN, &client_from(&good.replace('\n', "\r\n")))));
    for (fault, text) in [
        ("not PEM", "hello".to_owned()),
        ("another block type", good.replace(" REQUEST", "")),
        ("too large", pem(&hub, &HOSTS.repeat(1000))),
        ("an address of three bytes", pem(&hub, &[(IP, "abc")])),
        ("two blocks", format!("x{good}{}", pem(&masters, &[]))),
        ("an empty set before a group", followed_by(&[der(SET, &[]), masters.clone()])),
        ("two common names", followed_by(&[der(SET, &attribute(COMMON_NAME, UTF8, b"admin"))])),
        ("a group in UTF-16", followed_by(&[der(SET, &attribute(ORGANIZATION, 0x1e, b"\0a"))])),
    ] {
        assert_eq!(outcome(TOKEN, &client_from(&text)), IGNORED, "{fault}");
    }
}

#[test]
fn a_request_that_stays_pending_is_explained_and_counted() {
    let mut cluster = cluster(&[]);
    let pending = |cluster: &Simulator, count: u8| {
        cluster
            .measure("yurt_manager_pending_certificate_requests")
            .contains(&GaugeSample::new(&["yurthub-client"], count))
    };
    submit(&mut cluster, NODE_A, &client("system:node:b", HUB));
    cluster.settle().unwrap();
    let message = &cluster.events()[0].message;
    assert!(message.contains("only that node or a bootstrap token") && message.contains("system:node:a"), "{message}");
    assert!(pending(&cluster, 1));

    cluster.delete(CSR, "csr");
    assert!(pending(&cluster, 0));
    cluster.refuse(|_| Some(ApiError::new(403, "may not approve for this signer")));
    submit(&mut cluster, TOKEN, &client("system:node:b", HUB));
    assert!(cluster.settle().is_err() && pending(&cluster, 1));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(300) })]

    #[test]
    fn no_damage_to_a_subject_gets_a_forbidden_group_approved(position: prop::sample::Index, byte: u8) {
        let mut damaged = subject("system:node:a", HUB);
        *position.get_mut(&mut damaged) = byte;
        damaged.extend(der(SET, &attribute(ORGANIZATION, UTF8, b"system:masters")));
        prop_assert!(!is_approved(&outcome(TOKEN, &client_from(&pem(&damaged, &[])))));
    }
}
