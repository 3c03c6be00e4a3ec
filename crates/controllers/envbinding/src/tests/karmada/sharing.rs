//! An object that several environments, several bindings or Karmada itself deliver.

use super::*;

#[test]
fn environments_share_an_equal_object_and_the_holder_keeps_an_unequal_one() {
    let mut model = KarmadaModel::new(ALLOW);
    assert_eq!(model.apply(&twice(shop(), &[])).len(), 4);
    model.assert_ready(BINDING);
    let mut binding = twice(shop(), &[web(&json!({"image": "web:2"}))]);
    assert_eq!(model.apply(&binding), [""; 0]);
    assert_reports(&model.hub, "environment prod delivers Deployment.apps default/web with other content");
    binding["spec"]["envs"].as_array_mut().unwrap().remove(0);
    model.apply(&binding);
    assert!(model.image(WEB) == "web:2" && model.deleted.is_empty());
    model.assert_ready(BINDING);
}

#[test]
fn an_object_that_moves_to_another_environment_and_changes_is_not_deleted_on_the_way() {
    let mut model = KarmadaModel::new(ALLOW);
    let mut binding = twice(app(&[worker("api", "api:1")]), &[]);
    binding["spec"]["envs"][0]["patch"]["components"] = json!([worker("web", "web:1")]);
    model.apply(&binding);
    model.apply(&twice(app(&[worker("api", "api:1")]), &[worker("web", "web:2")]));
    assert!(model.image(WEB) == "web:2" && model.deleted.is_empty());
}

#[test]
fn the_last_binding_to_leave_deletes_a_shared_object() {
    for order in [[BINDING, "default/other"], ["default/other", BINDING]] {
        let mut model = KarmadaModel::new(ALLOW);
        model.apply(&shop());
        assert_eq!(model.apply(&other_app(&[namespace("shop")])).len(), 1);
        model.assert_ready("default/other");
        model.hub.delete(KIND, order[0]);
        model.run();
        assert!(model.member.contains_key("Namespace shop"));
        model.assert_ready(order[1]);
        model.hub.delete(KIND, order[1]);
        model.run();
        assert!(model.member.is_empty() && model.hub.list(KIND).is_empty(), "{:?}", model.objects());
    }
}

#[test]
fn another_bindings_object_is_reported_and_not_overwritten() {
    let mut model = KarmadaModel::new(ALLOW);
    model.apply(&other_app(&[settings("default", "theirs")]));
    assert_eq!(model.apply(&app(&[settings("default", "ours")])), [""; 0]);
    assert_reports(&model.hub, "EnvBinding default/other delivers ConfigMap default/settings with other content");
    model.hub.delete(KIND, BINDING);
    assert_eq!(model.run(), [""; 0]);
}

#[test]
fn a_work_that_karmada_has_taken_over_is_never_written() {
    let mut model = KarmadaModel::new(ALLOW);
    model.apply(&app(&[worker("web", "web:1")]));
    let mut manifest = model.member[WEB].clone();
    manifest["metadata"]["annotations"][REVISION] = json!("1");
    model.hub.patch(WORK, WEB_WORK, &json!({"spec": {"workload": {"manifests": [manifest]}}})).unwrap();
    assert_eq!(model.run(), [""; 0]);
    model.assert_ready(BINDING);
    assert_eq!(model.apply(&app(&[worker("web", "web:2")])), [""; 0]);
    assert_reports(&model.hub, "exists and is not this binding's");
    model.hub.delete(KIND, BINDING);
    assert!(model.run().is_empty() && model.hub.list(KIND).is_empty());
}
