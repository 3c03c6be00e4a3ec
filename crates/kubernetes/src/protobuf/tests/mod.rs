mod fuzz;

use yurt_api::protobuf::{METADATA, Message, many, one};

use serde_json::{Value, json};

use crate::protobuf::{stream::MAX_OBJECT, *};
use yurt_api::protobuf::Type::*;

const THING: Message = &[METADATA, one(2, "spec", Object(&[one(1, "count", Integer), many(2, "names", Text)]))];

fn varint(mut value: u64) -> Vec<u8> {
    let mut out = Vec::new();
    while value >= 0x80 {
        out.push(value.to_le_bytes()[0] | 0x80);
        value >>= 7;
    }
    [out, vec![value.to_le_bytes()[0]]].concat()
}

fn number(field: u64, value: i64) -> Vec<u8> {
    [varint(field << 3), varint(value.cast_unsigned())].concat()
}

fn text(field: u64, value: impl AsRef<[u8]>) -> Vec<u8> {
    [&varint(field << 3 | 2), &varint(value.as_ref().len() as u64), value.as_ref()].concat()
}

fn nested(field: u64, parts: &[Vec<u8>]) -> Vec<u8> {
    text(field, parts.concat())
}

fn envelope(object: &[u8]) -> Vec<u8> {
    [b"k8s\0".to_vec(), nested(1, &[text(1, "v1")]), text(2, object), text(3, ""), text(4, "")].concat()
}

fn thing(name: &str) -> Vec<u8> {
    let metadata = [
        text(1, name),
        text(3, ""),
        nested(8, &[number(1, 1_767_225_600), number(2, 5000)]),
        text(9, ""),
        nested(11, &[text(1, "a"), text(2, "")]),
        nested(11, &[text(1, "b"), text(2, b"\"\n\xff")]),
        nested(13, &[text(1, "Job"), number(6, 1)]),
        text(17, "managed fields"),
    ];
    [nested(1, &metadata), nested(2, &[number(1, -3), text(2, ""), text(2, "x")]), number(900, 1)].concat()
}

fn list(names: &[&str]) -> Vec<u8> {
    let items = names.iter().flat_map(|name| text(2, thing(name)));
    envelope(&nested(1, &[text(2, "7")]).into_iter().chain(items).collect::<Vec<_>>())
}

fn event(verb: &str, object: &[u8]) -> Vec<u8> {
    let frame = [text(1, verb), nested(2, &[text(1, envelope(object))])].concat();
    [u32::try_from(frame.len()).unwrap().to_be_bytes().to_vec(), frame].concat()
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"))
}

fn read_list(body: &[u8], chunk: usize) -> Result<(Vec<Value>, bool), Error> {
    let (mut reader, mut parts) = (ListReader::new(THING), Vec::new());
    for chunk in body.chunks(chunk) {
        reader.push(chunk);
        while let Some(ListPart::Metadata(json) | ListPart::Item(json)) = reader.pop()? {
            parts.push(parse(json));
        }
    }
    Ok((parts, reader.is_complete()))
}

fn read_events(body: &[u8], chunk: usize) -> Result<Vec<(String, Value)>, Error> {
    let (mut reader, mut events) = (EventReader::new(THING), Vec::new());
    for chunk in body.chunks(chunk) {
        reader.push(chunk);
        while let Some((verb, json)) = reader.pop()? {
            events.push((verb.to_owned(), parse(json)));
        }
    }
    Ok(events)
}

fn expected(name: &str) -> Value {
    json!({
        "metadata": {
            "name": name,
            "creationTimestamp": "2026-01-01T00:00:00.000005Z",
            "labels": {"a": "", "b": "\"\n\u{fffd}"},
            "ownerReferences": [{"kind": "Job", "controller": true}],
        },
        "spec": {"count": -3, "names": ["", "x"]},
    })
}

#[test]
fn lists_and_watches_read_the_same_however_they_are_chunked() {
    let gone = [text(3, "too old"), number(6, 410)].concat();
    let (list, watch) = (list(&["a", "b"]), [event("ADDED", &thing("a")), event("ERROR", &gone)].concat());
    for chunk in 1..=list.len() {
        let parts = vec![json!({"resourceVersion": "7"}), expected("a"), expected("b")];
        assert_eq!(read_list(&list, chunk), Ok((parts, true)));
        let events =
            vec![("ADDED".into(), expected("a")), ("ERROR".into(), json!({"message": "too old", "code": 410}))];
        assert_eq!(read_events(&watch, chunk), Ok(events));
    }
    assert_eq!(status_to_json(&envelope(&gone), &mut Vec::new()), Ok(r#"{"message":"too old","code":410}"#));
}

#[test]
fn a_list_that_is_cut_anywhere_is_not_complete() {
    let list = list(&["a", "b"]);
    let after_the_items = 4;
    for length in 1..list.len() - after_the_items {
        assert!(!read_list(&list[..length], 7).unwrap().1, "{length}");
    }
}

#[test]
fn a_time_out_of_range_spoils_only_its_field() {
    let object = nested(1, &[nested(8, &[number(1, i64::MAX)])]);
    assert_eq!(to_json(THING, &object, &mut Vec::new()), Ok(r#"{"metadata":{"creationTimestamp":"out of range"}}"#));
}

#[test]
fn an_endless_object_is_refused_at_the_limit() {
    let endless = [vec![0xff; 4], vec![0; MAX_OBJECT]].concat();
    assert_eq!(read_events(&endless, 1 << 20), Err(Error::TooLarge));
    assert_eq!(read_list(b"{\"kind\":\"PodList\"}", 100), Err(Error::Malformed));
}
