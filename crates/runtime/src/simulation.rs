//! The parts of the runtime that `yurt-simulator` puts together over objects in memory. Controllers use none of them.
//!
//! The simulator runs the manager's own code for caching, planning and ordering writes, so that a test or `plan` sees
//! what a cluster would. It replaces only the I/O:
//!
//! | The manager | The simulator |
//! |---|---|
//! | fills each [`Informer`] from a watch | puts objects into its [`AnyStore`], and sets its [`InformerProgress`] |
//! | queues the keys of each [`CacheChange`] | calls [`crate::Reconciler::keys_for`] and [`crate::Reconciler::replay`] itself |
//! | answers an [`ApiQuery`] with a request | passes its own [`QueryReader`] to [`plan_for`] and [`crate::Hook::judge_with`] |
//! | sends a plan through a [`crate::Writer`] | passes its own [`ChangeSink`] to [`execute`] |

use serde_json::Value;
use yurt_api::{Key, Kind};

pub use crate::{
    cache::{
        event::{CacheChange, CacheEvent},
        informer::{Informer, InformerProgress},
        store::{AnyStore, StoredVersion},
    },
    fetch::{ACCESS_REVIEW, ApiQuery, PlannerTask, previewed_apply, previewed_patch},
    reconcile::{ChangeSender, ChangeSink, Decision, ExecutionReport, QueryReader, execute, plan_for},
};

/// One object before and after any number of simulated writes.
pub struct ObjectChange {
    pub kind: &'static Kind,
    pub key: Key,
    pub before: Option<Value>,
    pub after: Option<Value>,
}
