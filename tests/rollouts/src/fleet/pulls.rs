//! The images that sites pull ahead of their update.

use serde_json::Value;
use yurt_api::kind::POD;

use super::{ObservedSite, SimulatedFleet};
use crate::kubernetes::{image_pulls, site_of};

impl SimulatedFleet {
    /// No pull makes progress over a slow link.
    pub(crate) fn set_slow_link(&mut self, pool: &str, is_slow: bool) {
        let all = &mut self.kubernetes.pulls.slow_links;
        all.remove(pool);
        all.extend(is_slow.then(|| pool.into()));
    }

    /// The nodes that have a pull pod, finished or not.
    pub(crate) fn pulling_nodes(&self) -> Vec<&str> {
        self.pull_pods().map(site_of).collect()
    }

    pub(crate) fn has_pulled(&self, site: &ObservedSite, image: &str) -> bool {
        self.kubernetes.pulls.pulled.contains(&(self.node_of(&site.name), image.into()))
    }

    /// It has a pull pod that has not got its image.
    pub(crate) fn awaits_image(&self, site: &ObservedSite) -> bool {
        let node = self.node_of(&site.name);
        self.pull_pods().any(|pod| site_of(pod) == node && !image_pulls::has_pulled(pod))
    }

    /// Its pull pod says that the image does not exist.
    pub(crate) fn was_refused_image(&self, site: &ObservedSite) -> bool {
        let node = self.node_of(&site.name);
        self.pull_pods().any(|pod| site_of(pod) == node && pod["status"].to_string().contains("not found"))
    }

    fn pull_pods(&self) -> impl Iterator<Item = &Value> {
        self.cluster.list(POD).into_iter().filter(|pod| image_pulls::is_pull_pod(pod))
    }
}
