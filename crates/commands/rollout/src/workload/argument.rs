//! Reads `KIND/NAME`, and finds that workload.

use anyhow::{Context, Result, bail, ensure};
use yurt_api::{Key, Kind, Meta, names, spelling, yurtappdaemon, yurtappset, yurtstaticset};
use yurt_rollout::action::WORKLOAD_KINDS;
use yurt_runtime::{Selection, client::ApiClient};

use super::Workload;
use crate::Deadline;

/// What becomes of a workload that is not in the context's namespace, when the user named no namespace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NamespaceSearch {
    /// It is taken if it is the only one of that name.
    Anywhere,
    /// The error says where it is. An action must not reach a namespace that the user never chose.
    OnlySuggest,
}

#[derive(Debug, PartialEq, Eq)]
pub struct WorkloadArgument {
    pub(crate) kind: &'static Kind,
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
}

impl WorkloadArgument {
    /// Reads `KIND/NAME` or `KIND/NAMESPACE/NAME`. A space does as well as a slash.
    pub fn parse(arguments: &[String], namespace: Option<&str>) -> Result<Self> {
        let words = arguments.iter().flat_map(|argument| argument.split('/')).flat_map(str::split_whitespace);
        let namespace = namespace.map(str::trim).filter(|namespace| !namespace.is_empty());
        let (kind, namespace, name) = match words.collect::<Vec<_>>()[..] {
            [kind, name] => (kind, namespace, name),
            [kind, within, name] => {
                // `yas/web till` means two workloads, and must not reach one in a namespace `web`.
                let path = format!("{within}/{name}");
                ensure!(arguments.iter().any(|argument| argument.contains(&path)), "name one workload, as KIND/NAME");
                ensure!(namespace.is_none_or(|flag| flag.eq_ignore_ascii_case(within)), "-n names another namespace");
                (kind, Some(within), name)
            }
            _ => bail!("name one workload as KIND/NAME, where KIND is one of {}", short_names().join(", ")),
        };
        let (kind, namespace, name) = (kind_named(kind)?, namespace.map(str::to_lowercase), name.to_lowercase());
        if let Some(namespace) = &namespace {
            ensure!(names::is_dns_label(namespace), "{namespace:?} cannot name a namespace");
        }
        ensure!(names::is_dns_subdomain(&name), "{name:?} cannot name a {kind}");
        Ok(Self { kind, namespace, name })
    }

    pub async fn locate(&self, api: &ApiClient, search: NamespaceSearch, deadline: Deadline) -> Result<Workload> {
        let Self { kind, name, .. } = self;
        let namespace = self.namespace.as_deref().unwrap_or(api.default_namespace());
        let workload = Workload { kind, key: Key::new(namespace, name) };
        let refusal = match deadline.limit(api.get(kind, &workload.key)).await {
            Ok(Some(_)) => return Ok(workload),
            Ok(None) => None,
            Err(error) if error.code == 403 => Some(error),
            Err(error) if error.code == 404 => bail!("the cluster does not serve {}", kind.resource()),
            Err(error) => return Err(error).with_context(|| format!("cannot read {workload}")),
        };

        // The user may not be allowed to look further, which only costs the hint.
        let list = async |selection| api.list_metadata(kind, &selection, |_| true).await.unwrap_or_default();
        let namesakes = list(Selection::all().named(name)).await;
        let hint = match &namesakes[..] {
            [only] if self.namespace.is_none() && search == NamespaceSearch::Anywhere => {
                return Ok(Workload { kind, key: only.key.clone() });
            }
            [] => {
                let neighbours = list(Selection::all().in_namespace(namespace)).await;
                spelling::suggestion(spelling::nearest(name, neighbours.iter().map(Meta::name)))
            }
            [only] => format!("; did you mean -n {}?", only.namespace()),
            several => format!("; choose one of {} with -n", names::some_of(several.iter().map(Meta::namespace), 10)),
        };
        match refusal {
            Some(_) if hint.is_empty() && self.namespace.is_none() => {
                bail!("you may not read {} in namespace {namespace}; name the workload's with -n", kind.resource())
            }
            Some(_) => bail!("you may not read {} in namespace {namespace}{hint}", kind.resource()),
            None => bail!("there is no {kind} {name} in namespace {namespace}{hint}"),
        }
    }
}

/// Of each kind that has rollouts.
pub fn short_names() -> [&'static str; 4] {
    WORKLOAD_KINDS.map(short_name)
}

pub(super) fn short_name(kind: &Kind) -> &'static str {
    aliases(kind).first().copied().unwrap_or_default()
}

fn aliases(kind: &Kind) -> &'static [&'static str] {
    let ours = [&yurtappset::DEFINITION, &yurtappdaemon::DEFINITION, &yurtstaticset::DEFINITION];
    ours.into_iter().find(|custom| custom.kind == kind).map_or(&["ds"], |custom| custom.short_names)
}

/// Reads a kind as kubectl does: singular, plural or short, in any letter case, with or without its group.
fn kind_named(typed: &str) -> Result<&'static Kind> {
    let spellings = |kind: &'static Kind| [kind.name, kind.plural].into_iter().chain(aliases(kind).iter().copied());
    let (name, group) = typed.split_once('.').unwrap_or((typed, ""));
    let found = WORKLOAD_KINDS.into_iter().find(|kind| {
        (group.is_empty() || group.eq_ignore_ascii_case(kind.group))
            && spellings(kind).any(|known| known.eq_ignore_ascii_case(name))
    });
    found.with_context(|| {
        let hint = spelling::suggestion(spelling::nearest(name, WORKLOAD_KINDS.into_iter().flat_map(spellings)));
        format!("{typed:?} is not a kind with rollouts; use one of {}{hint}", short_names().join(", "))
    })
}
