//! A running install, healthy and then broken in one way after another.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use yurt_kubelet::run;
use yurt_pki::{Authority, PrivateKey};
use yurt_testbed::{Cluster, Resource, Service, documents, eventually, items, name, text};

use super::{DoctorUser, HOME, account, binary, crds, doctor, not_checked, said, show_controller_manager};

const POOLS: &str = "nodepools.apps.openyurt.io";
const SECRET: &str = "yurt-manager-webhook-certs";
const VALIDATING: &str = "yurt-manager-validating-webhook-configuration";

/// Runs `look` while an object has `patch`, which may replace whole top-level fields only.
fn meanwhile(objects: &Resource, name: &str, patch: &Value, look: impl FnOnce()) {
    let before = objects.get(name);
    objects.patch(name, patch.clone());
    look();
    let fields = patch.as_object().unwrap().keys().map(|field| (field.clone(), before[field].clone()));
    objects.patch(name, Value::Object(fields.collect()));
}

#[test]
fn a_healthy_install_has_no_finding_and_each_fault_has_its_own() {
    let cluster = Cluster::private().start();
    let manager = cluster.manager().behind(&Service::start()).start();
    let pool = cluster.pool("store");
    let _nodes = cluster.site(&pool, 1);
    show_controller_manager(&cluster, "first", "*");
    let mut operator = DoctorUser::new(&cluster, &[]).with_certificate(&cluster, HOME);
    let healthy = eventually("every check to be made", || operator.expect(&[]), |it| not_checked(it).is_empty());
    assert_eq!(healthy["installed"], "ours");

    let secrets = cluster.api("v1", "secrets").within(HOME);
    let shown = ["text", "yaml"].map(|format| doctor(&operator.kubeconfig, &["-o", format]).stdout);
    let [plain, yaml] = shown.map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(plain.contains("Errors: 0. Warnings: 0.") && !plain.contains('\x1b'), "{plain}");
    assert!(items(&documents(&yaml)[0]["passed"]).contains(&json!("webhook-ca")), "{yaml}");

    show_controller_manager(&cluster, "second", "*,-nodelifecycle");
    assert!(said(&operator.expect(&["error node-lifecycle"]), "node-lifecycle").contains("Neither"));
    cluster.pods(HOME).delete("second");
    // As for a manager that was told to run it too.
    operator.flags = vec!["--controllers=*"];
    let report = operator.expect(&["error permissions", "error node-lifecycle"]);
    assert!(said(&report, "node-lifecycle").contains("Both"), "{report:#}");
    operator.flags.clear();

    crds(&cluster).patch_status(POOLS, json!({"storedVersions": ["v1beta1", "v1beta2"]}));
    let report = operator.expect(&["warning stored-versions"]);
    assert!(said(&report, "stored-versions").contains("`yurt-manager crds move-storage`"), "{report:#}");
    run(binary(&["crds", "move-storage", "--kubeconfig"]).arg(cluster.kubeconfig()));
    operator.expect(&[]);

    // From here on nothing repairs what the test breaks.
    manager.stop();
    let report = operator.expect(&["error leader", "error conversion"]);
    assert_eq!(not_checked(&report), ["webhook-service"]);
    let expect_also = |check: &str, part: &str| {
        let mut expected = vec!["error leader", "error conversion"];
        expected.insert(if matches!(check, "error permissions" | "error crds") { 1 } else { 2 }, check);
        let report = operator.expect(&expected);
        assert!(said(&report, check.split(' ').nth(1).unwrap()).contains(part), "{report:#}");
        let data = secrets.get(SECRET)["data"].take();
        let leaks = |value: &Value| report.to_string().contains(&text(value)[40..80]);
        assert!(!data.as_object().unwrap().values().any(leaks) && !report.to_string().contains("BEGIN"));
    };

    let roles = cluster.api("rbac.authorization.k8s.io/v1", "clusterroles");
    let mut fewer = items(&roles.get("yurt-manager")["rules"]).to_vec();
    fewer.retain(|rule| rule["resources"] != json!(["nodebuckets"]));
    meanwhile(&roles, "yurt-manager", &json!({"rules": fewer}), || {
        expect_also("error permissions", "create nodebuckets");
    });

    let configurations = cluster.api("admissionregistration.k8s.io/v1", "validatingwebhookconfigurations");
    let with_config = |edit: &dyn Fn(&mut Value)| {
        let mut entries = configurations.get(VALIDATING)["webhooks"].take();
        edit(&mut entries[0]["clientConfig"]);
        json!({"webhooks": entries})
    };
    let authority = |days: i64| {
        let (now, key) = (Timestamp::now(), PrivateKey::generate().unwrap());
        Authority::create("other", key, now, now + SignedDuration::from_hours(24 * days)).unwrap()
    };
    let foreign = BASE64_STANDARD.encode(authority(365).certificate.pem());
    let distrusting = with_config(&|config| config["caBundle"] = json!(foreign));
    meanwhile(&configurations, VALIDATING, &distrusting, || expect_also("error webhook-ca", VALIDATING));

    let through_service = with_config(&|config| {
        let path = format!("/{}", text(&config["url"].take()).rsplit('/').next().unwrap());
        config["service"] = json!({"namespace": HOME, "name": "yurt-manager-webhook-service", "path": path});
    });
    meanwhile(&configurations, VALIDATING, &through_service, || expect_also("error webhook-service", "absent"));

    // Signed by the real CA, as if that were near its end.
    let data = secrets.get(SECRET)["data"].take();
    let pem = |file: &str| String::from_utf8(BASE64_STANDARD.decode(text(&data[file])).unwrap()).unwrap();
    let mut signer = Authority::from_pem(&pem("ca-cert.pem"), &pem("ca-key.pem")).unwrap();
    signer.certificate.not_after = Timestamp::now() + SignedDuration::from_hours(48);
    let names = rcgen::CertificateParams::new(["localhost".to_owned()]).unwrap();
    let leaf = signer.issue(names, &PrivateKey::generate().unwrap(), Timestamp::now()).unwrap();
    let expiring = json!({"data": {"cert.pem": BASE64_STANDARD.encode(leaf.pem())}});
    meanwhile(&secrets, SECRET, &expiring, || expect_also("warning certificate-expiry", "within 30 days"));

    let gone = crds(&cluster).get("yurtstaticsets.apps.openyurt.io");
    crds(&cluster).delete(name(&gone));
    crds(&cluster).wait_gone(name(&gone));
    expect_also("error crds", "yurtstaticsets.apps.openyurt.io: absent");
    operator.assert_only_read();
}

