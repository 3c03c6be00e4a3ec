//! Which bindings a change concerns.

use std::time::Duration;

use yurt_api::{
    Key, Meta, Record,
    envbinding::{DestinationSelector, EnvironmentPlacement, Spec},
    keys::{ENV_BINDING, ENV_BINDING_RECORD},
};
use yurt_runtime::{Delta, Enqueue, Reconciler, Selection, View, Watch};

use crate::{
    author::SigningKey,
    cached::CachedBinding,
    engine::{ocm, single_cluster::Namespace},
    ownership,
    reconcile::BindingPlanner,
    record,
    render::{self, ComponentDefinition, DefinitionRevision, SYSTEM_NAMESPACE, TraitDefinition},
};

/// A thousand agents report at once, and their news can share a few writes of the status.
const PAUSE_AFTER_WRITING: Duration = Duration::from_millis(500);

pub(crate) fn reconciler(planner: BindingPlanner) -> Reconciler {
    let signing_key = SigningKey::watch(&planner.authors.signing_key)
        .enqueues(|_, view, enqueue| enqueue_if(view, enqueue, |_, _| true));
    let records = Watch::<record::RecordConfigMap>::only(Selection::all().with_label(ENV_BINDING_RECORD))
        .index(&record::BY_OWNER);
    let clusters = Watch::<ocm::ManagedCluster>::all().optional().enqueues(|delta, view, enqueue| {
        enqueue_placed(&delta, view, enqueue, |placement, _, cluster| {
            placement.placement_name.is_some() || selects(placement.cluster_selector.as_ref(), cluster)
        });
    });
    let namespaces = Watch::<Namespace>::all().enqueues(|delta, view, enqueue| {
        enqueue_placed(&delta, view, enqueue, |placement, _, namespace| {
            selects(placement.namespace_selector.as_ref(), namespace)
        });
    });
    let placements = Watch::<ocm::Placement>::all().optional().enqueues(|delta, view, enqueue| {
        enqueue_placed(&delta, view, enqueue, |placement, binding, named| {
            binding.namespace() == named.namespace() && placement.placement_name.as_deref() == Some(named.name())
        });
    });
    let decisions = Watch::<ocm::PlacementDecision>::all().optional().enqueues(|delta, view, enqueue| {
        enqueue_placed(&delta, view, enqueue, |placement, binding, decision| {
            let decided = decision.labels.get(ocm::PLACEMENT_LABEL);
            binding.namespace() == decision.namespace()
                && decided.is_some()
                && placement.placement_name.as_deref() == decided
        });
    });
    // Every work is watched, so that a foreign one is known without asking.
    let works = Watch::<ocm::ManifestWork>::all().optional().index(&ocm::BY_OWNER);
    Reconciler::new("bindings", move |key, view| Ok(planner.plan(key, view)))
        .coalesce(PAUSE_AFTER_WRITING)
        .watch(Watch::<CachedBinding>::all().enqueues_itself())
        .watch(signing_key)
        .watch(enqueues_owner(records, ENV_BINDING_RECORD))
        .watch(enqueues_owner(works, ENV_BINDING))
        .watch(clusters)
        .watch(namespaces)
        .watch(placements)
        .watch(decisions)
        .watch(definitions::<ComponentDefinition>())
        .watch(definitions::<TraitDefinition>())
        .watch(definitions::<DefinitionRevision>())
}

fn selects(choice: Option<&DestinationSelector>, meta: &Meta) -> bool {
    choice.is_some_and(|choice| choice.selects(meta.name(), &meta.labels))
}

fn enqueue_if(view: &View<'_>, enqueue: &mut Enqueue, concerned: impl Fn(&Key, &Spec) -> bool) {
    let bindings = view.list::<CachedBinding>().into_iter();
    enqueue.all(
        bindings
            .filter(|binding| concerned(&binding.meta.key, &binding.spec.fields))
            .map(|binding| binding.meta.key.clone()),
    );
}

fn enqueue_placed<R>(
    delta: &Delta<'_, R>,
    view: &View<'_>,
    enqueue: &mut Enqueue,
    concerns: fn(&EnvironmentPlacement, &Key, &Meta) -> bool,
) {
    enqueue_if(view, enqueue, |key, spec| {
        delta.both().any(|object| spec.envs.iter().any(|env| concerns(&env.placement, key, &object.meta)))
    });
}

fn enqueues_owner<R: Record>(watch: Watch<R>, owner_key: &'static str) -> Watch<R> {
    watch.enqueues(move |delta, _, enqueue| {
        enqueue.all(delta.both().filter_map(|object| ownership::owner(&object.meta, owner_key)).map(Key::cluster));
    })
}

fn definitions<R: Record>() -> Watch<R> {
    Watch::all().optional().enqueues(|delta: Delta<'_, R>, view, enqueue| {
        enqueue_if(view, enqueue, |_, spec| delta.both().any(|definition| uses(spec, &definition.meta)));
    })
}

fn uses(spec: &Spec, definition: &Meta) -> bool {
    let (template, name) = (&spec.app_template, definition.name());
    let in_template = template
        .spec
        .components
        .iter()
        .flat_map(|component| component.traits.iter().map(|added| &added.of_type).chain([&component.of_type]));
    let entries = spec.envs.iter().flat_map(|env| &env.patch.components);
    let in_patches = entries.flat_map(|entry| entry.traits.iter().map(|added| &added.of_type).chain([&entry.of_type]));
    [SYSTEM_NAMESPACE, template.metadata.namespace()].contains(&definition.namespace())
        && in_template.chain(in_patches).any(|of_type| render::concerns(name, of_type))
}
