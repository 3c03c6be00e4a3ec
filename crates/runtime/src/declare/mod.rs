//! How a controller describes itself. Flags, watches, RBAC, webhook configurations, and what `status` and `doctor`
//! say of it all derive from this.

pub mod checks;
pub mod status_rows;

mod grant;
mod reconciler;
mod registration;

pub use grant::{Grant, UserRole, Verb};
pub use reconciler::{Delta, Enqueue, Reconciler, Watch};
pub use registration::{
    Controller, ControllerRole, CustomKinds, EnabledController, ManagerSettings, Registration, SERVICE_ACCOUNT,
};

use std::any::TypeId;

use yurt_api::Record;

use crate::{Hook, View, cache::WatchSource};

/// Everything that one controller does and needs.
#[derive(Default)]
pub struct Declaration {
    /// Filled in from [`Controller::DEFINES`].
    pub kinds: CustomKinds,
    pub reconcilers: Vec<Reconciler>,
    pub hooks: Vec<Hook>,
    pub gauges: Vec<Gauge>,
    pub user_roles: Vec<UserRole>,
    grants: Vec<Grant>,
    prerequisite: Option<TypeId>,
}

impl Declaration {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn reconciler(mut self, reconciler: Reconciler) -> Self {
        self.reconcilers.push(reconciler);
        self
    }

    pub fn hook(mut self, hook: Hook) -> Self {
        self.hooks.push(hook);
        self
    }

    pub fn gauge(mut self, gauge: Gauge) -> Self {
        self.gauges.push(gauge);
        self
    }

    pub fn user_roles(mut self, roles: impl IntoIterator<Item = UserRole>) -> Self {
        self.user_roles.extend(roles);
        self
    }

    /// Declares a write or a [`View::fetch`]. The rights to watch and to record Events come by themselves.
    pub fn may(mut self, grant: Grant) -> Self {
        self.grants.push(grant);
        self
    }

    /// For a controller that most clusters have no work for. Its reconcilers watch the objects of `R` by name, and
    /// nothing else until one of those exists. An install grants its other rights only then, or if it is named. Call
    /// this last.
    pub fn only_where<R: Record>(mut self) -> Self {
        let record = TypeId::of::<R>();
        let sources = self.reconcilers.iter_mut().flat_map(Reconciler::sources_mut);
        sources.filter(|source| source.record != record).for_each(|source| source.prerequisite = Some(record));
        Self { prerequisite: Some(record), ..self }
    }

    /// The watches that [`Self::only_where`] keeps open.
    pub fn prerequisites(&self) -> impl Iterator<Item = &WatchSource> {
        self.sources().filter(|source| Some(source.record) == self.prerequisite)
    }

    /// What must be cached for it.
    pub fn sources(&self) -> impl Iterator<Item = &WatchSource> {
        let watched = self.reconcilers.iter().flat_map(Reconciler::sources);
        watched.chain(self.hooks.iter().flat_map(|hook| &hook.sources))
    }

    /// Every right that it needs, apart from Events.
    pub fn grants(&self) -> impl Iterator<Item = Grant> {
        self.sources().map(WatchSource::grant).chain(self.grants.iter().cloned())
    }
}

/// A metric computed from the cache at each scrape, so a deleted object leaves no series behind.
///
/// No label may grow with the number of nodes or pods.
pub struct Gauge {
    pub name: &'static str,
    pub help: &'static str,
    pub labels: &'static [&'static str],
    pub measure: fn(&View<'_>) -> Vec<GaugeSample>,
}

/// One series of a [`Gauge`].
#[derive(Debug, PartialEq, Eq)]
pub struct GaugeSample {
    pub labels: Vec<String>,
    pub value: i64,
}

impl GaugeSample {
    pub fn new(labels: &[&str], value: impl TryInto<i64>) -> Self {
        Self {
            labels: labels.iter().map(|label| (*label).to_owned()).collect(),
            value: value.try_into().unwrap_or(i64::MAX),
        }
    }
}
