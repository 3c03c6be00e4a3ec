use serde_json::{Value, json};

use super::*;

#[test]
fn a_budget_is_read_as_users_type_it() {
    for (text, of_25) in [("2", 2), (" 2 ", 2), ("10%", 3), ("10 %\r\n", 3), ("100%", 25), ("0%", 0)] {
        assert_eq!(text.parse::<Budget>().map(|budget| budget.of(25)), Ok(of_25), "{text:?}");
    }
    for text in ["", "%", "-1", "-5%", "1.5", "two", "99999999999"] {
        assert!(text.parse::<Budget>().is_err(), "{text:?}");
    }
    assert!(MaxUnavailable::Number(-1).budget().is_err());
}

#[test]
fn an_optional_budget_has_a_structural_schema() {
    let definition = DEFINITION.definition(&Value::Null);
    let spec = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let mut budget = spec["properties"]["upgradeStrategy"]["properties"]["maxUnavailable"].clone();
    crate::json::take(&mut budget, &["description"]);
    assert_eq!(budget, json!({"x-kubernetes-int-or-string": true}));
}
