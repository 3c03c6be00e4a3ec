use yurt_api::platformadmin::DEFINITION;

use super::*;

pub(super) const OLD: &str = "iot.openyurt.io/v1alpha2";
pub(super) const NEW: &str = "iot.openyurt.io/v1beta1";

/// Without the marks by which server-side apply follows the pools of v1alpha2.
pub(super) fn unmarked(mut platform: Value) -> Value {
    let annotations = yurt_api::json::object_at(&mut platform, &["metadata", "annotations"]);
    annotations.retain(|key, _| !key.starts_with("fleet.yurtmanager.io/parked-v1alpha2."));
    if annotations.is_empty() {
        yurt_api::json::take(&mut platform, &["metadata", "annotations"]);
    }
    platform
}

#[test]
fn the_first_pool_is_the_pool_name_and_an_edit_of_it_keeps_the_others() {
    let spec = json!({"security": true, "nodepools": ["a", "b", "c"]});
    let mut old = DEFINITION.convert(json!({"apiVersion": NEW, "metadata": {}, "spec": spec}), OLD).unwrap();
    assert_eq!(old["spec"], json!({"security": true, "poolName": "a"}));
    assert_eq!(old["metadata"]["annotations"], json!({"AdditionalNodepools": r#"["b","c"]"#}));

    old["spec"]["poolName"] = "z".into();
    let spec = json!({"security": true, "nodepools": ["z", "b", "c"]});
    let new = unmarked(DEFINITION.convert(old, NEW).unwrap());
    assert_eq!(new, json!({"apiVersion": NEW, "metadata": {}, "spec": spec}));
}
