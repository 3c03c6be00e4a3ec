//! Keeps one Deployment or StatefulSet in each chosen pool, for YurtAppSets and YurtAppDaemons. Both are an [`App`] here.
//!
//! ```text
//! App ─► RevisionTemplate ─► RenderSummary of each pool ─► the rollout's moves ─► Rendering ─► the smallest write
//! ```
//!
//! [`sync`] makes the plan. It finds the app's own objects (`claim`, `assign`), stores the spec as a revision (`history`),
//! works out what each pool has (`inspect`, `evidence`) and should have (`renderer`, `render`), asks the rollout which
//! pools move, and writes those (`create`, `write`) and the pods that pull images ahead (`pulls`).
//! It returns an [`AppState`], from which a controller makes its status.
//! [`admission`] renders in the same way, to refuse a spec that could not be written.
//!
//! A workload is never compared with its rendering, because the API server fills in defaults and people scale it. A label
//! says what was last applied (`last_applied`), and only a difference from that is written. Of its live pod template only
//! a digest is cached, which tells whether someone has edited it.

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
mod pulls;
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
pub use declare::{AppCaches, declare};
pub use sync::sync;
