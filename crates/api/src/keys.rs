//! Labels and annotations that more than one controller, or another program, reads.

/// On a node: the pool that it belongs to.
pub const NODE_POOL: &str = "apps.openyurt.io/nodepool";
/// On a node: the older way to ask for a pool. Admission copies it to [`NODE_POOL`].
pub const DESIRED_NODE_POOL: &str = "apps.openyurt.io/desired-nodepool";
/// On a node: `true` once it runs yurthub.
pub const EDGE_WORKER: &str = "openyurt.io/is-edge-worker";
/// A label on the nodes of a host-network pool, and an annotation on such a pool in v1alpha1.
pub const HOST_NETWORK: &str = "nodepool.openyurt.io/hostnetwork";
/// On a node: what its pool last gave it, as JSON.
pub const POOL_ATTRIBUTES: &str = "nodepool.openyurt.io/previous-attributes";
/// On a pool: its type in lower case.
pub const POOL_TYPE: &str = "nodepool.openyurt.io/type";
/// On a bucket: its pool. yurthub selects by it.
pub const BUCKET_POOL: &str = "openyurt.io/pool-name";
/// On a DaemonSet: how this manager upgrades its pods.
pub const UPDATE_STRATEGY: &str = "apps.openyurt.io/update-strategy";
/// kubectl's copy of the whole object: large, and for a Secret as secret as the rest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The prefix of every key that upstream does not have.
pub const FLEET_PREFIX: &str = "fleet.yurtmanager.io/";
