//! What may be passed on of the API server's answer to a dry run.
//!
//! The object that was sent can hold pools' names and parts of stored objects, which the server quotes. The answer can
//! also come from the namespace's quotas and policies. The caller may be anyone, and learns neither.

use std::collections::HashSet;

use serde_json::Value;
use yurt_api::{Kind, field::FieldError};
use yurt_redact::HIDDEN;
use yurt_runtime::client::ApiError;

/// The maps whose keys are someone's own words, and not the names of fields.
const KEYED_BY_USERS: [&str; 6] = ["labels", "annotations", "matchLabels", "nodeSelector", "limits", "requests"];
/// How the server's own warnings begin: with a field, or with the verdict of Pod Security Admission.
const OWN_WARNINGS: [&str; 4] = ["spec.", "metadata.", "template.", "would violate PodSecurity"];
/// Before Kubernetes 1.23, a decoding error goes on with a piece of the object that is cut in the middle of words.
const EXCERPT: &str = ", error found in #";

pub(super) struct Redaction<'a> {
    /// The text of the object under review.
    pub(super) requested: &'a str,
    pub(super) kind: &'a Kind,
    pub(super) sent: &'a Value,
}

impl Redaction<'_> {
    /// For a 400 or a 422.
    pub(super) fn refusal(&self, mut error: ApiError) -> ApiError {
        // The server's own validation begins with the kind. A policy's or a webhook's does not.
        if !error.message.starts_with(self.kind.name) {
            let cure = format!("to read why, give such a {} to kubectl create --dry-run=server", self.kind);
            return ApiError::new(error.code, format!("an admission policy or webhook objects; {cure}"));
        }
        error.message.truncate(error.message.find(EXCERPT).unwrap_or(usize::MAX));
        let causes = error.causes.iter_mut().flat_map(|FieldError { path, message }| [path, message]);
        self.hide(causes.chain([&mut error.message]).collect());
        error
    }

    pub(super) fn warnings(&self, mut warnings: Vec<String>) -> Vec<String> {
        let all = warnings.len();
        warnings.retain(|warning| OWN_WARNINGS.iter().any(|start| warning.starts_with(start)));
        self.hide(warnings.iter_mut().collect());
        if warnings.len() < all {
            let cure = format!("to read it, give such a {} to kubectl create --dry-run=server", self.kind);
            warnings.push(format!("an admission policy or webhook has a warning; {cure}"));
        }
        warnings
    }

    /// Replaces each word that was sent to the server and is not in the request.
    fn hide(&self, texts: Vec<&mut String>) {
        let said: HashSet<&str> = texts.iter().flat_map(|text| words(text)).collect();
        if said.is_empty() {
            return;
        }
        let mut foreign = HashSet::new();
        let parts = ["metadata", "spec", "template"].map(|part| &self.sent[part]);
        for part in parts {
            each_text(part, &mut |text| foreign.extend(words(text).filter(|word| said.contains(word))));
        }
        for word in words(self.requested) {
            foreign.remove(word);
        }
        for text in texts {
            let kept = |(is_escaped, piece)| {
                if readings(is_escaped, piece).any(|word| foreign.contains(word)) { HIDDEN } else { piece }
            };
            *text = pieces(text).map(kept).collect();
        }
    }
}

/// Why a dry run gave no verdict.
pub(super) fn why_unchecked(error: &ApiError) -> String {
    match error.code {
        ApiError::NO_ANSWER => "there was no answer from the API server".into(),
        403 => "it was forbidden, as by a quota or a policy; see kubectl describe namespace".into(),
        code => format!("the API server answered {code}"),
    }
}

fn each_text<'v>(value: &'v Value, visit: &mut impl FnMut(&'v str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => {
            for (name, field) in fields {
                let keyed = field.as_object().filter(|_| KEYED_BY_USERS.contains(&name.as_str()));
                keyed.into_iter().flatten().for_each(|(key, _)| visit(key));
                each_text(field, visit);
            }
        }
        _ => {}
    }
}

/// All of `text`, as words and what lies between them, each with whether it follows a backslash.
fn pieces(mut text: &str) -> impl Iterator<Item = (bool, &str)> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_' | '.');
    let mut is_escaped = false;
    std::iter::from_fn(move || {
        let is_word = is_in_word(text.chars().next()?);
        let (piece, rest) = text.split_at(text.find(|letter| is_in_word(letter) != is_word).unwrap_or(text.len()));
        text = rest;
        Some((std::mem::replace(&mut is_escaped, piece.ends_with('\\')), piece))
    })
}

/// The words that a piece may stand for. In quoted text it may begin with the rest of `\n`, `\x1b` or `\u003c`.
fn readings(is_escaped: bool, piece: &str) -> impl Iterator<Item = &str> {
    let starts: &[usize] = if is_escaped { &[0, 1, 3, 5] } else { &[0] };
    let words = starts.iter().filter_map(|start| piece.get(*start..)).map(|word| word.trim_matches('.'));
    words.filter(|word| word.contains(char::is_alphanumeric))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).flat_map(|(is_escaped, piece)| readings(is_escaped, piece))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_api::kind::DEPLOYMENT;

    use super::*;

    fn with<T>(redact: impl Fn(Redaction<'_>) -> T) -> T {
        let spec = json!({"hostname": "Web_store-0", "image": "Web", "args": ["one\npassword<é"]});
        let sent = json!({"kind": "Deployment", "metadata": {"labels": {"owner": "store-0"}}, "spec": spec});
        let requested = json!({"hostname": "Web_{{nodepool-name}}", "image": "Web", "note": "a\none"}).to_string();
        redact(Redaction { requested: &requested, kind: DEPLOYMENT, sent: &sent })
    }

    #[test]
    fn a_refusal_keeps_the_requests_words_and_the_servers_and_loses_the_rest() {
        for (said, told) in [
            (r#"Invalid value: "Web": must be 0 or more."#, r#"Invalid value: "Web": must be 0 or more."#),
            (r#"hostname "Web_store-0" in store-0."#, r#"hostname "(hidden)" in (hidden)"#),
            (r#"{"owner":"one\npassword\u003cé"}"#, r#"{"(hidden)":"one\(hidden)\(hidden)"}"#),
            ("is no number, error found in #10 byte of ...|asswo|...", "is no number"),
        ] {
            let error = with(|it| it.refusal(ApiError::new(400, format!("Deployment {said}"))));
            assert_eq!(error.message, format!("Deployment {told}"));
        }
        let mut error = ApiError::new(422, "Deployment.apps is invalid");
        error.causes.push(FieldError::new("metadata.labels[owner]", r#""store-0""#));
        let expected = FieldError::new("metadata.labels[(hidden)]", r#""(hidden)""#);
        assert_eq!(with(|it| it.refusal(error.clone())).causes, [expected]);
    }

    #[test]
    fn what_a_policy_says_is_not_passed_on() {
        let mut error = ApiError::new(422, r#"admission webhook "guard" denied the request"#);
        error.causes.push(FieldError::new("spec", "guard"));
        assert!(!format!("{:?}", with(|it| it.refusal(error.clone()))).contains("guard"));
        let warnings = with(|it| it.warnings(vec!["guard frowns".into(), "spec.hostname: store-0 is odd".into()]));
        assert_eq!(warnings[0], "spec.hostname: (hidden) is odd");
        assert!(warnings[1].starts_with("an admission policy or webhook has a warning") && warnings.len() == 2);
    }
}
