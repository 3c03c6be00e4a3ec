//! The reads. One that fails spoils only the checks that need it.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::Value;
use yurt_api::{Key, Kind, crd::CustomKind, json, kind, nodepool, yurtappdaemon, yurtappoverrider, yurtstaticset};
use yurt_install::{Install, upgrade};
use yurt_pki::Certificate;
use yurt_runtime::{
    Selection,
    client::{ApiClient, ApiError},
};
use yurt_webhook::Storage;

use crate::{
    Facts, Intent, Site,
    facts::{Conversion, List, Needs, Seen, Target, Unseen, key},
    kinds::{self, WEBHOOK_SECRET},
    rehearsal::Rehearsal,
};

const MOST_OBJECTS: usize = 50_000;
const APP_NAME: &str = "app.kubernetes.io/name";

impl Facts {
    /// `install` is what this release makes of the flags at `site`.
    pub async fn gather(api: &ApiClient, site: Site, mut install: Install, intent: Intent) -> Self {
        // The install was built under this process's environment, and the manager has its own.
        let secret = Key::new(&site.namespace, site.variable("SECRET_NAME").unwrap_or(WEBHOOK_SECRET));
        install.storage = Storage::Secret(secret.clone());
        let mut facts = Self { site, intent, ..Self::default() };
        facts.read_control_plane(api).await;
        facts.read_webhooks(api, &install.kinds, &secret).await;
        if facts.keeps_certificate_in_folder() == Ok(true) {
            install.storage = Storage::Folder(std::path::PathBuf::new());
        }
        let found = controllers_with_prerequisites(api, &install).await;
        install.in_use.extend(found);
        facts.needs = Needs {
            controllers: install.controllers.iter().map(|enabled| enabled.name).collect(),
            used_kinds: install.used_kinds(),
            grants: install.grants(),
            hooks: install.hooks().map(|hook| (hook.phase, hook.path)).collect(),
        };
        facts.read_roles(api).await;
        facts.read_fleet(api).await;
        facts.rehearsal = Rehearsal::run(api, install).await;
        facts
    }

    async fn read_control_plane(&mut self, api: &ApiClient) {
        let home = within(&self.site.namespace);
        self.server_minor = api.server_minor_version().await.ok().flatten();
        // Before the reads, so that a slow one makes nothing look late.
        self.now = Timestamp::now();
        self.leases = list(api, kind::LEASE, home.clone()).await;
        self.node_leases = list(api, kind::LEASE, within(yurt_kubernetes::cached::lease::NAMESPACE)).await;
        self.nodes = list(api, kind::NODE, Selection::all()).await;
        if let Ok(Some(deployment)) = self.site.deployment() {
            let name = deployment["spec"]["selector"]["matchLabels"][APP_NAME].as_str();
            let candidates = name.map_or(home.clone(), |name| home.with_label_value(APP_NAME, name));
            self.manager_pods = list(api, kind::POD, candidates).await;
        }
        // The labels of kubeadm and of kOps.
        let labelled = |key| (kind::POD, within("kube-system").with_label_value(key, "kube-controller-manager"));
        self.controller_managers = list_each(api, ["component", "k8s-app"].map(labelled)).await;
    }

    async fn read_webhooks(&mut self, api: &ApiClient, kinds: &[&'static CustomKind], secret: &Key) {
        let definition =
            |custom: &&CustomKind| (kind::CUSTOM_RESOURCE_DEFINITION, Selection::all().named(&custom.kind.resource()));
        self.crds = list_each(api, kinds.iter().map(definition)).await;
        self.conversions = List(convert_one_of_each(api, kinds, &self.crds).await);

        let node_policy = |kind| (kind, Selection::all().named(yurt_kubernetes::cached::node::SELF_EDIT_POLICY));
        self.node_policy =
            list_each(api, [kind::ADMISSION_POLICY, kind::ADMISSION_POLICY_BINDING].map(node_policy)).await;

        let called: BTreeSet<Key> = self.targets().iter().flatten().filter_map(Target::service).collect();
        let each = |kind| called.iter().map(move |key| (kind, within(key.namespace()).named(key.name())));
        self.services = list_each(api, each(kind::SERVICE)).await;
        self.endpoints = list_each(api, each(kind::ENDPOINTS)).await;

        let secrets = list(api, kind::SECRET, within(secret.namespace()).named(secret.name())).await.0;
        self.served =
            List(secrets.map(|all| all.iter().flat_map(|it| certificates(&it["data"]["cert.pem"])).collect()));
    }

    async fn read_roles(&mut self, api: &ApiClient) {
        let namespaces: BTreeSet<_> = self.needs.grants.iter().filter_map(|grant| grant.namespace.as_deref()).collect();
        let each = |kind| namespaces.iter().map(move |namespace| (kind, within(namespace)));
        self.roles = list_each(api, each(kind::ROLE)).await;
        self.role_bindings = list_each(api, each(kind::ROLE_BINDING)).await;
        self.cluster_roles = list(api, kind::CLUSTER_ROLE, Selection::all()).await;
        self.cluster_role_bindings = list(api, kind::CLUSTER_ROLE_BINDING, Selection::all()).await;
    }

    async fn read_fleet(&mut self, api: &ApiClient) {
        let all = Selection::all;
        self.pools = list(api, nodepool::KIND, all()).await;
        self.app_sets = list(api, kinds::APP_SET, all()).await;
        self.app_daemons = list(api, yurtappdaemon::KIND, all()).await;
        self.overriders = list(api, yurtappoverrider::KIND, all()).await;
        self.env_bindings = list(api, kinds::ENV_BINDING, all()).await;
        self.platforms = list(api, kinds::PLATFORM_ADMIN, all()).await;
        self.frameworks = list(api, kind::CONFIG_MAP, all().named("platformadmin-framework")).await;
        self.docks = list(api, kind::DEPLOYMENT, all().with_label_value("app", "yurt-iot-dock")).await;
        if self.intent.rollback {
            self.static_sets = list(api, yurtstaticset::KIND, all()).await;
            self.daemon_sets = list(api, kind::DAEMON_SET, all()).await;
            self.conversion_jobs = list(api, kind::JOB, all().with_label("openyurt.io/conversion-node")).await;
            let current = all().with_label_value("fleet.yurtmanager.io/static-pod-manifest", "current");
            self.manifests = list(api, kind::CONFIG_MAP, current).await;
        }
        if self.runs("edgeruntime") {
            self.cloud_cores = list(api, kind::DEPLOYMENT, within("kubeedge").named("cloudcore")).await;
        }
    }
}

/// The controllers that wait for an object which exists, and so need all their rights.
async fn controllers_with_prerequisites(api: &ApiClient, install: &Install) -> Vec<&'static str> {
    let mut found = Vec::new();
    for enabled in &install.controllers {
        let reads = enabled.declaration.prerequisites().map(|source| (source.kind, source.selection().clone()));
        found.extend(list_each(api, reads).await.0.is_ok_and(|all| !all.is_empty()).then_some(enabled.name));
    }
    found
}

