//! What the controllers declare for `status`.

use yurt_api::Kind;
use yurt_runtime::{
    Registration,
    status_rows::{KnownReasons, StatusKind},
};

pub struct StatusCatalog {
    /// In the order in which their rows are listed.
    pub(crate) kinds: Vec<&'static StatusKind>,
    pub(crate) reasons: KnownReasons,
}

impl StatusCatalog {
    /// `controllers` should include those that are off, because their objects may still exist.
    pub fn of(controllers: impl IntoIterator<Item = &'static Registration>) -> Self {
        let controllers: Vec<&Registration> = controllers.into_iter().collect();
        let mut kinds: Vec<_> = controllers.iter().flat_map(|controller| controller.status_kinds).collect();
        kinds.sort_by_key(|listed| listed.order);
        Self { kinds, reasons: KnownReasons::of(controllers) }
    }

    /// The short name of every kind, such as `np, node or yas`.
    pub fn short_names(&self) -> String {
        alternatives(self.kinds.iter().map(|listed| short_name(listed).to_owned()).collect())
    }

    /// How each kind of workload that has sites is asked about, such as `yas/NAME or ds/NAME`.
    pub(crate) fn workload_arguments(&self) -> String {
        let workloads = self.kinds.iter().filter(|listed| listed.sites.is_some());
        alternatives(workloads.map(|listed| format!("{}/NAME", short_name(listed))).collect())
    }

    /// Reads a kind as kubectl does: singular, plural or short, in any letter case, with or without its group.
    pub(crate) fn named(&self, typed: &str) -> Option<&'static StatusKind> {
        let typed = typed.to_ascii_lowercase();
        let (name, group) = typed.split_once('.').unwrap_or((&typed, ""));
        self.kinds.iter().copied().find(|StatusKind { kind, aliases, .. }| {
            (group.is_empty() || group == kind.group)
                && [kind.name, kind.plural].iter().chain(*aliases).any(|known| known.eq_ignore_ascii_case(name))
        })
    }
}

/// Rows are read with a fallback to older API versions, so the versions of two descriptions of one kind may differ.
pub(crate) fn is_same_kind(a: &Kind, b: &Kind) -> bool {
    (a.group, a.name) == (b.group, b.name)
}

fn short_name(listed: &StatusKind) -> &'static str {
    listed.aliases.first().unwrap_or(&listed.kind.plural)
}

fn alternatives(mut words: Vec<String>) -> String {
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) }
}
