//! Applies our CRDs. They are never part of a Helm release, whose rollback could delete them with every object.

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tokio::{runtime::Handle, sync::Notify, time::sleep};
use yurt_api::{
    Key, Kind,
    crd::{CustomKind, without_status_default},
    json::merge_diff,
    kind::CUSTOM_RESOURCE_DEFINITION as CRD,
};
use yurt_runtime::{
    Change, ConversionGate, FetchPending, Grant, ObjectRef, Plan, RateLimit, Selection, Verb, View, Writer,
    cache::Cache, client::ApiClient, leader::Leadership,
};

use super::{
    WebhookService,
    definition::{self, NewVersions},
    dependents::{self, Dependents, Withdrawal},
};

/// The first Kubernetes minor version in which a CRD's version can be deprecated.
const DEPRECATIONS_SINCE: u32 = 19;
const ATTEMPTS: usize = 60;
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(250);
const UPSTREAM_CHECK: Duration = Duration::from_secs(3);
/// Kubernetes itself gives its API servers this long to notice a changed CRD.
const PROPAGATION: Duration = Duration::from_secs(5);
const MOST_OBJECTS: usize = 50_000;
const WRITES: NonZeroU32 = NonZeroU32::MIN.saturating_add(49);

/// The CRDs of some kinds, in one cluster. Every step is safe to repeat, and to run from several replicas at once.
pub struct Crds {
    kinds: Vec<&'static CustomKind>,
    /// The names of those that run.
    controllers: Vec<&'static str>,
    service: WebhookService,
    api: ApiClient,
    writer: Writer,
}

/// How far [`Crds::apply`] got.
#[derive(Debug, PartialEq, Eq)]
pub enum CrdUpgrade {
    Fully,
    /// New API versions are not served while this pod of upstream's answers conversions.
    WaitingFor(String),
}

impl Crds {
    pub fn new(
        api: ApiClient,
        kinds: impl IntoIterator<Item = &'static CustomKind>,
        controllers: Vec<&'static str>,
        service: WebhookService,
    ) -> Self {
        let mut kinds: Vec<_> = kinds.into_iter().collect();
        kinds.sort_by_key(|custom| custom.kind);
        kinds.dedup_by_key(|custom| custom.kind);
        let limit = RateLimit { per_second: WRITES, burst: WRITES };
        let gate = Arc::new(ConversionGate::new(&kinds));
        let writer = Writer::new("crds", api.clone(), Leadership::unlimited(), limit).behind(gate);
        Self { kinds, controllers, service, api, writer }
    }

    /// What applying one kind needs, beside [`WebhookService::grants`]. Moving storage is for an admin.
    pub fn grants(custom: &CustomKind) -> [Grant; 2] {
        let name = custom.kind.resource();
        [Grant::new(&[Verb::Get], CRD).named(&name), Grant::create_by_name(CRD, &name)]
    }

    /// What [withdrawing](Self::withdraw) one kind needs, beside the rights over its dependents.
    pub fn withdrawal_grants(custom: &CustomKind) -> Vec<Grant> {
        let crd = Grant::new(&[Verb::Get, Verb::Patch], CRD).named(&custom.kind.resource());
        // Rewriting old objects takes the same rights as the gate that those writes pass.
        [vec![crd], ConversionGate::grants(custom)].concat()
    }

    /// Creates and upgrades the CRDs, and waits until they are established.
    pub async fn apply(&self) -> Result<CrdUpgrade> {
        let applied = self.upgrade().await?;
        if let CrdUpgrade::WaitingFor(pod) = &applied {
            tracing::info!(pod, "new API versions will be served once upstream's manager has stopped");
        }
        Ok(applied)
    }

    /// Goes on after [`Self::apply`] until nothing is held back.
    pub async fn finish(self, mut applied: CrdUpgrade) {
        while applied != CrdUpgrade::Fully {
            sleep(UPSTREAM_CHECK).await;
            match self.upgrade().await {
                Ok(now) => applied = now,
                Err(error) => tracing::warn!("{error:#}"),
            }
        }
    }

