//! Invalid objects that were stored while no webhook was there to refuse them.

use serde_json::{Value, json};
use yurt_testbed::{Cluster, eventually, items, name, text};

use super::{CONTROLLERS, nested, raven_switches, sample, site, wait_for_signing_key};

const TWEAK: &str = "/spec/workload/workloadTweaks/0/tweaks";

/// Objects with one bad field each, and what must be said about them.
fn invalid() -> Vec<(Value, &'static str)> {
    let annotation = |key: &str| format!("/metadata/annotations/{}", key.replace('/', "~1"));
    let last_day = json!([{"key": "a", "effect": "NoSchedule", "timeAdded": "9999-12-31T23:59:59Z"}]);
    #[rustfmt::skip]
    let cases = [
        ("NodePool", "/spec/labels".into(), json!({"a b": "c"}), "spec.labels[a b]"),
        ("NodePool", "/spec/taints".into(), last_day, "Unreadable"),
        ("NodePool", annotation("fleet.yurtmanager.io/autonomy-threshold"), json!("most"), "InvalidAutonomyThreshold"),
        ("Node", annotation("node.openyurt.io/autonomy-duration"), json!("soon"), "InvalidAutonomy"),
        ("Service", annotation("service.openyurt.io/nodepool-labelselector"), json!("a in b"), "InvalidNodePoolSelector"),
        ("DaemonSet", annotation("apps.openyurt.io/update-strategy"), json!("Sometimes"), "InvalidUpdateStrategy"),
        ("CertificateSigningRequest", "/spec/usages".into(), json!(["any"]), "UnknownShape"),
        ("Gateway", "/spec/exposeType".into(), json!("NodePort"), "spec.exposeType"),
        ("RolloutPolicy", "/spec/windows/0/start".into(), json!("25:00"), "spec.windows[0].start"),
        ("RolloutAction", "/spec/workload/kind".into(), json!("Deployment"), "spec.workload.kind"),
        ("YurtAppSet", "/spec/nodepoolSelector/matchExpressions/0/operator".into(), json!("Near"), "operator"),
        ("YurtAppSet", format!("{TWEAK}/patches/0/path"), json!("/no/such/place"), "patches[0].path"),
        ("YurtAppSet", format!("{TWEAK}/replicas"), json!(-1), "spec.replicas"),
        ("YurtAppSet", format!("{TWEAK}/patches/0/value"), nested(300), "nests more than 100 levels"),
        ("YurtAppDaemon", "/spec/workloadTemplate".into(), json!({}), "spec.workloadTemplate"),
        ("YurtAppOverrider", "/subject/kind".into(), json!("Deployment"), "subject.kind"),
        ("YurtAppOverrider", "/entries/0/patches/0/value".into(), nested(300), "nests more than 100 levels"),
        ("YurtStaticSet", "/spec/staticPodManifest".into(), json!("../hub"), "spec.staticPodManifest"),
        ("YurtStaticSet", "/spec/template".into(), json!(7), "spec.template"),
        ("PlatformAdmin", "/spec/version".into(), json!("zurich"), "spec.version"),
        ("EnvBinding", "/spec/engine".into(), json!("helm"), "spec.engine"),
        ("EnvBinding", "/spec/appTemplate/spec".into(), json!("none"), "Unreadable"),
        ("ClusterConfiguration", "/spec/edgeruntime/kubeedge/cloudCore/cloudHub/nodeLimit".into(), json!("many"), "nodeLimit"),
    ];
    let build = |(index, (kind, place, value, complaint)): (usize, (&str, String, Value, _))| {
        let mut object = sample(kind, &format!("bad-{index}"));
        *object.pointer_mut(&place).unwrap() = value;
        match kind {
            "ClusterConfiguration" => {
                object["metadata"] = json!({"name": "ks-installer", "namespace": "kubesphere-system"});
            }
            "Node" => object["metadata"]["labels"] = json!({"openyurt.io/is-edge-worker": "true"}),
            "NodePool" => object["metadata"]["labels"] = json!({}),
            "PlatformAdmin" => object["spec"]["nodepools"] = json!(["bad-2"]),
            "YurtAppSet" => object["metadata"]["annotations"] = json!({}),
            "YurtAppOverrider" => object["subject"]["name"] = "another".into(),
            _ => {}
        }
        (object, complaint)
    };
    cases.into_iter().enumerate().map(build).collect()
}

