//! single-cluster: the objects themselves, in this cluster, read and written as the binding's author.

use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    Key, Kind, Record,
    envbinding::{EngineName, Environment, InventoryEntry},
    json,
    keys::ENV_BINDING,
};
use yurt_runtime::{Change, ObjectRef, RequestRoute};

use super::{
    BindingContext, DeliveryEngine, DeliveryProgress, DeliveryState, Destination, PlannedWrites, ReplicaCounts,
};
use crate::{
    error::{PlanError, PlanResult},
    ownership,
    render::{RenderTarget, RenderedObjects, identity},
};

const ENGINE: EngineName = EngineName::SingleCluster;
/// Each is listed in the binding's status, and read again every minute.
const MAX_OBJECTS: usize = 2000;

#[derive(PartialEq, Eq, Deserialize)]
pub(crate) struct Namespace {}

impl Record for Namespace {
    const KIND: &'static Kind = yurt_api::kind::NAMESPACE;
}

pub(crate) struct SingleClusterEngine<'a> {
    context: BindingContext<'a>,
    route: PlanResult<RequestRoute>,
}

/// What one object needs.
enum ObjectAction {
    Nothing(ReplicaCounts),
    Write(Box<Change>),
    /// Its CRD may be among the other objects.
    Kind(String),
}

impl<'a> SingleClusterEngine<'a> {
    pub(crate) fn new(context: BindingContext<'a>) -> Self {
        Self { context, route: context.author.user().cloned().map(RequestRoute::as_user) }
    }

    fn route(&self) -> PlanResult<&RequestRoute> {
        self.route.as_ref().map_err(Clone::clone)
    }

    fn is_ours(&self, object: &Value) -> bool {
        object["metadata"]["annotations"][ENV_BINDING] == self.context.binding.as_str()
    }

    fn is_usable(&self, namespace: &str) -> bool {
        self.context.view.get::<Namespace>(namespace).is_some_and(|namespace| !namespace.meta.terminating)
    }

    fn action(&self, env: &Environment, object: &Value) -> PlanResult<ObjectAction> {
        let (view, route) = (self.context.view, self.route()?);
        let (api_version, kind) = (json::text(&object["apiVersion"]), json::text(&object["kind"]));
        let Some(kind) = view.discover(api_version, kind)?? else {
            return Ok(ObjectAction::Kind(format!("this cluster does not serve {kind} in {api_version}")));
        };
        let mut wanted = object.clone();
        ownership::set_owner(&mut wanted, ENV_BINDING, self.context.binding);
        if !kind.namespaced {
            json::take(&mut wanted, &["metadata", "namespace"]);
        }
        let key = ObjectRef::of_json(kind, &wanted).key;
        let (live, preview) = (view.try_fetch(route, kind, &key), view.preview_apply(route, kind, &wanted));
        let live = live??;
        if live.is_some_and(|live| !self.is_ours(live)) {
            return Err(ownership::foreign(identity(&wanted)).into());
        }
        match (live, preview?) {
            (Some(live), Ok(Some(preview))) if content(live) == content(preview) => {
                return Ok(ObjectAction::Nothing(ReplicaCounts::of_live(live)));
            }
            // A missing namespace may be among the other objects.
            (_, Err(error)) if error.code == 404 => {}
            // The server may quote the values that it refuses.
            (_, Err(error)) if kind.name == "Secret" && error.code != 403 => {
                return Err(format!("{} is refused with status {}", identity(&wanted), error.code).into());
            }
            (_, preview) => drop(preview?),
        }
        let reason = format!("environment {} of {} has it", env.name, self.context.binding);
        Ok(ObjectAction::Write(Box::new(Change::apply(kind, wanted, live, reason).via(route))))
    }

    /// `None` if the object is gone, going or no longer ours.
    fn deletion(&self, entry: &InventoryEntry) -> PlanResult<Option<Change>> {
        let Some(kind) = self.context.view.discover(&entry.api_version, &entry.kind)?? else { return Ok(None) };
        // A namespace takes its objects with it, and often the author's rights first.
        if kind.namespaced && !self.is_usable(&entry.namespace) {
            return Ok(None);
        }
        let key = Key::new(if kind.namespaced { &entry.namespace } else { "" }, &entry.name);
        let route = self.route()?;
        let live = self.context.view.try_fetch(route, kind, &key)??;
        let ours = live.filter(|live| self.is_ours(live) && !json::is_terminating(live));
        let reason = format!("{} no longer has it", self.context.binding);
        Ok(ours.map(|live| Change::delete(ObjectRef::of_json(kind, live), reason).via(route)))
    }
}

