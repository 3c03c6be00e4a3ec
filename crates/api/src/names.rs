//! Kubernetes' rules for names, keys and label values, and stable names for the objects we create.

use sha2::{Digest, Sha256};

/// The longest label value, DNS label or name part of a key.
pub const MAX_LABEL: usize = 63;
/// The longest object name or key prefix.
pub const MAX_SUBDOMAIN: usize = 253;
/// The most that an object's annotations may hold, keys included.
pub const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

fn is_word(text: &str, edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(edge)
        && bytes.last().is_some_and(edge)
        && bytes.iter().all(|byte| edge(byte) || inner.contains(byte))
}

fn is_dns_part(text: &str) -> bool {
    is_word(text, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

pub fn is_dns_label(text: &str) -> bool {
    text.len() <= MAX_LABEL && is_dns_part(text)
}

pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= MAX_SUBDOMAIN && text.split('.').all(is_dns_part)
}

/// Checks a label's or taint's value.
pub fn check_label_value(value: &str) -> Result<(), &'static str> {
    if value.is_empty() || (value.len() <= MAX_LABEL && is_word(value, u8::is_ascii_alphanumeric, b"-_.")) {
        Ok(())
    } else {
        Err("use at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end")
    }
}

/// Checks a label's or taint's key.
pub fn check_key(key: &str) -> Result<(), &'static str> {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    if prefix.is_some_and(|prefix| !is_dns_subdomain(prefix)) {
        return Err("the part before '/' must be a lower-case DNS name, such as example.com");
    }
    if name.is_empty() {
        return Err("the key's name is empty");
    }
    check_label_value(name)
}

/// Checks an annotation's key, whose prefix may be in any case.
pub fn check_annotation_key(key: &str) -> Result<(), &'static str> {
    check_key(&key.to_ascii_lowercase())
}

/// `length` characters (at most 32) that depend on `content` alone. They are valid in any name and spell no word.
///
/// The result is stored in clusters, so it may never change.
pub fn digest(content: impl AsRef<[u8]>, length: usize) -> String {
    const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    let sum = Sha256::digest(content);
    sum.iter().take(length).map(|byte| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()])).collect()
}

/// `name` if it is at most `limit` bytes long; otherwise its start and a digest of the whole.
pub fn shorten(name: &str, limit: usize) -> String {
    if name.len() <= limit { name.to_owned() } else { with_suffix(name, &digest(name, 8), limit) }
}

/// `<stem>-<suffix>`, with the stem cut so that the whole is at most `limit` bytes long.
pub fn with_suffix(stem: &str, suffix: &str, limit: usize) -> String {
    let room = stem.floor_char_boundary(limit.saturating_sub(suffix.len() + 1));
    format!("{}-{suffix}", stem[..room].trim_end_matches(['-', '.']))
}

/// The first few names and a count of the rest, so that a message stays short in any fleet.
pub fn some_of<'n>(names: impl IntoIterator<Item = &'n str>, limit: usize) -> String {
    let mut names = names.into_iter();
    let first = names.by_ref().take(limit).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_follow_the_rules_of_kubernetes() {
        for good in ["a", "Zone_1.x", "example.com/a", &"a".repeat(63)] {
            assert_eq!(check_key(good), Ok(()), "{good}");
        }
        for bad in ["", "/a", "a/", "a/b/c", "Example.com/a", "-a", "a b", "é", &"a".repeat(64)] {
            assert!(check_key(bad).is_err(), "{bad}");
        }
        assert_eq!(check_annotation_key("Example.com/a"), Ok(()));
    }

    #[test]
    fn the_digest_never_changes() {
        // SHA-256("abc") starts ba 78 16 bf 8f 01.
        assert_eq!(digest("abc", 6), "7q5dlc");
    }

    #[test]
    fn shortened_names_stay_valid_and_distinct() {
        let long = |tail: &str| format!("{}.{}{tail}", "a".repeat(53), "b".repeat(20));
        let (first, second) = (shorten(&long("x"), 63), shorten(&long("y"), 63));
        assert!(is_dns_label(&first) && is_dns_label(&second) && first != second, "{first} {second}");
        assert_eq!(shorten("short", 63), "short");
    }
}
