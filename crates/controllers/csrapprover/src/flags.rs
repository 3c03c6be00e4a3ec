use anyhow::{Result, ensure};
use yurt_api::names;
use yurt_runtime::{ManagerSettings, SERVICE_ACCOUNT};

use crate::{
    allowed::AllowedHosts,
    policy::{ApprovalPolicy, ApprovalRule},
    shape::TENANT_PREFIX,
};

const ACCOUNT_PREFIX: &str = "system:serviceaccount:";
const COORDINATOR_CONTROLLER: &str = "yurt-coordinator-cert-controller";

#[derive(clap::Args)]
#[expect(clippy::struct_field_names, reason = "the fields name the flags")]
pub(crate) struct Flags {
    /// What a certificate request must satisfy to be approved
    #[arg(long, value_name = "RULE", value_enum, ignore_case = true, default_value = "requester")]
    csr_approval_rule: ApprovalRule,

    /// The ServiceAccounts that may have tunnel and Raven certificates, as namespace/name
    #[arg(
        long,
        value_name = "ACCOUNTS",
        value_delimiter = ',',
        default_value = "kube-system/raven-agent-account,kube-system/yurt-tunnel-server"
    )]
    csr_trusted_service_accounts: Vec<String>,

    /// More that any node or tunnel server may have in a serving certificate: DNS names, `*.domain`, addresses, CIDR ranges
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    csr_allowed_serving_names: Vec<String>,

    /// The tenants whose `openyurt:tenant:` group any yurthub may join
    #[arg(long, value_name = "TENANTS", value_delimiter = ',')]
    csr_allowed_tenants: Vec<String>,
}

impl Flags {
    pub(crate) fn into_policy(self, settings: &ManagerSettings) -> Result<ApprovalPolicy> {
        let issues_for_coordinators = settings.controllers.contains(&COORDINATOR_CONTROLLER);
        Ok(ApprovalPolicy {
            rule: self.csr_approval_rule,
            trusted: entries(&self.csr_trusted_service_accounts).map(user_name).collect::<Result<_>>()?,
            allowed_hosts: AllowedHosts::parse(entries(&self.csr_allowed_serving_names))?,
            tenants: entries(&self.csr_allowed_tenants).map(tenant_group).collect::<Result<_>>()?,
            coordinator: issues_for_coordinators
                .then(|| format!("{ACCOUNT_PREFIX}{}:{SERVICE_ACCOUNT}", settings.namespace)),
            own_user: settings.user.clone(),
        })
    }
}

fn entries(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty())
}

/// Also takes the group itself. yurthub reads the tenant as a namespace.
fn tenant_group(entry: &str) -> Result<String> {
    let tenant = entry.strip_prefix(TENANT_PREFIX).unwrap_or(entry);
    ensure!(names::is_dns_label(tenant), "--csr-allowed-tenants: write {entry:?} as a namespace's name, in lower case");
    Ok(format!("{TENANT_PREFIX}{tenant}"))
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
