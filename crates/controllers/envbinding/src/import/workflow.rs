//! What an Application's workflow delivers where.

use serde::Deserialize;
use serde_json::{Value, json};
use yurt_api::{
    envbinding::{ApplicationComponent, LOCAL_CLUSTER},
    field::FieldError,
    json,
    json::null_as_default,
};

use super::{
    ImportMessages, RelatedObjects, decode, entries,
    overrides::Override,
    policy::{ApplicationPolicy, NamedPlacement, PolicyEffect},
    refuse_unknown,
};

/// Several may share an environment, of which a binding has at most 100.
const MAX_DELIVERIES: usize = 1000;
const NO_APPROVAL: &str = "a binding waits for no approval";

/// The template's components, overridden and sent to one place.
pub(super) struct StepDelivery {
    pub(super) place: NamedPlacement,
    pub(super) overrides: Vec<Override>,
    /// Of the step or policy that asks for it.
    pub(super) path: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DeployProperties {
    #[serde(deserialize_with = "null_as_default")]
    policies: Vec<Option<String>>,
    auto: Option<bool>,
}

#[derive(Deserialize)]
struct DeployToEnvProperties {
    #[serde(default, deserialize_with = "null_as_default")]
    policy: String,
    env: String,
}

#[derive(Deserialize)]
struct ApplyComponentProperties {
    component: String,
    #[serde(default, deserialize_with = "null_as_default")]
    cluster: String,
    #[serde(default, deserialize_with = "null_as_default")]
    namespace: String,
}

struct WorkflowReader<'a> {
    template: &'a [ApplicationComponent],
    related: RelatedObjects<'a>,
    messages: &'a mut ImportMessages,
    policies: Vec<ApplicationPolicy>,
    /// The paths of the policies that a step used, and for `env-binding` the environment's name.
    used: Vec<(String, String)>,
    deliveries: Vec<StepDelivery>,
    delivering_steps: usize,
}

pub(super) fn deliveries(
    workflow: &Value,
    policies: &Value,
    template: &[ApplicationComponent],
    related: RelatedObjects<'_>,
    messages: &mut ImportMessages,
) -> Result<Vec<StepDelivery>, FieldError> {
    let policies = ApplicationPolicy::listed(policies, messages)?;
    let (used, deliveries) = Default::default();
    let mut reader = WorkflowReader { template, related, messages, policies, used, deliveries, delivering_steps: 0 };
    let steps = steps(workflow, related)?;
    if steps.is_empty() {
        reader.implied_steps()?;
    }
    for (path, step) in steps {
        reader.step(&path, step)?;
    }
    Ok(reader.finish())
}

/// The Application's own steps, or those of the Workflow that it refers to.
fn steps<'v>(workflow: &'v Value, related: RelatedObjects<'v>) -> Result<Vec<(String, &'v Value)>, FieldError> {
    #[derive(Deserialize)]
    struct Reference {
        #[serde(default, rename = "ref", deserialize_with = "null_as_default")]
        name: String,
    }
    let Reference { name } = decode("spec.workflow", workflow)?;
    refuse_unknown("spec.workflow", workflow, &json!({"ref": null, "mode": null, "steps": null}))?;
    match related.get("Workflow", &name) {
        _ if name.is_empty() => entries("spec.workflow.steps", &workflow["steps"]),
        _ if !workflow["steps"].is_null() => Err(FieldError::new("spec.workflow", "give ref or steps, not both")),
        Some(object) => entries(&format!("Workflow {name}: steps"), &object["steps"]),
        None => Err(FieldError::new("spec.workflow.ref", format!("give the Workflow {name} with -f too"))),
    }
}

