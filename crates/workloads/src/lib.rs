//! One Deployment or StatefulSet in each pool: what YurtAppSet and YurtAppDaemon have in common.
//!
//! ```text
//! App ─► Blueprint (a revision) ─► Rendering (for one pool) ─► Mark (its digests) ─► the least write
//! ```
//!
//! A workload is never compared with its rendering, because the API server fills in defaults and people scale it. Its
//! mark says what it was last given, and only a difference from that is written. So no pod template is cached.
//!
//! [`content`] and [`revision`] also serve the controllers of DaemonSets and static pods.

pub mod admission;
pub mod content;
pub mod overrider;
pub mod revision;

mod app;
mod blueprint;
mod claim;
mod declare;
mod history;
mod mark;
mod render;
mod report;
mod slot;
mod sync;
mod workload;
mod write;

pub use app::{App, Application};
pub use declare::declare;
pub use report::{Report, Summary};
pub use sync::sync;
