//! Writes Events from a bounded queue, so that they never hold up the work that they describe.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use jiff::Timestamp;
use tokio::sync::mpsc;
use yurt_api::kind::EVENT;

use super::{ChangeSink, QueryReader, Writer};
use crate::{Change, Event, client::ApiError, fetch::ApiQuery, metrics};

const CAPACITY: usize = 1024;

struct QueuedEvent {
    source: &'static str,
    event: Event,
    at: Timestamp,
    lasting: bool,
}

#[derive(Clone)]
pub(crate) struct Recorder {
    queue: mpsc::Sender<QueuedEvent>,
    /// Those in the queue, and the one that is being written.
    pending: Arc<AtomicUsize>,
}

impl Recorder {
    /// The future writes the Events.
    pub(crate) fn new(writer: Writer) -> (Self, impl Future<Output = ()>) {
        let (sender, mut entries) = mpsc::channel::<QueuedEvent>(CAPACITY);
        let pending = Arc::new(AtomicUsize::new(0));
        let recorder = Self { queue: sender, pending: pending.clone() };
        let drain = async move {
            while let Some(entry) = entries.recv().await {
                if let Err(error) = store(&entry, &writer).await {
                    tracing::debug!(reason = entry.event.reason.name, %error, "cannot record an Event");
                }
                pending.fetch_sub(1, Ordering::SeqCst);
            }
        };
        (recorder, drain)
    }

    /// How many Events are not yet written.
    pub(crate) fn pending(&self) -> usize {
        self.pending.load(Ordering::SeqCst)
    }

    /// Records something that just happened.
    pub(crate) fn announce(&self, source: &'static str, event: Event) {
        self.offer(QueuedEvent { source, event, at: Timestamp::now(), lasting: false });
    }

    /// Records a lasting fact, unless the cluster already has it from before a restart.
    pub(crate) fn notice(&self, source: &'static str, event: Event) {
        self.offer(QueuedEvent { source, event, at: Timestamp::now(), lasting: true });
    }

    fn offer(&self, entry: QueuedEvent) {
        let QueuedEvent { source, event, .. } = &entry;
        metrics::EVENTS.with_label_values(&[source, event.severity(), event.reason.name]).inc();
        tracing::info!(controller = source, object = %event.subject, reason = event.reason.name, "{}", event.message);
        self.pending.fetch_add(1, Ordering::SeqCst);
        if self.queue.try_send(entry).is_err() {
            self.pending.fetch_sub(1, Ordering::SeqCst);
            metrics::EVENTS_DROPPED.inc();
        }
    }
}

async fn store(entry: &QueuedEvent, writer: &Writer) -> Result<(), ApiError> {
    let key = entry.event.key(&if entry.lasting { String::new() } else { entry.at.to_string() });
    if entry.lasting {
        writer.take_turn().await;
        if !writer.read(&ApiQuery::Get(EVENT, key.clone())).await?.is_empty() {
            return Ok(());
        }
    }
    let object = entry.event.to_object(&key, entry.source, entry.at);
    writer.write(&Change::create(EVENT, object, entry.event.reason.name)).await.map(drop)
}
