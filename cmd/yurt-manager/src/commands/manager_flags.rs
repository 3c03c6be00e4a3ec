//! The flags by which `status`, `plan` and `doctor` judge: those of the installed manager, with the user's on top.

use std::{any::TypeId, path::PathBuf};

use anyhow::Result;
use clap::{Arg, ArgMatches, FromArgMatches, parser::ValueSource};
use yurt_api::text::one_line;
use yurt_install::{Install, deployed::DeployedManager};
use yurt_runtime::{Registration, client::ApiClient};

use crate::{
    cli::{self, Options},
    controllers,
};

const NAMESPACE: &str = "working-namespace";

/// What a manager would be if it were started with some flags.
pub(super) struct ManagerSetup {
    pub(super) install: Install,
    /// Whether it takes its Lease before it writes.
    pub(super) is_elected: bool,
}

impl ManagerSetup {
    pub(super) fn of(options: &Options, matches: &ArgMatches) -> Result<Self> {
        Ok(Self { is_elected: options.election()?.is_some(), install: options.install(matches)?.0 })
    }

    pub(super) fn parse(flags: impl IntoIterator<Item = String>) -> Result<Self> {
        let matches = cli::command().no_binary_name(true).try_get_matches_from(flags)?;
        Self::of(&Options::from_arg_matches(&matches)?, &matches)
    }
}

/// The manager's flags that the user typed after a subcommand.
#[derive(Default)]
pub(super) struct GivenFlags {
    /// The name and value of each.
    flags: Vec<(String, String)>,
}

impl GivenFlags {
    /// It fails if a manager would refuse them.
    pub(super) fn of(matches: &ArgMatches) -> Result<Self> {
        let (manager, mut flags) = (cli::command(), Vec::new());
        for (id, name) in manager.get_arguments().filter_map(|flag| Some((flag.get_id().as_str(), flag.get_long()?))) {
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let values = matches.get_raw(id).into_iter().flatten();
                flags.extend(values.map(|value| (name.to_owned(), value.display().to_string())));
            }
        }
        let given = Self { flags };
        ManagerSetup::parse(given.arguments())?;
        Ok(given)
    }

    /// Looks for the manager in the namespace that was given, or else wherever its webhooks are.
    pub(super) async fn find_manager(&self, api: &ApiClient) -> Result<DeployedManager> {
        let namespace = self.flags.iter().rfind(|(name, _)| name == NAMESPACE);
        DeployedManager::find(api, namespace.map(|(_, value)| value.as_str())).await
    }

    /// Lays these flags over the Deployment's. If this release refuses the Deployment's, they are left out, and the
    /// refusal is returned too.
    pub(super) fn over(&self, manager: &DeployedManager) -> Result<(ManagerSetup, Option<String>)> {
        let given = || self.arguments().chain([format!("--{NAMESPACE}={}", manager.namespace)]);
        match ManagerSetup::parse(self.taken_from(manager).into_iter().chain(given())) {
            Ok(setup) => Ok((setup, None)),
            Err(refusal) => Ok((ManagerSetup::parse(given())?, format!("{refusal:#}").lines().next().map(Into::into))),
        }
    }

    /// The installed manager under these flags, for a command that can do without it. `None` if it has no Deployment
    /// that the user may read, or if this release refuses the Deployment's flags, which is then said on standard error.
    pub(super) async fn over_installed(&self, api: &ApiClient) -> Option<ManagerSetup> {
        let manager = self.find_manager(api).await.ok().filter(|manager| manager.flags().is_some())?;
        match self.over(&manager).ok()? {
            (setup, None) => Some(setup),
            (_, Some(refusal)) => {
                let cause = one_line(refusal.trim_start_matches("error: "));
                eprintln!("warning: the flags of the manager's Deployment are not used: {cause}");
                None
            }
        }
    }

    /// The flags of the Deployment that count.
    fn taken_from(&self, manager: &DeployedManager) -> Vec<String> {
        // A path in the pod is another file here, and the cluster must not choose a program for this machine to run.
        let of_controllers: Vec<Arg> = controllers::all().flat_map(Registration::flags).collect();
        let paths = of_controllers.iter().filter(|flag| flag.get_value_parser().type_id() == TypeId::of::<PathBuf>());
        let given_names = self.flags.iter().map(|(name, _)| name.as_str());
        let names: Vec<&str> = given_names.chain(paths.filter_map(Arg::get_long)).collect();
        manager.flags_without(&names)
    }

    pub(super) fn names_controllers(&self) -> bool {
        self.flags.iter().any(|(name, _)| name == "controllers")
    }

    fn arguments(&self) -> impl Iterator<Item = String> {
        self.flags.iter().map(|(name, value)| format!("--{name}={value}"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yurt_install::deployed::ObjectList;

    use super::*;

    fn parse(deployed: &[&str], given: &[&str]) -> (GivenFlags, DeployedManager) {
        let deployment = json!({"spec": {"template": {"spec": {"containers": [{"args": deployed}]}}}});
        let deployments = ObjectList(Ok(vec![deployment]));
        let manager = DeployedManager { namespace: "edge".into(), deployments, ..DeployedManager::default() };
        let matches = crate::commands::status::command().no_binary_name(true).get_matches_from(given);
        (GivenFlags::of(&matches).unwrap(), manager)
    }

    fn setup(deployed: &[&str], given: &[&str]) -> (ManagerSetup, Option<String>) {
        let (given, manager) = parse(deployed, given);
        given.over(&manager).unwrap()
    }

    #[test]
    fn no_program_or_file_is_taken_from_the_deployment() {
        let deployed = ["--cue-path", "/opt/cue", "--karmada-kubeconfig=/etc/karmada", "--cue-timeout=3s"];
        let (given, manager) = parse(&deployed, &[]);
        assert_eq!(given.taken_from(&manager), ["--cue-timeout=3s"]);
    }

    fn runs(setup: &ManagerSetup, controller: &str) -> bool {
        setup.install.controllers.iter().any(|enabled| enabled.name == controller)
    }

    #[test]
    fn the_deployments_flags_count_unless_the_user_gives_the_same_flag() {
        let deployed = ["--controllers", "nodepool", "--leader-elect-resource-name=own"];
        let (installed, refusal) = setup(&deployed, &[]);
        assert!(runs(&installed, "nodepool-controller") && !runs(&installed, "yurt-app-set-controller"));
        assert_eq!(
            (installed.install.lease.to_string(), installed.is_elected, refusal),
            ("edge/own".into(), true, None)
        );

        let (replaced, _) = setup(&deployed, &["--controllers=yurtappset", "--leader-elect=false"]);
        assert!(!runs(&replaced, "nodepool-controller") && runs(&replaced, "yurt-app-set-controller"));
        assert_eq!((replaced.install.lease.name(), replaced.is_elected), ("own", false));
    }

    #[test]
    fn flags_that_this_release_refuses_are_left_out_and_named() {
        let (setup, refusal) = setup(&["--controllers=nodepool", "--odd"], &[]);
        assert!(runs(&setup, "yurt-app-set-controller") && refusal.unwrap().contains("--odd"));
    }
}