/// An object's Events and status, as text.
fn said_about(cluster: &Cluster, object: &Value) -> String {
    let about = format!("involvedObject.name={},involvedObject.kind={}", name(object), text(&object["kind"]));
    let events = cluster.api("v1", "events").param("fieldSelector", &about).list();
    let events: Vec<_> = events.iter().map(|event| [&event["reason"], &event["message"]]).collect();
    json!([events, cluster.api_of(object).get(name(object))["status"]]).to_string()
}

#[test]
fn each_invalid_object_is_reported_and_its_neighbours_are_served() {
    let (cluster, invalid) = (Cluster::private().start(), invalid());
    let setup = cluster.manager().controllers(CONTROLLERS);
    setup.clone().edit_manifests(|all| all.retain(|manifest| manifest["webhooks"].is_null())).install();
    cluster.api("v1", "namespaces").create(json!({"metadata": {"name": "kubesphere-system"}}));
    cluster.create(raven_switches());
    for (object, _) in &invalid {
        cluster.create(object.clone());
    }

    let manager = setup.start();
    wait_for_signing_key(&cluster);
    for object in site("good") {
        // The API server learns of the webhooks' CA a moment after the manager is ready.
        eventually(
            &format!("a {} to be admitted", object["kind"]),
            || cluster.try_create(object.clone()).err(),
            Option::is_none,
        );
    }

    let silent = || {
        let said = invalid.iter().map(|(object, complaint)| (name(object), *complaint, said_about(&cluster, object)));
        said.filter(|(_, complaint, said)| !said.contains(complaint)).collect::<Vec<_>>()
    };
    eventually("every invalid object to be reported", silent, Vec::is_empty);

    let within = |api_version, plural| cluster.api(api_version, plural).within("default");
    let has_two = |all: &[Value], prefix: &str| {
        all.iter().any(|one| name(one).starts_with(prefix) && one["spec"]["replicas"] == 2)
    };
    cluster.nodes().wait_for("good", |node| node["metadata"]["labels"]["example.com/site"] == "good");
    cluster.pools().wait_for("good", |pool| pool["status"]["nodes"] == json!(["good"]));
    let gateways = cluster.api("raven.openyurt.io/v1beta1", "gateways");
    gateways.wait_for("good", |gateway| items(&gateway["status"]["activeEndpoints"]).len() == 2);
    within("network.openyurt.io/v1alpha1", "poolservices").wait_for("good-good", Value::is_object);
    within("apps/v1", "deployments").wait_for_list(|all| has_two(all, "good-good") && has_two(all, "good-shop"));
    within("apps/v1", "statefulsets").wait_for_list(|all| has_two(all, "good-daemon"));
    within("v1", "services").wait_for("edgex-device-virtual", Value::is_object);
    within("v1", "configmaps").wait_for("yurt-static-set-good", Value::is_object);
    within("fleet.yurtmanager.io/v1alpha1", "rolloutpolicies")
        .wait_for("good", |policy| policy["status"]["totalWorkloads"] == 1);

    let in_old_version = within("apps.openyurt.io/v1alpha1", "yurtappsets").names();
    assert_eq!(in_old_version.iter().filter(|name| *name == "good" || name.starts_with("bad-")).count(), 5);
    for (object, _) in invalid.iter().filter(|(object, _)| text(&object["apiVersion"]).contains("openyurt.io")) {
        cluster.api_of(object).patch(name(object), json!({"metadata": {"labels": {"seen": "yes"}}}));
        cluster.api_of(object).delete(name(object));
    }
    manager.wait_idle();
    assert!(manager.metric("controller_runtime_reconcile_panics_total", &[]) < 1.0);
    assert!(manager.metric("controller_runtime_webhook_panics_total", &[]) < 1.0);
}
