//! Refuses autonomy annotations whose value cannot be read, because they would silently give no autonomy.

use jiff::{Span, SpanRelativeTo};
use yurt_api::{Meta, field::FieldError, keys::AUTONOMY_DURATION, nodepool::Attributes};
use yurt_autonomy::UNLIMITED_ANNOTATIONS;

use crate::attributes;

pub(crate) fn in_pool(attributes: &Attributes) -> impl Iterator<Item = FieldError> {
    let annotations = attributes.annotations.iter();
    annotations.filter_map(|(key, value)| Some(FieldError::new(format!("spec.annotations[{key}]"), fault(key, value)?)))
}

/// Checks new values only. A value that a stored pool gives or restores does not count as new, because refusing it
/// would also refuse the pool's taints, which come in the same write.
pub(crate) fn in_node<'m>(old: &'m Meta, new: &'m Meta) -> impl Iterator<Item = FieldError> {
    new.annotations.iter().filter(|(key, value)| old.annotations.get(key) != Some(value)).filter_map(|(key, value)| {
        let fault = fault(key, value).filter(|_| !attributes::is_set_by_pool(old, new, key))?;
        Some(FieldError::new(format!("metadata.annotations.{key}"), fault))
    })
}

fn fault(key: &str, value: &str) -> Option<String> {
    if UNLIMITED_ANNOTATIONS.contains(&key) {
        let is_readable = ["true", "false", ""].iter().any(|word| value.trim().eq_ignore_ascii_case(word));
        return (!is_readable).then(|| format!(r#"{value:?} would give no autonomy; write "true" or "false""#));
    }
    (key == AUTONOMY_DURATION && yurt_autonomy::parse_duration(value).is_err()).then(|| {
        let cure =
            suggested_spelling(value).unwrap_or_else(|| "it with the units h, m and s, like 90s, 1h30m or 24h".into());
        format!("{value:?} would give no autonomy; write {cure}")
    })
}

/// `1d`, `2 weeks` or `90 MIN` in the units that are read.
fn suggested_spelling(value: &str) -> Option<String> {
    let span: Span = value.trim().to_lowercase().parse().ok()?;
    let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Some(format!("{length:#}").replace(' ', "")).filter(|text| yurt_autonomy::parse_duration(text).is_ok())
}