fn within(namespace: &str) -> Selection {
    Selection::all().in_namespace(namespace)
}

/// A kind that the server does not have has no objects.
pub(crate) async fn list(api: &ApiClient, kind: &'static Kind, selection: Selection) -> List {
    List(match api.list(kind, &selection, MOST_OBJECTS + 1).await {
        Ok(found) if found.len() > MOST_OBJECTS => {
            Err(Unseen(format!("there are over {MOST_OBJECTS} {}", kind.plural)))
        }
        Ok(mut found) => {
            for object in &mut found {
                json::take(object, &["metadata", "managedFields"]);
                json::take(object, &["status", "images"]);
                // The items of a list do not say it.
                json::object_at(object, &[]).insert("kind".into(), kind.name.into());
            }
            Ok(found)
        }
        Err(error) if error.code == 404 => Ok(Vec::new()),
        Err(error) => Err(unseen(kind, &error)),
    })
}

pub(crate) async fn list_each(api: &ApiClient, reads: impl IntoIterator<Item = (&'static Kind, Selection)>) -> List {
    let mut all = Vec::new();
    for (kind, selection) in reads {
        match list(api, kind, selection).await {
            List(Ok(found)) => all.extend(found),
            failed => return failed,
        }
    }
    List(Ok(all))
}

fn unseen(kind: &Kind, error: &ApiError) -> Unseen {
    let resource = kind.resource();
    Unseen(if error.code == 403 { format!("you may not read {resource}") } else { format!("{resource}: {error}") })
}

/// The certificates in base64 of PEM.
pub(crate) fn certificates(field: &Value) -> Vec<Certificate> {
    Certificate::all_in(&String::from_utf8_lossy(&BASE64_STANDARD.decode(json::text(field)).unwrap_or_default()))
}

/// Makes the API server call each conversion webhook. A kind without objects has nothing to convert, and is left out.
async fn convert_one_of_each(api: &ApiClient, kinds: &[&'static CustomKind], crds: &List) -> Seen<Vec<Conversion>> {
    let mut conversions = Vec::new();
    for custom in kinds {
        let name = custom.kind.resource();
        let Some(crd) = crds.named(&name)?.filter(|crd| upgrade::converts(crd)) else { continue };
        match convert_one(api, custom, crd).await {
            Ok(false) => {}
            Ok(true) => conversions.push(Conversion { crd: name, failure: None }),
            Err(error) if error.code == 403 => return Err(unseen(custom.kind, &error)),
            Err(error) => conversions.push(Conversion { crd: name, failure: Some(error.message) }),
        }
    }
    Ok(conversions)
}

async fn convert_one(api: &ApiClient, custom: &CustomKind, crd: &Value) -> Result<bool, ApiError> {
    let known = custom.conversions.iter().map(|conversion| conversion.version).chain([custom.kind.version]);
    let (stored, others): (Vec<_>, Vec<_>) = known
        .filter(|version| upgrade::is_established(crd) && upgrade::serves(crd, version))
        .partition(|version| *version == upgrade::storage_version(crd));
    // The client takes static kinds, and these few bytes are needed until the command ends.
    let at = |version| &*Box::leak(Box::new(Kind { version, fallback_version: None, ..*custom.kind }));
    let Some(stored) = stored.first() else { return Ok(false) };
    let Some(object) = api.list(at(*stored), &Selection::all(), 1).await?.pop() else { return Ok(false) };
    let mut converted = false;
    for version in others {
        // A get, because a list may be answered from objects that were converted long ago.
        converted |= api.get(at(version), &key(&object)).await?.is_some();
    }
    Ok(converted)
}
