//! The reads. One that fails spoils only the checks that need it.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::Value;
use yurt_api::{Key, Kind, crd::CustomKind, json, kind};
use yurt_install::{
    Install,
    deployed::{DeployedManager, ObjectList},
    upgrade,
};
use yurt_pki::Certificate;
use yurt_runtime::{
    Grant, ObjectRef, Selection, Verb,
    checks::{Check, CheckResult, ClusterSnapshot},
    client::{ApiClient, ApiError},
};
use yurt_webhook::CertificateStorage;

use crate::facts::{ConversionAttempt, DoctorRequest, InstallFacts, InstallNeeds, WebhookCall};

const APP_NAME: &str = "app.kubernetes.io/name";
const WEBHOOK_SECRET: &str = "yurt-manager-webhook-certs";

/// The rights that a person needs to look at `install`, whichever controllers it runs. The kinds that it defines are
/// left out, because a reader may list those anyway.
pub fn grants(install: &Install, declared: &[Check]) -> Vec<Grant> {
    let of_install = [
        kind::CERTIFICATE_SIGNING_REQUEST,
        kind::CLUSTER_ROLE,
        kind::CLUSTER_ROLE_BINDING,
        kind::CUSTOM_RESOURCE_DEFINITION,
        kind::DEPLOYMENT,
        kind::ENDPOINTS,
        kind::EVENT,
        kind::LEASE,
        kind::MUTATING_WEBHOOKS,
        kind::NAMESPACE,
        kind::POD,
        kind::ROLE,
        kind::ROLE_BINDING,
        kind::SERVICE,
        kind::VALIDATING_WEBHOOKS,
    ];
    let is_defined = |kind: &Kind| install.kinds.iter().any(|custom| custom.kind.resource() == kind.resource());
    let of_controllers = declared.iter().flat_map(|check| check.reads).map(|request| request.kind);
    let kinds = of_install.into_iter().chain(of_controllers.filter(|kind| !is_defined(kind)));
    kinds.map(|kind| Grant::new(&[Verb::List], kind)).collect()
}

/// Sends the requests of the checks that apply, each once.
pub(crate) async fn read_declared_lists(api: &ApiClient, declared: &[Check], cluster: &mut ClusterSnapshot) {
    let applying: Vec<&Check> = declared.iter().filter(|check| check.when.holds(cluster) == Ok(true)).collect();
    for request in applying.into_iter().flat_map(|check| check.reads) {
        if cluster.lists.iter().all(|(sent, _)| sent != request) {
            cluster.lists.push((*request, ObjectList::read(api, request.kind, &request.selection()).await.0));
        }
    }
}

impl InstallFacts {
    /// It also corrects `install`, which was built under this process's environment and not the manager's.
    pub(crate) async fn gather(
        api: &ApiClient,
        manager: DeployedManager,
        install: &mut Install,
        request: DoctorRequest,
    ) -> Self {
        let secret = Key::new(&manager.namespace, manager.variable("SECRET_NAME").as_deref().unwrap_or(WEBHOOK_SECRET));
        install.storage = CertificateStorage::Secret(secret.clone());
        let mut facts = Self::new(manager, request);
        facts.read_process(api).await;
        facts.read_webhooks(api, &install.kinds, &secret).await;
        if facts.keeps_certificate_in_folder() == Ok(true) {
            install.storage = CertificateStorage::Folder(std::path::PathBuf::new());
        }
        let found = controllers_with_prerequisites(api, install).await;
        install.in_use.extend(found);
        facts.needs = InstallNeeds {
            controllers: install.controllers.iter().map(|enabled| enabled.name).collect(),
            used_kinds: install.used_kinds(),
            grants: install.grants(),
            hooks: install.hooks().map(|hook| (hook.phase, hook.path)).collect(),
        };
        facts.read_roles(api).await;
        facts
    }

    async fn read_process(&mut self, api: &ApiClient) {
        let home = within(&self.manager.namespace);
        self.server_minor = api.server_minor_version().await.ok().flatten();
        self.now = Timestamp::now();
        self.leases = ObjectList::read(api, kind::LEASE, &home).await;
        if let Ok(Some(deployment)) = self.manager.deployment() {
            let name = deployment.spec.selector.match_labels[APP_NAME].as_str();
            let candidates = name.map_or(home.clone(), |name| home.with_label_value(APP_NAME, name));
            self.manager_pods = ObjectList::read(api, kind::POD, &candidates).await;
        }
    }

