//! Lists and watches. Each object is handed on as JSON, whether it came as that or as protobuf.

use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use http::{Method, Response, header};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use smol_str::SmolStr;
use tokio::{
    io::AsyncBufReadExt,
    time::{Instant, timeout},
};
use tokio_util::io::StreamReader;
use yurt_api::{Kind, json, protobuf::Message};
use yurt_kubernetes::protobuf::{EventReader, ListPart, ListReader, MEDIA_TYPE};

use super::{ApiClient, ApiError, JSON, collection_path, within_deadline};
use crate::Selection;

const PROTOBUF_OR_JSON: &str = "application/vnd.kubernetes.protobuf, application/json";
/// The server sends a bookmark about once a minute. A watch that is quiet for longer may be dead, and is ended.
const SILENCE_LIMIT: Duration = Duration::from_secs(90);

/// Some objects of one kind.
#[derive(Clone, Copy)]
pub struct ListWatch<'a> {
    pub api: &'a ApiClient,
    pub kind: &'static Kind,
    pub selection: &'a Selection,
    /// Asks for protobuf, and reads only these fields of it.
    pub protobuf: Option<Message>,
}

#[derive(Clone, Copy)]
pub(crate) enum ListPortion<'a> {
    /// `after` is empty for the first page, which is read from etcd or is as fresh.
    Page { size: usize, after: &'a str },
    /// Everything, from the API server's own cache.
    Whole { not_older_than: &'a str },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ListMeta {
    pub(crate) resource_version: String,
    pub(crate) r#continue: String,
    /// The server counts only where no selector is used.
    pub(crate) remaining_item_count: usize,
    /// It was read as it arrived, so a list of any length takes no room.
    #[serde(skip)]
    pub(crate) was_streamed: bool,
}

#[derive(Deserialize)]
struct JsonList<'a> {
    metadata: ListMeta,
    #[serde(borrow, default, deserialize_with = "json::null_as_default")]
    items: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct JsonEvent<'a> {
    r#type: SmolStr,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// An open watch.
pub(crate) struct WatchStream {
    body: Body,
    protobuf: Option<Message>,
    /// When the server was asked to end it.
    due: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WatchEnd {
    /// Its time was up, or we ended it for its silence.
    Due,
    /// The server ended it early, as one does that shuts down.
    Early,
    /// The connection failed.
    Broken,
}

impl ListWatch<'_> {
    /// A JSON page is held whole in `buffer`. One buffer for a whole list leaves no holes between records.
    pub(crate) async fn list(
        self,
        portion: ListPortion<'_>,
        buffer: &mut Vec<u8>,
        mut each: impl FnMut(&str) -> Result<(), ApiError>,
    ) -> Result<ListMeta, ApiError> {
        within_deadline(async {
            let (mut body, protobuf) = match portion {
                ListPortion::Page { size, after } => {
                    self.open(&[("limit", &size.to_string()), ("continue", after)]).await?
                }
                ListPortion::Whole { not_older_than } => self.open(&[("resourceVersion", not_older_than)]).await?,
            };
            if let Some(schema) = protobuf {
                return stream_list(body, schema, each).await;
            }
            buffer.clear();
            while let Some(chunk) = next_chunk(&mut body).await? {
                buffer.extend_from_slice(&chunk);
            }
            let list: JsonList<'_> = serde_json::from_slice(buffer).map_err(ApiError::garbled)?;
            list.items.iter().try_for_each(|item| each(item.get()))?;
            Ok(list.metadata)
        })
        .await
    }

    /// Hands on at most `limit` objects, read in pages of at most `page_size`.
    pub async fn pages(
        self,
        page_size: usize,
        mut limit: usize,
        mut each: impl FnMut(&str) -> Result<(), ApiError>,
    ) -> Result<(), ApiError> {
        let (mut after, mut buffer) = (String::new(), Vec::new());
        while limit > 0 {
            let page = ListPortion::Page { size: page_size.min(limit), after: &after };
            let count = |json: &str| each(json).map(|()| limit = limit.saturating_sub(1));
            after = self.list(page, &mut buffer, count).await?.r#continue;
            if after.is_empty() {
                break;
            }
        }
        Ok(())
    }

    pub(crate) async fn watch(self, after: u64) -> Result<WatchStream, ApiError> {
        let seconds = fastrand::u64(300..600);
        let (after, lifetime) = (after.to_string(), seconds.to_string());
        // A second is allowed for the server's clock.
        let due = Instant::now() + Duration::from_secs(seconds - 1);
        let parameters = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", &after),
            ("timeoutSeconds", &lifetime),
        ];
        let (body, protobuf) = within_deadline(self.open(&parameters)).await?;
        Ok(WatchStream { body, protobuf, due })
    }

    /// The answer's body, and its schema if the server chose protobuf.
    async fn open(self, more: &[(&str, &str)]) -> Result<(Body, Option<Message>), ApiError> {
        let Self { api, kind, selection, protobuf } = self;
        let path = collection_path(kind, api.version(kind).await?, selection.namespace.as_deref().unwrap_or_default());
        let (path, selectors) = path
            .zip(selection.parameters())
            .ok_or_else(|| ApiError::new(400, format!("cannot select {selection:?}")))?;
        let more = more.iter().filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(selectors).extend_pairs(more).finish();
        let accept = if protobuf.is_some() { PROTOBUF_OR_JSON } else { JSON };
        let response = api.open(Method::GET, &format!("{path}?{query}"), accept, None).await?;
        let protobuf = protobuf.filter(|_| is_protobuf(&response));
        Ok((response.into_body(), protobuf))
    }
}