    /// Applies them again whenever the manager resumes after an uninstall that did not happen.
    pub async fn restore(self, resumptions: Arc<Notify>) {
        loop {
            resumptions.notified().await;
            while let Err(error) = self.apply().await {
                tracing::warn!("{error:#}");
                sleep(UPSTREAM_CHECK).await;
            }
        }
    }

    /// Prepares for a cluster without our controllers and conversion webhook: after an uninstall, or a rollback.
    pub async fn withdraw(&self, dependents: &[Dependents]) -> Result<()> {
        let mut withdrawals = Vec::new();
        for kind in self.converting() {
            self.rewrite_old_objects(kind).await?;
            let Some(live) = self.api.get(CRD, &Key::new("", &kind.resource())).await? else { continue };
            let crd = definition::withdrawn(&live);
            withdrawals.extend((crd != live).then_some(Withdrawal { kind, crd }));
        }
        if !withdrawals.is_empty() {
            for some in dependents {
                self.repoint(some, &withdrawals).await.context("cannot update the owners of the manager's objects")?;
            }
        }
        for Withdrawal { kind, .. } in withdrawals {
            self.edit(kind, definition::withdrawn, "nothing will convert to its newest versions").await?;
        }
        for custom in self.kinds.iter().filter(|custom| custom.reporter.is_some()) {
            let edit = |live: &Value| without_status_default(live.clone());
            self.edit(custom.kind, edit, "nothing will report whether its objects are ready").await?;
        }
        Ok(())
    }

    async fn repoint(&self, Dependents { kind, selection, .. }: &Dependents, withdrawals: &[Withdrawal]) -> Result<()> {
        let objects = match self.api.list(kind, selection, MOST_OBJECTS + 1).await {
            // An earlier run got as far as withdrawing this kind, and so was past this step.
            Err(error) if error.code == 404 => Vec::new(),
            other => other?,
        };
        ensure!(objects.len() <= MOST_OBJECTS, "cannot check more than {MOST_OBJECTS} {}", kind.resource());
        for change in objects.iter().filter_map(|object| dependents::repoint(kind, object, withdrawals)) {
            self.writer.reconcile(&Cache::new([]), |_| Ok((Plan::of(change.clone()), ()))).await?;
        }
        Ok(())
    }

    /// Stores every object in its kind's newest version, which an older upstream cannot read.
    pub async fn move_storage(&self) -> Result<()> {
        if let CrdUpgrade::WaitingFor(pod) = self.apply().await? {
            bail!("upstream's pod {pod} still answers conversions; finish the upgrade first");
        }
        for kind in self.converting() {
            self.edit(kind, |live| definition::storing(live, kind.version), "storage is being moved").await?;
        }
        sleep(PROPAGATION).await;
        for kind in self.converting() {
            self.rewrite_old_objects(kind).await?;
            let forget_old_versions = |crd: &Value| {
                let patch = json!({"status": {"storedVersions": [kind.version]}});
                Change::merge(ObjectRef::of_json(CRD, crd), patch, "every object was rewritten").on("status")
            };
            self.settle(|view| {
                let stale = fetch(view, kind)?.filter(|crd| definition::has_old_objects(crd));
                Ok((stale.map(forget_old_versions).map(Plan::of).unwrap_or_default(), ()))
            })
            .await?;
        }
        Ok(())
    }

