//! One watch: its objects, and how far it has got.

use std::any::{Any, TypeId};

use jiff::Timestamp;
use tokio::{sync::watch, time::Instant};
use yurt_api::{Key, Kind, Meta, Record, Uid};

use super::{Selection, Store, WatchSource, store::AnyStore};

/// Why a watch has no complete picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncObstacle {
    /// The first list has not finished. A reconciler is also told this until a broken watch has caught up.
    Listing,
    /// The cluster does not serve the kind: its CRD is missing.
    NotServed,
    /// We may not list or watch the kind.
    Forbidden,
}

impl SyncObstacle {
    /// A metric's label.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Listing => "Listing",
            Self::NotServed => "MissingCRD",
            Self::Forbidden => "Forbidden",
        }
    }

    /// The cause and its cure.
    pub fn explain(self, kind: &Kind) -> String {
        let resource = kind.resource();
        match self {
            Self::Listing => format!("{resource} have not been listed yet"),
            Self::NotServed => format!("the cluster does not serve {resource} in {}; install its CRD", kind.version),
            Self::Forbidden => format!("we may not list and watch {resource}; apply `yurt-manager manifests`"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct InformerProgress {
    pub obstacle: Option<SyncObstacle>,
    /// Every change up to this `resourceVersion` is in the store.
    pub(crate) position: u64,
    /// How many readable objects the store had at that position.
    pub(crate) objects: usize,
    /// When the last complete list was asked for.
    pub(crate) listed_at: Option<Instant>,
    /// Since when the store has followed the server. `None` from a break until that has been made up for.
    pub(crate) unbroken_since: Option<Instant>,
    /// Since when the watch has followed the server without an error.
    pub connected_since: Option<Timestamp>,
    /// The `x` of Kubernetes 1.x, as of the last list. An upgraded server makes its watchers list again.
    pub server_minor: Option<u32>,
}

impl InformerProgress {
    pub(super) const UNLISTED: Self = Self {
        obstacle: Some(SyncObstacle::Listing),
        position: 0,
        objects: 0,
        listed_at: None,
        unbroken_since: None,
        connected_since: None,
        server_minor: None,
    };
}

/// Proof of one write, to wait for in the cache.
#[derive(Debug)]
pub(crate) struct WriteReceipt {
    pub(crate) kind: &'static Kind,
    pub(crate) key: Key,
    /// The object as the server returned it, if it lives on.
    pub(crate) stored: Option<Meta>,
    /// The object that was asked to go.
    pub(crate) deleted: Option<Uid>,
    pub(crate) at: Instant,
}

pub struct Informer {
    pub kind: &'static Kind,
    pub(crate) record: TypeId,
    pub selection: Selection,
    pub(super) prerequisite: Option<TypeId>,
    pub(super) protobuf: Option<yurt_api::protobuf::Message>,
    pub store: Box<dyn AnyStore>,
    pub progress: watch::Sender<InformerProgress>,
}

impl Informer {
    pub(super) fn new(source: &WatchSource, store: Box<dyn AnyStore>) -> Self {
        let &WatchSource { kind, record, protobuf, prerequisite, .. } = source;
        Self {
            kind,
            record,
            selection: source.selection.clone(),
            prerequisite,
            protobuf,
            store,
            progress: watch::Sender::new(InformerProgress::UNLISTED),
        }
    }

    pub(crate) fn serves(&self, source: &WatchSource) -> bool {
        self.record == source.record && self.selection == source.selection
    }

    pub(crate) fn typed<R: Record>(&self) -> Option<&Store<R>> {
        (self.store.as_ref() as &dyn Any).downcast_ref()
    }

    pub(crate) fn obstacle(&self) -> Option<SyncObstacle> {
        self.progress.borrow().obstacle
    }

    /// Resolves once it has seen the write, or with `until_break` once it has lost the server.
    pub(super) async fn catch_up(&self, receipt: &WriteReceipt, until_break: bool) {
        let is_over = |progress: &InformerProgress| {
            self.has_seen(receipt, progress) || (until_break && progress.connected_since.is_none())
        };
        // The sender lives as long as `self`, so this cannot fail.
        drop(self.progress.subscribe().wait_for(is_over).await);
    }

    fn has_seen(&self, receipt: &WriteReceipt, progress: &InformerProgress) -> bool {
        let cached = self.store.uid_of(&receipt.key);
        let relisted = progress.listed_at.is_some_and(|listed_at| listed_at > receipt.at);
        let gone = receipt.deleted.is_some_and(|deleted| cached != Some(deleted));
        let reported = receipt.stored.as_ref().is_some_and(|stored| {
            progress.position >= stored.version || (cached.is_none() && !self.selection.selects(stored))
        });
        // A watch that is held up will list before anyone reads it.
        relisted || gone || reported || progress.obstacle.is_some()
    }
}
