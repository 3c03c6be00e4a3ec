//! One environment's way from the template to its destinations.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use yurt_api::envbinding::{Decision, EngineName, Env, EnvStatus, Phase};
use yurt_runtime::Verb;

use crate::{
    engine::{Engine, Outbox, Pass, Progress, State, Target, local::Local},
    patch,
    record::{self, Page},
    render::{Recipe, Rendered, Renderer, identity},
    retained::Retained,
    status::{self, Standing},
    step::{Halt, Step},
};

pub(crate) struct Outcome {
    pub(crate) phase: Phase,
    pub(crate) status: EnvStatus,
    pub(crate) page: Page,
    /// It has nothing to deliver, or is only recorded.
    pub(crate) idle: bool,
}

/// What the environments of one plan share.
pub(crate) struct Run<'a> {
    pass: Pass<'a>,
    retained: Retained<'a>,
    /// The binding's engine, and the one for the environments that stay in this cluster.
    engines: [(EngineName, &'a dyn Engine); 2],
    /// Those of the environment at hand.
    name: EngineName,
    engine: &'a dyn Engine,
    renderer: &'a Arc<Renderer>,
    pub(crate) outbox: Outbox,
    pub(crate) decisions: Vec<Decision>,
    pub(crate) warnings: Vec<String>,
    /// The engines that have something to write.
    pub(crate) writers: BTreeSet<EngineName>,
    /// What earlier environments have sent to each destination.
    sent: HashMap<(EngineName, String), Vec<Sent<'a>>>,
}

/// An environment's name and objects.
type Sent<'a> = (&'a str, Arc<Rendered>);