    fn converting(&self) -> impl Iterator<Item = &'static Kind> {
        self.kinds.iter().filter(|custom| !custom.conversions.is_empty()).map(|custom| custom.kind)
    }

    async fn upgrade(&self) -> Result<CrdUpgrade> {
        self.settle(|view| self.plan_upgrade(view)).await.context("cannot apply the CRDs")
    }

    fn plan_upgrade(&self, view: &View<'_>) -> Result<(Plan, CrdUpgrade)> {
        let fetched: Vec<_> = self.kinds.iter().map(|custom| fetch(view, custom.kind)).collect();
        let live = fetched.into_iter().collect::<Result<Vec<_>, _>>()?;
        // Only a CRD that is to be created depends on the server's version.
        let server_minor = if live.contains(&None) { self.server_minor_version(view)? } else { None };
        let changes = |new_versions| {
            let mut plan = Plan::new();
            plan.then_all(self.kinds.iter().zip(&live).map(|(custom, live)| {
                let wanted = custom.definition_under(&self.controllers, &self.service.converter());
                match live {
                    Some(live) => patch(live, &definition::upgraded(live, &wanted, new_versions), "it is out of date"),
                    None => creation(definition::fresh(wanted, new_versions), server_minor),
                }
            }));
            plan
        };
        let (full, cautious) = (changes(NewVersions::Serve), changes(NewVersions::Hold));
        let upstream = if full == cautious { None } else { self.service.upstream_pod(view)? };
        let (plan, applied) =
            upstream.map_or((full, CrdUpgrade::Fully), |pod| (cautious, CrdUpgrade::WaitingFor(pod.into())));
        if plan.changes().next().is_none()
            && let Some(crd) = live.iter().flatten().find(|crd| !definition::is_established(crd))
        {
            bail!("{} is not established; its status says why", ObjectRef::of_json(CRD, crd));
        }
        Ok((plan, applied))
    }

    /// `None` if the server does not tell, since one that is away for a moment must not end the start.
    fn server_minor_version(&self, view: &View<'_>) -> Result<Option<u32>, FetchPending> {
        let api = self.api.clone();
        let ask = move || async move { api.server_minor_version().await.ok().flatten() };
        view.run_async("server version", &Handle::current(), ask).map(|minor| *minor)
    }

    async fn edit(&self, kind: &Kind, edit: impl Fn(&Value) -> Value, reason: &str) -> Result<()> {
        self.settle(|view| {
            let change = fetch(view, kind)?.map(|live| patch(live, &edit(live), reason));
            Ok((change.map(Plan::of).unwrap_or_default(), ()))
        })
        .await
    }

    /// Any write stores an object in the storage version. An empty one to `status` changes nothing else.
    async fn rewrite_old_objects(&self, kind: &'static Kind) -> Result<()> {
        let crd = self.api.get(CRD, &Key::new("", &kind.resource())).await?;
        if !crd.is_some_and(|crd| definition::has_old_objects(&crd) && definition::serves(&crd, kind.version)) {
            return Ok(());
        }
        let objects = self.api.list(kind, &Selection::all(), MOST_OBJECTS + 1).await;
        let objects = objects.with_context(|| format!("cannot list {}; is the manager running?", kind.resource()))?;
        ensure!(objects.len() <= MOST_OBJECTS, "cannot rewrite more than {MOST_OBJECTS} {}", kind.resource());
        for object in &objects {
            // Unguarded, and a miss is fine: whoever changed or deleted the object has done the job.
            let subject = ObjectRef { version: None, ..ObjectRef::of_json(kind, object) };
            let touch =
                Change::merge(subject, json!({"metadata": {}}), "it may be stored in an old version").on("status");
            self.writer.reconcile(&Cache::new([]), |_| Ok((Plan::of(touch.clone()), ()))).await?;
        }
        Ok(())
    }

    /// Plans and writes until a plan is empty. Failures are retried for a while: another replica may be racing us.
    async fn settle<T>(&self, planner: impl Fn(&View<'_>) -> Result<(Plan, T)>) -> Result<T> {
        let mut failure = anyhow::anyhow!("something keeps changing them back");
        for _ in 0..ATTEMPTS {
            match self.writer.reconcile(&Cache::new([]), &planner).await {
                Ok((result, false)) => return Ok(result),
                Ok(_) => {}
                Err(error) => failure = error,
            }
            sleep(BETWEEN_ATTEMPTS).await;
        }
        Err(failure)
    }
}

fn creation(crd: Value, server_minor: Option<u32>) -> Change {
    let is_old = server_minor.is_some_and(|minor| minor < DEPRECATIONS_SINCE);
    Change::create_by_name(CRD, if is_old { definition::without_deprecations(crd) } else { crd }, "it is missing")
}

fn fetch<'v>(view: &View<'v>, kind: &Kind) -> Result<Option<&'v Value>, FetchPending> {
    view.fetch(CRD, &Key::new("", &kind.resource()))
}

fn patch(live: &Value, edited: &Value, reason: &str) -> Change {
    Change::merge(ObjectRef::of_json(CRD, live), merge_diff(live, edited), reason)
}
