//! What a controller is, and the machinery that runs one.
//!
//! ```text
//! watch → decode → cache and indexes → keys → plan (pure) → writer → API server
//! ```
//!
//! A [`Controller`] returns a [`Declaration`]: its [`Reconciler`]s, admission [`Hook`]s and the [`Grant`]s they need.
//! A reconciler [`Watch`]es some kinds, maps each change to the keys that it concerns, and turns a key and a read-only
//! [`View`] into a [`Plan`]. The [`Manager`] carries plans out against an API server while it leads.
//!
//! What a controller's author uses is at the root of this crate and in [`admission`]. The rest is the machinery:
//!
//! - [`client`] talks to the API server, and [`cache`] keeps one informer for each watch.
//! - `reconcile` queues keys, runs planners and sends their writes, and `fetch` gets what a planner needs beyond the cache.
//! - [`leader`] decides which replica may write, and `manager` starts all of these.
//! - [`simulation`] is what the simulator needs to run the same planners in memory.

pub mod admission;
pub mod cache;
pub mod client;
pub mod diagnostics;
pub mod discovery;
pub mod flags;
pub mod installation;
pub mod leader;
pub mod metrics;
pub mod reasons;
pub mod simulation;

mod change;
mod declare;
mod event;
mod fetch;
mod manager;
mod plan;
mod probe;
mod read_only_cache;
mod reconcile;
mod route;
mod view;

pub use admission::{Hook, field_check::FieldCheck, warning::ObjectEdit};
pub use cache::Selection;
pub use change::{Change, ObjectRef, Patch, WriteAction};
pub use declare::{
    Controller, ControllerRole, CustomKinds, Declaration, Delta, EnabledController, Enqueue, Gauge, GaugeSample, Grant,
    ManagerSettings, Reconciler, Registration, SERVICE_ACCOUNT, UserRole, Verb, Watch, checks, status_rows,
};
pub use event::Event;
pub use fetch::{FetchPending, FetchResult};
pub use manager::{ConversionGate, Manager, OwnUser};
pub use plan::{Plan, Wait, WriteFailure};
pub use probe::{ChangeProbe, SharedChangeProbe};
pub use read_only_cache::{CacheOutage, ReadOnlyCache};
pub use reconcile::{Panicked, RateLimit, SweepSummary, Writer};
pub use route::RequestRoute;
pub use view::View;
