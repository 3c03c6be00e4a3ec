//! Pulls a workload's next images onto its nodes, with no agent there and whatever the images hold.
//!
//! Each node gets one pod, in which every image is a container whose command does not exist (`template`). The kubelet
//! pulls the images, fails to start them, and reports an `imageID` for each (`pod`) or why it has none (`problem`). The
//! pod has then ended, so it holds no CPU, memory or address. Its dead containers keep the images from being collected.
//!
//! ```text
//! let pulls = pre_puller.of(view, KIND, &workload.meta);
//! let decision = rollout.decide(&RolloutWorkload { pulled: &|at| pulls.evidence(&site(at)), .. }, ..);
//! pulls.keep(decision.pulls.iter().copied().map(site), &mut plan)?;
//! ```
//!
//! `site` says which nodes need a pod, `workload_pulls` reads and writes one workload's pods, and `pre_puller` has the
//! watches and rights. Image preheating builds its pod from `puller` too. `helper_resources` sizes all such pods.

mod helper_resources;
mod pod;
mod pre_puller;
mod problem;
pub mod puller;
mod site;
mod template;
#[cfg(feature = "testing")]
pub mod testing;
mod workload_pulls;

pub use helper_resources::HelperPodResources;
pub use pod::has_every_image;
pub use pre_puller::PrePuller;
pub use site::PullSite;
pub use template::{PullTemplate, is_pull_pod};
pub use workload_pulls::WorkloadPulls;
