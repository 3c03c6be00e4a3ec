//! Lists and watches, read as they arrive. Only the object being received is held, however long the answer is.

use crate::protobuf::{
    Error, to_json,
    wire::{DELIMITED, Value, bytes, first_two, take_field, take_varint},
};
use yurt_api::protobuf::{
    Message,
    Type::{Integer, Text},
    one,
};

/// etcd refuses objects above 1.5 MiB unless it is told otherwise.
pub(crate) const MAX_OBJECT: usize = 32 << 20;

const LIST_METADATA: Message =
    &[one(2, "resourceVersion", Text), one(3, "continue", Text), one(4, "remainingItemCount", Integer)];
const STATUS: Message = &[one(3, "message", Text), one(6, "code", Integer)];

/// Begins the envelope around an object: its type in field 1, and the object in field 2.
const MAGIC: &[u8] = b"k8s\0";

fn unwrap_envelope(envelope: &[u8]) -> Result<&[u8], Error> {
    bytes(first_two(envelope.strip_prefix(MAGIC).ok_or(Error::Malformed)?)?[1])
}

/// The code and message of the Status that answers a failed request.
pub fn status_to_json<'b>(body: &[u8], buffer: &'b mut Vec<u8>) -> Result<&'b str, Error> {
    to_json(STATUS, unwrap_envelope(body)?, buffer)
}

/// What has arrived and was not yet read.
#[derive(Default)]
struct ReadBuffer {
    bytes: Vec<u8>,
    read: usize,
}

impl ReadBuffer {
    fn push(&mut self, chunk: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.read));
        self.bytes.extend_from_slice(chunk);
    }

    /// What `parse` takes from the front, and its length. `None` if more must arrive first.
    fn take<'a, T>(
        &'a mut self,
        parse: impl FnOnce(&mut &'a [u8]) -> Result<T, Error>,
    ) -> Result<Option<(T, usize)>, Error> {
        let unread = self.bytes.get(self.read..).unwrap_or_default();
        let mut rest = unread;
        match parse(&mut rest) {
            Ok(parsed) => {
                let length = unread.len() - rest.len();
                self.read += length;
                Ok(Some((parsed, length)))
            }
            Err(Error::Truncated) if unread.len() > MAX_OBJECT => Err(Error::TooLarge),
            Err(Error::Truncated) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// A part of a list, as JSON.
#[derive(Debug, PartialEq, Eq)]
pub enum ListPart<'a> {
    Metadata(&'a str),
    Item(&'a str),
}

pub struct ListReader {
    schema: Message,
    buffer: ReadBuffer,
    json: Vec<u8>,
    /// How much of the list is still to be read. `None` until its envelope has told.
    left: Option<u64>,
}

impl ListReader {
    pub fn new(schema: Message) -> Self {
        Self { schema, buffer: ReadBuffer::default(), json: Vec::new(), left: None }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        if !self.is_complete() {
            self.buffer.push(chunk);
        }
    }

    /// `None` once all that was pushed is read.
    pub fn pop(&mut self) -> Result<Option<ListPart<'_>>, Error> {
        if self.left.is_none() {
            self.left = self.buffer.take(take_envelope_head)?.map(|(length, _)| length);
        }
        while let Some(left @ 1..) = self.left {
            let Some((field, length)) = self.buffer.take(take_field)? else { break };
            self.left = Some(left.checked_sub(length as u64).ok_or(Error::Malformed)?);
            match field {
                (1, Value::Bytes(it)) => {
                    return Ok(Some(ListPart::Metadata(to_json(LIST_METADATA, it, &mut self.json)?)));
                }
                (2, Value::Bytes(it)) => return Ok(Some(ListPart::Item(to_json(self.schema, it, &mut self.json)?))),
                _ => {}
            }
        }
        Ok(None)
    }

    /// A list that was cut short must not pass for a shorter one.
    pub fn is_complete(&self) -> bool {
        self.left == Some(0)
    }
}

/// Steps up to the object inside an envelope, and returns its length.
fn take_envelope_head(input: &mut &[u8]) -> Result<u64, Error> {
    if input.split_off(..MAGIC.len()).ok_or(Error::Truncated)? != MAGIC {
        return Err(Error::Malformed);
    }
    let ((1, _), tag) = (take_field(input)?, take_varint(input)?) else { return Err(Error::Malformed) };
    if tag == (2 << 3 | DELIMITED) { take_varint(input) } else { Err(Error::Malformed) }
}

pub struct EventReader {
    schema: Message,
    buffer: ReadBuffer,
    json: Vec<u8>,
}

impl EventReader {
    pub fn new(schema: Message) -> Self {
        Self { schema, buffer: ReadBuffer::default(), json: Vec::new() }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.buffer.push(chunk);
    }

    /// An event's type, and its object as JSON. `None` once all that was pushed is read.
    pub fn pop(&mut self) -> Result<Option<(&str, &str)>, Error> {
        let Some((frame, _)) = self.buffer.take(take_frame)? else { return Ok(None) };
        let [verb, extension] = first_two(frame)?.map(bytes);
        let verb = str::from_utf8(verb?).map_err(|_| Error::Malformed)?;
        let object = unwrap_envelope(bytes(first_two(extension?)?[0])?)?;
        Ok(Some((verb, to_json(if verb == "ERROR" { STATUS } else { self.schema }, object, &mut self.json)?)))
    }
}

fn take_frame<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], Error> {
    let (length, rest) = input.split_first_chunk().ok_or(Error::Truncated)?;
    *input = rest;
    input.split_off(..u32::from_be_bytes(*length) as usize).ok_or(Error::Truncated)
}
