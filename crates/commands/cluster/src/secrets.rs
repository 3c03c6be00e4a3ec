//! Finds the secrets among variables.

use serde_json::{Value, json};

use crate::{Host, vars::value::UNQUOTED_KEYS};

pub(crate) const HIDDEN: &str = "********";

/// Hides the values of variables that are named like secrets and the passwords in URLs, and returns them.
pub(crate) fn hide(value: &mut Value) -> Vec<String> {
    hide_within(value, false)
}

/// The same for one variable of a host. All that comes from an encrypted file is secret.
pub(crate) fn hide_variable(host: &Host, name: &str, value: &mut Value) -> Vec<String> {
    hide_within(value, names_a_secret(name) || host.inherited.encrypted.contains(name))
}

fn hide_within(value: &mut Value, is_secret: bool) -> Vec<String> {
    match value {
        Value::Object(entries) => {
            let values = entries.iter_mut().filter(|(key, _)| *key != UNQUOTED_KEYS);
            values.flat_map(|(key, value)| hide_within(value, is_secret || names_a_secret(key))).collect()
        }
        Value::Array(items) => items.iter_mut().flat_map(|item| hide_within(item, is_secret)).collect(),
        Value::String(text) if is_secret => vec![std::mem::replace(text, HIDDEN.to_owned())],
        Value::Number(number) if is_secret => {
            let digits = number.to_string();
            *value = json!(HIDDEN);
            vec![digits]
        }
        Value::String(text) => {
            let Some(password) = url_password(text).map(str::to_owned) else { return Vec::new() };
            *text = text.replace(&format!(":{password}@"), &format!(":{HIDDEN}@"));
            vec![password]
        }
        _ => Vec::new(),
    }
}

fn names_a_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    let last_word = key.rsplit(['_', '-']).next().unwrap_or_default();
    key.contains("password")
        || ["pass", "passwd", "secret", "token", "key", "auth"].contains(&last_word) && !key.ends_with("registry_auth")
}

fn url_password(text: &str) -> Option<&str> {
    let authority = text.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}
