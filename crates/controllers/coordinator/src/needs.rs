//! Decides what a coordinator's Secrets lack.

use std::time::Duration;

use rcgen::PublicKeyData;
use yurt_api::{names, time::after};
use yurt_pki::{Authority, Certificate, PrivateKey};
use yurt_runtime::Plan;

use crate::{
    catalog::{ACCOUNT_KEY, ACCOUNT_PUBLIC_KEY, CA_CERTIFICATE, CA_KEY, LEAVES, Leaf, Purpose, Server, Vault},
    kubeconfig::Kubeconfig,
    pair, reasons,
    records::{Coordinator, Endpoint, SigningRequest},
};

/// Renewals lie years ahead, and a timer knows nothing of a corrected clock.
const LONGEST_SLEEP: Duration = Duration::from_hours(30 * 24);

pub(crate) enum Need {
    NewAuthority,
    /// Under the same key and name, so that all it has signed stays valid.
    LongerAuthority,
    CopyOfAuthority(Vault),
    AccountKeys,
    Leaf(&'static Leaf, Option<Endpoint>),
    /// The steps to a certificate from the cluster. The key is stored first, so that a restart resumes the request.
    NextKey(&'static Leaf),
    Request {
        leaf: &'static Leaf,
        name: String,
    },
    Install {
        leaf: &'static Leaf,
        certificate: String,
    },
    DropNextKey(&'static Leaf),
}

/// Warnings, waits and the time of the next renewal go into `plan`.
pub(crate) fn assess(coordinator: &Coordinator<'_>, plan: &mut Plan) -> Vec<Need> {
    if Server::ALL.into_iter().all(|server| coordinator.service(server).is_none()) {
        return Vec::new();
    }
    Assessor { coordinator, plan }.everything()
}

struct Assessor<'a> {
    coordinator: &'a Coordinator<'a>,
    plan: &'a mut Plan,
}

impl Assessor<'_> {
    fn everything(&mut self) -> Vec<Need> {
        let coordinator = self.coordinator;
        let stored = [CA_CERTIFICATE, CA_KEY].map(|name| coordinator.entry(Vault::Authority, name));
        let Some(secret) = coordinator.secret(Vault::Authority).filter(|_| stored != [None, None]) else {
            return vec![Need::NewAuthority];
        };
        let [authority_pem, key] = stored.map(Option::unwrap_or_default);
        let Some(Authority { certificate: authority, .. }) = Authority::from_pem(&authority_pem, &key) else {
            // Running coordinators trust this CA, so replacing it is a person's decision.
            let cure = "restore them, or delete the Secret to replace the CA and all that it signed";
            self.plan.warn(
                &secret,
                reasons::UNREADABLE_AUTHORITY,
                format!("ca.crt and ca.key are no matching pair; {cure}"),
            );
            return Vec::new();
        };
        if !self.is_fresh(&authority) {
            return vec![Need::LongerAuthority];
        }

        let lacks_copy = |vault: &Vault| coordinator.entry(*vault, CA_CERTIFICATE).as_ref() != Some(&authority_pem);
        let mut needs: Vec<Need> =
            [Vault::Static, Vault::Yurthub].into_iter().filter(lacks_copy).map(Need::CopyOfAuthority).collect();
        if [ACCOUNT_KEY, ACCOUNT_PUBLIC_KEY].iter().any(|name| coordinator.entry(Vault::Static, name).is_none()) {
            needs.push(Need::AccountKeys);
        }
        needs.extend(LEAVES.iter().filter_map(|leaf| match leaf.purpose {
            Purpose::ClusterClient => self.signed_by_cluster(leaf),
            _ => self.signed_by_us(leaf, &authority, &authority_pem),
        }));
        needs
    }

    fn signed_by_us(&mut self, leaf: &'static Leaf, authority: &Certificate, authority_pem: &str) -> Option<Need> {
        let coordinator = self.coordinator;
        let endpoint = leaf.server().and_then(|server| coordinator.endpoint(server));
        if let (Some(server), None) = (leaf.server(), &endpoint) {
            let (name, service) = (leaf.stem(coordinator.family), coordinator.family.service(server));
            self.plan.wait(
                reasons::COORDINATOR_SERVICE_MISSING,
                format!("{name} needs Service {service} with a cluster IP and a port"),
            );
            return None;
        }
        let stored = match (leaf.purpose, &endpoint) {
            (Purpose::Kubeconfig, Some(endpoint)) => coordinator
                .entry(leaf.vault, &leaf.stem(coordinator.family))
                .and_then(|yaml| Kubeconfig::parse(&yaml))
                .filter(|file| file.server == endpoint.url() && file.authority.trim() == authority_pem.trim())
                .and_then(|file| pair::matching(&file.certificate, &file.key)),
            _ => self.stored_pair(leaf),
        };
        let is_good = stored.is_some_and(|stored| {
            stored.is_signed_by(authority)
                && endpoint.as_ref().is_none_or(|endpoint| endpoint.hosts.iter().all(|host| stored.is_for(host)))
                && self.is_fresh(&stored)
        });
        (!is_good).then_some(Need::Leaf(leaf, endpoint))
    }

    fn signed_by_cluster(&mut self, leaf: &'static Leaf) -> Option<Need> {
        let Coordinator { family, view, .. } = *self.coordinator;
        let next_key = self.coordinator.entry(Vault::Authority, &leaf.next_key_entry());
        if self.stored_pair(leaf).is_some_and(|stored| self.is_fresh(&stored)) {
            return next_key.map(|_| Need::DropNextKey(leaf));
        }
        let Some(key) = next_key.and_then(|pem| PrivateKey::from_pem(&pem).ok()) else {
            return Some(Need::NextKey(leaf));
        };
        let name = format!("{}-{}-{}", family.0, leaf.stem(family), names::digest(key.der_bytes(), 10));
        let Some(request) = view.get::<SigningRequest>(&name) else { return Some(Need::Request { leaf, name }) };
        let [certificate_entry, _] = leaf.pair_entries(family);
        match request.certificate().filter(|issued| pair::matching(issued, key.pem()).is_some()) {
            Some(issued) if self.coordinator.entry(leaf.vault, &certificate_entry).as_ref() == Some(&issued) => {
                // Asking again at once could go on for ever. Kubernetes removes the request within an hour or so.
                let message = "its certificate is already due for renewal; check the cluster CA's own expiry";
                self.plan.warn(&request, reasons::SHORT_LIVED_CERTIFICATE, message);
            }
            Some(certificate) => return Some(Need::Install { leaf, certificate }),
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

    fn stored_pair(&self, leaf: &Leaf) -> Option<Certificate> {
        let entries = leaf.pair_entries(self.coordinator.family);
        let [certificate, key] = entries.map(|name| self.coordinator.entry(leaf.vault, &name));
        pair::matching(&certificate?, &key?)
    }

    /// If it is, the plan looks again when it stops being so.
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
