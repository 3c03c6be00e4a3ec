//! A simulator over a live cluster, to see what the controllers would do there.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use yurt_api::{Key, Kind, crd::CustomKind};

use super::{AppliedWrite, Simulator, live_cluster::LiveCluster, stored_object::StoredObject};
use yurt_runtime::{
    EnabledController, Event, RequestRoute, Selection,
    cache::SyncObstacle,
    client::{ApiClient, ApiError},
    discovery,
    reasons::UNREADABLE,
    simulation::ObjectChange,
};

/// Why a forecast may differ from what will happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum GapCause {
    /// A read failed.
    Unanswered,
    /// The caller may not read a kind.
    Forbidden,
    /// A controller lacks a kind that it watches.
    Skipped,
    /// A plan could not be made, or one of its writes was refused.
    Failing,
    /// A plan asked to be looked at again later.
    Timed,
    /// Only the API server could tell.
    Assumed,
    /// One of our kinds is served in older versions only.
    Converted,
    /// One of our kinds is not served at all.
    MissingDefinition,
}

/// Something that could not be foreseen, or not be read as the manager would read it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ForecastGap {
    pub cause: GapCause,
    #[serde(skip)]
    pub kind: Option<&'static Kind>,
    pub message: String,
}

impl Simulator {
    /// Lists what `controllers` watch; whatever else they ask for is read when they do. `namespace` is the manager's,
    /// and `custom` is every kind of ours.
    ///
    /// A kind that may not be read is no error: see [`Self::gaps`]. Over a live cluster, use the asynchronous methods.
    pub async fn load(
        controllers: Vec<EnabledController>,
        namespace: &str,
        custom: &[&'static CustomKind],
        api: &ApiClient,
    ) -> Result<Self> {
        let mut simulator = Self::new(controllers, Timestamp::now());
        simulator.server_minor = api.server_minor_version().await?;
        simulator.objects.originals = Some(BTreeMap::new());
        let live = LiveCluster::new(api.clone(), namespace, custom);

        // Two records of one kind share a list.
        let mut wanted: Vec<_> =
            simulator.cache.informers().map(|informer| (informer.kind, informer.selection.clone())).collect();
        wanted.sort();
        wanted.dedup();
        let (objects, own) = ((&mut simulator.objects).into(), RequestRoute::default());
        let lists = join_all(wanted.iter().map(|(kind, selection)| live.list(&own, kind, selection, &objects))).await;
        let mut obstacles = BTreeMap::new();
        for (watch, error) in wanted.iter().zip(lists).filter_map(|(watch, list)| Some((watch, list.err()?))) {
            let obstacle = match error.code {
                403 => SyncObstacle::Forbidden,
                404 => SyncObstacle::NotServed,
                _ => return Err(error).with_context(|| format!("cannot list {}", watch.0.resource())),
            };
            obstacles.insert(watch.clone(), (obstacle, error));
        }

        simulator.now = Timestamp::now();
        simulator.restart();
        for informer in simulator.cache.informers() {
            let Some((obstacle, error)) = obstacles.get(&(informer.kind, informer.selection.clone())) else { continue };
            informer.progress.send_modify(|progress| progress.obstacle = Some(*obstacle));
            if !simulator.cache.is_dormant(informer) {
                live.note_failure(informer.kind, error);
            }
        }
        simulator.live = Some(live);
        Ok(simulator)
    }

    /// From now on `defaults` edits each written object as the API server would. It is also given the stored one, or
    /// `null`.
    pub fn set_defaults(&mut self, defaults: fn(&Kind, &Value, &mut Value)) {
        self.objects.defaults = Some(defaults);
    }

    /// Plans and applies until nothing changes, with the clock held. A key that fails becomes one of [`Self::gaps`].
    pub async fn foresee(&mut self, on_write: impl FnMut(AppliedWrite)) {
        let unsettled = self.drain_queue(on_write).await;
        if let Some((live, message)) = self.live.as_ref().zip(unsettled) {
            live.note(GapCause::Failing, None, message);
        }
    }

    /// The objects that were written since the last call, or that went with their owner, in order of kind and key.
    pub fn take_differences(&mut self) -> impl Iterator<Item = ObjectChange> {
        let originals = self.objects.originals.as_mut().map(std::mem::take).unwrap_or_default();
        let objects = &self.objects;
        originals.into_iter().map(move |(id, before)| {
            let after = objects.get(&id).map(StoredObject::to_value);
            ObjectChange { kind: id.0, key: id.1, before: before.as_ref().map(StoredObject::to_value), after }
        })
    }

    /// The kind of an object with these fields, if it is ours or the cluster serves it.
    pub async fn discover(&self, api_version: &str, name: &str) -> Result<Option<&'static Kind>, ApiError> {
        let Some(live) = &self.live else { return Ok(None) };
        if let Some(custom) = live.custom.iter().find(|custom| custom.kind.describes(api_version, name)) {
            return Ok(Some(custom.kind));
        }
        let served = discovery::find_kind(&live.api.resources(api_version).await?, api_version, name);
        let mut watched = self.cache.informers().map(|informer| informer.kind);
        Ok(served.map(|served| watched.find(|kind| kind.describes(api_version, name)).unwrap_or(served)))
    }

