//! Protobuf's wire format.

use crate::protobuf::Error;

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// The wire type of a field that begins with its length.
pub(crate) const DELIMITED: u64 = 2;

pub(crate) fn take_varint(input: &mut &[u8]) -> Result<u64, Error> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *input.split_off_first().ok_or(Error::Truncated)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(Error::Malformed)
}

/// The next field's number and value.
pub(crate) fn take_field<'a>(input: &mut &'a [u8]) -> Result<(u64, Value<'a>), Error> {
    let tag = take_varint(input)?;
    let length = match tag & 7 {
        0 => return Ok((tag >> 3, Value::Number(take_varint(input)?))),
        1 => 8,
        DELIMITED => usize::try_from(take_varint(input)?).map_err(|_| Error::TooLarge)?,
        5 => 4,
        _ => return Err(Error::Malformed),
    };
    Ok((tag >> 3, Value::Bytes(input.split_off(..length).ok_or(Error::Truncated)?)))
}

/// Fields 1 and 2, which are all that a time, a map's entry, an event or an envelope has of interest.
pub(crate) fn first_two(mut message: &[u8]) -> Result<[Option<Value<'_>>; 2], Error> {
    let mut found = [None; 2];
    while !message.is_empty() {
        match take_field(&mut message)? {
            (1, value) => found[0] = Some(value),
            (2, value) => found[1] = Some(value),
            _ => {}
        }
    }
    Ok(found)
}

/// An absent field is empty.
pub(crate) fn bytes(value: Option<Value<'_>>) -> Result<&[u8], Error> {
    match value {
        None => Ok(&[]),
        Some(Value::Bytes(bytes)) => Ok(bytes),
        Some(Value::Number(_)) => Err(Error::Malformed),
    }
}

/// An absent field is zero.
pub(crate) fn integer(value: Option<Value<'_>>) -> Result<i64, Error> {
    match value {
        None => Ok(0),
        Some(Value::Number(number)) => Ok(number.cast_signed()),
        Some(Value::Bytes(_)) => Err(Error::Malformed),
    }
}
