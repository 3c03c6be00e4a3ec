//! The writes that make one cluster's Works what the environments want. Each Work gets at most one.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};
use yurt_api::{Key, envbinding::EngineName, keys::WORK_DIGEST};
use yurt_runtime::{Change, ObjectRef};

use super::{
    WORK,
    manifest::{self, ApplyStage},
    stored::{self, StoredWork, StoredWorks, WorkHolder},
    wanted::{WantedObject, WantedObjects},
};
use crate::{
    engine::{
        PlannedWrites,
        work::{self, WorkSpec},
    },
    error::PlanResult,
};

/// Karmada removes a Work's object from the cluster only while this holds the Work back.
const FINALIZER: &str = "karmada.io/execution-controller";

pub(super) enum WorkWrite {
    /// If the server refuses it, its environment's status says so.
    Delivery(Change),
    /// If the server refuses it, the binding's conditions say so.
    Withdrawal(Change),
}

pub(super) struct MemberCluster<'m, 'a> {
    pub(super) binding: &'m Key,
    pub(super) name: &'m str,
    pub(super) works: &'m StoredWorks<'a>,
    pub(super) wanted: &'m WantedObjects,
    pub(super) planned: &'m PlannedWrites,
}

/// A new Work, less its digest.
pub(super) fn work(key: &Key, holders: &[WorkHolder], manifest: Value) -> Value {
    let metadata = ObjectMeta {
        name: Some(key.name().into()),
        namespace: Some(key.namespace().into()),
        finalizers: Some(vec![FINALIZER.into()]),
        ..stored::metadata(holders)
    };
    work::object(WORK, metadata, WorkSpec::of(&[manifest]))
}

impl MemberCluster<'_, '_> {
    pub(super) fn writes(&self) -> PlanResult<Vec<WorkWrite>> {
        let bundles: Vec<_> = self.works.bundles(self.name).iter().map(|bundle| self.split(bundle)).collect();
        let mut writes = Vec::new();
        for want in self.wanted.objects.values() {
            writes.extend(match self.works.at(&want.key)? {
                Some(work) => self.update(&work, Some(want)),
                None => self.create(want),
            });
        }
        for work in self.works.singles(self.name) {
            if !work.manifests().any(|(identity, _)| self.wanted.objects.contains_key(identity)) {
                writes.extend(self.update(work, None));
            }
        }
        for change in bundles {
            writes.extend(change?.map(WorkWrite::Withdrawal));
        }
        Ok(writes)
    }

    fn holder(&self, env: &str) -> WorkHolder {
        WorkHolder { binding: self.binding.to_string(), env: env.to_owned() }
    }

    fn reason(&self, want: &WantedObject) -> String {
        format!("environment {} of {} goes there", want.envs.join(", "), self.binding)
    }

    fn create(&self, want: &WantedObject) -> Option<WorkWrite> {
        (!want.must_wait && self.bundles_refer_to(want)).then(|| {
            let holders: Vec<WorkHolder> = want.envs.iter().map(|env| self.holder(env)).collect();
            let mut work = work(&want.key, &holders, want.manifest.for_work(&want.key));
            work["metadata"]["annotations"][WORK_DIGEST] = json!(want.manifest.digest);
            WorkWrite::Delivery(Change::create(WORK, work, self.reason(want)))
        })
    }

    fn update(&self, work: &StoredWork<'_>, want: Option<&WantedObject>) -> Option<WorkWrite> {
        if work.meta.terminating || work.holders.is_empty() || want.is_some_and(|want| want.must_wait) {
            return None;
        }
        let (subject, holders) = (ObjectRef::new(WORK, &work.meta), self.holders(work, want));
        let gone = || format!("{} no longer delivers it there", self.binding);
        let Some(first) = holders.first() else {
            // Another binding may have joined since the Work was read.
            return Some(WorkWrite::Withdrawal(Change::delete_if_unchanged(subject, gone())));
        };
        let mut patch = json!({"metadata": stored::metadata(&holders)});
        let decides = |want: &&WantedObject| want.envs.iter().any(|env| self.holder(env) == *first);
        match want.filter(decides).filter(|want| want.manifest.digest != work.digest()) {
            Some(WantedObject { manifest, key, .. }) => {
                patch["metadata"]["annotations"][WORK_DIGEST] = json!(manifest.digest);
                patch["spec"] = json!(WorkSpec::of(&[manifest.for_work(key)]));
            }
            None if holders == work.holders => return None,
            None => {}
        }
        Some(match want {
            Some(want) => WorkWrite::Delivery(Change::merge(subject, patch, self.reason(want))),
            None => WorkWrite::Withdrawal(Change::merge(subject, patch, gone())),
        })
    }

    /// Who holds a Work from now on. Those who stay keep their order, so the content is never decided by a newcomer.
    fn holders(&self, work: &StoredWork<'_>, want: Option<&WantedObject>) -> Vec<WorkHolder> {
        let is_in_use = want.is_none() && work.manifests().any(|(_, manifest)| self.contains_what_stays(manifest));
        let reserver = work.manifests().find_map(|(identity, _)| self.wanted.reserved.get(identity));
        let envs = want.map_or(&[][..], |want| &want.envs);
        let stays = |holder: &&WorkHolder| match want {
            _ if holder.binding != self.binding.as_str() => true,
            Some(_) => envs.contains(&holder.env) || self.is_kept(&holder.env),
            None => is_in_use || self.withdraws_nothing(&holder.env),
        };
        let mut holders: Vec<WorkHolder> = work.holders.iter().filter(stays).cloned().collect();
        for env in envs.iter().chain(reserver.filter(|_| holders.is_empty() && envs.is_empty())) {
            let holder = self.holder(env);
            if !holders.contains(&holder) {
                holders.push(holder);
            }
        }
        holders
    }

    pub(super) fn is_kept(&self, env: &str) -> bool {
        self.planned.is_kept(EngineName::Karmada, env, self.name)
    }

    pub(super) fn withdraws_nothing(&self, env: &str) -> bool {
        self.is_kept(env) || self.wanted.unfinished.contains(env)
    }

    /// Whether `object` is a Namespace or CRD that would take something with it that the binding still delivers.
    pub(super) fn contains_what_stays(&self, object: &Value) -> bool {
        let is_kept = |holder: &WorkHolder| holder.binding == self.binding.as_str() && self.is_kept(&holder.env);
        let kept = self.works.held(self.name).filter(|work| work.holders.iter().any(is_kept));
        let wanted = self.wanted.objects.values().map(|want| &want.manifest.object);
        let mut staying = wanted.chain(kept.flat_map(|work| work.manifests().map(|(_, manifest)| manifest)));
        ApplyStage::of(object) == ApplyStage::Container && staying.any(|other| manifest::contains(object, other))
    }
}
