//! What a controller is, and the machinery that runs one.
//!
//! ```text
//! watch → decode → cache and indexes → keys → plan (pure) → writer → API server
//! ```
//!
//! A [`Controller`] returns a [`Declaration`]: its [`Reconciler`]s, admission [`Hook`]s and the [`Grant`]s they need.
//! A reconciler [`Watch`]es some kinds, maps each change to the keys that it concerns, and turns a key and a read-only
//! [`View`] into a [`Plan`]. The [`Manager`] carries plans out against an API server while it leads; the [`Simulator`]
//! carries the same plans out in memory.

pub mod admission;
pub mod cache;
pub mod client;
pub mod diagnostics;
pub mod drive;
pub mod flags;
pub mod inquiry;
pub mod installation;
pub mod leader;
pub mod metrics;
pub mod reasons;

mod change;
mod declare;
mod event;
mod field_check;
mod manager;
mod plan;
mod probe;
mod read_only_cache;
mod review_client;
mod route;
mod view;
mod warning;

pub use admission::Hook;
pub use cache::Selection;
pub use change::{Change, ObjectRef, Patch, WriteAction};
pub use declare::{
    Controller, ControllerRole, CustomKinds, Declaration, Delta, EnabledController, Enqueue, Gauge, GaugeSample, Grant,
    ManagerSettings, Reconciler, Registration, SERVICE_ACCOUNT, Verb, Watch, checks, status_rows,
};
pub use drive::{Panicked, RateLimit, SweepSummary, Writer};
pub use event::Event;
pub use field_check::FieldCheck;
pub use inquiry::FetchResult;
pub use manager::{ConversionGate, Manager, OwnUser};
pub use plan::{Plan, Wait, WriteFailure};
pub use probe::{ChangeProbe, SharedChangeProbe};
pub use read_only_cache::{CacheOutage, ReadOnlyCache};
pub use review_client::{ReviewClient, Throttled};
pub use route::RequestRoute;
pub use view::{ApiQuery, FetchPending, View};
pub use warning::ObjectEdit;
