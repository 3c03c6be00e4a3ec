use anyhow::{Result, ensure};
use yurt_api::names;
use yurt_runtime::{SERVICE_ACCOUNT, Settings};

use crate::policy::{Policy, Rule};

const ACCOUNT_PREFIX: &str = "system:serviceaccount:";
const COORDINATOR_CONTROLLER: &str = "yurt-coordinator-cert-controller";

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// What a certificate request must satisfy to be approved
    #[arg(long, value_name = "RULE", value_enum, ignore_case = true, default_value = "requester")]
    csr_approval_rule: Rule,

    /// The ServiceAccounts that may have tunnel and Raven certificates, as namespace/name
    #[arg(
        long,
        value_name = "ACCOUNTS",
        value_delimiter = ',',
        default_value = "kube-system/raven-agent-account,kube-system/yurt-tunnel-server"
    )]
    csr_trusted_service_accounts: Vec<String>,
}

impl Flags {
    pub(crate) fn into_policy(self, settings: &Settings) -> Result<Policy> {
        let listed = self.csr_trusted_service_accounts.iter().map(|entry| entry.trim());
        let issues_for_coordinators = settings.controllers.contains(&COORDINATOR_CONTROLLER);
        Ok(Policy {
            rule: self.csr_approval_rule,
            trusted: listed.filter(|entry| !entry.is_empty()).map(user_name).collect::<Result<_>>()?,
            coordinator: issues_for_coordinators
                .then(|| format!("{ACCOUNT_PREFIX}{}:{SERVICE_ACCOUNT}", settings.namespace)),
            own_user: settings.user.clone(),
        })
    }
}

/// Also takes the user name itself, which is what an Event or `kubectl get csr` shows.
fn user_name(entry: &str) -> Result<String> {
    let account = entry.strip_prefix(ACCOUNT_PREFIX).unwrap_or(entry);
    let (namespace, name) = account.split_once(['/', ':']).unwrap_or_default();
    ensure!(
        names::is_dns_label(namespace) && names::is_dns_subdomain(name),
        "--csr-trusted-service-accounts: write {entry:?} as namespace/name, in lower case"
    );
    Ok(format!("{ACCOUNT_PREFIX}{namespace}:{name}"))
}
