//! What one binding writes, in which order, and when it is ready.

use super::*;

#[test]
fn the_allow_list_limits_who_delivers_where() {
    let mut model = KarmadaModel::new("--karmada-allow=User:ann = ed*, ");
    model.label("core", "prod");
    let hub = &mut model.hub;
    submit(hub, "admin", &binding("karmada", &[env("prod", &[])]));
    assert!(hub.list(WORK).is_empty());
    submit(hub, "ann", &binding("karmada", &[env("prod", &[web(&json!({}))])]));
    assert_eq!(keys(hub, WORK), [WEB_WORK]);
    assert_reports(hub, "--karmada-allow does not let ann deliver to core");
    assert!(Simulator::with_flags(crate::CONTROLLERS, &["--karmada-allow=ann"]).is_err());
}

#[test]
fn without_a_kubeconfig_the_condition_names_the_flag() {
    let mut hub = hub(&[]);
    submit(&mut hub, "admin", &binding("karmada", &[env("prod", &[])]));
    assert_reports(&hub, "--karmada-kubeconfig");
}

#[test]
fn two_workloads_become_ready_and_a_dropped_one_goes() {
    let mut model = KarmadaModel::new(ALLOW);
    let ingress = raw("networking.k8s.io/v1", "Ingress", "door", &json!({}));
    assert_eq!(model.apply(&app(&[worker("api", "api:1"), worker("web", "web:1"), ingress.clone()])).len(), 3);
    model.assert_ready(BINDING);
    assert_eq!(status(&model.hub)["environments"][0]["details"][0]["readyReplicas"], 2);
    assert_eq!(model.apply(&app(&[worker("web", "web:1"), ingress])).len(), 1);
    assert_eq!(model.deleted, [API]);
    model.hub.delete(KIND, BINDING);
    model.run();
    assert!(model.member.is_empty() && model.hub.list(WORK).is_empty() && model.hub.list(KIND).is_empty());
}

#[test]
fn a_report_on_the_last_version_does_not_make_the_next_ready() {
    let mut model = KarmadaModel::new(ALLOW);
    model.apply(&app(&[worker("web", "web:1")]));
    model.is_online = false;
    model.apply(&app(&[worker("web", "web:2")]));
    assert_eq!(condition(&model.hub, "Ready")["status"], "False");
    model.is_online = true;
    model.run();
    model.assert_ready(BINDING);
}

#[test]
fn works_have_karmadas_names_or_else_valid_ones_of_their_own() {
    let mut model = KarmadaModel::new(ALLOW);
    let role = |name: &str| raw("rbac.authorization.k8s.io/v1", "ClusterRole", name, &json!({}));
    let (ours, knative) =
        (raw("v1", "Service", "web", &json!({})), raw("knative.dev/v1", "Service", "web", &json!({})));
    let mut components =
        vec![namespace("shop"), role("Shop:Reader"), role("a&b"), role(&"x".repeat(253)), knative, ours];
    model.apply(&app(&components));
    let names: Vec<String> = keys(&model.hub, WORK).iter().map(|key| Key::cluster(key).name().to_owned()).collect();
    assert_eq!(names[3..], ["shop-55c4c4674c", "shop.reader-56f65c769", "web-6f9c988bc9"]);
    assert!(names[..3].iter().all(|name| name.starts_with("envbinding-") && name.len() < 64), "{names:?}");

    // The Service keeps its Work when the usual name becomes free.
    components.remove(4);
    assert_eq!(model.apply(&app(&components)).len(), 1);
    assert_eq!(model.deleted, ["Service.knative.dev default/web"]);
}

#[test]
fn a_namespace_comes_first_then_configuration_and_what_is_replaced_goes_last() {
    let mut model = KarmadaModel::new(ALLOW);
    model.apply(&app(&[worker("old", "old:1")]));
    model.store(&app(&[worker("web", "web:1"), settings("shop", "a"), namespace("shop")]));
    let mut counts = Vec::new();
    for _ in 0..3 {
        assert!(model.deleted.is_empty());
        model.hub.advance(Duration::from_mins(2)).unwrap();
        model.karmada();
        counts.push(model.objects().join(", "));
    }
    assert_eq!(
        counts,
        [
            "Deployment.apps default/old, Namespace shop",
            "ConfigMap shop/settings, Deployment.apps default/old, Namespace shop",
            "ConfigMap shop/settings, Deployment.apps default/web, Namespace shop",
        ]
    );
}

#[test]
fn a_dropped_namespace_stays_while_the_binding_delivers_into_it() {
    for mut model in [KarmadaModel::new(ALLOW), KarmadaModel::as_released(ALLOW, &shop())] {
        if model.member.is_empty() {
            model.apply(&shop());
        }
        model.apply(&app(&[settings("shop", "a")]));
        assert_eq!(model.objects(), ["ConfigMap shop/settings", "Namespace shop"]);
        model.assert_ready(BINDING);
    }
}

#[test]
fn a_cluster_that_changes_environment_loses_nothing() {
    let mut model = KarmadaModel::new(ALLOW);
    let mut binding = shop();
    binding["spec"]["envs"] = json!([env("test", &[web(&json!({"image": "web:2"}))]), env("prod", &[])]);
    model.apply(&binding);
    for (tier, image) in [("test", "web:2"), ("prod", "web:1")] {
        model.label("edge", tier);
        assert_eq!(model.run().len(), 4);
        assert!(model.image(WEB) == image && model.deleted.is_empty());
    }
}

#[test]
fn the_record_lists_the_works_and_nothing_of_a_secret() {
    let mut model = KarmadaModel::new(ALLOW);
    model.apply(&app(&[worker("web", "web:1"), raw("v1", "Secret", "key", &json!({"stringData": {"pin": "tulip"}}))]));
    let record = json::text(&model.hub.get(kind::CONFIG_MAP, BINDING).unwrap()["data"]["prod"]);
    assert!(record.contains("kind: List") && record.contains("name: web-7b7cc5b9ff"), "{record}");
    assert!(["tulip", "digest", REVISION].iter().all(|part| !record.contains(part)), "{record}");
}
