//! Admission in the overlay.

use std::cell::RefCell;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use yurt_api::{Key, Kind};

use super::{Overlay, at_once, session::Session};
use crate::{
    Subject,
    admission::{Operation, Phase, Request, Verdict},
};

impl Overlay {
    /// Creates or replaces an object as `user`, through the hooks. The verdict holds any refusal, the warnings, and the
    /// dry runs, which only a real server can answer.
    pub fn submit(&mut self, user: &str, kind: &'static Kind, mut object: Value) -> Result<Verdict> {
        let key = Subject::of_json(kind, &object).key;
        let operation = if self.get(kind, key.as_str()).is_some() { Operation::Update } else { Operation::Create };
        let verdict = self.admit(user, operation, kind, &key, &mut object)?;
        if verdict.refusal.is_none() {
            self.put(kind, object);
        }
        Ok(verdict)
    }

    /// Deletes an object as `user`, through the hooks.
    pub fn submit_deletion(&mut self, user: &str, kind: &'static Kind, key: &str) -> Result<Verdict> {
        let verdict = self.admit(user, Operation::Delete, kind, &Key::cluster(key), &mut Value::Null)?;
        if verdict.refusal.is_none() {
            self.delete(kind, key);
        }
        Ok(verdict)
    }

    fn admit(
        &mut self,
        user: &str,
        operation: Operation,
        kind: &'static Kind,
        key: &Key,
        object: &mut Value,
    ) -> Result<Verdict> {
        let old = self.get(kind, key.as_str()).cloned();
        let mut all = Verdict::admit();
        for phase in [Phase::Mutating, Phase::Validating] {
            for controller in &self.controllers {
                let hooks = controller.declaration.hooks.iter();
                for hook in hooks
                    .filter(|hook| (hook.phase, hook.kind) == (phase, kind) && hook.operations.contains(&operation))
                {
                    let review = json!({
                        "operation": operation,
                        "name": key.name(),
                        "namespace": key.namespace(),
                        "userInfo": {"username": user},
                        "object": object,
                        "oldObject": old,
                    });
                    let request: Request = serde_json::from_str(&review.to_string())?;
                    let objects = RefCell::new(&mut self.objects);
                    let session = Session {
                        server: &self.server,
                        controller,
                        objects,
                        refuser: None,
                        now: self.now,
                        applied: RefCell::default(),
                    };
                    let verdict = at_once(hook.judge_with(&request, &self.cache, &session, self.now))?
                        .with_context(|| format!("{} failed", hook.name))?;
                    json_patch::patch(object, &verdict.patch)?;
                    all.patch.0.extend(verdict.patch.0);
                    all = Verdict {
                        refusal: verdict.refusal,
                        ..all.with_warnings(verdict.warnings).if_creatable(verdict.dry_runs)
                    };
                    if all.refusal.is_some() {
                        return Ok(all);
                    }
                }
            }
        }
        Ok(all)
    }
}
