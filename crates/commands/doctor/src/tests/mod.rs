//! Each test breaks one thing in a healthy install, and expects exactly that finding.

mod install;
mod takeover;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use yurt_api::{kind, nodepool};
use yurt_install::upgrade::OURS;
use yurt_pki::{Authority, Certificate, PrivateKey};
use yurt_runtime::{Grant, Verb, admission::AdmissionPhase};

use crate::{
    Facts, Intent, Site, checks, diagnose,
    facts::{List, Needs, Unseen},
    report::Severity,
};

const HOST: &str = "hooks.home.svc";
const NOW: &str = "2030-01-01T00:00:00Z";

fn days(count: i64) -> Timestamp {
    NOW.parse::<Timestamp>().unwrap() + SignedDuration::from_hours(24 * count)
}

/// A `caBundle`, and a certificate for `host` under it.
fn certificate(host: &str, days_left: i64) -> (String, Certificate) {
    let key = || PrivateKey::generate().unwrap();
    let authority = Authority::create("ca", key(), days(-400), days(days_left)).unwrap();
    let leaf = authority.issue(rcgen::CertificateParams::new([host.into()]).unwrap(), &key(), days(-400)).unwrap();
    (BASE64_STANDARD.encode(authority.certificate.pem()), leaf)
}

/// An object in the manager's namespace.
fn object(name: &str, fields: &Value) -> Value {
    let mut object = json!({"metadata": {"namespace": "home", "name": name, "uid": name}});
    json_patch::merge(&mut object, fields);
    object
}

fn one(name: &str, fields: &Value) -> List {
    List(Ok(vec![object(name, fields)]))
}

fn edit(list: &mut List, patch: &Value) {
    json_patch::merge(&mut list.0.as_mut().unwrap()[0], patch);
}

fn add(list: &mut List, object: Value) {
    list.0.as_mut().unwrap().push(object);
}

fn set_args(facts: &mut Facts, args: &[&str]) {
    let containers = json!([{"name": "yurt-manager", "command": ["/usr/local/bin/yurt-manager"], "args": args}]);
    edit(&mut facts.site.deployments, &json!({"spec": {"template": {"spec": {"containers": containers}}}}));
}

fn set_controller_manager(facts: &mut Facts, list: &str) {
    let command = ["kube-controller-manager", "--controllers", list];
    facts.controller_managers = one("kcm", &json!({"spec": {"containers": [{"command": command}]}}));
}

fn set_certificate(facts: &mut Facts, host: &str, days_left: i64) {
    let (bundle, leaf) = certificate(host, days_left);
    let config = json!({"service": {"namespace": "home", "name": "hooks", "path": "/check"}, "caBundle": bundle});
    let entry = json!({"name": "check", "failurePolicy": "Fail", "clientConfig": config});
    facts.site.configurations =
        one(yurt_webhook::configuration(AdmissionPhase::Validating).1, &json!({"webhooks": [entry]}));
    facts.served = List(Ok(vec![leaf]));
}

fn lease(name: &str, renewed: &str) -> Value {
    object(name, &json!({"spec": {"holderIdentity": "a", "leaseDurationSeconds": 15, "renewTime": renewed}}))
}

fn ours() -> Facts {
    let labels = json!({"app": "m", OURS: "true"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"serviceAccountName": "yurt-manager"}});
    let deployment = json!({
        "metadata": {"annotations": {"meta.helm.sh/release-name": "yurt-manager"}},
        "spec": {"replicas": 2, "selector": {"matchLabels": {"app": "m"}}, "template": template},
    });
    let ready = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    let account = json!({"kind": "ServiceAccount", "namespace": "home", "name": "yurt-manager"});
    let crd = json!({
        "spec": {"versions": [{"name": "v1beta2", "served": true, "storage": true}]},
        "status": {"storedVersions": ["v1beta2"], "conditions": [{"type": "Established", "status": "True"}]},
    });
    let rules = json!([{"apiGroups": [""], "resources": ["nodes", "*/status"], "verbs": ["list", "patch"]}]);
    let mut facts = Facts {
        site: Site { namespace: "home".into(), deployments: one("yurt-manager", &deployment), ..Site::default() },
        intent: Intent { lease: Some("cloud-yurt-manager".into()), ..Intent::default() },
        needs: Needs {
            controllers: vec!["edgeruntime", "envbinding", "pod-binding-controller"],
            used_kinds: vec![&nodepool::DEFINITION],
            grants: vec![Grant::new(&[Verb::List], kind::NODE), Grant::status(kind::NODE)],
            hooks: vec![(AdmissionPhase::Validating, "/check")],
        },
        now: days(0),
        server_minor: Some(34),
        leases: List(Ok(vec![lease("cloud-yurt-manager", NOW)])),
        manager_pods: one("pod", &json!({"metadata": {"labels": labels}, "status": ready})),
        crds: one("nodepools.apps.openyurt.io", &crd),
        services: one("hooks", &json!({"spec": {"ports": [{"port": 443}]}})),
        endpoints: one("hooks", &json!({"subsets": [{"addresses": [{"ip": "192.0.2.1"}]}]})),
        cluster_roles: one("yurt-manager", &json!({"rules": rules})),
        cluster_role_bindings: one("b", &json!({"roleRef": {"name": "yurt-manager"}, "subjects": [account]})),
        ..Facts::default()
    };
    set_args(&mut facts, &["--controllers=-nodelifecycle,*", "--leader-elect-resource-name=cloud-yurt-manager"]);
    set_controller_manager(&mut facts, "*,bootstrapsigner");
    set_certificate(&mut facts, HOST, 3000);
    facts
}

