//! A work that carries a whole environment to a cluster, as OCM's ManifestWork does.

use serde_json::{Value, json};
use yurt_api::{Key, Kind, Meta, json};
use yurt_runtime::{Change, Route, Subject};

use super::{Outbox, Pass, Progress, State, condition};
use crate::{
    api::{EngineName, Env},
    marks,
    render::Rendered,
    step::Step,
};

/// OCM's hub refuses more. Karmada has no limit of its own short of etcd's.
pub(super) const MAX_MANIFEST_BYTES: usize = 512_000;

pub(super) struct Works<'a> {
    pub(super) pass: Pass<'a>,
    pub(super) engine: EngineName,
    pub(super) kind: &'static Kind,
    pub(super) route: Route,
    /// What stands before a cluster's name in the name of its namespace.
    pub(super) prefix: &'static str,
}

/// A work that exists.
pub(super) struct Existing<'w> {
    pub(super) meta: &'w Meta,
    pub(super) digest: &'w str,
    pub(super) progress: Progress,
}

impl Works<'_> {
    pub(super) fn key(&self, env: &Env, cluster: &str) -> Key {
        Key::new(&format!("{}{cluster}", self.prefix), &self.pass.work_name(env))
    }

    pub(super) fn is_ours(&self, meta: &Meta) -> bool {
        marks::owner(meta, marks::OWNER) == Some(self.pass.binding.as_str())
    }

    pub(super) fn object(&self, env: &Env, cluster: &str, manifests: &[Value]) -> Value {
        let key = self.key(env, cluster);
        let mut work = json!({
            "apiVersion": self.kind.api_version(),
            "kind": self.kind.name,
            "metadata": {"name": key.name(), "namespace": key.namespace(), "annotations": {marks::ENV: env.name}},
            "spec": {"workload": {"manifests": manifests}},
        });
        marks::mark(&mut work, marks::OWNER, self.pass.binding);
        work
    }

    /// `authorised` gives the whole work, and is asked only if it must be written.
    pub(super) fn deliver(
        &self,
        (env, key): (&Env, &Key),
        existing: Option<Existing<'_>>,
        rendered: &Rendered,
        outbox: &mut Outbox,
        authorised: impl FnOnce() -> Step<Value>,
    ) -> Step<Progress> {
        if rendered.bytes > MAX_MANIFEST_BYTES {
            return Err(format!(
                "its objects take {} bytes, and a work holds {MAX_MANIFEST_BYTES}; split the application",
                rendered.bytes
            )
            .into());
        }
        outbox.claim(self.engine, key.as_str(), &env.name)?;
        let reason = format!("environment {} of {} goes there", env.name, self.pass.binding);
        let change = match existing {
            Some(existing) if !self.is_ours(existing.meta) => {
                return Err(marks::foreign(format_args!("{} {key}", self.kind)).into());
            }
            Some(existing) if existing.meta.terminating => {
                return Ok(Progress {
                    message: "the last work is still being deleted".into(),
                    ..Progress::of(State::Pending)
                });
            }
            Some(existing) if existing.digest == rendered.digest => return Ok(existing.progress),
            Some(existing) => Change::merge(Subject::new(self.kind, existing.meta), authorised()?, reason),
            None => Change::create(self.kind, authorised()?, reason),
        };
        outbox.deliveries.push(change.via(&self.route));
        Ok(self.pass.refusal(self.kind, key).unwrap_or_else(|| Progress::of(State::Pending)))
    }

    /// A work that is being deleted counts as gone: its cluster may stay offline for ever.
    pub(super) fn withdraw<'m>(
        &self,
        works: impl Iterator<Item = &'m Meta>,
        outbox: &mut Outbox,
        authorise: impl Fn(&str) -> Step<()>,
    ) -> Step<bool> {
        let (mut had_any, mut refusal) = (false, None);
        for meta in works.filter(|meta| self.is_ours(meta) && !meta.terminating) {
            had_any = true;
            let env = meta.annotations.get(marks::ENV).unwrap_or_default();
            let cluster = meta.namespace().strip_prefix(self.prefix).unwrap_or_default();
            if outbox.is_claimed(self.engine, meta.key.to_string()) || outbox.is_spared(self.engine, env, cluster) {
                continue;
            }
            match authorise(cluster) {
                Ok(()) => {
                    let reason = format!("{} no longer delivers there", self.pass.binding);
                    outbox.withdrawals.push(Change::delete(Subject::new(self.kind, meta), reason).via(&self.route));
                }
                Err(halt) => refusal = refusal.or(Some(halt)),
            }
        }
        refusal.map_or(Ok(had_any), Err)
    }
}

/// The message of the condition `name`, if it has the status that means failure.
pub(super) fn complaint(work: &Value, name: &str, bad: &str) -> Option<String> {
    let found = condition(work, name);
    let message = || yurt_redact::refusal(json::text(&found["message"]), Some(work));
    (found["status"] == bad).then(|| format!("{name} is {bad}: {}", message()))
}
