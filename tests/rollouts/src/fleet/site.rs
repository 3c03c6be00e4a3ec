//! What a site should run, what it does run, and what the manager does to it.

use serde_json::Value;
use yurt_api::{
    json::items,
    kind::{DEPLOYMENT, POD, STATEFUL_SET},
};
use yurt_simulator::AppliedWrite;

use super::{
    SimulatedFleet, StatefulSetStrategy, WorkloadKind,
    spec::{SELECTED, TAINT},
};
use crate::kubernetes::{
    daemon_set, holds, image_of, image_pulls::is_pull_pod, pool_of, replicas_of, site_of, stateful_set, static_pod,
};

/// All that the tests vary in what a site is given, apart from replicas.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PodContent {
    pub(crate) image: String,
    pub(crate) tolerant: bool,
    pub(crate) strategy: StatefulSetStrategy,
}

impl PodContent {
    pub(super) fn of_pod(pod: &Value) -> Self {
        let tolerant = items(&pod["spec"]["tolerations"]).iter().any(|toleration| toleration["key"] == TAINT);
        Self { image: image_of(pod).into(), tolerant, strategy: StatefulSetStrategy::RollingUpdate }
    }

    pub(crate) fn has_same_pods(&self, other: &Self) -> bool {
        (&self.image, self.tolerant) == (&other.image, other.tolerant)
    }

    fn of_workload(workload: &Value) -> Self {
        let strategy = match &workload["spec"]["updateStrategy"] {
            strategy if strategy["type"] == "OnDelete" => StatefulSetStrategy::OnDelete,
            strategy if strategy["rollingUpdate"]["partition"] == 1 => StatefulSetStrategy::Partition,
            _ => StatefulSetStrategy::RollingUpdate,
        };
        Self { strategy, ..Self::of_pod(&workload["spec"]["template"]) }
    }
}

/// One pool's workload or one node's pod, as it is now.
#[derive(Clone, Debug)]
pub(crate) struct ObservedSite {
    pub(crate) name: String,
    pub(crate) online: bool,
    /// `None` if the workload does not select its pool.
    pub(crate) desired: Option<PodContent>,
    /// The live template, or what a worker is installing. `None` if there is no workload or pod.
    pub(crate) live: Option<PodContent>,
    pub(crate) replicas: usize,
    pub(crate) pod_images: Vec<String>,
    /// It has as many pods as it asks for, all of the live template and ready.
    pub(crate) rolled_out: bool,
}

impl ObservedSite {
    pub(crate) fn pool(&self) -> &str {
        pool_of(&self.name)
    }

    /// The image of which it is evidence now.
    pub(crate) fn available_image(&self) -> Option<&str> {
        let live = self.live.as_ref().filter(|_| self.online && self.rolled_out && self.replicas > 0)?;
        Some(&live.image)
    }

    pub(crate) fn desires(&self, image: &str) -> bool {
        self.desired.as_ref().is_some_and(|content| content.image == image)
    }

