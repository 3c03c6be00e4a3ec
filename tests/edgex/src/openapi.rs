//! Checks exchanges against EdgeX's OpenAPI files. It knows the keywords that those files use for our calls.

use std::path::Path;

use serde_json::Value;
use yurt_testbed::{documents, items, read, text};

use crate::loopback::{Call, HttpReply, Part};

/// Fields that the files give one type and the real programs take with any, as the tests against those show.
const UNTYPED: [&str; 3] = ["location", "protocols", "attributes"];

pub(crate) struct OpenApiContract {
    metadata: Value,
    command: Value,
}

impl OpenApiContract {
    pub(crate) fn load(shared: &Path, version: &str) -> Self {
        let release = if version == "v2" { "v2.3.0" } else { "v3.1.1" };
        let [metadata, command] = ["metadata", "command"]
            .map(|part| documents(&read(shared.join(format!("upstream/edgex/core-{part}-{release}.yaml")))).remove(0));
        Self { metadata, command }
    }

    /// What is wrong with either side. A request that was refused as malformed is a test's own doing.
    pub(crate) fn check(&self, call: &Call, reply: &HttpReply) -> Vec<String> {
        let file = OpenApiFile(if call.part == Part::Metadata { &self.metadata } else { &self.command });
        let what = format!("{} {}", call.method, call.path);
        let Some((route, operation)) = file.operation(call) else { return vec![format!("{what}: no such operation")] };
        let mut problems = Vec::new();
        let parameters = || items(&route["parameters"]).iter().chain(items(&operation["parameters"]));
        for (name, _) in call.query().filter(|(name, _)| !parameters().any(|it| file.resolve(it)["name"] == **name)) {
            problems.push(format!("no parameter {name}"));
        }
        let schema_of = |part| &file.resolve(part)["content"]["application/json"]["schema"];
        if reply.code != 400 {
            // The files describe one item of this list as the whole body, which the real core-metadata refuses.
            let is_misdescribed = call.method == "PATCH" && call.path.ends_with("/deviceservice");
            let body = if is_misdescribed { &call.body[0] } else { &call.body };
            problems.extend(file.problems(schema_of(&operation["requestBody"]), body, "request"));
        }
        match (operation["responses"].get(reply.code.to_string()), serde_json::from_str(&reply.body)) {
            (Some(response), Ok(body)) => problems.extend(file.problems(schema_of(response), &body, "reply")),
            // The real core-metadata gives it for an offset past the end.
            (None, _) if reply.code == 416 => {}
            _ => problems.push(format!("no such reply as {}", reply.code)),
        }
        problems.into_iter().map(|problem| format!("{what}: {problem}")).collect()
    }
}

#[derive(Clone, Copy)]
struct OpenApiFile<'f>(&'f Value);

impl<'f> OpenApiFile<'f> {
    fn operation(self, call: &Call) -> Option<(&'f Value, &'f Value)> {
        let steps = call.steps();
        let steps = steps.get(2..)?;
        self.0["paths"].as_object()?.iter().find_map(|(template, route)| {
            let pattern: Vec<_> = template.split('/').skip(1).collect();
            let fits = pattern.len() == steps.len()
                && pattern.iter().zip(steps).all(|(pattern, step)| pattern.starts_with('{') || pattern == step);
            Some((route, route.get(call.method.to_lowercase()).filter(|_| fits)?))
        })
    }

    fn resolve(self, node: &'f Value) -> &'f Value {
        node["$ref"].as_str().map_or(node, |target| self.resolve(self.0.pointer(&target[1..]).expect("a broken $ref")))
    }

    fn problems(self, schema: &'f Value, value: &Value, at: &str) -> Vec<String> {
        let schema = self.resolve(schema);
        let has_type = match text(&schema["type"]) {
            "object" => value.is_object(),
            "array" => value.is_array(),
            "string" => value.is_string(),
            "boolean" => value.is_boolean(),
            "number" => value.is_number(),
            "integer" => value.is_i64() || value.is_u64(),
            _ => true,
        };
        if !has_type || schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
            return vec![format!("{at} cannot be {value}")];
        }
        // The files still require an AutoEvent's `resource`, which they have renamed to `sourceName`.
        let is_renamed = |field: &Value| field == "resource" && schema["properties"]["sourceName"].is_object();
        let missing =
            items(&schema["required"]).iter().filter(|field| value.get(text(field)).is_none() && !is_renamed(field));
        let mut problems: Vec<_> = missing.map(|field| format!("{at} lacks {field}")).collect();
        problems.extend(items(&schema["allOf"]).iter().flat_map(|part| self.problems(part, value, at)));
        for choices in ["oneOf", "anyOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()) {
            let outcomes = choices.iter().map(|choice| self.problems(choice, value, at));
            problems.extend(outcomes.min_by_key(Vec::len).unwrap_or_default());
        }
        problems.extend(items(value).iter().flat_map(|item| self.problems(&schema["items"], item, &format!("{at}[]"))));
        let fields = value.as_object().into_iter().flatten().filter(|(field, _)| !UNTYPED.contains(&field.as_str()));
        for (field, inner) in fields {
            let rule = schema["properties"].get(field).unwrap_or(&schema["additionalProperties"]);
            problems.extend(self.problems(rule, inner, &format!("{at}.{field}")));
        }
        problems
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    #[ignore = "needs YURT_SHARED"]
    fn a_wrong_request_and_a_wrong_reply_are_both_noticed() {
        let contract = OpenApiContract::load(&yurt_testbed::needed("YURT_SHARED"), "v3");
        let service = json!({"name": "a", "adminState": "OPEN"});
        let call = Call {
            part: Part::Metadata,
            method: "POST".into(),
            path: "/api/v3/deviceservice?force=1".into(),
            host: String::new(),
            body: json!([{"apiVersion": "v3", "service": service}]),
        };
        let problems = contract.check(&call, &HttpReply::json(207, &json!({}))).join("\n");
        for expected in ["no parameter force", "lacks \"baseAddress\"", "cannot be \"OPEN\"", "reply cannot be {}"] {
            assert!(problems.contains(expected), "{problems}");
        }
    }
}
