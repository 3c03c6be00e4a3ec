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
pub mod immutable;
pub mod overrider;
pub mod reasons;
pub mod revision;
pub mod unknown_fields;

mod app;
mod assign;
mod claim;
mod create;
mod declare;
mod deferral;
mod evidence;
mod given;
mod history;
mod inspect;
mod leftovers;
mod render;
mod renderer;
mod report;
mod revision_template;
mod revision_writes;
mod site;
mod stuck_pods;
mod sync;
mod topology;
mod wording;
mod workload;
mod write;

pub use app::{App, Application};
pub use declare::declare;
pub use renderer::RenderCache;
pub use report::{Report, Summary};
pub use sync::sync;
