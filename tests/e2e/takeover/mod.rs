//! Taking over from OpenYurt, and going back.
//!
//! [`live`] does it with upstream's own chart and binary. [`recorded`] needs neither: it starts from the objects that
//! upstream made in such a run.

mod edits;
mod fleet;
mod forecast;
mod live;
mod recorded;
mod state;

use serde_json::Value;
use yurt_testbed::{Cluster, Resource};

use crate::chart::takeover::HOME;

const SHOP: &str = "default";
/// With it, a node needs no lifecycle controller before it gets pods.
pub(crate) const NO_TAINT_ON_NEW_NODES: &str = "--disable-admission-plugins=TaintNodesByCondition";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum UpstreamRelease {
    V1_4,
    V1_6,
    V1_7,
}

impl UpstreamRelease {
    fn tag(self) -> &'static str {
        match self {
            Self::V1_4 => "v1.4.4",
            Self::V1_6 => "v1.6.1",
            Self::V1_7 => "v1.7.0",
        }
    }

    /// Its chart's default, which the upgrade keeps.
    fn controllers(self) -> &'static str {
        if self == Self::V1_4 { "*" } else { "-nodelifecycle,*" }
    }

    fn pools(self, cluster: &Cluster) -> Resource {
        if self == Self::V1_7 { cluster.pools() } else { cluster.api("apps.openyurt.io/v1beta1", "nodepools") }
    }

    fn sets(self, cluster: &Cluster) -> Resource {
        let version = if self == Self::V1_4 { "apps.openyurt.io/v1alpha1" } else { "apps.openyurt.io/v1beta1" };
        in_shop(cluster, version, "yurtappsets")
    }

    fn platforms(self, cluster: &Cluster) -> Resource {
        let version = if self == Self::V1_4 { "iot.openyurt.io/v1alpha2" } else { "iot.openyurt.io/v1beta1" };
        in_shop(cluster, version, "platformadmins")
    }
}

fn in_shop(cluster: &Cluster, version: &str, plural: &str) -> Resource {
    cluster.api(version, plural).within(SHOP)
}

fn apps(cluster: &Cluster, plural: &str) -> Resource {
    in_shop(cluster, "apps.openyurt.io/v1alpha1", plural)
}

fn gateways(cluster: &Cluster) -> Resource {
    cluster.api("raven.openyurt.io/v1beta1", "gateways")
}

fn pods_of(cluster: &Cluster, app: &str) -> Resource {
    cluster.pods(SHOP).labelled(&format!("app={app}"))
}

pub(crate) fn is_ready(pod: &Value) -> bool {
    yurt_testbed::condition(pod, "Ready")["status"] == "True" && pod["metadata"]["deletionTimestamp"].is_null()
}
