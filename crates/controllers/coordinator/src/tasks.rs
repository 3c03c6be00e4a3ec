//! Decides what a coordinator's Secrets lack.

use std::time::Duration;

use rcgen::PublicKeyData;
use yurt_api::{names, time::after};
use yurt_pki::{Authority, Certificate, PrivateKey};
use yurt_runtime::Plan;

use crate::{
    catalog::{
        ACCOUNT_KEY, ACCOUNT_PUBLIC_KEY, CA_CERTIFICATE, CA_KEY, CertificateUsage, LEAVES, LeafCertificate, SecretRole,
    },
    kubeconfig::EmbeddedKubeconfig,
    objects::{CertificateSigningRequest, CoordinatorObjects, ServerAddress},
    pair, reasons,
};

/// A renewal may lie years ahead, and a timer would not notice if the clock were corrected meanwhile.
const LONGEST_SLEEP: Duration = Duration::from_hours(30 * 24);

/// One thing to make or to tidy up. It holds no private key.
#[derive(Debug)]
pub(crate) enum CertificateTask {
    NewAuthority,
    /// Renews the CA under the same key and name, so that all it has signed stays valid.
    LongerAuthority,
    CopyOfAuthority(SecretRole),
    AccountKeys,
    Leaf(&'static LeafCertificate, Option<ServerAddress>),
    /// This and the rest are the steps to a certificate that the cluster signs.
    /// The key is stored first, so that a restart resumes the request.
    NextKey(&'static LeafCertificate),
    Request {
        leaf: &'static LeafCertificate,
        name: String,
    },
    Install {
        leaf: &'static LeafCertificate,
        certificate: String,
    },
    DropNextKey(&'static LeafCertificate),
}

/// Warnings, waits and the time of the next renewal go into `plan`.
pub(crate) fn find(coordinator: &CoordinatorObjects<'_>, plan: &mut Plan) -> Vec<CertificateTask> {
    TaskFinder { coordinator, plan }.everything()
}

struct TaskFinder<'a> {
    coordinator: &'a CoordinatorObjects<'a>,
    plan: &'a mut Plan,
}

impl TaskFinder<'_> {
    fn everything(&mut self) -> Vec<CertificateTask> {
        let coordinator = self.coordinator;
        let stored = [CA_CERTIFICATE, CA_KEY].map(|name| coordinator.secrets.entry(SecretRole::Authority, name));
        let Some(secret) = coordinator.secrets.get(SecretRole::Authority).filter(|_| stored != [None, None]) else {
            return vec![CertificateTask::NewAuthority];
        };
        let [authority_pem, key] = stored.map(Option::unwrap_or_default);
        let Some(Authority { certificate: authority, .. }) = Authority::from_pem(&authority_pem, &key) else {
            // Running coordinators trust this CA, so replacing it is a person's decision.
            let cure = "restore them, or delete the Secret to replace the CA and all that it signed";
            self.plan.warn(
                secret,
                reasons::UNREADABLE_AUTHORITY,
                format!("ca.crt and ca.key are no matching pair; {cure}"),
            );
            return Vec::new();
        };
        if !self.is_fresh(&authority) {
            return vec![CertificateTask::LongerAuthority];
        }

        let lacks_copy =
            |role: &SecretRole| coordinator.secrets.entry(*role, CA_CERTIFICATE).as_ref() != Some(&authority_pem);
        let mut tasks: Vec<CertificateTask> = [SecretRole::Static, SecretRole::Yurthub]
            .into_iter()
            .filter(lacks_copy)
            .map(CertificateTask::CopyOfAuthority)
            .collect();
        if [ACCOUNT_KEY, ACCOUNT_PUBLIC_KEY]
            .iter()
            .any(|name| coordinator.secrets.entry(SecretRole::Static, name).is_none())
        {
            tasks.push(CertificateTask::AccountKeys);
        }
        tasks.extend(LEAVES.iter().filter_map(|leaf| match leaf.usage {
            CertificateUsage::ClusterClient => self.signed_by_cluster(leaf),
            _ => self.signed_by_us(leaf, &authority, &authority_pem),
        }));
        tasks
    }

    fn signed_by_us(
        &mut self,
        leaf: &'static LeafCertificate,
        authority: &Certificate,
        authority_pem: &str,
    ) -> Option<CertificateTask> {
        let coordinator = self.coordinator;
        let endpoint = leaf.server().and_then(|server| coordinator.endpoint(server));
        if let (Some(server), None) = (leaf.server(), &endpoint) {
            let (name, service) = (leaf.stem(coordinator.prefix), coordinator.prefix.service(server));
            self.plan.wait(
                reasons::COORDINATOR_SERVICE_MISSING,
                format!("{name} needs Service {service} with a cluster IP and a port"),
            );
            return None;
        }
        let stored = match (leaf.usage, &endpoint) {
            (CertificateUsage::Kubeconfig, Some(endpoint)) => coordinator
                .secrets
                .entry(leaf.role, &leaf.stem(coordinator.prefix))
                .and_then(|yaml| EmbeddedKubeconfig::parse(&yaml))
                .filter(|file| file.server == endpoint.url() && file.authority.trim() == authority_pem.trim())
                .and_then(|file| pair::matching(&file.certificate, &file.key)),
            _ => self.stored_pair(leaf),
        };
        let is_good = stored.is_some_and(|stored| {
            stored.is_signed_by(authority)
                && endpoint.as_ref().is_none_or(|endpoint| endpoint.hosts.iter().all(|host| stored.is_for(host)))
                && self.is_fresh(&stored)
        });
        (!is_good).then_some(CertificateTask::Leaf(leaf, endpoint))
    }

    fn signed_by_cluster(&mut self, leaf: &'static LeafCertificate) -> Option<CertificateTask> {
        let CoordinatorObjects { prefix, view, .. } = *self.coordinator;
        let next_key = self.coordinator.secrets.entry(SecretRole::Authority, &leaf.next_key_entry());
        if self.stored_pair(leaf).is_some_and(|stored| self.is_fresh(&stored)) {
            return next_key.map(|_| CertificateTask::DropNextKey(leaf));
        }
        let Some(key) = next_key.and_then(|pem| PrivateKey::from_pem(&pem).ok()) else {
            return Some(CertificateTask::NextKey(leaf));
        };
        let name = format!("{}-{}-{}", prefix.0, leaf.stem(prefix), names::digest(key.der_bytes(), 10));
        let Some(request) = view.get::<CertificateSigningRequest>(&name) else {
            return Some(CertificateTask::Request { leaf, name });
        };
        let [certificate_entry, _] = leaf.pair_entries(prefix);
        match request.certificate().filter(|issued| pair::matching(issued, key.pem()).is_some()) {
            Some(issued) if self.coordinator.secrets.entry(leaf.role, &certificate_entry).as_ref() == Some(&issued) => {
                // Asking again at once could go on for ever. Kubernetes removes the request within an hour or so.
                let message = "its certificate is already due for renewal; check the cluster CA's own expiry";
                self.plan.warn(&request, reasons::SHORT_LIVED_CERTIFICATE, message);
            }
            Some(certificate) => return Some(CertificateTask::Install { leaf, certificate }),
            None if request.is_refused() => {
                let message = format!("the coordinator's {certificate_entry} waits for this; delete it to ask again");
                self.plan.warn(&request, reasons::REQUEST_REFUSED, message);
            }
            None => self.plan.wait(
                reasons::CERTIFICATE_PENDING,
                format!("CertificateSigningRequest {name} is not yet approved and issued"),
            ),
        }
        None
    }

    fn stored_pair(&self, leaf: &LeafCertificate) -> Option<Certificate> {
        let entries = leaf.pair_entries(self.coordinator.prefix);
        let [certificate, key] = entries.map(|name| self.coordinator.secrets.entry(leaf.role, &name));
        pair::matching(&certificate?, &key?)
    }

    /// Whether it needs no renewal yet. If so, the key is requeued for when it does.
    fn is_fresh(&mut self, certificate: &Certificate) -> bool {
        let now = self.coordinator.view.now();
        let due = pair::renewal_time(certificate);
        if due <= now {
            return false;
        }
        self.plan.requeue_at(due.min(after(now, LONGEST_SLEEP)));
        true
    }
}
