//! Keeps secrets out of what is shown and logged.

use std::cmp::Reverse;

use serde_json::{Value, json};

pub(crate) const HIDDEN: &str = "********";

/// Hides the values of variables that are named like secrets and the passwords in URLs, and returns them.
pub(crate) fn hide(value: &mut Value) -> Vec<String> {
    hide_within(value, false)
}

fn hide_within(value: &mut Value, is_secret: bool) -> Vec<String> {
    match value {
        Value::Object(entries) => {
            entries.iter_mut().flat_map(|(key, value)| hide_within(value, is_secret || names_a_secret(key))).collect()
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

/// Blanks known secrets in a program's output.
pub(crate) struct Redactor(Vec<String>);

impl Redactor {
    pub(crate) fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let mut forms = Vec::new();
        for secret in secrets {
            // Ansible prints values as JSON, and output is read a line at a time.
            let quoted = json!(secret).to_string();
            forms.extend(quoted.get(1..quoted.len() - 1).map(str::to_owned));
            forms.extend(secret.lines().map(str::to_owned));
        }
        forms.retain(|form| !form.trim().is_empty());
        forms.sort_by_key(|form| (Reverse(form.len()), form.clone()));
        forms.dedup();
        Self(forms)
    }

    pub(crate) fn clean(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }
}