    /// The fields that a built-in kind has in the live cluster, for [`yurt_api::field_names::FieldNames`].
    pub async fn field_names(&self, kind: &Kind) -> Result<Value, ApiError> {
        let Some(live) = &self.live else { return Ok(Value::Null) };
        live.api.field_names(kind).await
    }

    /// Like [`Self::get`], for an object that no controller need watch.
    pub async fn fetch(&mut self, kind: &'static Kind, key: &Key) -> Result<Option<Value>, ApiError> {
        let id = (kind, key.clone());
        if let Some(live) = &self.live {
            let read = live.get(&RequestRoute::default(), &id, &(&mut self.objects).into()).await;
            read.inspect_err(|error| live.note_failure(kind, error))?;
        }
        Ok(self.objects.get(&id).map(StoredObject::to_value))
    }

    /// The JSON of every object of a kind that no controller need watch.
    pub async fn fetch_all(&mut self, kind: &'static Kind) -> Result<impl Iterator<Item = &str>, ApiError> {
        if let Some(live) = &self.live {
            let read = live.list(&RequestRoute::default(), kind, &Selection::all(), &(&mut self.objects).into()).await;
            read.inspect_err(|error| live.note_failure(kind, error))?;
        }
        Ok(self.objects.select(kind, &Selection::all()).map(|stored| &*stored.text))
    }

    /// The problems that the latest plans report, and the objects that cannot be read.
    pub fn warnings(&self) -> Vec<Event> {
        let unreadable = self.cache.informers().flat_map(|informer| informer.store.unreadable());
        let unreadable = unreadable.map(|found| Event::warning(found.subject, UNREADABLE, found.error.to_string()));
        self.last_plans
            .values()
            .flat_map(|last_plan| last_plan.plan.notices.iter().cloned())
            .chain(unreadable)
            .collect()
    }

    /// What could not be foreseen so far, with the most serious first.
    pub fn gaps(&self) -> Vec<ForecastGap> {
        let mut gaps = self.live.as_ref().map(|live| live.gaps.borrow().clone()).unwrap_or_default();
        let mut note = |cause, kind, message| gaps.insert(ForecastGap { cause, kind, message });
        for EnabledController { name, declaration, .. } in &self.controllers {
            for (kind, obstacle) in declaration.reconcilers.iter().filter_map(|reconciler| self.obstacle(reconciler)) {
                let why =
                    if obstacle == SyncObstacle::Forbidden { "you may not read" } else { "the cluster does not serve" };
                note(GapCause::Skipped, Some(kind), format!("what {name} would do: {why} {}", kind.resource()));
            }
        }
        let mut timers = BTreeMap::<&str, (usize, Timestamp)>::new();
        for ((controller, _, key), last_plan) in &self.last_plans {
            let name = self.controllers[*controller].name;
            if let Some(error) = last_plan.failure() {
                note(GapCause::Failing, None, format!("{name} fails for {key}: {error}"));
            }
            if let Some(time) = last_plan.plan.requeue_at {
                let (count, first) = timers.entry(name).or_insert((0, time));
                (*count, *first) = (*count + 1, time.min(*first));
            }
        }
        for (name, (count, first)) in timers {
            let message = format!("what {name} decides by the clock: {count} pending, the first at {first:.0}");
            note(GapCause::Timed, None, message);
        }
        gaps.into_iter().collect()
    }
}
