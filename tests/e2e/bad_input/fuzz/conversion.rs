//! Mutated objects between every two versions of every kind.

use anyhow::ensure;
use serde_json::{Value, json};
use yurt_api::{crd::CustomKind, extent, json};
use yurt_testbed::{items, text};

use super::{
    fuzz, mutate,
    schema::fits,
    world::{CATALOG, World},
};

/// An object in one version of its kind.
struct Form {
    custom: &'static CustomKind,
    object: Value,
    schema: Value,
    /// A count that is too large stays as it is, so that admission can name it.
    schema_of_any_count: Value,
}

fn forms() -> Vec<Form> {
    let (world, mut forms) = (World::new(), Vec::new());
    for &custom in CATALOG.custom.iter().filter(|custom| !custom.conversions.is_empty()) {
        for version in items(&custom.definition(&Value::Null)["spec"]["versions"]) {
            let api_version = custom.kind.api_version_at(text(&version["name"]));
            let object = custom.convert(world.of_kind(custom.kind), &api_version).unwrap();
            let schema = version["schema"]["openAPIV3Schema"].clone();
            let schema_of_any_count = schema.to_string().replace("int32", "int64").parse().unwrap();
            forms.push(Form { custom, object, schema, schema_of_any_count });
        }
    }
    forms
}

#[test]
fn conversion_takes_any_shape_and_loses_nothing_that_the_schema_allows() {
    fuzz(1000, forms, |forms, rng, input| {
        let Form { custom, object, schema, .. } = mutate::pick(rng, forms);
        let from = text(&object["apiVersion"]);
        let others =
            forms.iter().filter(|other| other.custom.kind == custom.kind && other.object["apiVersion"] != from);
        let target = rng.choice(others.collect::<Vec<_>>()).unwrap();
        let to = text(&target.object["apiVersion"]);

        let mut object = if rng.bool() { object.clone() } else { without_luggage(object.clone()) };
        let annotations = object["metadata"]["annotations"].clone();
        *input = format!("{} from {from} to {to}: {}", custom.kind, mutate::object(rng, &mut object));
        let object = over_the_wire(&object)?;
        let there = over_the_wire(&custom.convert(object.clone(), to)?)?;
        let back = over_the_wire(&custom.convert(there.clone(), from)?)?;

        ensure!(there["apiVersion"] == to && back["apiVersion"] == from, "the version is wrong");
        for field in ["name", "namespace", "uid", "labels", "finalizers"] {
            ensure!(there["metadata"][field] == object["metadata"][field], "metadata.{field} changed");
        }
        if object["metadata"]["annotations"] != annotations || !fits(&object, schema) {
            return Ok("forged, or outside the schema");
        }
        ensure!(
            fits(&there, &target.schema_of_any_count),
            "the result is outside its schema: {}",
            json!([there["spec"], there["status"]])
        );
        let (object, back) = (without_luggage(object), without_luggage(back));
        ensure!(object == back, "the way back changes {}", json::merge_diff(&object, &back));
        Ok("round trip")
    });
}

/// As the webhook writes and reads it, which decides what becomes of deep nesting.
fn over_the_wire(object: &Value) -> serde_json::Result<Value> {
    extent::fold(extent::unfold(object)?.get())
}

/// Without the annotations in which other versions' fields travel.
fn without_luggage(mut object: Value) -> Value {
    let is_luggage = |key: &str| ["/parked-", "/carried-", "/endpoint-fields"].iter().any(|part| key.contains(part));
    json::object_at(&mut object, &["metadata", "annotations"]).retain(|key, _| !is_luggage(key));
    object
}
