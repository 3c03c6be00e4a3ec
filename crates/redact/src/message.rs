//! Takes the values out of what other programs say, and keeps the field and the cause.

use serde_json::Value;

use crate::{HIDDEN, KnownValues, text_role::TextRole};

/// In Kubernetes' validation, each of these stands between a field's path and its value.
const FIELD_ERRORS: [&str; 4] = [": Invalid value: ", ": Unsupported value: ", ": Duplicate value: ", ": Not found: "];
/// Each begins a piece of the object that has no certain end.
const EXCERPTS: [&str; 6] = [
    // Kubernetes' older JSON decoder.
    ", but found ",
    ", error found in #",
    // Server-side apply.
    ", got &",
    // A map in JSON, in quoted JSON and in Go.
    "{\"",
    "{\\\"",
    " map[",
];
/// serde quotes what it rejects between one of these and its expectation.
const SERDE_ERRORS: [&str; 3] = ["invalid type: ", "invalid value: ", "unknown variant "];
/// What follows is in the words of an admission webhook or policy, which may quote anything in any way.
const DENIALS: [&str; 2] = [" denied the request: ", " denied request: "];

/// The reasons of a waiting container whose messages name only images, objects and keys.
const HARMLESS_REASONS: [&str; 10] = [
    "ContainerCreating",
    "CrashLoopBackOff",
    "CreateContainerConfigError",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImageInspectError",
    "ImagePullBackOff",
    "InvalidImageName",
    "RegistryUnavailable",
    "SignatureValidationFailed",
];
const START_FAILURES: [&str; 7] = [
    "executable file not found",
    "no such file or directory",
    "permission denied",
    "exec format error",
    "no command specified",
    "read-only file system",
    "no space left on device",
];

/// Hides the values in a message of the API server or of a decoder, or in a text that holds such a message. A second
/// pass changes nothing.
pub fn message(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), without_diff(text));
    while let Some((start, end)) = find_any(rest, &FIELD_ERRORS)
        && find_any(&rest[..start], &EXCERPTS).is_none()
    {
        let path = rest[..start].rsplit(' ').next().unwrap_or_default();
        let (value, after) = rest[end..].split_at(value_length(&rest[end..]));
        kept.extend([&rest[..end], if is_readable(path, value) { value } else { HIDDEN }]);
        rest = after;
    }
    match find_any(rest, &EXCERPTS) {
        Some((start, _)) => kept.extend([rest[..start].trim_end(), " ", HIDDEN]),
        None => kept.push_str(rest),
    }
    without_rejected(&kept)
}

/// Whether the text holds a refusal by an admission webhook or policy.
pub fn is_denial(text: &str) -> bool {
    find_any(text, &DENIALS).is_some()
}

/// Hides the values in the refusal of `object`. Without the object, all of a webhook's or a policy's words are hidden,
/// because nothing tells which of them are values.
pub fn refusal(text: &str, object: Option<&Value>) -> String {
    let Some((_, end)) = find_any(text, &DENIALS) else { return message(text) };
    let words =
        object.map_or_else(|| HIDDEN.to_owned(), |object| KnownValues::of(object).strike(&message(&text[end..])));
    message(&text[..end]) + &words
}

/// The part of a waiting container's message that may be shown. A runtime or a hook that fails quotes the command and
/// its output, so only a known cause is kept.
pub fn container_message<'t>(reason: &str, text: &'t str) -> &'t str {
    if HARMLESS_REASONS.contains(&reason) {
        return text;
    }
    START_FAILURES.into_iter().find(|cause| text.contains(cause)).unwrap_or_default()
}

/// Hides every quoted text, except where what comes before it ends in one of `harmless`.
pub fn without_literals(text: &str, harmless: &[&str]) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(['"', '\'']) {
        let (before, literal) = rest.split_at(start);
        kept.push_str(before);
        let is_apostrophe = literal.starts_with('\'') && kept.ends_with(char::is_alphanumeric);
        // A raw string ends by rules of its own.
        let length = if is_apostrophe { Some(1) } else { quoted_length(literal).filter(|_| !kept.ends_with('#')) };
        let is_harmless = is_apostrophe || harmless.iter().any(|end| kept.ends_with(end));
        kept.push_str(length.filter(|_| is_harmless).map_or(HIDDEN, |length| &literal[..length]));
        rest = &literal[length.unwrap_or(literal.len())..];
    }
    kept + rest
}

/// The start and end of the first of `marks`.
fn find_any(text: &str, marks: &[&str]) -> Option<(usize, usize)> {
    marks.iter().filter_map(|mark| text.find(mark).map(|start| (start, start + mark.len()))).min()
}

/// A forbidden update is followed by a diff of the whole spec.
fn without_diff(text: &str) -> &str {
    let end = text.find("Forbidden: ").and_then(|start| Some(start + text[start..].find('\n')?));
    &text[..end.unwrap_or(text.len())]
}

fn is_readable(path: &str, value: &str) -> bool {
    let steps: Vec<&str> = path.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect();
    let role = TextRole::Application.along(&steps);
    // The server calls the whole patched object `patch`, and a patch's value could land anywhere.
    let is_patch = steps.is_empty() || steps.iter().any(|step| matches!(*step, "patch" | "value"));
    let is_compound = value.contains(['{', '[']);
    value == "\"\"" || (!is_patch && !role.holds_value(value) && (!is_compound || role == TextRole::Public))
}

/// The length of the Go or JSON value that `text` starts with. If its end is in doubt, that of the whole text.
fn value_length(text: &str) -> usize {
    if text.starts_with(HIDDEN) {
        return HIDDEN.len();
    }
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(letter) = text[at..].chars().next() {
        match letter {
            '"' => at += quoted_length(&text[at..]).unwrap_or(text.len() - at) - 1,
            ':' | ',' | ';' | ']' | '}' | ')' if depth == 0 => break,
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth -= 1,
            _ => {}
        }
        at += letter.len_utf8();
    }
    // Where a part was cut out, the quotes and brackets no longer pair up.
    if text[..at].contains('…') { text.len() } else { at }
}

/// The length of the literal that `text` starts with, in single or tripled quotes. `None` if it does not end.
fn quoted_length(text: &str) -> Option<usize> {
    let quote = ["\"\"\"", "'''"].into_iter().find(|triple| text.starts_with(triple)).or(text.get(..1))?;
    let mut letters = text.char_indices().skip(quote.len());
    while let Some((at, letter)) = letters.next() {
        if letter == '\\' {
            letters.next();
        } else if text[at..].starts_with(quote) {
            return Some(at + quote.len());
        }
    }
    None
}

fn without_rejected(text: &str) -> String {
    let Some((_, start)) = find_any(text, &SERDE_ERRORS) else { return text.to_owned() };
    let (head, rest) = text.split_at(start);
    let expectation = rest.rfind(", expected ").map_or("", |at| &rest[at..]);
    [head, HIDDEN, expectation].concat()
}
