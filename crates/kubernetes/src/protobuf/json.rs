//! From protobuf to the JSON of the same fields.

use std::io::Write;

use jiff::Timestamp;

use crate::protobuf::{
    Error,
    wire::{Value, bytes, first_two, integer, take_field},
};
use yurt_api::protobuf::{Field, Message, Type};

/// The fields of `message` that `schema` names, as a JSON object. The text is made in `buffer`.
pub fn to_json<'b>(schema: Message, message: &[u8], buffer: &'b mut Vec<u8>) -> Result<&'b str, Error> {
    buffer.clear();
    write_object(schema, message, buffer)?;
    str::from_utf8(buffer).map_err(|_| Error::Malformed)
}

/// It nests only as deeply as `schema` does. Kubernetes writes the items of a repeated field next to each other.
fn write_object(schema: Message, mut message: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
    out.push(b'{');
    let mut open: Option<&Field> = None;
    while !message.is_empty() {
        let (number, value) = take_field(&mut message)?;
        let Some(field) = schema.iter().find(|field| field.number == number) else { continue };
        if is_unset(field, value) {
            continue;
        }
        if field.repeated && open.is_some_and(|open| open.number == number) {
            out.push(b',');
        } else {
            if let Some(previous) = open.replace(field) {
                out.extend_from_slice(brackets(previous)[1]);
                out.push(b',');
            }
            for part in [b"\"", field.name.as_bytes(), b"\":", brackets(field)[0]] {
                out.extend_from_slice(part);
            }
        }
        write_value(field.holds, Some(value), out)?;
    }
    out.extend_from_slice(open.map_or(&[], |last| brackets(last)[1]));
    out.push(b'}');
    Ok(())
}

/// Kubernetes' protobuf spells out the empty texts and times that its JSON leaves out.
fn is_unset(field: &Field, value: Value<'_>) -> bool {
    !field.repeated && matches!((field.holds, value), (Type::Text | Type::Time, Value::Bytes([])))
}

fn brackets(field: &Field) -> [&'static [u8]; 2] {
    match field.holds {
        Type::MapEntry => [b"{", b"}"],
        _ if field.repeated => [b"[", b"]"],
        _ => [b"", b""],
    }
}

fn write_value(holds: Type, value: Option<Value<'_>>, out: &mut Vec<u8>) -> Result<(), Error> {
    let written = match holds {
        Type::Text => serde_json::to_writer(out, &String::from_utf8_lossy(bytes(value)?)).map_err(Into::into),
        Type::Flag => write!(out, "{}", integer(value)? != 0),
        Type::Integer => write!(out, "{}", integer(value)?),
        Type::Time => {
            let [seconds, nanoseconds] = first_two(bytes(value)?)?.map(integer);
            let nanoseconds = i128::from(seconds?) * 1_000_000_000 + i128::from(nanoseconds?);
            match Timestamp::from_nanosecond(nanoseconds) {
                Ok(time) => write!(out, "\"{time}\""),
                // No time, so that this object fails alone, as its JSON would.
                Err(_) => write!(out, "\"out of range\""),
            }
        }
        Type::MapEntry => {
            let [key, value] = first_two(bytes(value)?)?;
            write_value(Type::Text, key, out)?;
            out.push(b':');
            return write_value(Type::Text, value, out);
        }
        Type::Object(schema) => return write_object(schema, bytes(value)?, out),
    };
    written.map_err(|_| Error::TooLarge)
}
