//! Passwords in places that are not meant for them, such as an annotation. This is only a second line of defence.

use serde_json::{Map, Value};
use yurt_api::json;

const SECRET_WORDS: [&str; 7] = ["password", "passwd", "secret", "token", "credential", "apikey", "privatekey"];
/// A name that ends like this says where a secret is.
const POINTERS: [&str; 4] = ["name", "ref", "path", "file"];

/// Whether the text in `fields[field]` goes by a name such as `password`.
pub(crate) fn is_named_as_secret(fields: &Map<String, Value>, field: &str) -> bool {
    let name = if field == "value" { fields.get("name").map_or("", json::text) } else { field };
    fields.get(field).is_some_and(Value::is_string) && names_secret(name)
}

/// An assignment to such a name, or a URL with a password.
pub(crate) fn carries_secret(text: &str) -> bool {
    let authority = text.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    let has_login = authority.and_then(|it| it.rsplit_once('@')).is_some_and(|(login, _)| login.contains(':'));
    has_login || text.split_whitespace().filter_map(|word| word.split_once('=')).any(|(name, _)| names_secret(name))
}

fn names_secret(name: &str) -> bool {
    let name = name.replace(['-', '_'], "").to_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word)) && !POINTERS.iter().any(|end| name.ends_with(end))
}
