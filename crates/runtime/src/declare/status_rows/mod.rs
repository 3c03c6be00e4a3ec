//! The rows that a controller adds to `yurt-manager status`.
//!
//! A [`StatusKind`] turns the cached objects of one kind into [`StatusRow`]s. It is used even while its controller is
//! off or OpenYurt's manager is installed, so it judges by what is stored in the objects. A reconciler that can say more
//! about one object declares that with [`Explains`].

pub mod cells;
mod conditions;
mod row;

pub use conditions::{KnownReasons, NegativeCondition};
pub use row::{DetailTable, Health, StatusRow, StatusScope, StatusSection};

use yurt_api::{Kind, Reason, Record};

use crate::{Plan, View, Watch, cache::WatchSource};

/// One kind of object that `status` lists.
pub struct StatusKind {
    pub kind: &'static Kind,
    /// What users may type besides the kind and its plural. The first is shown in the help.
    pub aliases: &'static [&'static str],
    /// Among rows of equal health, those with the lower number come first.
    pub order: u16,
    /// The watches that `rows` reads.
    pub sources: fn() -> Vec<WatchSource>,
    pub rows: fn(&View<'_>, &KnownReasons) -> Vec<StatusRow>,
    /// For a kind whose trouble is not in its status: adds to a row what a plan for its object says.
    pub judge_plan: Option<fn(&mut StatusRow, &Plan)>,
    /// When one object of these kinds is asked about, the rows of its parent or children are listed below it.
    pub listed_beside: &'static [&'static Kind],
    /// The widest report that lists this kind.
    pub scope: StatusScope,
    /// For a workload whose planner fills in [`Plan::sites`].
    pub sites: Option<SiteKind>,
    /// The reasons that only other programs, such as OpenYurt's manager, write in this kind's conditions.
    pub foreign_reasons: &'static [Reason],
}

impl StatusKind {
    /// For rows that need only the objects of `R`, and are listed in the report on the whole fleet.
    pub const fn of<R: Record>(
        aliases: &'static [&'static str],
        order: u16,
        rows: fn(&View<'_>, &KnownReasons) -> Vec<StatusRow>,
    ) -> Self {
        Self {
            kind: R::KIND,
            aliases,
            order,
            sources: || vec![Watch::<R>::all().into()],
            rows,
            judge_plan: None,
            listed_beside: &[],
            scope: StatusScope::Fleet,
            sites: None,
            foreign_reasons: &[],
        }
    }
}

/// What a kind of workload runs at each site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    /// A Deployment or StatefulSet in each pool.
    PoolWorkload,
    DaemonPod,
    StaticPod,
}

/// How the plans of a reconciler explain the objects of one kind. They are shown in the order of these variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Explains {
    /// Its key is the object's own, and its plan is the main explanation.
    Object(&'static Kind),
    /// Its key is the object's own, and its plan adds to the main explanation.
    AlsoObject(&'static Kind),
    /// Its key names the object's namespace, or the parent of an object that has none, such as a node's pool. Only
    /// those parts of its plan that have the object as their subject are shown.
    Group(&'static Kind),
}

impl Explains {
    pub fn kind(self) -> &'static Kind {
        let (Self::Object(kind) | Self::AlsoObject(kind) | Self::Group(kind)) = self;
        kind
    }
}