pub(super) fn is_protobuf(response: &Response<Body>) -> bool {
    let media_type = response.headers().get(header::CONTENT_TYPE);
    media_type.is_some_and(|media_type| media_type.as_bytes().starts_with(MEDIA_TYPE.as_bytes()))
}

async fn next_chunk(body: &mut Body) -> Result<Option<Bytes>, ApiError> {
    let frame = body.frame().await.transpose().map_err(|error| ApiError::no_answer(&error))?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

async fn stream_list(
    mut body: Body,
    schema: Message,
    mut each: impl FnMut(&str) -> Result<(), ApiError>,
) -> Result<ListMeta, ApiError> {
    let (mut reader, mut meta) = (ListReader::new(schema), ListMeta::default());
    while let Some(chunk) = next_chunk(&mut body).await? {
        reader.push(&chunk);
        while let Some(part) = reader.pop().map_err(ApiError::garbled)? {
            match part {
                ListPart::Metadata(json) => meta = serde_json::from_str(json).map_err(ApiError::garbled)?,
                ListPart::Item(json) => each(json)?,
            }
        }
    }
    if !reader.is_complete() {
        return Err(ApiError::garbled(yurt_kubernetes::protobuf::Error::Truncated));
    }
    Ok(ListMeta { was_streamed: true, ..meta })
}

impl WatchStream {
    /// Hands on each event's type and object, until the watch ends or falls silent.
    pub(crate) async fn follow(
        self,
        mut each: impl FnMut(&str, &str) -> Result<(), ApiError>,
    ) -> Result<WatchEnd, ApiError> {
        let Self { mut body, protobuf, due } = self;
        let closed = || if Instant::now() < due { WatchEnd::Early } else { WatchEnd::Due };
        if let Some(schema) = protobuf {
            let mut reader = EventReader::new(schema);
            while let Ok(chunk) = timeout(SILENCE_LIMIT, next_chunk(&mut body)).await {
                let Ok(chunk) = chunk else { return Ok(WatchEnd::Broken) };
                let Some(chunk) = chunk else { return Ok(closed()) };
                reader.push(&chunk);
                while let Some((verb, json)) = reader.pop().map_err(ApiError::garbled)? {
                    each(verb, json)?;
                }
            }
            return Ok(WatchEnd::Due);
        }
        let mut lines = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other)).lines();
        while let Ok(line) = timeout(SILENCE_LIMIT, lines.next_line()).await {
            let Ok(line) = line else { return Ok(WatchEnd::Broken) };
            let Some(line) = line else { return Ok(closed()) };
            let event: JsonEvent<'_> = serde_json::from_str(&line).map_err(ApiError::garbled)?;
            each(&event.r#type, event.object.get())?;
        }
        Ok(WatchEnd::Due)
    }
}