    pub(crate) fn has(&self, image: &str) -> bool {
        self.live.as_ref().is_some_and(|content| content.image == image)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum SiteWrite {
    /// A site that ran nothing gets its first content.
    Create {
        site: String,
        content: PodContent,
    },
    Update {
        site: String,
        content: PodContent,
    },
    Remove {
        site: String,
    },
    /// A StatefulSet's pod is deleted.
    DeletePod {
        site: String,
        was_ready: bool,
    },
}

impl SiteWrite {
    pub(crate) fn site(&self) -> &str {
        let (Self::Create { site, .. }
        | Self::Update { site, .. }
        | Self::Remove { site }
        | Self::DeletePod { site, .. }) = self;
        site
    }
}

impl SimulatedFleet {
    pub(crate) fn sites(&self) -> Vec<ObservedSite> {
        self.pools.keys().flat_map(|pool| self.sites_in(pool)).map(|name| self.site(&name)).collect()
    }

    /// The first site of a pool.
    pub(crate) fn site_in(&self, pool: &str) -> ObservedSite {
        self.site(&self.sites_in(pool)[0])
    }

    /// Each pool that has a workload, as `pool=image`.
    pub(crate) fn images(&self) -> String {
        let images = self.pools.keys().filter_map(|pool| Some(format!("{pool}={}", self.site_in(pool).live?.image)));
        images.collect::<Vec<_>>().join(" ")
    }

    /// The pool's Deployment or StatefulSet.
    pub(crate) fn workload_in(&self, pool: &str) -> Option<&Value> {
        [DEPLOYMENT, STATEFUL_SET].iter().flat_map(|kind| self.cluster.list(kind)).find(|it| site_of(it) == pool)
    }

    /// Kubernetes has seen the last write to the site's workload, if it has one.
    pub(crate) fn is_observed(&self, site: &ObservedSite) -> bool {
        self.workload_in(&site.name).is_none_or(|it| it["status"]["observedGeneration"] == it["metadata"]["generation"])
    }

    pub(crate) fn desired_replicas(&self, pool: &str) -> Option<usize> {
        self.spec.lab_replicas.filter(|_| pool == "lab").or(self.spec.replicas)
    }

    fn desired(&self, name: &str) -> Option<PodContent> {
        let (pool, spec) = (&self.pools[name], &self.spec);
        let content = PodContent {
            image: spec.next_image.as_ref().filter(|_| pool.next).unwrap_or(&spec.image).clone(),
            tolerant: spec.tolerant_pool.as_deref() == Some(name),
            strategy: spec.strategy,
        };
        (self.workload.is_per_node() || (pool.selected && spec.selector == SELECTED)).then_some(content)
    }

    fn site(&self, name: &str) -> ObservedSite {
        let (mut live, mut replicas) = (None, 1);
        // Each pod's image, and whether it is of the live template and ready.
        let mut pods: Vec<(&str, bool)> = Vec::new();
        if self.workload.is_per_node() {
            let pod = self.cluster.get(POD, &daemon_set::pod_key(name));
            let worker = (self.workload == WorkloadKind::StaticSet).then(|| static_pod::worker_on(&self.cluster, name));
            let arriving = worker.flatten().and_then(|worker| static_pod::mounted_manifest(&self.cluster, worker));
            live = arriving.as_ref().or(pod).map(PodContent::of_pod);
            pods.extend(pod.map(|pod| (image_of(pod), holds(pod, "Ready") && arriving.is_none())));
        } else if let Some(workload) = self.workload_in(name) {
            (live, replicas) = (Some(PodContent::of_workload(workload)), replicas_of(workload));
            if self.workload == WorkloadKind::StatefulSets {
                let revision = stateful_set::update_revision(workload);
                let is_good = |pod: &Value| holds(pod, "Ready") && stateful_set::revision_of(pod) == revision;
                let all = stateful_set::pods(&self.cluster, workload);
                pods.extend(all.into_iter().map(|pod| (image_of(pod), is_good(pod))));
            } else {
                let (all, template) = (self.kubernetes.deployments.pods(workload), &workload["spec"]["template"]);
                pods.extend(all.iter().map(|pod| (image_of(&pod.template), pod.ready && pod.template == *template)));
            }
        }
        ObservedSite {
            name: name.into(),
            online: self.kubernetes.kubelets.is_online(name),
            desired: self.desired(pool_of(name)),
            live,
            replicas,
            pod_images: pods.iter().map(|(image, _)| (*image).into()).collect(),
            rolled_out: pods.len() == replicas && pods.iter().all(|(_, is_good)| *is_good),
        }
    }

    /// What a write of the manager means for a site, if anything.
    pub(super) fn site_write(&self, write: &AppliedWrite) -> Option<SiteWrite> {
        let (kind, before, after) = (write.change.subject.kind, write.before.as_ref(), write.after.as_ref());
        let site = site_of(after.or(before)?).to_owned();
        if kind == DEPLOYMENT || kind == STATEFUL_SET {
            return match (before.map(PodContent::of_workload), after.map(PodContent::of_workload)) {
                (_, None) => Some(SiteWrite::Remove { site }),
                (None, Some(content)) => Some(SiteWrite::Create { site, content }),
                (Some(old), Some(content)) => (old != content).then_some(SiteWrite::Update { site, content }),
            };
        }
        match (self.workload, before, after) {
            _ if kind != POD || after.or(before).is_some_and(is_pull_pod) => None,
            (WorkloadKind::StatefulSets, Some(pod), None) => {
                Some(SiteWrite::DeletePod { site, was_ready: holds(pod, "Ready") })
            }
            (WorkloadKind::DaemonSet, Some(_), None) => {
                Some(SiteWrite::Update { site, content: PodContent::of_pod(&self.object()["spec"]["template"]) })
            }
            (WorkloadKind::StaticSet, None, Some(worker)) => {
                let manifest = static_pod::mounted_manifest(&self.cluster, worker).expect("a worker has a manifest");
                Some(SiteWrite::Update { site, content: PodContent::of_pod(&manifest) })
            }
            _ => None,
        }
    }
}