fn upstream() -> Facts {
    let mut facts = Facts { cluster_roles: List::default(), ..ours() };
    edit(&mut facts.site.deployments, &json!({"spec": {"template": {"metadata": {"labels": {OURS: null}}}}}));
    facts
}

fn going_back() -> Facts {
    let mut facts = ours();
    facts.intent.rollback = true;
    facts
}

/// `expected` is `error check` or `warning check`, and `part` is in that finding's text.
#[track_caller]
fn finds(start: fn() -> Facts, expected: &str, part: &str, spoil: impl FnOnce(&mut Facts)) {
    let mut facts = start();
    spoil(&mut facts);
    let report = diagnose(&facts);
    let word = |severity| if severity == Severity::Error { "error" } else { "warning" };
    let found: Vec<_> = report.findings.iter().map(|it| format!("{} {}", word(it.severity), it.check)).collect();
    let text = report.to_text(false);
    assert_eq!(found, [expected], "{text}");
    assert!(text.contains(part), "{text}");
    assert_eq!(report.has_errors(), expected.starts_with("error"));
}

#[track_caller]
fn stays_healthy(start: fn() -> Facts, change: impl FnOnce(&mut Facts)) {
    let mut facts = start();
    change(&mut facts);
    let report = diagnose(&facts);
    assert!(report.findings.is_empty() && report.not_checked.is_empty(), "{}", report.to_text(false));
}

#[test]
fn healthy_installs_pass_every_check_between_them() {
    let mut passed = Vec::new();
    for start in [ours, upstream, going_back] {
        stays_healthy(start, |_| ());
        passed.extend(diagnose(&start()).passed);
    }
    assert_eq!(checks::names().filter(|name| !passed.contains(name)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_manual_lists_every_check() {
    let manual = include_str!("../../../../../docs/how-to/troubleshooting.md");
    let unlisted: Vec<_> = checks::names().filter(|name| !manual.contains(&format!("| `{name}` |"))).collect();
    assert_eq!(unlisted, [""; 0]);
}

#[test]
fn what_could_not_be_read_is_never_passed() {
    let denied = || Unseen("you may not".into());
    let mut facts = upstream();
    (facts.served, facts.leases, facts.rehearsal.gap) = (List(Err(denied())), List(Err(denied())), Some(denied()));
    let report = diagnose(&facts);
    for check in ["webhook-ca", "certificate-expiry", "leader", "restarts", "pool-drift"] {
        assert!(report.not_checked.iter().any(|it| it.check == check) && !report.passed.contains(&check), "{check}");
    }
    assert!(report.findings.is_empty() && report.passed.contains(&"webhook-service"));
}

#[test]
fn a_long_list_is_cut_and_text_from_the_cluster_cannot_steer_the_terminal() {
    let mut facts = upstream();
    for index in 0..20 {
        add(&mut facts.overriders, object(&format!("\x1b[2J\n{index}"), &json!({"subject": {"kind": "YurtAppSet"}})));
    }
    let report = diagnose(&facts);
    let text = report.to_text(false);
    assert!(text.contains("and 12 more") && !text.contains('\x1b'), "{text}");
    assert_eq!(report.findings[0].objects.len(), 20);
    assert!(report.to_text(true).contains("\x1b[1;33mwarning"));
}

#[test]
fn flags_are_read_in_each_form_that_go_accepts() {
    let mut facts = ours();
    let args = ["--controllers", "-nodepool,*", "--v", "4", "--apply-crds", "", "--metrics-addr", "host:1", "--a=$(B)"];
    set_args(&mut facts, &args);
    assert_eq!(facts.site.flags_without(&["v"]), ["--controllers=-nodepool,*", "--apply-crds", ""]);
}
