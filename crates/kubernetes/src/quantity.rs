//! Resource quantities, such as `500m`, `1.5Gi` and `1e3`.

use serde_json::Value;

/// Each is 1024 times the one before.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Each is 1000 times the one before, starting from a billionth.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const NANOS_PER_MILLI: u128 = 1_000_000;

/// An amount that is not negative, held exactly as `digits × 10^exponent`.
///
/// Stored digests of content are made from [`Self::nanos`], so what it gives for a text may never change.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    digits: u128,
    exponent: i64,
    /// Whether it was written in a unit above one, such as `k` or `Mi`.
    has_large_unit: bool,
}

impl Quantity {
    pub fn parse(text: &str) -> Option<Self> {
        let (number, suffix) = split_suffix(text);
        let position = |suffixes: &[&str]| u32::try_from(suffixes.iter().position(|known| *known == suffix)?).ok();
        let (kibis, exponent, has_large_unit) = match (position(&BINARY_SUFFIXES), position(&DECIMAL_SUFFIXES)) {
            (Some(power), _) => (power, 0, power > 0),
            (_, Some(power)) => (0, i64::from(power) * 3 - 9, power > 3),
            _ => (0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(), false),
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = format!("{whole}{fraction}").parse::<u128>().ok()?.checked_mul(1024_u128.pow(kibis))?;
        Some(Self { digits, exponent: exponent - i64::try_from(fraction.len()).ok()?, has_large_unit })
    }

    /// Reads a JSON string or number, as the API server does.
    pub fn from_json(value: &Value) -> Option<Self> {
        Self::parse(&text_of(value))
    }

    /// The amount in billionths, rounded up as Kubernetes does. `None` if that is out of range.
    pub fn nanos(self) -> Option<u128> {
        let shift = self.exponent + 9;
        let scale = 10_u128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
        if shift < 0 { Some(self.digits.div_ceil(scale)) } else { self.digits.checked_mul(scale) }
    }

    /// Whether the two differ by less than a thousandth, to which the API server rounds a pod's resources.
    pub fn is_close_to(self, other: Self) -> bool {
        self.nanos().zip(other.nanos()).is_some_and(|(own, other)| own.abs_diff(other) < NANOS_PER_MILLI)
    }

    /// The amount rounded up to thousandths, if it is finer than that and is not written in a large unit.
    pub(crate) fn rounded_up_to_millis(self) -> Option<u128> {
        let divisor = 10_u128.checked_pow((-3 - self.exponent).try_into().ok()?)?;
        (!self.has_large_unit && !self.digits.is_multiple_of(divisor)).then(|| self.digits.div_ceil(divisor))
    }
}

/// Whether `text` is a quantity without a sign, which is what we accept from users.
pub fn is_valid(text: &str) -> bool {
    !split_suffix(text).0.contains('+') && Quantity::parse(text).is_some()
}

/// The text of a quantity that was written with or without quotes.
pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

fn split_suffix(text: &str) -> (&str, &str) {
    text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_notation_is_read_exactly() {
        for (written, nanos) in [
            (json!("500m"), 500_000_000),
            (json!(0.5), 500_000_000),
            (json!(" 1.5Ki\r\n"), 1_536_000_000_000),
            (json!("1e3"), 1_000_000_000_000),
            (json!("1E"), 10_u128.pow(27)),
            (json!("2u"), 2000),
            (json!("0.1n"), 1),
        ] {
            assert_eq!(Quantity::from_json(&written).and_then(Quantity::nanos), Some(nanos), "{written}");
        }
    }

    #[test]
    fn what_is_no_amount_is_refused() {
        for text in ["", ".", "Mi", "1K", "1mi", "1 Gi", "1.2.3", "-1", "+1", "1e", "1e3m"] {
            assert!(!is_valid(text), "{text:?}");
        }
        assert!(is_valid("1e+3"));
    }

    #[test]
    fn an_amount_is_close_to_what_the_server_rounds_it_to() {
        let are_close = |left, right| Quantity::parse(left).unwrap().is_close_to(Quantity::parse(right).unwrap());
        assert!(are_close("0.0001", "1m") && are_close("1.5Gi", "1536Mi"));
        assert!(!are_close("1m", "2m") && !are_close("1M", "1Mi"));
    }
}
