//! What a user writes for other people to read, such as the reason for a freeze or an action.

use yurt_api::text::one_line;

pub(crate) const MAX_REASON: usize = 200;

/// The text, fit to stand in a message.
pub(crate) fn short_line(text: &str) -> Result<String, String> {
    let line = one_line(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() > MAX_REASON { Err(format!("write at most {MAX_REASON} characters")) } else { Ok(line) }
}