    async fn read_webhooks(&mut self, api: &ApiClient, kinds: &[&'static CustomKind], secret: &Key) {
        let definition =
            |custom: &&CustomKind| (kind::CUSTOM_RESOURCE_DEFINITION, Selection::all().named(&custom.kind.resource()));
        self.crds = ObjectList::read_each(api, kinds.iter().map(definition)).await;
        self.conversions = convert_one_of_each(api, kinds, &self.crds).await;

        let called: BTreeSet<Key> = self.webhook_calls().iter().flatten().filter_map(WebhookCall::service).collect();
        let each = |kind| called.iter().map(move |key| (kind, within(key.namespace()).named(key.name())));
        self.services = ObjectList::read_each(api, each(kind::SERVICE)).await;
        self.endpoints = ObjectList::read_each(api, each(kind::ENDPOINTS)).await;

        let secrets = ObjectList::read(api, kind::SECRET, &within(secret.namespace()).named(secret.name())).await;
        let chain = |secret: &Value| certificates(json::text(&secret["data"]["cert.pem"]));
        self.served = secrets.0.map(|secrets| secrets.iter().flat_map(chain).collect());
    }

    async fn read_roles(&mut self, api: &ApiClient) {
        let namespaces: BTreeSet<_> = self.needs.grants.iter().filter_map(|grant| grant.namespace.as_deref()).collect();
        let each = |kind| namespaces.iter().map(move |namespace| (kind, within(namespace)));
        self.roles = ObjectList::read_each(api, each(kind::ROLE)).await;
        self.role_bindings = ObjectList::read_each(api, each(kind::ROLE_BINDING)).await;
        self.cluster_roles = ObjectList::read(api, kind::CLUSTER_ROLE, &Selection::all()).await;
        self.cluster_role_bindings = ObjectList::read(api, kind::CLUSTER_ROLE_BINDING, &Selection::all()).await;
    }
}

/// The controllers whose prerequisite exists, and which therefore need all their rights.
async fn controllers_with_prerequisites(api: &ApiClient, install: &Install) -> Vec<&'static str> {
    let mut found = Vec::new();
    for enabled in &install.controllers {
        let reads = enabled.declaration.prerequisites().map(|source| (source.kind, source.selection().clone()));
        found
            .extend(ObjectList::read_each(api, reads).await.0.is_ok_and(|all| !all.is_empty()).then_some(enabled.name));
    }
    found
}

fn within(namespace: &str) -> Selection {
    Selection::all().in_namespace(namespace)
}

/// The certificates in a field that holds base64 of PEM.
pub(crate) fn certificates(field: &str) -> Vec<Certificate> {
    Certificate::all_in(&String::from_utf8_lossy(&BASE64_STANDARD.decode(field).unwrap_or_default()))
}

/// Makes the API server call each conversion webhook. A kind without objects has nothing to convert, and is left out.
async fn convert_one_of_each(
    api: &ApiClient,
    kinds: &[&'static CustomKind],
    crds: &ObjectList,
) -> CheckResult<Vec<ConversionAttempt>> {
    let mut attempts = Vec::new();
    for custom in kinds {
        let name = custom.kind.resource();
        let Some(crd) = crds.named(&name)?.filter(|crd| upgrade::converts(crd)) else { continue };
        match convert_one(api, custom, crd).await {
            Ok(false) => {}
            Ok(true) => attempts.push(ConversionAttempt { crd: name, failure: None }),
            Err(error) if error.code == 403 => return Err(ObjectList::failure(custom.kind, &error)),
            Err(error) => attempts.push(ConversionAttempt { crd: name, failure: Some(error.message) }),
        }
    }
    Ok(attempts)
}

/// Whether there was an object to convert.
async fn convert_one(api: &ApiClient, custom: &CustomKind, crd: &Value) -> Result<bool, ApiError> {
    let known = custom.conversions.iter().map(|conversion| conversion.version).chain([custom.kind.version]);
    let (stored, others): (Vec<_>, Vec<_>) = known
        .filter(|version| upgrade::is_established(crd) && upgrade::serves(crd, version))
        .partition(|version| *version == upgrade::storage_version(crd));
    // The client takes static kinds, and these few bytes are needed until the command ends.
    let at = |version| &*Box::leak(Box::new(Kind { version, fallback_version: None, ..*custom.kind }));
    let Some(stored) = stored.first() else { return Ok(false) };
    let Some(object) = api.list(at(*stored), &Selection::all(), 1).await?.pop() else { return Ok(false) };
    let key = ObjectRef::of_json(custom.kind, &object).key;
    let mut converted = false;
    for version in others {
        // A list would not do, because it may be answered from objects that were converted long ago.
        converted |= api.get(at(version), &key).await?.is_some();
    }
    Ok(converted)
}
