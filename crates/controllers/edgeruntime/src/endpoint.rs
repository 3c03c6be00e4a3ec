//! The entry in `kubesphere-config` that tells KubeSphere where the edge runtime is.

use serde_json::{Value, json};
use yurt_api::json;
use yurt_runtime::Change;

use crate::live::LiveObject;

pub(crate) const CONFIG_MAP_NAME: &str = "kubesphere-config";
const FILE: &str = "kubesphere.yaml";
/// The block that holds the endpoint, and the one that held it in older releases.
const BLOCKS: [&str; 2] = ["edgeruntime", "kubeedge"];

/// Sets or removes the endpoint, and drops the older one. The error is a warning for the user.
pub(crate) fn publish(config: &LiveObject<'_>, endpoint: Option<&str>) -> Result<Option<Change>, String> {
    let Some(text) = config.object["data"][FILE].as_str() else { return Ok(None) };
    // The parser's own error would quote the document, which holds passwords.
    let unreadable = || format!("{FILE} in ConfigMap {} is not a YAML mapping, so it is left alone", config.key);
    let before = parse(text).ok_or_else(unreadable)?;
    let mut after = before.clone();
    for block in BLOCKS {
        if json::take(&mut after, &[block, "endpoint"]).is_some() && after[block] == json!({}) {
            json::take(&mut after, &[block]);
        }
    }
    if let Some(endpoint) = endpoint {
        json::object_at(&mut after, &[BLOCKS[0]]).insert("endpoint".into(), endpoint.into());
    }
    if after == before {
        return Ok(None);
    }
    let in_place = with_blocks_of(text, &after).filter(|edited| parse(edited).as_ref() == Some(&after));
    let edited = in_place.or_else(|| serde_saphyr::to_string(&after).ok()).ok_or_else(unreadable)?;
    Ok(config.amend(&json!({"data": {FILE: edited}}), "the edge runtime's endpoint changed"))
}

fn parse(text: &str) -> Option<Value> {
    match serde_saphyr::from_str(text).ok()? {
        Value::Null => Some(json!({})),
        document => document.is_object().then_some(document),
    }
}

/// Replaces our blocks in the text, so that every other line stays as it was typed.
fn with_blocks_of(text: &str, document: &Value) -> Option<String> {
    let (mut edited, mut inside) = (String::new(), false);
    for line in text.split_inclusive('\n') {
        let is_aside = line.trim().is_empty() || line.starts_with('#');
        if !is_aside && !line.starts_with(' ') {
            inside = line.split_once(':').is_some_and(|(key, _)| BLOCKS.contains(&key));
        }
        if is_aside || !inside {
            edited.push_str(line);
        }
    }
    for block in BLOCKS.into_iter().filter(|block| document.get(block).is_some()) {
        if !edited.is_empty() && !edited.ends_with('\n') {
            edited.push('\n');
        }
        edited.push_str(&serde_saphyr::to_string(&json!({block: document[block]})).ok()?);
    }
    Some(edited)
}