#[test]
fn what_cannot_be_read_is_not_checked_and_what_cannot_run_exits_2() {
    let cluster = Cluster::private().version("1.18.8").start();
    let complaint = |kubeconfig: &Path, arguments: &[&str]| {
        let output = doctor(kubeconfig, arguments);
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    let (admin, nobody) = (cluster.kubeconfig(), account(&cluster, "nobody"));
    let (unknown, missing) = (cluster.kubeconfig_with_token("unknown"), cluster.folder().join("missing"));
    assert!(complaint(&nobody, &[]).contains("nothing could be checked"));
    assert!(complaint(&unknown, &[]).contains("refuses these credentials"));
    assert!(complaint(&missing, &[]).contains("cannot use the kubeconfig"));
    assert!(complaint(&admin, &["--context=other"]).contains("other"));
    assert!(complaint(&admin, &["--controllers=nodepol"]).contains("did you mean"));
    assert!(complaint(&admin, &["-o", "xml"]).contains("json"));

    let operator = DoctorUser::new(&cluster, &["--controllers=nodepool", "--working-namespace=default"]);
    let operator = operator.with_certificate(&cluster, "default");
    operator.expect(&["error installed"]);
    let setup = cluster.manager().controllers("nodepool").namespace("default");
    let _manager = setup.behind(&Service::start()).start();
    operator.expect(&[]);

    let bindings = cluster.api("rbac.authorization.k8s.io/v1", "rolebindings").within("default");
    let subjects =
        json!([bindings.get(super::READER)["subjects"][0], {"kind": "Group", "name": "yurt-manager:readers"}]);
    bindings.patch(super::READER, json!({"subjects": subjects}));
    assert!(said(&operator.expect(&["error readers"]), "readers").contains("RoleBinding default/"));

    bindings.delete(super::READER);
    let lacks_secret = |report: &Value| report.to_string().contains("you may not read secrets");
    let report = eventually("the right to be gone", || operator.report(), lacks_secret);
    for check in ["webhook-ca", "certificate-expiry"] {
        assert!(not_checked(&report).contains(&check) && !items(&report["passed"]).contains(&json!(check)));
    }

    cluster.stop_api_server();
    assert!(complaint(&admin, &["-n", "default"]).contains("no answer from the API server"));
}
