//! Keeps the certificates of a pool coordinator: the small API server and etcd that older releases ran at each site.
//!
//! [`tasks`] decides what is missing or stale, from the cluster and the time alone. [`issuer`] makes it, and is the only
//! part that uses randomness.

mod catalog;
mod issuer;
mod kubeconfig;
mod objects;
mod pair;
mod reasons;
mod tasks;
#[cfg(test)]
mod tests;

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
    issuer::{Issuer, KeySource},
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
        Ok(declaration(&settings.namespace, yurt_pki::PrivateKey::generate))
    }
}

fn declaration(namespace: &str, keys: KeySource) -> Declaration {
    let here = Selection::all().in_namespace(namespace);
    let home = namespace.to_owned();
    let mut reconciler = Reconciler::new(CoordinatorCert::NAME, move |key, view| plan(&home, keys, key, view))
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
    let coordinator = CoordinatorObjects { prefix, namespace, view };
    let tasks = tasks::find(&coordinator, &mut plan);
    let changes = Issuer { coordinator: &coordinator, keys }.fulfil(&tasks)?;
    plan.then_all(changes);
    Ok(plan)
}
