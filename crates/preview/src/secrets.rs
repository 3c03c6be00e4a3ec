//! Keeps secrets out of a diff, which still tells that one changed.

use serde_json::Value;
use yurt_api::{json, names};

/// Starts the digest that stands in for a secret while two objects are compared.
const MASK: char = '\0';
/// Starts every UID that the overlay makes up.
const MADE_UP_UID: &str = "00000000-0000-0001-";
/// It holds a signature.
const AUTHOR: &str = "fleet.yurtmanager.io/author";

const SECRET_WORDS: [&str; 7] = ["password", "passwd", "secret", "token", "credential", "apikey", "privatekey"];
/// A name that ends like this says where a secret is.
const POINTERS: [&str; 4] = ["name", "ref", "path", "file"];

/// Replaces each secret by a digest. Only what has passed [`shown`] since may be printed.
pub(crate) fn mask(object: &mut Value) {
    // A binding patches a component's data without saying that the component is a Secret.
    let hides_data = object["kind"] == "EnvBinding";
    mask_within(object, hides_data);
}

fn mask_within(value: &mut Value, hides_data: bool) {
    match value {
        Value::String(text) if carries_secret(text) => mask_all(value),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_within(item, hides_data)),
        Value::Object(fields) => {
            let hides_data = hides_data || fields.get("kind").is_some_and(|kind| kind == "Secret");
            let hides_value = fields.get("name").is_some_and(|name| names_secret(json::text(name)));
            for (field, inner) in fields {
                let is_secret = match field.as_str() {
                    "stringData" | AUTHOR => true,
                    "data" => hides_data,
                    "value" => hides_value,
                    other => inner.is_string() && names_secret(other),
                };
                if is_secret { mask_all(inner) } else { mask_within(inner, hides_data) }
            }
        }
        _ => {}
    }
}

fn mask_all(value: &mut Value) {
    match value {
        Value::Null => {}
        Value::Object(fields) => fields.values_mut().for_each(mask_all),
        other => *other = format!("{MASK}{}", names::digest(other.to_string(), 32)).into(),
    }
}

/// Lower case, without the marks that separate words or quote them.
fn squeezed(text: &str) -> String {
    text.chars().filter(|c| !matches!(c, '-' | '_' | ' ' | '"' | '\'' | '\\')).collect::<String>().to_lowercase()
}

fn names_secret(name: &str) -> bool {
    let name = squeezed(name);
    SECRET_WORDS.iter().any(|word| name.contains(word)) && !POINTERS.iter().any(|end| name.ends_with(end))
}

/// A whole document that mentions a secret, an assignment to one, or a URL with a password.
fn carries_secret(text: &str) -> bool {
    let is_document = text.contains('\n') || text.starts_with(['{', '[']);
    let authority = text.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let has_login = authority.and_then(|it| it.rsplit_once('@')).is_some_and(|(login, _)| login.contains(':'));
    if is_document {
        let text = squeezed(text);
        return has_login || text.contains("keydata") || SECRET_WORDS.iter().any(|word| text.contains(word));
    }
    has_login || text.split_whitespace().filter_map(|word| word.split_once('=')).any(|(name, _)| names_secret(name))
}

/// A masked value as it may be printed.
pub(crate) fn shown(value: &Value) -> Value {
    match value {
        Value::String(text) if text.starts_with(MASK) => "(hidden)".into(),
        Value::String(text) if text.starts_with(MADE_UP_UID) => "(generated)".into(),
        Value::Array(items) => items.iter().map(shown).collect(),
        Value::Object(fields) => fields.iter().map(|(field, inner)| (field.clone(), shown(inner))).collect(),
        other => other.clone(),
    }
}
