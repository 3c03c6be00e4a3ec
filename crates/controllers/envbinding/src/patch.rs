//! An environment's components: the template's, patched and then selected.

use serde_json::Value;

use crate::api::{Component, Env, Properties};

pub(crate) fn components(template: &[Component], env: &Env) -> Vec<Component> {
    let mut components = template.to_vec();
    for entry in &env.patch.components {
        // Each entry starts from the template, so the later of two for one component wins.
        let base = template.iter().find(|base| base.name == entry.name && base.of_type == entry.of_type);
        let patched = base.map_or_else(|| entry.clone(), |base| patch(base, entry));
        match components.iter_mut().find(|component| component.name == entry.name) {
            Some(component) => *component = patched,
            None => components.push(patched),
        }
    }
    if let Some(names) = env.selector.as_ref().and_then(|selector| selector.components.as_ref()) {
        components.retain(|component| names.contains(&component.name));
    }
    components
}

fn patch(base: &Component, entry: &Component) -> Component {
    let mut component = base.clone();
    merge(&mut component.properties, &entry.properties);
    for addition in &entry.traits {
        match base.traits.iter().position(|existing| existing.of_type == addition.of_type) {
            Some(position) => merge(&mut component.traits[position].properties, &addition.properties),
            None => component.traits.push(addition.clone()),
        }
    }
    component
}

fn merge(base: &mut Properties, patch: &Properties) {
    for (key, value) in patch {
        match (base.get_mut(key), value) {
            (_, Value::Null) => drop(base.remove(key)),
            (Some(Value::Object(inner)), Value::Object(value)) => merge(inner, value),
            // As in KubeVela, a map does not displace a scalar or list that holds something.
            (Some(old), Value::Object(_)) if !is_empty(old) => {}
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || *value == false || *value == 0 || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}