/// An object without what changes by itself, or between two reads.
fn content(object: &Value) -> Value {
    let mut content = object.clone();
    json_patch::merge(
        &mut content,
        &json!({"status": null, "metadata": {"managedFields": null, "resourceVersion": null}}),
    );
    content
}

fn identity_of(entry: &InventoryEntry) -> String {
    let metadata = json!({"name": entry.name, "namespace": entry.namespace});
    identity(&json!({"apiVersion": entry.api_version, "kind": entry.kind, "metadata": metadata}))
}

impl DeliveryEngine for SingleClusterEngine<'_> {
    fn targets(&self, env: &Environment) -> PlanResult<Vec<Destination>> {
        let BindingContext { view, spec, status, .. } = self.context;
        let target = |namespace: &str| {
            let render_target = RenderTarget {
                namespace: namespace.into(),
                cluster: "local".into(),
                minor: view.server_minor_version(),
            };
            Destination { name: namespace.into(), render_target, offline: false }
        };
        match &env.placement.namespace_selector {
            None => Ok(vec![target(spec.app_template.metadata.namespace())]),
            Some(choice) if !choice.name.is_empty() => Ok(vec![target(&choice.name)]),
            Some(choice) => {
                let namespaces = view.list::<Namespace>();
                let matches =
                    namespaces.iter().filter(|found| !found.meta.terminating && choice.matches(&found.meta.labels));
                Ok(super::limit(choice, matches.map(|found| target(found.meta.name())).collect(), |target| {
                    status.inventory.iter().any(|entry| entry.env == env.name && entry.destination == target.name)
                }))
            }
        }
    }

    fn package(&self, _: &Environment, _: &Destination, rendered: &RenderedObjects) -> Value {
        json!({"apiVersion": "v1", "kind": "List", "items": rendered.objects})
    }

    fn deliver(
        &self,
        env: &Environment,
        target: &Destination,
        rendered: &RenderedObjects,
        planned: &mut PlannedWrites,
    ) -> PlanResult<DeliveryProgress> {
        if planned.inventory.len() + rendered.objects.len() > MAX_OBJECTS {
            return Err(format!("a binding may make at most {MAX_OBJECTS} objects in this cluster").into());
        }
        // Every object is asked about before any answer is judged, and nothing is written unless all would be taken.
        let actions: Vec<PlanResult<ObjectAction>> =
            rendered.objects.iter().map(|object| self.action(env, object)).collect();
        let actions: Vec<ObjectAction> = actions.into_iter().collect::<PlanResult<_>>()?;
        for object in &rendered.objects {
            planned.claim(ENGINE, &identity(object), &env.name)?;
        }
        planned.inventory.extend(rendered.objects.iter().map(|object| InventoryEntry {
            api_version: json::text(&object["apiVersion"]).into(),
            kind: json::text(&object["kind"]).into(),
            namespace: json::text(&object["metadata"]["namespace"]).into(),
            name: json::text(&object["metadata"]["name"]).into(),
            env: env.name.clone(),
            destination: target.name.clone(),
        }));
        let (mut running, mut unfinished) = (Vec::new(), Vec::new());
        for action in actions {
            match action {
                ObjectAction::Nothing(replicas) => running.push(replicas),
                ObjectAction::Kind(problem) => unfinished.push(DeliveryProgress::failed(problem)),
                ObjectAction::Write(change) => {
                    let refusal = self.context.refusal(change.subject.kind, &change.subject.key);
                    unfinished.push(refusal.unwrap_or_else(|| DeliveryProgress::of(DeliveryState::Pending)));
                    planned.deliveries.push(*change);
                }
            }
        }
        let worst = unfinished.into_iter().min_by_key(|progress| progress.state);
        Ok(worst.unwrap_or_else(|| DeliveryProgress::applied(running.into_iter().sum())))
    }

    fn withdraw(&self, planned: &mut PlannedWrites) -> PlanResult<bool> {
        let mut problem: Option<PlanError> = None;
        let listed: std::collections::HashSet<String> = planned.inventory.iter().map(identity_of).collect();
        for entry in self.context.status.inventory.iter().filter(|entry| !listed.contains(&identity_of(entry))) {
            if !planned.is_kept(ENGINE, &entry.env, &entry.destination) {
                match self.deletion(entry) {
                    Ok(None) => continue,
                    Ok(Some(deletion)) => planned.withdrawals.push(deletion),
                    Err(error) => problem = problem.or(Some(error)),
                }
            }
            planned.inventory.insert(entry.clone());
        }
        problem.map_or(Ok(!planned.inventory.is_empty()), Err)
    }
}
