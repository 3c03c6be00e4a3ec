//! One environment's way from the template to its destinations.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use yurt_api::envbinding::{BindingPhase, ClusterDecision, EngineName, Environment, EnvironmentStatus};
use yurt_runtime::Verb;

use crate::{
    earlier_release::{readings::EarlierReadings, rendering::EarlierRendering},
    engine::{
        BindingContext, DeliveryEngine, DeliveryProgress, DeliveryState, Destination, PlannedWrites,
        single_cluster::SingleClusterEngine,
    },
    error::{PlanError, PlanResult},
    patch,
    record::RecordEntry,
    render::{RenderInput, RenderedObjects, Renderer, identity},
    status::{self, DestinationProgress},
};

pub(crate) struct EnvironmentPlan {
    pub(crate) phase: BindingPhase,
    pub(crate) status: EnvironmentStatus,
    pub(crate) record_entry: RecordEntry,
    /// It has nothing to deliver, or is only recorded.
    pub(crate) idle: bool,
}

/// What the environments of one plan share.
pub(crate) struct EnvironmentPlanner<'a> {
    context: BindingContext<'a>,
    readings: EarlierReadings<'a>,
    /// The binding's engine, and the one for the environments that stay in this cluster.
    engines: [(EngineName, &'a dyn DeliveryEngine); 2],
    /// The engine of the environment that is being planned.
    name: EngineName,
    engine: &'a dyn DeliveryEngine,
    renderer: &'a Arc<Renderer>,
    pub(crate) planned: PlannedWrites,
    pub(crate) decisions: Vec<ClusterDecision>,
    pub(crate) warnings: Vec<String>,
    /// The engines that have something to write.
    pub(crate) writers: BTreeSet<EngineName>,
    /// What earlier environments have sent to each destination.
    sent: HashMap<(EngineName, String), Vec<SentObjects<'a>>>,
}

/// An environment's name and objects.
type SentObjects<'a> = (&'a str, Arc<RenderedObjects>);

