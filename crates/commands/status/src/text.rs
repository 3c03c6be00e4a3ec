//! Text for people.

use jiff::Timestamp;
use yurt_api::text::steers_terminal;

/// Anyone who can write a condition or ask for a certificate chooses text that ends up on an operator's terminal. This
/// spells out whatever could move the cursor, start a line or reorder one.
pub fn printable(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_terminal(c) {
            plain.extend(c.escape_default());
        } else {
            plain.push(c);
        }
    }
    plain
}

/// At most `limit` characters.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    if text.chars().count() <= limit {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// In its largest sensible unit, as kubectl prints an age.
pub(crate) fn duration(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// Such as `2030-01-01 08:15Z (3h)`.
pub(crate) fn moment(time: Timestamp, now: Timestamp) -> String {
    format!("{} ({})", time.strftime("%F %RZ"), duration(now.as_second() - time.as_second()))
}

/// Whether `text` has `name` as a whole word.
pub(crate) fn mentions(text: &str, name: &str) -> bool {
    text.split([' ', ',', ';', ':']).any(|word| word.trim_end_matches('.') == name)
}
