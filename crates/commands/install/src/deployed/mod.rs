//! The manager as a cluster has it: where it runs, and with which flags. `status`, `plan` and `doctor` all read it here.

mod object_list;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::Value;
use yurt_api::{Object, kind::DEPLOYMENT};
use yurt_runtime::{
    Selection,
    admission::{self, AdmissionPhase},
    checks::{CheckResult, ContainerCommand, ContainerFlags},
    client::{ApiClient, ApiError},
};

pub use self::object_list::ObjectList;

/// The name that every chart gives the Deployment and its container.
const MANAGER: &str = "yurt-manager";

/// The manager's namespace, Deployment and webhook configurations. It may be OpenYurt's manager or ours.
#[derive(Default)]
pub struct DeployedManager {
    pub namespace: String,
    /// It holds one Deployment at most.
    pub deployments: ObjectList,
    pub configurations: ObjectList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ManagerDeployment {
    pub spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub replicas: Option<i32>,
    pub selector: PodSelector,
    pub template: Object<ManagerPodTemplate>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSelector {
    pub match_labels: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ManagerPodTemplate {
    pub spec: ManagerPodSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManagerPodSpec {
    pub service_account_name: Option<String>,
    containers: Vec<ManagerContainer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ManagerContainer {
    name: String,
    command: Vec<String>,
    args: Vec<String>,
    env: Vec<EnvVar>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EnvVar {
    name: String,
    value: String,
}

impl DeployedManager {
    /// Looks in `namespace`, or else where the webhooks' Service is. It fails only if the API server cannot be used at
    /// all. Whatever the user may not read is noted in its list.
    pub async fn find(api: &ApiClient, namespace: Option<&str>) -> Result<Self> {
        match api.list(DEPLOYMENT, &Selection::all().in_namespace("default").named(MANAGER), 1).await {
            Err(error) if error.code == ApiError::NO_ANSWER => bail!(error),
            Err(error) if error.code == 401 => bail!("the API server refuses these credentials: {error}"),
            Err(error) if error.code != 403 => bail!("the API server does not work: {error}"),
            _ => {}
        }
        let wanted = [AdmissionPhase::Mutating, AdmissionPhase::Validating].map(admission::configuration);
        let configurations =
            ObjectList::read_each(api, wanted.map(|(kind, name)| (kind, Selection::all().named(name)))).await;
        let mut entries = configurations.0.iter().flatten().filter_map(|it| it["webhooks"].as_array()).flatten();
        let called = entries.find_map(|entry| entry.pointer("/clientConfig/service/namespace")?.as_str());
        let namespace = namespace.or(called).unwrap_or("kube-system").to_owned();
        let deployments =
            ObjectList::read(api, DEPLOYMENT, &Selection::all().in_namespace(&namespace).named(MANAGER)).await;
        Ok(Self { namespace, deployments, configurations })
    }

    pub fn deployment(&self) -> CheckResult<Option<Object<ManagerDeployment>>> {
        Ok(self.deployments.decode()?.into_iter().next())
    }

    /// `None` if no Deployment could be read, or if it starts the manager through another program.
    pub fn flags(&self) -> Option<ContainerFlags> {
        let ManagerContainer { command, args, .. } = self.container()?;
        ContainerCommand { command, args }.flags_of(MANAGER)
    }

    /// The Deployment's flags, less those named in `replaced` and those that only its pod can make sense of.
    pub fn flags_without(&self, replaced: &[&str]) -> Vec<String> {
        // Parsing an address would look its host up.
        const LOCAL: [&str; 4] = ["metrics-addr", "health-probe-addr", "kubeconfig", "working-namespace"];
        let is_wanted = |flag: &&String| {
            let name = flag.trim_start_matches('-').split('=').next().unwrap_or_default();
            !(LOCAL.contains(&name) || replaced.contains(&name) || flag.contains("$("))
        };
        self.flags().unwrap_or_default().all().iter().filter(is_wanted).cloned().collect()
    }

    /// The value of an environment variable, if the Deployment spells it out.
    pub fn variable(&self, name: &str) -> Option<String> {
        let variable = self.container()?.env.into_iter().rfind(|variable| variable.name == name)?;
        Some(variable.value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn container(&self) -> Option<ManagerContainer> {
        let containers = self.deployment().ok()??.body.spec.template.body.spec.containers;
        let position = containers.iter().position(|container| container.name == MANAGER).unwrap_or_default();
        containers.into_iter().nth(position)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn running(containers: &Value) -> DeployedManager {
        let deployment = json!({"spec": {"template": {"spec": {"containers": containers}}}});
        DeployedManager { deployments: ObjectList(Ok(vec![deployment])), ..DeployedManager::default() }
    }

    #[test]
    fn flags_are_read_in_each_form_that_go_accepts() {
        let args =
            ["--controllers", "-nodepool,*", "--v", "4", "--apply-crds", "", "--metrics-addr", "host:1", "--a=$(B)"];
        let manager = running(&json!([{"command": ["/usr/local/bin/yurt-manager"], "args": args}]));
        assert_eq!(manager.flags_without(&["v"]), ["--controllers=-nodepool,*", "--apply-crds", ""]);
    }

    #[test]
    fn the_flags_of_a_sidecar_or_a_shell_are_not_the_managers() {
        let sidecar = json!({"name": "proxy", "args": ["--v=9"]});
        assert_eq!(running(&json!([sidecar, {"name": MANAGER, "args": ["--v=1"]}])).flags_without(&[]), ["--v=1"]);
        assert_eq!(running(&json!([{"command": ["sh", "-c"], "args": ["yurt-manager --v=1"]}])).flags(), None);
    }
}
