//! A YurtAppSet or a YurtAppDaemon, in the terms that they share.

use std::{borrow::Cow, sync::Arc};

use serde_json::json;
use yurt_api::{
    Kind, Labels, Meta, Object, Record,
    field::FieldError,
    json,
    keys::{REF_YURTAPPSET, RENDERED},
    nodepool::NodePool,
    selector::LabelSelector,
    yurtappdaemon::{self, YurtAppDaemon},
    yurtappset::{self, CommonStatus, ObjectTemplate, WorkloadSpec, YurtAppSet},
};
use yurt_kubernetes::selector::Selector;
use yurt_runtime::{ObjectRef, View};

use crate::topology::{self, TopologyEntry};

/// A kind that runs a workload in each of some pools.
pub trait AppKind: Record {
    fn app(object: &Object<Self>) -> App<'_>;
    /// Whether it wants a workload in this pool.
    fn chooses(&self, pool: &Meta) -> bool;
}

pub struct App<'a> {
    pub(crate) kind: &'static Kind,
    pub(crate) meta: &'a Meta,
    pub(crate) workload: Cow<'a, WorkloadSpec>,
    /// Selects its workloads and revisions.
    pub(crate) selector: LabelSelector,
    pub(crate) pools: &'a [String],
    pub(crate) pool_selector: Option<&'a LabelSelector>,
    pub(crate) history_limit: Option<i32>,
    pub(crate) status: &'a CommonStatus,
}

pub(crate) fn is_chosen(names: &[String], selector: Option<&LabelSelector>, pool: &Meta) -> bool {
    names.iter().any(|name| name == pool.name()) || selector.is_some_and(|selector| selector.matches(&pool.labels))
}

impl AppKind for YurtAppSet {
    fn app(set: &Object<Self>) -> App<'_> {
        let match_labels = [(REF_YURTAPPSET.to_owned(), set.meta.name().to_owned())].into();
        App {
            kind: Self::KIND,
            meta: &set.meta,
            workload: Cow::Borrowed(&set.spec.workload),
            selector: LabelSelector { match_labels, ..LabelSelector::default() },
            pools: &set.spec.pools,
            pool_selector: set.spec.nodepool_selector.as_ref(),
            history_limit: set.spec.revision_history_limit,
            status: &set.status.common,
        }
    }

    fn chooses(&self, pool: &Meta) -> bool {
        is_chosen(&self.spec.pools, self.spec.nodepool_selector.as_ref(), pool)
    }
}

impl AppKind for YurtAppDaemon {
    fn app(daemon: &Object<Self>) -> App<'_> {
        let mut templates = daemon.spec.workload_template.clone();
        // Admission copies it too, but a daemon may have been stored while no webhook served it.
        for template in templates.deployment_template.iter_mut().chain(&mut templates.stateful_set_template) {
            json::object_at(&mut template.spec, &[]).insert("selector".into(), json!(daemon.spec.selector));
        }
        App {
            kind: Self::KIND,
            meta: &daemon.meta,
            workload: Cow::Owned(WorkloadSpec { workload_template: templates, workload_tweaks: Vec::new() }),
            selector: daemon.spec.selector.clone(),
            pools: &[],
            pool_selector: daemon.spec.nodepool_selector.as_ref(),
            history_limit: daemon.spec.revision_history_limit,
            status: &daemon.status.common,
        }
    }

    fn chooses(&self, pool: &Meta) -> bool {
        is_chosen(&[], self.spec.nodepool_selector.as_ref(), pool)
    }
}

impl App<'_> {
    pub(crate) fn is_daemon(&self) -> bool {
        self.kind == yurtappdaemon::KIND
    }

    pub(crate) fn subject(&self) -> ObjectRef {
        ObjectRef::new(self.kind, self.meta)
    }

    /// The kind of its workloads, the path of the template in the object, and the template.
    pub fn template(&self) -> Result<(&'static Kind, String, &ObjectTemplate), FieldError> {
        template_in(&self.workload, self.is_daemon())
    }

    pub(crate) fn topology(&self) -> Vec<TopologyEntry> {
        if self.is_daemon() { Vec::new() } else { topology::entries_of(self.meta) }
    }

    /// The labels that each of its workloads must have.
    pub(crate) fn selected_labels(&self) -> Labels {
        self.selector.match_labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect()
    }

    /// Finds the faults that would make it look as if fewer workloads were wanted, or more were its own.
    pub(crate) fn check(&self) -> Result<(), FieldError> {
        self.template()?;
        if self.is_daemon() {
            self.selector.check("spec.selector")?;
            if self.selector == LabelSelector::default() {
                return Err(FieldError::new("spec.selector", "give the labels of the workloads and their pods"));
            }
        }
        self.check_pool_selector()?;
        self.workload.workload_tweaks.iter().enumerate().try_for_each(|(index, tweak)| {
            let check = |selector: &LabelSelector| selector.check(&format!("{}.nodepoolSelector", tweak_path(index)));
            tweak.nodepool_selector.as_ref().map_or(Ok(()), check)
        })
    }

    pub(crate) fn check_pool_selector(&self) -> Result<(), FieldError> {
        match self.pool_selector {
            Some(selector) => selector.check("spec.nodepoolSelector"),
            None if self.is_daemon() => Err(FieldError::new("spec.nodepoolSelector", "give one; {} selects all")),
            None => Ok(()),
        }
    }

    /// The pools that it wants a workload in, by name.
    pub(crate) fn chosen_pools(&self, view: &View<'_>) -> Vec<Arc<Object<NodePool>>> {
        let mut pools: Vec<Arc<Object<NodePool>>> = self.pools.iter().filter_map(|name| view.get(name)).collect();
        if let Some(selector) = self.pool_selector {
            pools.extend(view.list_where::<NodePool>(|pool| selector.matches(&pool.labels)));
        }
        if !self.pools.is_empty() {
            pools.sort_by(|a, b| a.meta.key.cmp(&b.meta.key));
            pools.dedup_by(|a, b| a.meta.key == b.meta.key);
        }
        pools
    }

    /// Whether a child was made for a v1alpha1 set, which did not put its name on its children, and is still as it was.
    pub(crate) fn is_legacy(&self, child: &Meta) -> bool {
        let old_version = yurtappset::KIND.api_version_at("v1alpha1");
        !self.is_daemon()
            && !child.labels.contains(REF_YURTAPPSET)
            && !child.labels.contains(RENDERED)
            && child.controller().is_some_and(|owner| owner.api_version == old_version)
    }
}

/// See [`App::template`].
pub(crate) fn template_in(
    workload: &WorkloadSpec,
    is_daemon: bool,
) -> Result<(&'static Kind, String, &ObjectTemplate), FieldError> {
    let path = if is_daemon { "spec.workloadTemplate" } else { "spec.workload.workloadTemplate" };
    let chosen = workload.workload_template.chosen();
    let (kind, field, template) = chosen
        .ok_or_else(|| FieldError::new(path, "give exactly one of deploymentTemplate and statefulSetTemplate"))?;
    Ok((kind, format!("{path}.{field}"), template))
}

pub(crate) fn tweak_path(index: usize) -> String {
    format!("spec.workload.workloadTweaks[{index}]")
}
