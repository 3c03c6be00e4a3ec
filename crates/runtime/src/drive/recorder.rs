//! Writes Events from a bounded queue, so that they never hold up the work that they describe.

use jiff::Timestamp;
use tokio::sync::mpsc;
use yurt_api::kind::EVENT;

use super::{Reader, Sink, Writer};
use crate::{Change, Event, client::ApiError, metrics, view::Query};

const CAPACITY: usize = 1024;

struct Entry {
    source: &'static str,
    event: Event,
    at: Timestamp,
    lasting: bool,
}

#[derive(Clone)]
pub(crate) struct Recorder(mpsc::Sender<Entry>);

impl Recorder {
    /// The future writes the Events.
    pub(crate) fn new(writer: Writer) -> (Self, impl Future<Output = ()>) {
        let (sender, mut entries) = mpsc::channel::<Entry>(CAPACITY);
        let drain = async move {
            while let Some(entry) = entries.recv().await {
                if let Err(error) = store(&entry, &writer).await {
                    tracing::debug!(reason = entry.event.reason.name, %error, "cannot record an Event");
                }
            }
        };
        (Self(sender), drain)
    }

    /// Records something that just happened.
    pub(crate) fn announce(&self, source: &'static str, event: Event) {
        self.offer(Entry { source, event, at: Timestamp::now(), lasting: false });
    }

    /// Records a lasting fact, unless the cluster already has it from before a restart.
    pub(crate) fn notice(&self, source: &'static str, event: Event) {
        self.offer(Entry { source, event, at: Timestamp::now(), lasting: true });
    }

    fn offer(&self, entry: Entry) {
        let Entry { source, event, .. } = &entry;
        metrics::EVENTS.with_label_values(&[source, event.severity(), event.reason.name]).inc();
        tracing::info!(controller = source, object = %event.subject, reason = event.reason.name, "{}", event.message);
        if self.0.try_send(entry).is_err() {
            metrics::EVENTS_DROPPED.inc();
        }
    }
}

async fn store(entry: &Entry, writer: &Writer) -> Result<(), ApiError> {
    let key = entry.event.key(&if entry.lasting { String::new() } else { entry.at.to_string() });
    if entry.lasting {
        writer.take_turn().await;
        if !writer.read(&Query::Get(EVENT, key.clone())).await?.is_empty() {
            return Ok(());
        }
    }
    let object = entry.event.to_object(&key, entry.source, entry.at);
    writer.write(&Change::create(EVENT, object, entry.event.reason.name)).await.map(drop)
}
