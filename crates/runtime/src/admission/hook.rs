//! One webhook: its entry in a configuration, and how its handler is run.

use anyhow::Result;
use serde::de::DeserializeOwned;
use yurt_api::{DecodeError, Kind, Record, kind};

use super::{
    AdmissionRequest, AdmissionResponse, Operation, ReviewClient,
    warning::{ObjectEdit, WarningCheck},
};
use crate::{
    View, Watch,
    cache::{Cache, WatchSource},
    reconcile::{self, QueryReader},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdmissionPhase {
    Mutating,
    Validating,
}

/// The webhook configuration that holds the hooks of one phase.
pub fn configuration(phase: AdmissionPhase) -> (&'static Kind, &'static str) {
    match phase {
        AdmissionPhase::Mutating => (kind::MUTATING_WEBHOOKS, "yurt-manager-mutating-webhook-configuration"),
        AdmissionPhase::Validating => (kind::VALIDATING_WEBHOOKS, "yurt-manager-validating-webhook-configuration"),
    }
}

type Handler = Box<dyn Fn(&AdmissionRequest, &View<'_>) -> Result<AdmissionResponse> + Send + Sync>;

/// One entry of a webhook configuration, and the function behind it.
pub struct Hook {
    pub phase: AdmissionPhase,
    pub name: &'static str,
    pub path: &'static str,
    pub kind: &'static Kind,
    pub operations: &'static [Operation],
    /// The part of the kind that it judges instead of the object itself, such as `status`.
    pub subresource: Option<&'static str>,
    /// CEL that is true for the requests that are worth a call. Only newer API servers are given it.
    pub match_condition: Option<String>,
    pub(crate) sources: Vec<WatchSource>,
    handler: Handler,
    warning_checks: Vec<WarningCheck>,
    guarded_annotation: Option<&'static str>,
}

impl Hook {
    /// The phase is that of the path, which starts with `/mutate-` or `/validate-`.
    pub fn new(
        name: &'static str,
        path: &'static str,
        kind: &'static Kind,
        operations: &'static [Operation],
        handler: impl Fn(&AdmissionRequest, &View<'_>) -> Result<AdmissionResponse> + Send + Sync + 'static,
    ) -> Self {
        let phase = if path.starts_with("/mutate-") { AdmissionPhase::Mutating } else { AdmissionPhase::Validating };
        let handler = Box::new(handler);
        let (sources, warning_checks) = (Vec::new(), Vec::new());
        Self {
            phase,
            name,
            path,
            kind,
            operations,
            subresource: None,
            match_condition: None,
            guarded_annotation: None,
            sources,
            handler,
            warning_checks,
        }
    }

    pub fn on(self, subresource: &'static str) -> Self {
        Self { subresource: Some(subresource), ..self }
    }

    /// The handler must admit whatever `condition` would have kept from it.
    pub fn only_if(self, condition: String) -> Self {
        Self { match_condition: Some(condition), ..self }
    }

    /// The resource as a webhook's rule spells it.
    pub fn resource(&self) -> String {
        self.subresource.map_or_else(|| self.kind.plural.to_owned(), |part| format!("{}/{part}", self.kind.plural))
    }

    /// Adds warnings to the requests that the handler admits. `check` can neither refuse nor fetch, and is ignored if
    /// it reads a kind that is not cached whole.
    pub fn warns<B: DeserializeOwned>(
        mut self,
        check: impl Fn(&ObjectEdit<B>, &View<'_>) -> Vec<String> + Send + Sync + 'static,
    ) -> Self {
        self.warning_checks.push(WarningCheck::new(check));
        self
    }

    /// Caches a kind for the handler. Hooks answer before caches have synced; see [`View::is_synced`].
    pub fn reads<R: Record>(mut self, watch: Watch<R>) -> Self {
        self.sources.push(watch.into());
        self
    }

    /// Names an annotation that only the handler may change, so not an update that is too broken to reach it.
    pub fn guards(self, annotation: &'static str) -> Self {
        Self { guarded_annotation: Some(annotation), ..self }
    }

    /// A hook on a built-in kind admits the request unchanged when it cannot decide or cannot be reached.
    pub fn fails_open(&self) -> bool {
        self.kind.is_built_in()
    }

    /// Runs the handler for a caller of the webhook port, fetching what it asks for. Dry runs are left to the server.
    pub async fn judge(
        &self,
        request: &AdmissionRequest,
        cache: &Cache,
        client: &ReviewClient,
    ) -> Result<AdmissionResponse> {
        let reader = client.reader();
        let verdict = self.judge_with(request, cache, &reader, jiff::Timestamp::now()).await;
        reader.finish()?;
        verdict
    }

    /// The same through any reader and at any time, for the simulator.
    pub async fn judge_with<R: QueryReader>(
        &self,
        request: &AdmissionRequest,
        cache: &Cache,
        reader: &R,
        now: jiff::Timestamp,
    ) -> Result<AdmissionResponse> {
        let decision = match request.check_extent() {
            Ok(()) => reconcile::decide(cache, reader, now, &[], |view| (self.handler)(request, view)).await,
            Err(excess) => Err(excess.into()),
        };
        let verdict = decision.and_then(|decision| {
            // The server has decoded a built-in kind before it asks.
            if !self.kind.is_built_in() {
                request.check_shapes(&decision.result.patch)?;
            }
            Ok(decision.result)
        });
        match verdict {
            Ok(verdict) if verdict.refusal.is_some() => Ok(verdict),
            Ok(verdict) => {
                let checks = self.warning_checks.iter();
                Ok(verdict.with_warnings(checks.flat_map(|check| check.run(request, cache, now, R::ANSWERS_ANYONE))))
            }
            Err(error) if self.fails_open() => Err(error),
            Err(error) => error.downcast::<DecodeError>().map(|unreadable| {
                // An object that was stored unreadable must be able to lose its finalizers.
                if request.keeps_body() && self.guarded_annotation.is_none_or(|key| request.keeps_annotation(key)) {
                    AdmissionResponse::admit().with_warnings([unreadable.to_string()])
                } else {
                    AdmissionResponse::invalid([unreadable.into()])
                }
            }),
        }
    }
}