impl<'a> EnvironmentPlanner<'a> {
    pub(crate) fn new(
        context: BindingContext<'a>,
        readings: EarlierReadings<'a>,
        (name, engine): (EngineName, &'a dyn DeliveryEngine),
        local: &'a SingleClusterEngine<'a>,
        renderer: &'a Arc<Renderer>,
    ) -> Self {
        let (planned, decisions, writers, sent) = Default::default();
        let (engines, warnings) = ([(name, engine), (EngineName::SingleCluster, local)], readings.warnings().collect());
        Self { context, readings, engines, name, engine, renderer, planned, decisions, warnings, writers, sent }
    }

    pub(crate) fn environment(&mut self, env: &'a Environment) -> EnvironmentPlan {
        let [own, local] = self.engines;
        (self.name, self.engine) = if self.readings.is_local(env) { local } else { own };
        let mut targets = match self.engine.targets(env) {
            Ok(targets) if targets.is_empty() => return self.unmatched(env),
            Ok(targets) => targets,
            Err(error) => {
                self.planned.keep(&env.name);
                return unplaced(env, &error.message(), RecordEntry::Unchanged);
            }
        };
        let namespace = self.readings.namespace(env).filter(|_| self.name != EngineName::SingleCluster);
        if let Some(namespace) = namespace {
            for target in &mut targets {
                namespace.clone_into(&mut target.render_target.namespace);
            }
        }
        self.decisions.extend(targets.iter().map(|target| decision(self.name, env, target, namespace)));
        self.warnings.extend(targets.first().and_then(|target| self.lapsed_right(target)));

        let template = &self.context.spec.app_template;
        let components = patch::components(&template.spec.components, env, self.readings.rules(env));
        let input =
            Arc::new(RenderInput::new(template, components, &EarlierRendering::of(self.context), self.context.view));
        let readable = self.may_read_definitions(&input);
        let (narrow, mut renderings) = (input.narrowing(), HashMap::new());
        let (mut destinations, mut problem, mut record_entry, mut idle) = (Vec::new(), None, None, true);
        for target in targets {
            let rendering = renderings.entry(narrow(&target.render_target)).or_insert_with_key(|render_target| {
                readable.clone().and_then(|()| self.renderer.render(&input, render_target.clone(), self.context.view))
            });
            let progress = match rendering {
                Ok(rendered) => {
                    record_entry.get_or_insert_with(|| self.record_entry(env, &target, rendered));
                    self.deliver(env, &target, rendered)
                }
                Err(error) => {
                    record_entry.get_or_insert(RecordEntry::Unchanged);
                    problem.get_or_insert_with(|| error.clone().message());
                    self.keep(env, &target);
                    self.engine.observe(env, &target)
                }
            };
            idle &= progress.state == DeliveryState::Recorded;
            destinations.push(DestinationProgress { name: target.name, offline: target.offline, progress });
        }
        self.warnings.extend(renderings.values().flatten().flat_map(|rendered| rendered.warnings.clone()));

        let status = status::of_environment(&env.name, problem.as_deref(), destinations);
        let phase = match problem {
            Some(_) => BindingPhase::Rendering,
            None if status.failed > 0 => BindingPhase::Scheduling,
            None => BindingPhase::Finished,
        };
        EnvironmentPlan { phase, status, record_entry: record_entry.unwrap_or(RecordEntry::Blank), idle }
    }

    fn unmatched(&self, env: &Environment) -> EnvironmentPlan {
        let (what, choice) = match self.name {
            EngineName::SingleCluster => ("namespace", &env.placement.namespace_selector),
            _ => ("cluster", &env.placement.cluster_selector),
        };
        if !choice.as_ref().is_some_and(|choice| choice.allow_empty) {
            return unplaced(env, &format!("placement: no {what} matches"), RecordEntry::Blank);
        }
        let status = status::of_environment(&env.name, None, Vec::new());
        EnvironmentPlan { phase: BindingPhase::Finished, status, record_entry: RecordEntry::Blank, idle: true }
    }

    /// Warns that the author lost a right when their groups expired, before a write fails for want of it. Only one
    /// destination is checked.
    fn lapsed_right(&self, target: &Destination) -> Option<String> {
        let advice = self.context.author.advice().filter(|_| self.context.spec.output_resources_to.is_none())?;
        let refusal = self.engine.authorise(&target.name).err()?;
        Some(format!("{}: {advice}", refusal.message()))
    }

    /// The rendered objects reveal a definition's content, so the author must be allowed to read one from another
    /// namespace.
    fn may_read_definitions(&self, input: &RenderInput) -> PlanResult<()> {
        let BindingContext { view, binding, spec, author, .. } = self.context;
        let namespace = spec.app_template.metadata.namespace();
        if namespace == binding.namespace() || author.is_in_upgrade_grace {
            return Ok(());
        }
        input.local_kinds().try_for_each(|kind| author.require(view, Verb::Get, kind, namespace))
    }

    fn record_entry(&self, env: &Environment, target: &Destination, rendered: &RenderedObjects) -> RecordEntry {
        if rendered.objects.is_empty() {
            RecordEntry::Blank
        } else {
            RecordEntry::Delivery(self.engine.package(env, target, rendered))
        }
    }

    fn deliver(
        &mut self,
        env: &'a Environment,
        target: &Destination,
        rendered: &Arc<RenderedObjects>,
    ) -> DeliveryProgress {
        if rendered.objects.is_empty() || self.context.spec.output_resources_to.is_some() {
            return DeliveryProgress::of(DeliveryState::Recorded);
        }
        // Karmada's environments share an object that is equal, and fail on one that is not.
        if self.name != EngineName::Karmada {
            self.note_overlap(env, target, rendered);
        }
        let writes = self.planned.deliveries.len();
        let progress = self.engine.deliver(env, target, rendered, &mut self.planned);
        if self.planned.deliveries.len() > writes {
            self.writers.insert(self.name);
        }
        progress.unwrap_or_else(|error: PlanError| {
            self.keep(env, target);
            DeliveryProgress::failed(error.message())
        })
    }

    fn keep(&mut self, env: &Environment, target: &Destination) {
        if self.context.spec.output_resources_to.is_none() {
            self.planned.keep_at(&env.name, self.name, &target.name);
        }
    }

    /// Two works on one cluster that hold the same object undo each other there.
    fn note_overlap(&mut self, env: &'a Environment, target: &Destination, rendered: &Arc<RenderedObjects>) {
        let earlier = self.sent.entry((self.name, target.name.clone())).or_default();
        for (other, theirs) in earlier.iter() {
            let clash = format!("environments {other} and {} both put", env.name);
            if self.warnings.iter().any(|warning| warning.starts_with(&clash)) {
                continue;
            }
            let theirs: Vec<String> = theirs.objects.iter().map(identity).collect();
            let shared = rendered.objects.iter().map(identity).find(|object| theirs.contains(object));
            self.warnings.extend(shared.map(|object| format!("{clash} {object} on {}", target.name)));
        }
        earlier.push((&env.name, rendered.clone()));
    }
}

fn unplaced(env: &Environment, problem: &str, record_entry: RecordEntry) -> EnvironmentPlan {
    EnvironmentPlan {
        phase: BindingPhase::Preparing,
        status: status::of_environment(&env.name, Some(problem), Vec::new()),
        record_entry,
        idle: false,
    }
}

fn decision(engine: EngineName, env: &Environment, target: &Destination, namespace: Option<&str>) -> ClusterDecision {
    let (env, name) = (env.name.clone(), target.name.clone());
    match engine {
        EngineName::SingleCluster => ClusterDecision { env, cluster: engine.as_str().into(), namespace: name },
        _ => ClusterDecision { env, cluster: name, namespace: namespace.unwrap_or_default().into() },
    }
}
