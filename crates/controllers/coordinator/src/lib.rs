//! Keeps the certificates of a pool coordinator: the small API server and etcd that older releases ran at each site.
//!
//! [`catalog`] lists the Secrets and certificates that a coordinator expects, and [`objects`] reads what exists. A plan
//! is then made in three steps:
//!
//! 1. [`tasks`] decides what is missing or stale, from the cluster and the time alone.
//! 2. [`issuer`] makes the keys and certificates. Only this step uses randomness, so the runtime runs it outside the
//!    planner.
//! 3. [`writes`] turns the result into changes.

mod catalog;
mod issuer;
mod kubeconfig;
mod objects;
mod pair;
mod reasons;
mod tasks;
#[cfg(test)]
mod tests;
mod writes;

use anyhow::Result;
use yurt_api::{
    Key, Record,
    keys::COORDINATOR,
    kind::{CERTIFICATE_SIGNING_REQUEST as CSR, SECRET},
    reason::Reports,
};
use yurt_runtime::{
    Controller, Declaration, Grant, ManagerSettings, Plan, Reconciler, Registration, Selection, Verb, View, Watch,
};

use crate::{
    catalog::{CoordinatorServer, NAME_PREFIXES, NamePrefix, SecretRole},
    issuer::KeySource,
    objects::{CertificateSigningRequest, CoordinatorObjects, Secret, Service},
};

pub const CONTROLLERS: &[Registration] = &[Registration::of::<CoordinatorCert>()];

struct CoordinatorCert;

impl Controller for CoordinatorCert {
    const NAME: &'static str = "yurt-coordinator-cert-controller";
    const ALIASES: &'static [&'static str] = &["yurtcoordinatorcert", "poolcoordinatorcert"];
    const ABOUT: &'static str = "Issues and renews a pool coordinator's certificates, once its Services exist";
    const WORKERS: Option<(&'static str, u16)> = Some(("coordinator-cert", 1));
    const REPORTS: &'static [&'static Reports] = &[reasons::REPORTS];
    type Flags = ();

    fn declare((): (), settings: &ManagerSettings) -> Result<Declaration> {
        let namespace = settings.namespace.clone();
        Ok(declaration(&settings.namespace, move |key, view| {
            plan(&namespace, yurt_pki::PrivateKey::generate, key, view)
        }))
    }
}

fn declaration(
    namespace: &str,
    planner: impl Fn(&Key, &View<'_>) -> Result<Plan> + Send + Sync + 'static,
) -> Declaration {
    let here = Selection::all().in_namespace(namespace);
    let mut reconciler = Reconciler::new(CoordinatorCert::NAME, planner)
        .watch(watch::<CertificateSigningRequest>(Selection::all().with_label(COORDINATOR)));
    let mut declaration = Declaration::new().may(Grant::new(&[Verb::Create], CSR));
    for prefix in NAME_PREFIXES {
        for name in CoordinatorServer::ALL.map(|server| prefix.service(server)) {
            reconciler = reconciler.watch(watch::<Service>(here.clone().named(&name)));
        }
        // A watch for each name, because one for the namespace would need the right to read all its Secrets.
        for name in SecretRole::ALL.map(|role| prefix.secret(role)) {
            reconciler = reconciler.watch(watch::<Secret>(here.clone().named(&name)));
            declaration = declaration.may(Grant::create_by_name(SECRET, &name).in_namespace(namespace));
        }
    }
    declaration.reconciler(reconciler).only_where::<Service>()
}

fn watch<R: Record>(selection: Selection) -> Watch<R> {
    Watch::only(selection).enqueues(|delta, _, enqueue| {
        enqueue.all(delta.both().filter_map(|object| NamePrefix::naming(object.meta.name())).map(NamePrefix::key));
    })
}

fn plan(namespace: &str, keys: KeySource, key: &Key, view: &View<'_>) -> Result<Plan> {
    let mut plan = Plan::new();
    let Some(prefix) = NamePrefix::naming(key.name()) else { return Ok(plan) };
    let Some(coordinator) = CoordinatorObjects::read(prefix, namespace, view) else { return Ok(plan) };
    let tasks = tasks::find(&coordinator, &mut plan);
    if !tasks.is_empty() {
        let issued = issuer::issue(&coordinator, tasks, keys)?;
        plan.then_all(writes::changes(&coordinator, &issued));
    }
    Ok(plan)
}