impl WorkflowReader<'_> {
    /// Without a workflow, each topology gets every override. `env-binding` counts only if there is neither.
    fn implied_steps(&mut self) -> Result<(), FieldError> {
        let having = |is_wanted: fn(&PolicyEffect) -> bool| -> Vec<usize> {
            (0..self.policies.len()).filter(|index| is_wanted(&self.policies[*index].effect)).collect()
        };
        let topologies = having(|effect| matches!(effect, PolicyEffect::Topology(_)));
        let overrides = having(|effect| matches!(effect, PolicyEffect::Override(_)));
        let bindings = having(|effect| matches!(effect, PolicyEffect::EnvBinding(envs) if !envs.is_empty()));
        for topology in &topologies {
            let path = self.policies[*topology].path.clone();
            self.deploy(&path, LOCAL_CLUSTER, &[&overrides[..], &[*topology]].concat())?;
        }
        if !topologies.is_empty() {
            Ok(())
        } else if !overrides.is_empty() || bindings.is_empty() {
            self.deploy("spec.components", LOCAL_CLUSTER, &overrides)
        } else {
            for index in bindings {
                let (path, envs) = (self.policies[index].path.clone(), self.envs_of(index).to_vec());
                envs.into_iter().try_for_each(|env| self.deploy_to_env(&path, index, env))?;
            }
            Ok(())
        }
    }

    fn step(&mut self, path: &str, step: &Value) -> Result<(), FieldError> {
        const CONTROLS: [(&str, &str); 5] = [
            ("if", "a binding delivers without conditions"),
            ("timeout", "a binding goes on trying"),
            ("dependsOn", "a binding delivers all environments at once"),
            ("inputs", "a binding passes no values between environments"),
            ("outputs", "a binding passes no values between environments"),
        ];
        let (name, within, properties) = (json::text(&step["name"]), format!("{path}.properties"), &step["properties"]);
        let only = |fields: &[&str]| {
            refuse_unknown(&within, properties, &fields.iter().map(|field| (*field, Value::Null)).collect())
        };
        match json::text(&step["type"]) {
            "deploy" => {
                only(&["policies", "auto", "parallelism", "ignoreTerraformComponent"])?;
                let DeployProperties { policies, auto } = decode(&within, properties)?;
                if auto == Some(false) {
                    self.messages.unequal(format!("{within}.auto"), NO_APPROVAL);
                }
                let policies = policies.iter().flatten().map(|name| self.policy(&format!("{within}.policies"), name));
                let policies = policies.collect::<Result<Vec<_>, _>>()?;
                self.deploy(path, name, &policies)?;
            }
            "deploy2env" => {
                only(&["policy", "env", "parallel"])?;
                let (policy, env) = self.environment(&within, &decode(&within, properties)?)?;
                self.deploy_to_env(path, policy, env)?;
            }
            "apply-component" => {
                only(&["component", "cluster", "namespace"])?;
                let ApplyComponentProperties { component, cluster, namespace } = decode(&within, properties)?;
                if self.template.iter().all(|known| known.name != component) {
                    return Err(FieldError::new(format!("{within}.component"), format!("there is no {component:?}")));
                }
                let name = [if cluster.is_empty() { LOCAL_CLUSTER } else { &cluster }, &namespace].join("-");
                self.deliver(
                    path,
                    vec![NamedPlacement::named(&name, &cluster, &namespace)],
                    &[Override::selecting(&component)],
                )?;
            }
            "apply-application" | "apply-application-in-parallel" => {
                only(&[])?;
                self.deploy(path, LOCAL_CLUSTER, &[])?;
            }
            "step-group" => {
                let steps = entries(&format!("{path}.subSteps"), &step["subSteps"])?;
                steps.into_iter().try_for_each(|(path, step)| self.step(&path, step))?;
            }
            other => {
                let why = if other == "suspend" { NO_APPROVAL } else { "a binding runs no such step" };
                self.messages.unequal(path, format!("its type is {other:?}, and {why}"));
                return Ok(());
            }
        }
        for (field, why) in CONTROLS {
            if ![Value::Null, json!(""), json!([])].contains(&step[field]) {
                self.messages.unequal(format!("{path}.{field}"), why);
            }
        }
        let fields = ["name", "type", "meta", "properties", "mode", "subSteps"].into_iter();
        let known = fields.chain(CONTROLS.map(|(field, _)| field)).map(|field| (field, Value::Null));
        refuse_unknown(path, step, &known.collect())
    }

    /// The index of the Application's own policy of that name, or else of a Policy object.
    fn policy(&mut self, path: &str, name: &str) -> Result<usize, FieldError> {
        if let Some(index) = self.policies.iter().rposition(|policy| policy.name == name) {
            return Ok(index);
        }
        let missing = || format!("there is no policy {name:?}; if it is a Policy object, give it with -f too");
        let object = self.related.get("Policy", name).ok_or_else(|| FieldError::new(path, missing()))?;
        self.policies.push(ApplicationPolicy::read(name.into(), format!("Policy {name}"), object, self.messages)?);
        Ok(self.policies.len() - 1)
    }

    fn envs_of(&self, policy: usize) -> &[(NamedPlacement, Override)] {
        if let PolicyEffect::EnvBinding(envs) = &self.policies[policy].effect { envs } else { &[] }
    }

    fn environment(
        &self,
        path: &str,
        wanted: &DeployToEnvProperties,
    ) -> Result<(usize, (NamedPlacement, Override)), FieldError> {
        let policy = self.policies.iter().position(|policy| {
            matches!(policy.effect, PolicyEffect::EnvBinding(_))
                && (wanted.policy.is_empty() || policy.name == wanted.policy)
        });
        let policy =
            policy.ok_or_else(|| FieldError::new(format!("{path}.policy"), "there is no such env-binding policy"))?;
        let env = self.envs_of(policy).iter().rfind(|(place, _)| place.name == wanted.env);
        let env = env.ok_or_else(|| FieldError::new(format!("{path}.env"), format!("there is no {:?}", wanted.env)))?;
        Ok((policy, env.clone()))
    }

    fn deploy_to_env(
        &mut self,
        path: &str,
        policy: usize,
        (place, changes): (NamedPlacement, Override),
    ) -> Result<(), FieldError> {
        self.used.push((self.policies[policy].path.clone(), place.name.clone()));
        self.deliver(path, vec![place], &[changes])
    }

    /// `name` is for the environment in this cluster, which is where a step without a topology delivers.
    fn deploy(&mut self, path: &str, name: &str, policies: &[usize]) -> Result<(), FieldError> {
        let (mut places, mut overrides) = (None::<Vec<NamedPlacement>>, Vec::new());
        for policy in policies.iter().map(|index| &self.policies[*index]) {
            match &policy.effect {
                PolicyEffect::Topology(more) => places.get_or_insert_default().extend_from_slice(more),
                PolicyEffect::Override(changes) => overrides.push(changes.clone()),
                PolicyEffect::EnvBinding(_) | PolicyEffect::Other => continue,
            }
            self.used.push((policy.path.clone(), String::new()));
        }
        self.deliver(path, places.unwrap_or_else(|| vec![NamedPlacement::named(name, "", "")]), &overrides)
    }

    fn deliver(&mut self, path: &str, places: Vec<NamedPlacement>, overrides: &[Override]) -> Result<(), FieldError> {
        if self.deliveries.len() + places.len() > MAX_DELIVERIES {
            return Err(FieldError::new(
                path,
                format!("more than {MAX_DELIVERIES} deliveries; choose clusters by labels"),
            ));
        }
        self.delivering_steps += 1;
        let delivery = |place| StepDelivery { place, overrides: overrides.to_vec(), path: path.into() };
        self.deliveries.extend(places.into_iter().map(delivery));
        Ok(())
    }

    fn finish(self) -> Vec<StepDelivery> {
        for ApplicationPolicy { path, effect, .. } in &self.policies {
            let is_used = |env: &str| self.used.iter().any(|used| used.0 == *path && used.1 == env);
            match effect {
                PolicyEffect::Topology(_) | PolicyEffect::Override(_) if !is_used("") => {
                    self.messages.note(format!("{path} is left out, since no step delivers with it"));
                }
                PolicyEffect::EnvBinding(envs) => {
                    for (NamedPlacement { name, .. }, _) in envs.iter().filter(|(place, _)| !is_used(&place.name)) {
                        self.messages
                            .note(format!("{path}: environment {name} is left out, since no step delivers it"));
                    }
                }
                _ => {}
            }
        }
        if self.delivering_steps > 1 {
            self.messages
                .note("KubeVela may wait for one step before the next; the binding delivers all at once".into());
        }
        self.deliveries
    }
}
