//! Placeholders for the pool's name that would be shipped as they are written.

use serde_json::{Value, json};
use yurt_api::{
    selector::LabelSelector,
    spelling,
    yurtappdaemon::YurtAppDaemon,
    yurtappoverrider::YurtAppOverrider,
    yurtappset::{WorkloadPatch, YurtAppSet},
    yurtstaticset::YurtStaticSet,
};
use yurt_runtime::ObjectEdit;

use crate::MAX_WARNINGS;

const IN_TWEAKS: &str = "{{nodepool-name}}";
const IN_OVERRIDERS: &str = "{{nodepool}}";
/// What people write for either, without punctuation.
const SPELLINGS: [&str; 3] = ["nodepoolname", "nodepool", "poolname"];
/// Text with more between its braces is no near miss.
const MAX_NAME: usize = 32;
/// Each place is kept with its path, and a path may be huge.
const MAX_PLACES: usize = 100;

/// The placeholders of one object that nothing fills in.
pub(crate) struct UnfilledPlaceholders {
    /// Where this kind does fill one in.
    advice: String,
    /// Each with its path.
    places: Vec<(String, String)>,
}

pub(crate) fn unfilled<B>(edit: &ObjectEdit<B>, search: fn(&B) -> UnfilledPlaceholders) -> Vec<String> {
    let UnfilledPlaceholders { advice, places } = search(&edit.new);
    let stored = edit.old.as_deref().filter(|_| !places.is_empty()).map(|old| search(old).places);
    let written = places.iter().filter(|place| stored.as_ref().is_none_or(|stored| !stored.contains(place)));
    written.take(MAX_WARNINGS).map(|(path, text)| format!("{path}: {text} is shipped as it is; {advice}")).collect()
}

pub(crate) fn in_set(set: &YurtAppSet) -> UnfilledPlaceholders {
    let workload = &set.spec.workload;
    let mut found = UnfilledPlaceholders::new(format!("only {IN_TWEAKS} in the value of a tweak's patch is filled in"));
    let mut templates = json!(workload.workload_template);
    // What a patch overwrites in every pool is never shipped.
    let for_all =
        workload.workload_tweaks.iter().filter(|tweak| tweak.nodepool_selector == Some(LabelSelector::default()));
    for patch in for_all.flat_map(|tweak| &tweak.tweaks.patches) {
        let fields = templates.as_object_mut().into_iter().flatten().filter_map(|(_, it)| it.pointer_mut(&patch.path));
        fields.filter(|field| field.is_string()).for_each(|field| *field = Value::Null);
    }
    found.search("spec.workload.workloadTemplate", &templates);
    for (index, tweak) in workload.workload_tweaks.iter().enumerate() {
        let path = format!("spec.workload.workloadTweaks[{index}].tweaks");
        found.search(&format!("{path}.containerImages"), &json!(tweak.tweaks.container_images));
        found.search_patches(&path, &tweak.tweaks.patches, IN_TWEAKS);
    }
    found
}

pub(crate) fn in_daemon(daemon: &YurtAppDaemon) -> UnfilledPlaceholders {
    let advice = format!("only {IN_OVERRIDERS} in the value of a YurtAppOverrider's patch is filled in");
    let mut found = UnfilledPlaceholders::new(advice);
    found.search("spec.workloadTemplate", &json!(daemon.spec.workload_template));
    found
}

pub(crate) fn in_overrider(overrider: &YurtAppOverrider) -> UnfilledPlaceholders {
    let mut found = UnfilledPlaceholders::new(format!("only {IN_OVERRIDERS} in the value of a patch is filled in"));
    for (index, entry) in overrider.entries.iter().enumerate() {
        found.search(&format!("entries[{index}].items"), &json!(entry.items));
        found.search_patches(&format!("entries[{index}]"), &entry.patches, IN_OVERRIDERS);
    }
    found
}

pub(crate) fn in_static_set(set: &YurtStaticSet) -> UnfilledPlaceholders {
    let mut found = UnfilledPlaceholders::new("a YurtStaticSet fills in no placeholder".into());
    found.search("spec.template", &set.spec.template);
    found
}

impl UnfilledPlaceholders {
    fn new(advice: String) -> Self {
        Self { advice, places: Vec::new() }
    }

    fn search(&mut self, path: &str, value: &Value) {
        self.walk(&mut path.to_owned(), value, None);
    }

    fn search_patches(&mut self, parent: &str, patches: &[WorkloadPatch], filled: &str) {
        for (index, patch) in patches.iter().enumerate() {
            self.read(&format!("{parent}.patches[{index}].path"), &patch.path, None);
            self.walk(&mut format!("{parent}.patches[{index}].value"), &patch.value, Some(filled));
        }
    }

    /// `filled` is the placeholder that works here. `path` is left as it was found.
    fn walk(&mut self, path: &mut String, value: &Value, filled: Option<&str>) {
        let parent = path.len();
        match value {
            Value::String(text) => self.read(path, text, filled),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    path.extend(["[", &index.to_string(), "]"]);
                    self.walk(path, item, filled);
                    path.truncate(parent);
                }
            }
            Value::Object(fields) => {
                for (key, item) in fields {
                    self.read(path, key, filled);
                    path.extend([".", key]);
                    self.walk(path, item, filled);
                    path.truncate(parent);
                }
            }
            _ => {}
        }
    }

    fn read(&mut self, path: &str, text: &str, filled: Option<&str>) {
        if self.places.len() < MAX_PLACES {
            let unfilled = placeholders(text).find(|found| filled.is_none_or(|filled| *found != filled));
            self.places.extend(unfilled.map(|found| (path.to_owned(), found.to_owned())));
        }
    }
}

/// The parts of `text` that are meant to become the pool's name, with their braces. Other programs' templates, such as
/// `{{ .Values.pool }}` and `${NODEPOOL}`, are not.
fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('{').filter_map(|(open, _)| {
        let close = open + 1 + text[open + 1..].bytes().take(MAX_NAME).position(|byte| matches!(byte, b'{' | b'}'))?;
        let (name, rest) = (&text[open + 1..close], text[close..].strip_prefix('}')?);
        let (opens_twice, closes_twice) = (text[..open].ends_with('{'), rest.starts_with('}'));
        let is_meant = if opens_twice || closes_twice { is_near_miss(name) } else { name == "nodepool-name" };
        is_meant.then(|| &text[open - usize::from(opens_twice)..=close + usize::from(closes_twice)])
    })
}

fn is_near_miss(name: &str) -> bool {
    let letters = name.to_lowercase().replace([' ', '.', '-', '_'], "");
    SPELLINGS.iter().any(|meant| spelling::slips(&letters, meant, 1).is_some())
}
