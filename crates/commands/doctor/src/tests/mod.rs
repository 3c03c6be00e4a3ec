//! Each test breaks one thing in a healthy install, and expects exactly that finding.

mod declared;
mod install;
mod takeover;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use yurt_api::{keys::MANAGER, kind, nodepool};
use yurt_install::deployed::{DeployedManager, ObjectList};
use yurt_pki::{Authority, Certificate, PrivateKey};
use yurt_runtime::{Grant, Verb, admission::AdmissionPhase, checks::FindingLevel};

use crate::{
    DoctorReport, DoctorRequest, checks,
    facts::{InstallFacts, InstallNeeds},
    own_check_names,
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

fn one(name: &str, fields: &Value) -> ObjectList {
    ObjectList(Ok(vec![object(name, fields)]))
}

fn edit(list: &mut ObjectList, patch: &Value) {
    json_patch::merge(&mut list.0.as_mut().unwrap()[0], patch);
}

fn add(list: &mut ObjectList, object: Value) {
    list.0.as_mut().unwrap().push(object);
}

fn set_args(facts: &mut InstallFacts, args: &[&str]) {
    let containers = json!([{"name": "yurt-manager", "command": ["/usr/local/bin/yurt-manager"], "args": args}]);
    edit(&mut facts.manager.deployments, &json!({"spec": {"template": {"spec": {"containers": containers}}}}));
}

fn set_certificate(facts: &mut InstallFacts, host: &str, days_left: i64) {
    let (bundle, leaf) = certificate(host, days_left);
    let config = json!({"service": {"namespace": "home", "name": "hooks", "path": "/check"}, "caBundle": bundle});
    let entry = json!({"name": "check", "failurePolicy": "Fail", "clientConfig": config});
    facts.manager.configurations =
        one(yurt_runtime::admission::configuration(AdmissionPhase::Validating).1, &json!({"webhooks": [entry]}));
    facts.served = Ok(vec![leaf]);
}

fn lease(name: &str, renewed: &str) -> Value {
    object(name, &json!({"spec": {"holderIdentity": "a", "leaseDurationSeconds": 15, "renewTime": renewed}}))
}

fn ours() -> InstallFacts {
    let labels = json!({"app": "m", MANAGER: "true"});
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
    let deployments = one("yurt-manager", &deployment);
    let manager = DeployedManager { namespace: "home".into(), deployments, ..DeployedManager::default() };
    let request = DoctorRequest { lease: Some("cloud-yurt-manager".into()), ..DoctorRequest::default() };
    let mut facts = InstallFacts {
        needs: InstallNeeds {
            controllers: Vec::new(),
            used_kinds: vec![&nodepool::DEFINITION],
            grants: vec![Grant::new(&[Verb::List], kind::NODE), Grant::status(kind::NODE)],
            hooks: vec![(AdmissionPhase::Validating, "/check")],
        },
        now: days(0),
        server_minor: Some(34),
        leases: ObjectList(Ok(vec![lease("cloud-yurt-manager", NOW)])),
        manager_pods: one("pod", &json!({"metadata": {"labels": labels}, "status": ready})),
        crds: one("nodepools.apps.openyurt.io", &crd),
        services: one("hooks", &json!({"spec": {"ports": [{"port": 443}]}})),
        endpoints: one("hooks", &json!({"subsets": [{"addresses": [{"ip": "192.0.2.1"}]}]})),
        cluster_roles: one("yurt-manager", &json!({"rules": rules})),
        cluster_role_bindings: one("b", &json!({"roleRef": {"name": "yurt-manager"}, "subjects": [account]})),
        ..InstallFacts::new(manager, request)
    };
    set_args(&mut facts, &["--controllers=-nodelifecycle,*", "--leader-elect-resource-name=cloud-yurt-manager"]);
    set_certificate(&mut facts, HOST, 3000);
    facts
}

fn upstream() -> InstallFacts {
    let mut facts = InstallFacts { cluster_roles: ObjectList::default(), ..ours() };
    edit(&mut facts.manager.deployments, &json!({"spec": {"template": {"metadata": {"labels": {MANAGER: null}}}}}));
    facts
}

fn going_back() -> InstallFacts {
    let mut facts = ours();
    facts.request.rollback = true;
    facts
}

fn diagnose(facts: &InstallFacts) -> DoctorReport {
    checks::run(facts, &facts.snapshot(), &[])
}

/// `expected` is `error check` or `warning check`, and `part` is in that finding's text.
#[track_caller]
fn finds(start: fn() -> InstallFacts, expected: &str, part: &str, spoil: impl FnOnce(&mut InstallFacts)) {
    let mut facts = start();
    spoil(&mut facts);
    let report = diagnose(&facts);
    let word = |severity| if severity == FindingLevel::Error { "error" } else { "warning" };
    let found: Vec<_> = report.findings.iter().map(|it| format!("{} {}", word(it.severity), it.check)).collect();
    let text = report.to_text(false);
    assert_eq!(found, [expected], "{text}");
    assert!(text.contains(part), "{text}");
    assert_eq!(report.has_errors(), expected.starts_with("error"));
}

#[track_caller]
fn stays_healthy(start: fn() -> InstallFacts, change: impl FnOnce(&mut InstallFacts)) {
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
    assert_eq!(own_check_names().filter(|name| !passed.contains(name)).collect::<Vec<_>>(), [""; 0]);
}
