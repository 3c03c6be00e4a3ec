//! A Service's PoolServices. Each is a live load balancer, so one that exists is repaired and never replaced.

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::json;
use yurt_api::{
    Index, Key, Labels, Meta, Object, Owner,
    keys::{BUCKET_POOL, POOL_SERVICE_MANAGED_BY, POOL_SERVICE_NAME},
    kind::SERVICE,
    names,
    nodepool::{self, NodePool},
    poolservice::{self, PoolService},
};
use yurt_kubernetes::cached::service::Service;
use yurt_runtime::{Change, Controller, Event, Plan, View};

use crate::{LoadBalancerSetController, reasons};

pub(crate) type CachedPoolService = Arc<Object<PoolService>>;

pub(crate) static BY_SERVICE: Index<PoolService> =
    Index::of_metadata(|child| labelled_parent(child).map(|key| key.as_str().into()).into_iter().collect());

fn is_managed(child: &Meta) -> bool {
    child.labels.get(POOL_SERVICE_MANAGED_BY) == Some(LoadBalancerSetController::NAME)
}

/// The Service that a managed PoolService's labels name, if they agree with its name.
fn labelled_parent(child: &Meta) -> Option<Key> {
    let (service, pool) = (child.labels.get(POOL_SERVICE_NAME)?, child.labels.get(BUCKET_POOL)?);
    (is_managed(child) && child.name() == format!("{service}-{pool}")).then(|| Key::new(child.namespace(), service))
}

/// Every Service that could want this name: `a-b-c` may belong to `a` or to `a-b`.
pub(crate) fn possible_parents(child: &Meta) -> impl Iterator<Item = Key> {
    child.name().match_indices('-').map(|(end, _)| Key::new(child.namespace(), &child.name()[..end]))
}

/// The existing Service that has a PoolService: by owner UID or, failing that, by labels.
fn holder(child: &Meta, view: &View<'_>) -> Option<Key> {
    let by_uid = child.owners.iter().filter(|owner| owner.is_a(SERVICE)).find_map(|owner| {
        view.get::<Service>(Key::new(child.namespace(), &owner.name)).filter(|service| owner.is(&service.meta))
    });
    by_uid.or_else(|| view.get::<Service>(labelled_parent(child)?)).map(|service| service.meta.key.clone())
}

pub(crate) fn own(service: &Object<Service>, view: &View<'_>) -> Vec<CachedPoolService> {
    let mut children = view.find_in(service.meta.namespace(), &BY_SERVICE, &service.meta.key);
    children.retain(|child| holder(&child.meta, view).as_ref() == Some(&service.meta.key));
    children
}

/// The writes that leave one PoolService for each of `pools`. One whose labels must be restored is added to `own`.
pub(crate) fn align(
    service: &Object<Service>,
    pools: &[Arc<Object<NodePool>>],
    own: &mut Vec<CachedPoolService>,
    view: &View<'_>,
    plan: &mut Plan,
) -> Vec<Change> {
    let (mut changes, mut wanted) = (Vec::new(), BTreeSet::new());
    for pool in pools {
        let (name, pool_name) = (service.meta.name(), pool.meta.name());
        if names::check_label_value(pool_name).is_err() {
            let message =
                format!("NodePool {pool_name} gets no PoolService: its name must fit in the 63 characters of a label");
            plan.warn(service, reasons::INVALID_NODE_POOL_NAME, message);
            continue;
        }
        let key = Key::new(service.meta.namespace(), &format!("{name}-{pool_name}"));
        let ownership = PoolServiceOwnership::new(service, pool);
        match view.get::<PoolService>(&key) {
            None => changes.push(ownership.create(&key, service)),
            Some(child) if !is_managed(&child.meta) => {
                let message = format!(
                    "Service {name} needs this name for pool {pool_name}; delete this PoolService, or hand it over with \
                     the label {POOL_SERVICE_MANAGED_BY}={}",
                    LoadBalancerSetController::NAME
                );
                plan.warn(&child, reasons::MANAGED_CONFLICT, message);
            }
            Some(child) => {
                if let Some(other) = holder(&child.meta, view).filter(|holder| *holder != service.meta.key) {
                    let message = format!(
                        "Service {name} needs the name {} for pool {pool_name}, but Service {} has it; rename one of them",
                        key.name(),
                        other.name()
                    );
                    plan.warn(&child, reasons::MANAGED_CONFLICT, &message);
                    plan.warn(service, reasons::MANAGED_CONFLICT, message);
                } else {
                    changes.extend(ownership.restore(&child));
                    own.push(child);
                }
            }
        }
        wanted.insert(key);
    }
    own.sort_by(|a, b| a.meta.key.cmp(&b.meta.key));
    own.dedup_by(|a, b| a.meta.key == b.meta.key);

    let surplus = own.iter().filter(|child| !child.meta.terminating && !wanted.contains(&child.meta.key));
    changes.extend(surplus.map(|child| Change::delete(child, "its Service no longer selects its pool")));
    changes
}

/// What ties a PoolService to its Service and pool.
struct PoolServiceOwnership {
    labels: Labels,
    owners: [Owner; 2],
}

impl PoolServiceOwnership {
    fn new(service: &Object<Service>, pool: &Object<NodePool>) -> Self {
        Self {
            labels: Labels::from_iter([
                (POOL_SERVICE_NAME, service.meta.name()),
                (BUCKET_POOL, pool.meta.name()),
                (POOL_SERVICE_MANAGED_BY, LoadBalancerSetController::NAME),
            ]),
            owners: [
                Owner::controlling(SERVICE, &service.meta),
                Owner { block_owner_deletion: true, ..Owner::new(nodepool::KIND, &pool.meta) },
            ],
        }
    }

    fn create(&self, key: &Key, service: &Service) -> Change {
        let metadata = ObjectMeta {
            namespace: Some(key.namespace().into()),
            name: Some(key.name().into()),
            labels: Some(self.labels.iter().map(|(key, value)| (key.into(), value.into())).collect()),
            owner_references: Some(self.owners.iter().cloned().map(Into::into).collect()),
            ..Default::default()
        };
        let spec = poolservice::Spec {
            load_balancer_class: service.spec.load_balancer_class.as_deref().unwrap_or_default().into(),
        };
        let child = json!({"metadata": metadata, "spec": spec});
        Change::create(poolservice::KIND, child, "its Service selects its pool")
    }

    fn restore(&self, child: &CachedPoolService) -> Option<Change> {
        let live = &child.meta;
        let is_intact = self.labels.iter().all(|(key, value)| live.labels.get(key) == Some(value))
            && self.owners.iter().all(|wanted| live.owners.iter().any(|owner| owner.uid == wanted.uid));
        if is_intact || live.terminating {
            return None;
        }
        let others = live.owners.iter().filter(|owner| !owner.is_a(SERVICE) && !owner.is_a(nodepool::KIND));
        // An object has one controller.
        let others = others.map(|owner| Owner { controller: false, ..owner.clone() });
        let owners: Vec<Owner> = self.owners.iter().cloned().chain(others).collect();
        let patch = json!({"metadata": {"labels": self.labels, "ownerReferences": owners}});
        let event =
            Event::warning(child, reasons::MODIFIED, "Its labels or owners were changed, and have been restored");
        Some(Change::merge(child, patch, "its labels or owners were changed").announce(event))
    }
}
