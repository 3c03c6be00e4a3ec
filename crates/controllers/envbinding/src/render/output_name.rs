//! The name that KubeVela gives an output which has none.

use std::fmt::Write;

use serde_json::Value;

use crate::fnv;

/// The name's last part: a hash of the object as Go's `spew` prints it.
pub(super) fn suffix(object: &Value) -> String {
    let mut text = "(unstructured.Unstructured){Object:".to_owned();
    print(object, &mut text);
    text.push('}');
    fnv::suffix(&text)
}

fn print(value: &Value, text: &mut String) {
    let _ = match value {
        Value::Null => write!(text, "(interface {{}})<nil>"),
        Value::Bool(value) => write!(text, "(bool){value}"),
        Value::Number(number) if number.is_i64() => write!(text, "(int64){number}"),
        Value::Number(number) => write!(text, "(float64){}", float(number.as_f64().unwrap_or_default())),
        Value::String(value) => write!(text, "(string){value}"),
        Value::Array(items) => {
            text.push_str("([]interface {})[");
            for (index, item) in items.iter().enumerate() {
                text.push_str(if index == 0 { "" } else { " " });
                print(item, text);
            }
            write!(text, "]")
        }
        Value::Object(fields) => {
            text.push_str("(map[string]interface {})map[");
            for (index, (name, value)) in fields.iter().enumerate() {
                text.extend([if index == 0 { "" } else { " " }, name, ":"]);
                print(value, text);
            }
            write!(text, "]")
        }
    };
}

/// Go's shortest form, which has an exponent for very small and large numbers.
fn float(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
    }
}
