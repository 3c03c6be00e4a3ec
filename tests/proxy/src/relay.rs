//! Passes one request on, or spoils it. An error closes the caller's connection.

use std::{collections::HashSet, sync::Arc, time::Duration};

use anyhow::{Result, anyhow, bail, ensure};
use bytes::Bytes;
use futures_util::{
    Stream, StreamExt, TryStreamExt, future,
    stream::{self, BoxStream},
};
use http::{Method, Request, Response, header, response::Parts};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::watch, time::sleep};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Fault, Narrowing,
    call::{Call, Purpose},
    fault::FaultSchedule,
};

type Reply = Response<StreamBody<BoxStream<'static, Result<Frame<Bytes>>>>>;

/// Between an event's arrival and its showing in the caller's queues.
const TIME_TO_NOTICE: Duration = Duration::from_millis(250);

/// A write that the server accepted.
#[derive(Clone, Debug)]
pub struct Write {
    pub method: Method,
    /// The plural.
    pub resource: String,
    pub path: String,
    pub code: u16,
    /// The object as stored, or a Status.
    pub reply: Bytes,
}

pub(crate) struct RelayState {
    pub(crate) schedule: FaultSchedule,
    pub(crate) connections: CancellationToken,
    pub(crate) writes_until_hold: Option<usize>,
    pub(crate) writes: Vec<Write>,
    pub(crate) attempts: Vec<String>,
    /// The paths whose next watch is answered 410.
    expired: HashSet<String>,
}

pub(crate) struct Relay {
    server: kube::Client,
    narrowings: Vec<Narrowing>,
    pub(crate) state: Mutex<RelayState>,
    pub(crate) holding: watch::Sender<bool>,
    pub(crate) writing: TaskTracker,
    /// Has a task for each watch event that is held back.
    pub(crate) lagging: TaskTracker,
    /// Taken by each write while a hold is near.
    turn: tokio::sync::Mutex<()>,
}

impl Relay {
    pub(crate) fn new(server: kube::Client, narrowings: Vec<Narrowing>, seed: u64) -> Self {
        let state = Mutex::new(RelayState {
            schedule: FaultSchedule::new(seed),
            connections: CancellationToken::new(),
            writes_until_hold: None,
            writes: Vec::new(),
            attempts: Vec::new(),
            expired: HashSet::new(),
        });
        let (holding, turn) = (watch::Sender::new(false), tokio::sync::Mutex::default());
        Self { server, narrowings, state, holding, writing: TaskTracker::new(), lagging: TaskTracker::new(), turn }
    }

    pub(crate) async fn answer(self: Arc<Self>, request: Request<Incoming>, link: CancellationToken) -> Result<Reply> {
        let mut call = Call::read(request).await?;
        if matches!(call.purpose, Purpose::Write | Purpose::Event) {
            self.state.lock().attempts.push(format!("{} {}", call.method(), call.path()));
        }
        if self.strikes(Fault::Refusal) {
            return refusal(self.pick(if call.purpose == Purpose::Write { &[409, 429, 500] } else { &[429, 500] }));
        }
        if matches!(call.purpose, Purpose::List | Purpose::Watch) {
            call.narrow(&self.narrowings);
        }
        match call.purpose {
            Purpose::List => self.list(call).await,
            Purpose::Watch => self.watch(call).await,
            // In a task of its own, so that it is recorded even if the caller goes away.
            Purpose::Write => self.writing.spawn(self.clone().write(call, link)).await?,
            Purpose::Event | Purpose::Other => self.exchange(&call).await.map(|(head, body)| whole(head, body)),
        }
    }

    async fn write(self: Arc<Self>, call: Call, link: CancellationToken) -> Result<Reply> {
        let is_counted = self.state.lock().writes_until_hold.is_some() || *self.holding.borrow();
        let _turn = if is_counted { Some(self.turn.lock().await) } else { None };
        ensure!(!link.is_cancelled(), "severed");
        let (head, reply) = self.exchange(&call).await?;
        if !head.status.is_success() {
            return Ok(whole(head, reply));
        }
        let (method, path, code) = (call.method().clone(), call.path().into(), head.status.as_u16());
        if self.record(Write { method, resource: call.resource, path, code, reply: reply.clone() }) {
            self.holding.subscribe().wait_for(|holding| !holding).await?;
        }
        if !self.strikes(Fault::LostReply) {
            Ok(whole(head, reply))
        } else if self.pick(&[true, false]) {
            refusal(500)
        } else {
            bail!("the reply is lost")
        }
    }

