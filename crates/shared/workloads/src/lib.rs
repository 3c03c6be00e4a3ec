//! One Deployment or StatefulSet in each pool: what YurtAppSet and YurtAppDaemon have in common.
//!
//! ```text
//! App ─► RevisionTemplate ─► Outline (shared by like pools) ─► the rollout's moves ─► Rendering ─► the least write
//! ```
//!
//! A workload is never compared with its rendering, because the API server fills in defaults and people scale it. A label
//! says what it was last given, and only a difference from that is written. Of its live pod template only a digest is
//! cached, which tells whether it has drifted.
//!
//! [`revision`] also serves the controllers of DaemonSets and static pods.

pub mod admission;
pub mod checks;
pub mod immutable;
pub mod overrider;
pub mod reasons;
pub mod revision;
pub mod status_rows;
pub mod unknown_fields;

mod app;
mod app_state;
mod assign;
mod claim;
mod create;
mod declare;
mod deferral;
mod evidence;
mod history;
mod inspect;
mod last_applied;
mod leftovers;
mod refusal_wording;
mod render;
mod renderer;
mod revision_template;
mod revision_writes;
mod site_workload;
mod stuck_pods;
mod sync;
mod topology;
mod workload;
mod write;

pub use app::{App, AppKind};
pub use app_state::{AppState, WorkloadState};
pub use declare::declare;
pub use renderer::RenderCache;
pub use sync::sync;
