//! The objects that an install needs, derived from the controllers' declarations, and the steps that change an
//! install in a live cluster.
//!
//! [`Install`] is one choice of controllers. It gives the CRDs, the roles (`rbac`) and the webhook configurations that
//! `manifests` prints. [`upgrade`] applies and withdraws CRDs, and [`Uninstall`] prepares a cluster to do without us.
//! [`deployed`] finds the manager that a cluster has now, and its flags.

pub mod deployed;
mod identity;
mod rbac;
mod stand_ins;
mod uninstall;
pub mod upgrade;
mod webhook_wait;

use serde_json::Value;
use yurt_api::{Key, crd::CustomKind, nodepool};
use yurt_runtime::{
    ConversionGate, Declaration, EnabledController, Grant, Hook, Manager, OwnUser, Verb, admission::AdmissionPhase,
    cache::WatchSource, client::ApiClient,
};
use yurt_webhook::{CONVERT_PATH, CertificateManager, CertificateStorage, WebhookEndpoint};

pub use identity::identify;
pub use rbac::{READERS, rules};
pub use uninstall::Uninstall;
pub use webhook_wait::wait_for_webhooks;

use self::upgrade::{Crds, Dependents, WebhookService};

/// One choice of controllers, and where they run.
pub struct Install {
    pub namespace: String,
    /// The one that the controllers were declared with.
    pub user: OwnUser,
    pub controllers: Vec<EnabledController>,
    /// Those of the controllers that are merely not named. They are granted nothing, and do not run until enabled.
    pub stand_ins: Vec<EnabledController>,
    /// Those that get all their rights, whether or not [their prerequisites](Declaration::only_where) exist.
    pub in_use: Vec<&'static str>,
    /// Every kind that the binary defines. Objects of a kind outlive its controller, and must still convert.
    pub kinds: Vec<&'static CustomKind>,
    pub lease: Key,
    pub service: WebhookService,
    /// The Service, unless the manager runs outside the cluster.
    pub endpoint: WebhookEndpoint,
    pub storage: CertificateStorage,
}

impl Install {
    pub fn hooks(&self) -> impl Iterator<Item = &Hook> {
        self.controllers.iter().flat_map(|enabled| &enabled.declaration.hooks)
    }

    pub fn certificate_manager(&self) -> CertificateManager {
        CertificateManager::new(self.storage.clone(), self.endpoint.clone(), self.hooks(), &self.kinds)
    }

    /// The rights that the process needs whichever controllers run.
    pub fn base_grants(&self) -> Vec<Grant> {
        [
            Manager::grants(&self.lease),
            self.service.grants().into(),
            self.certificate_manager().grants(),
            vec![stand_ins::grant()],
        ]
        .concat()
    }

    /// Every right that the process needs.
    pub fn grants(&self) -> Vec<Grant> {
        let declared = self.controllers.iter().flat_map(|EnabledController { name, declaration, .. }| {
            if self.in_use.contains(name) { self.grants_for(declaration) } else { self.idle_grants_for(declaration) }
        });
        self.base_grants().into_iter().chain(declared).collect()
    }

    /// What one controller needs until it is in use.
    pub fn idle_grants_for(&self, declaration: &Declaration) -> Vec<Grant> {
        let waiting: Vec<Grant> = declaration.prerequisites().map(WatchSource::grant).collect();
        if waiting.is_empty() { self.grants_for(declaration) } else { waiting }
    }

    /// What one controller needs, applying its CRDs and waiting for its webhooks included.
    pub fn grants_for(&self, declaration: &Declaration) -> Vec<Grant> {
        let used = self.kinds.iter().filter(|custom| uses(declaration, custom));
        let waiting = declaration.hooks.iter().any(|hook| hook.kind == nodepool::KIND).then(webhook_wait::grant);
        let for_kinds = used.flat_map(|custom| {
            let patches = declaration.grants().any(|it| it.kind == custom.kind && it.verbs.contains(&Verb::Patch));
            Crds::grants(custom).into_iter().chain(if patches { ConversionGate::grants(custom) } else { Vec::new() })
        });
        declaration.grants().chain(for_kinds).chain(waiting).collect()
    }

    /// The kinds of ours that the enabled controllers define, read or write.
    pub fn used_kinds(&self) -> Vec<&'static CustomKind> {
        let is_used = |custom: &&CustomKind| self.controllers.iter().any(|enabled| uses(&enabled.declaration, custom));
        self.kinds.iter().copied().filter(is_used).collect()
    }

    pub fn crds(&self, api: &ApiClient) -> Crds {
        Crds::new(api.clone(), self.used_kinds(), self.controller_names(), self.service.clone())
    }

    /// The objects that may be owned by a kind that has several versions.
    pub fn dependents(&self) -> Vec<Dependents> {
        let converting = || self.kinds.iter().filter(|custom| !custom.conversions.is_empty());
        let declarations = self.controllers.iter().map(|enabled| &enabled.declaration);
        let mut all = Vec::new();
        for some in declarations.filter(|it| converting().any(|custom| uses(it, custom))).flat_map(Dependents::of) {
            if !all.contains(&some) {
                all.push(some);
            }
        }
        all
    }

    pub fn definitions(&self) -> Vec<Value> {
        let (controllers, converter) = (self.controller_names(), self.endpoint.client_config(CONVERT_PATH));
        self.used_kinds().iter().map(|custom| custom.definition_under(&controllers, &converter)).collect()
    }

    fn controller_names(&self) -> Vec<&'static str> {
        self.controllers.iter().map(|enabled| enabled.name).collect()
    }

    /// The ServiceAccount, its roles and their bindings, and then the roles for users.
    pub fn rbac(&self) -> Vec<Value> {
        let for_users = self.controllers.iter().flat_map(|enabled| &enabled.declaration.user_roles);
        rbac::objects(&self.namespace, &self.grants()).into_iter().chain(for_users.map(rbac::user_role)).collect()
    }

    /// Read-only roles for looking at this install, and for the `further` reads of those who look.
    pub fn reader_rbac(&self, further: Vec<Grant>) -> Vec<Value> {
        let own_kinds = self.kinds.iter().map(|custom| Grant::new(&[Verb::List], custom.kind)).collect();
        let declared = self.controllers.iter().flat_map(|enabled| self.grants_for(&enabled.declaration)).collect();
        rbac::reader(&[self.base_grants(), declared, own_kinds, further].concat())
    }

    /// Both configurations, without a `caBundle`: the running manager adds that.
    pub fn webhook_configurations(&self) -> Vec<Value> {
        let phases = [AdmissionPhase::Mutating, AdmissionPhase::Validating];
        phases.map(|phase| self.endpoint.configuration(phase, self.hooks())).into()
    }
}

fn uses(declaration: &Declaration, custom: &CustomKind) -> bool {
    declaration.kinds.iter().any(|defined| defined.kind == custom.kind)
        || declaration.grants().any(|grant| grant.kind == custom.kind)
}
