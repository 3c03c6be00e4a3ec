//! A workload, as its file in `workloads/` describes it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use yurt_testbed::{documents, read, repository};

/// Objects need no `apiVersion`, and are in the workload's namespace unless they name another.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Workload {
    /// The file's stem. It is also the workload's namespace, and its manager's.
    #[serde(skip)]
    pub(super) name: String,
    pub(super) controllers: String,
    #[serde(default)]
    pub(super) flags: Vec<String>,
    /// Only one workload can have the manager's webhooks. Without them a bad edit is stored.
    #[serde(default)]
    pub(super) webhooks: bool,
    /// What is compared, and deleted between runs, by kind. Every kind that the manager writes must be here.
    pub(super) compares: BTreeMap<String, Scope>,
    #[serde(default)]
    pub(super) generated: Generated,
    /// The kinds and fields that tell how a state was reached, and so may differ after the `detour`.
    #[serde(default)]
    pub(super) history: Vec<String>,
    /// What exists before the manager starts.
    #[serde(default)]
    pub(super) given: Vec<Value>,
    pub(super) steps: Vec<Step>,
    /// Follows the first step, makes a bad edit on its way, and ends with the first step's spec.
    pub(super) detour: Vec<Step>,
}

/// What differs from run to run, besides times and UIDs.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Generated {
    /// Only their presence counts.
    pub(super) fields: Vec<String>,
    /// The beginnings of names whose ends do not count.
    pub(super) names: Vec<String>,
    /// Fields that say only how long something took, and may be absent. With `FIELD=VALUE`, any other value counts.
    pub(super) timings: Vec<String>,
}

impl Generated {
    pub(super) fn is_timing(&self, field: &str, value: &Value) -> bool {
        self.timings.iter().any(|timing| match timing.split_once('=') {
            Some((name, only)) => name == field && value == only,
            None => timing == field,
        })
    }

    /// Cuts the generated end off a text that ends with an object's name.
    pub(super) fn stem<'t>(&self, title: &'t str) -> &'t str {
        let end = self.names.iter().find_map(|start| Some(title.find(start.as_str())? + start.len()));
        &title[..end.unwrap_or(title.len())]
    }
}

/// Without any of these: the workload's own namespace, its own nodes and pools, or all of another kind.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Scope {
    pub(super) namespaces: Vec<String>,
    /// Only the objects whose name contains this.
    pub(super) named: String,
    /// It cannot be deleted without Kubernetes' controllers.
    pub(super) lasting: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Step {
    /// Each is created, or merged into the object that exists.
    pub(super) apply: Vec<Value>,
    pub(super) delete: Vec<Value>,
    /// Who makes the edits, if not the administrator. They are in the group `system:nodes`.
    pub(super) node_user: Option<String>,
    /// Parts of objects that must then appear, and that must not.
    pub(super) expect: Vec<Value>,
    pub(super) gone: Vec<Value>,
}

impl Workload {
    pub(super) fn all() -> Vec<Self> {
        let files = repository("tests/e2e/faults/workloads").read_dir().unwrap().map(|file| file.unwrap().path());
        let load = |file: std::path::PathBuf| {
            let name = file.file_stem().unwrap().to_string_lossy().into_owned();
            let workload = Self::deserialize(&documents(&read(&file))[0]);
            Self { name, ..workload.unwrap_or_else(|error| panic!("{}: {error}", file.display())) }
        };
        let mut all: Vec<Self> = files.map(load).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }
}

impl Step {
    /// The first expectation that these objects do not meet.
    pub(super) fn unmet(&self, objects: &[Value]) -> Option<String> {
        let is_there = |part: &Value| objects.iter().any(|object| contains(object, part));
        let missing = self.expect.iter().find(|part| !is_there(part)).map(|part| format!("nothing matches {part}"));
        missing.or_else(|| self.gone.iter().find(|part| is_there(part)).map(|part| format!("{part} is still there")))
    }
}

/// A list contains another if each of the other's items is part of one of its own.
fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (_, Value::Object(fields)) => fields.iter().all(|(field, value)| contains(&whole[field], value)),
        (Value::Array(all), Value::Array(some)) => some.iter().all(|one| all.iter().any(|item| contains(item, one))),
        _ => whole == part,
    }
}