    /// Says whether this is the write to hold.
    fn record(&self, write: Write) -> bool {
        let mut state = self.state.lock();
        state.writes.push(write);
        let is_last = state.writes_until_hold == Some(1);
        state.writes_until_hold = state.writes_until_hold.filter(|left| *left > 1).map(|left| left - 1);
        if is_last {
            self.holding.send_replace(true);
        }
        is_last
    }

    async fn list(&self, mut call: Call) -> Result<Reply> {
        if self.state.lock().schedule.fault == Some(Fault::BrokenList) {
            call.query.insert("limit".into(), "1".into());
        }
        let (head, body) = self.exchange(&call).await?;
        if !self.strikes(Fault::BrokenList) {
            Ok(whole(head, body))
        } else if call.query.contains_key("continue") {
            refusal(self.pick(&[410, 500]))
        } else {
            Ok(streamed(head, broken_off(&body)))
        }
    }

    async fn watch(self: Arc<Self>, call: Call) -> Result<Reply> {
        let path = call.path().to_owned();
        if self.state.lock().expired.remove(&path) {
            // Servers say it in both ways.
            let in_stream = json!({"type": "ERROR", "object": status(410)});
            return if self.pick(&[true, false]) { refusal(410) } else { own_reply(200, &in_stream) };
        }
        let (head, body) = self.server.send(call.to_request()?).await?.into_parts();
        let chunks = body.into_data_stream().map_err(anyhow::Error::from).map_ok(move |chunk| self.spoil(chunk, &path));
        let chunks = chunks.try_flatten().take_while(|chunk| future::ready(!matches!(chunk, Ok(None))));
        Ok(streamed(head, chunks.map_ok(Option::unwrap_or_default)))
    }

    /// What the caller gets for one chunk of a watch. `None` ends the watch in good order.
    fn spoil(&self, chunk: Bytes, path: &str) -> BoxStream<'static, Result<Option<Bytes>>> {
        if self.strikes(Fault::Silence) {
            stream::pending().boxed()
        } else if self.strikes(Fault::Drop) {
            broken_off(&chunk).map_ok(Some).boxed()
        } else if self.strikes(Fault::Expiry) {
            self.state.lock().expired.insert(path.into());
            stream::iter([Ok(None)]).boxed()
        } else if self.strikes(Fault::Lag) {
            let delay = Duration::from_millis(self.state.lock().schedule.rng.u64(100..1500));
            self.lagging.spawn(sleep(delay + TIME_TO_NOTICE));
            stream::once(sleep(delay)).map(move |()| Ok(Some(chunk.clone()))).boxed()
        } else {
            stream::iter([Ok(Some(chunk))]).boxed()
        }
    }

    async fn exchange(&self, call: &Call) -> Result<(Parts, Bytes)> {
        let (head, body) = self.server.send(call.to_request()?).await?.into_parts();
        Ok((head, body.collect_bytes().await?))
    }

    fn strikes(&self, fault: Fault) -> bool {
        self.state.lock().schedule.offer(fault)
    }

    fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.state.lock().schedule.rng.usize(..choices.len())]
    }
}

fn streamed(mut head: Parts, chunks: impl Stream<Item = Result<Bytes>> + Send + 'static) -> Reply {
    head.headers.remove(header::TRANSFER_ENCODING);
    Response::from_parts(head, StreamBody::new(chunks.map_ok(Frame::data).boxed()))
}

fn whole(head: Parts, body: Bytes) -> Reply {
    streamed(head, stream::iter([Ok(body)]))
}

/// The first half, and once that has been sent, a closed connection.
fn broken_off(chunk: &Bytes) -> impl Stream<Item = Result<Bytes>> + use<> {
    let failure = stream::once(sleep(Duration::from_millis(5))).map(|()| Err(anyhow!("broken off")));
    stream::iter([Ok(chunk.slice(..chunk.len() / 2))]).chain(failure)
}

fn status(code: u16) -> Value {
    json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": "an injected fault"})
}

fn refusal(code: u16) -> Result<Reply> {
    own_reply(code, &status(code))
}

fn own_reply(code: u16, body: &Value) -> Result<Reply> {
    let head = Response::builder().status(code).header(header::CONTENT_TYPE, "application/json").body(())?;
    Ok(whole(head.into_parts().0, format!("{body}\n").into()))
}