impl<'a> Run<'a> {
    pub(crate) fn new(
        pass: Pass<'a>,
        retained: Retained<'a>,
        (name, engine): (EngineName, &'a dyn Engine),
        local: &'a Local<'a>,
        renderer: &'a Arc<Renderer>,
    ) -> Self {
        let (outbox, decisions, writers, sent) = Default::default();
        let (engines, warnings) = ([(name, engine), (EngineName::SingleCluster, local)], retained.warnings().collect());
        Self { pass, retained, engines, name, engine, renderer, outbox, decisions, warnings, writers, sent }
    }

    pub(crate) fn environment(&mut self, env: &'a Env) -> Outcome {
        let [own, local] = self.engines;
        (self.name, self.engine) = if self.retained.is_local(env) { local } else { own };
        let mut targets = match self.engine.targets(env) {
            Ok(targets) if targets.is_empty() => return self.unmatched(env),
            Ok(targets) => targets,
            Err(halt) => {
                self.outbox.spare(&env.name);
                return unplaced(env, &halt.message(), Page::Unchanged);
            }
        };
        let namespace = self.retained.namespace(env).filter(|_| self.name != EngineName::SingleCluster);
        if let Some(namespace) = namespace {
            for target in &mut targets {
                namespace.clone_into(&mut target.site.namespace);
            }
        }
        self.decisions.extend(targets.iter().map(|target| decision(self.name, env, target, namespace)));
        self.warnings.extend(targets.first().and_then(|target| self.lapsed_right(target)));

        let template = &self.pass.spec.app_template;
        let components = patch::components(&template.spec.components, env, self.retained.rules(env));
        let recipe = Arc::new(Recipe::new(template, components, &record::earlier(self.pass), self.pass.view));
        let readable = self.may_read_definitions(&recipe);
        let (narrow, mut renderings) = (recipe.narrowing(), HashMap::new());
        let (mut standings, mut problem, mut page, mut idle) = (Vec::new(), None, None, true);
        for target in targets {
            let rendering = renderings.entry(narrow(&target.site)).or_insert_with_key(|site| {
                readable.clone().and_then(|()| self.renderer.render(&recipe, site.clone(), self.pass.view))
            });
            let progress = match rendering {
                Ok(rendered) => {
                    page.get_or_insert_with(|| self.page(env, &target, rendered));
                    self.deliver(env, &target, rendered)
                }
                Err(halt) => {
                    page.get_or_insert(Page::Unchanged);
                    problem.get_or_insert_with(|| halt.clone().message());
                    self.spare(env, &target);
                    self.engine.observe(env, &target)
                }
            };
            idle &= progress.state == State::Recorded;
            standings.push(Standing { name: target.name, offline: target.offline, progress });
        }
        self.warnings.extend(renderings.values().flatten().flat_map(|rendered| rendered.warnings.clone()));

        let status = status::of_environment(&env.name, problem.as_deref(), standings);
        let phase = match problem {
            Some(_) => Phase::Rendering,
            None if status.failed > 0 => Phase::Scheduling,
            None => Phase::Finished,
        };
        Outcome { phase, status, page: page.unwrap_or(Page::Blank), idle }
    }

    fn unmatched(&self, env: &Env) -> Outcome {
        let (what, choice) = match self.name {
            EngineName::SingleCluster => ("namespace", &env.placement.namespace_selector),
            _ => ("cluster", &env.placement.cluster_selector),
        };
        if !choice.as_ref().is_some_and(|choice| choice.allow_empty) {
            return unplaced(env, &format!("placement: no {what} matches"), Page::Blank);
        }
        let status = status::of_environment(&env.name, None, Vec::new());
        Outcome { phase: Phase::Finished, status, page: Page::Blank, idle: true }
    }

    /// Tells of a right that went with the author's groups before a write needs it. One destination stands for all.
    fn lapsed_right(&self, target: &Target) -> Option<String> {
        let advice = self.pass.author.advice().filter(|_| self.pass.spec.output_resources_to.is_none())?;
        let refusal = self.engine.authorise(&target.name).err()?;
        Some(format!("{}: {advice}", refusal.message()))
    }

    /// What a definition renders shows what it holds, so one of another namespace needs the right to read it.
    fn may_read_definitions(&self, recipe: &Recipe) -> Step<()> {
        let Pass { view, binding, spec, author, .. } = self.pass;
        let namespace = spec.app_template.metadata.namespace();
        if namespace == binding.namespace() || author.is_in_upgrade_grace {
            return Ok(());
        }
        recipe.local_kinds().try_for_each(|kind| author.require(view, Verb::Get, kind, namespace))
    }

    fn page(&self, env: &Env, target: &Target, rendered: &Rendered) -> Page {
        if rendered.objects.is_empty() {
            Page::Blank
        } else {
            Page::Delivery(self.engine.package(env, target, rendered))
        }
    }

    fn deliver(&mut self, env: &'a Env, target: &Target, rendered: &Arc<Rendered>) -> Progress {
        if rendered.objects.is_empty() || self.pass.spec.output_resources_to.is_some() {
            return Progress::of(State::Recorded);
        }
        // Karmada's environments share an object that is equal, and fail on one that is not.
        if self.name != EngineName::Karmada {
            self.note_overlap(env, target, rendered);
        }
        let writes = self.outbox.deliveries.len();
        let progress = self.engine.deliver(env, target, rendered, &mut self.outbox);
        if self.outbox.deliveries.len() > writes {
            self.writers.insert(self.name);
        }
        progress.unwrap_or_else(|halt: Halt| {
            self.spare(env, target);
            Progress::failed(halt.message())
        })
    }

    fn spare(&mut self, env: &Env, target: &Target) {
        if self.pass.spec.output_resources_to.is_none() {
            self.outbox.spare_at(&env.name, self.name, &target.name);
        }
    }

    /// Two works on one cluster that hold the same object undo each other there.
    fn note_overlap(&mut self, env: &'a Env, target: &Target, rendered: &Arc<Rendered>) {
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

fn unplaced(env: &Env, problem: &str, page: Page) -> Outcome {
    Outcome {
        phase: Phase::Preparing,
        status: status::of_environment(&env.name, Some(problem), Vec::new()),
        page,
        idle: false,
    }
}

fn decision(engine: EngineName, env: &Env, target: &Target, namespace: Option<&str>) -> Decision {
    let (env, name) = (env.name.clone(), target.name.clone());
    match engine {
        EngineName::SingleCluster => Decision { env, cluster: engine.as_str().into(), namespace: name },
        _ => Decision { env, cluster: name, namespace: namespace.unwrap_or_default().into() },
    }
}
