use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::{
    CertificateParams, CertificateSigningRequestParams, DistinguishedName, DnType, DnValue, IsCa, Issuer, KeyPair,
};
use serde_json::{Value, json};
use time::OffsetDateTime;
use x509_parser::parse_x509_certificate;
use yurt_api::{
    json::text,
    kind::{CERTIFICATE_SIGNING_REQUEST as CSR, SECRET, SERVICE},
};
use yurt_pki::{Certificate, PrivateKey};
use yurt_runtime::{ControllerRole, EnabledController};
use yurt_simulator::Simulator;

use crate::{
    CONTROLLERS, declaration,
    kubeconfig::EmbeddedKubeconfig,
    objects::decode,
    pair::{matching, renewal_time},
    plan,
};

const DAY: Duration = Duration::from_hours(24);
const CA_SECRET: &str = "kube-system/yurt-coordinator-ca-certs";

struct CoordinatorCluster {
    cluster: Simulator,
    prefix: &'static str,
}

impl CoordinatorCluster {
    fn empty(prefix: &'static str) -> Self {
        Self { cluster: Simulator::with_flags(CONTROLLERS, &[]).unwrap(), prefix }
    }

    fn settled(prefix: &'static str) -> Self {
        let mut site = Self::empty(prefix);
        site.complete();
        site
    }

    fn complete(&mut self) {
        self.put_service("apiserver", "10.96.0.7");
        self.put_service("etcd", "10.96.0.8");
        self.settle();
        self.issue(365);
    }

    fn put_service(&mut self, server: &str, address: &str) {
        let metadata = json!({"namespace": "kube-system", "name": format!("{}-{server}", self.prefix)});
        self.cluster
            .put(SERVICE, json!({"metadata": metadata, "spec": {"clusterIP": address, "ports": [{"port": 443}]}}));
    }

    /// The entries that were written, and a `+` for each new request.
    fn settle(&mut self) -> Vec<String> {
        let mut written = Vec::new();
        for write in self.cluster.settle().unwrap() {
            let (before, after) = (write.before.unwrap_or_default(), write.after.unwrap());
            let Some(data) = after["data"].as_object() else {
                written.push("+".to_owned());
                continue;
            };
            written.extend(
                data.iter().filter(|(name, value)| before["data"][name] != **value).map(|(name, _)| name.clone()),
            );
        }
        written.sort();
        written
    }

    /// Plays the cluster's signer, which backdates by five minutes.
    fn issue(&mut self, days: i64) -> Vec<String> {
        let issuer = Issuer::new(CertificateParams::default(), KeyPair::generate().unwrap());
        let now = OffsetDateTime::from_unix_timestamp(self.cluster.now().as_second()).unwrap();
        let open: Vec<Value> =
            self.cluster.list(CSR).into_iter().filter(|csr| csr["status"].is_null()).cloned().collect();
        for mut csr in open {
            let mut request =
                CertificateSigningRequestParams::from_pem(&decode(text(&csr["spec"]["request"])).unwrap()).unwrap();
            request.params.not_before = now - time::Duration::minutes(5);
            request.params.not_after = now + time::Duration::days(days);
            csr["status"] = json!({"certificate": STANDARD.encode(request.signed_by(&issuer).unwrap().pem())});
            self.cluster.put(CSR, csr);
        }
        self.settle()
    }

    fn key(&self, secret: &str) -> String {
        format!("kube-system/{}-{secret}", self.prefix)
    }

    fn data(&self, secret: &str) -> &Value {
        &self.cluster.get(SECRET, &self.key(secret)).unwrap()["data"]
    }

    fn entry(&self, secret: &str, name: &str) -> String {
        decode(text(&self.data(secret)[name])).unwrap()
    }

    fn set(&mut self, secret: &str, name: &str, content: Option<&str>) {
        let patch = json!({"data": {name: content.map(|content| STANDARD.encode(content))}});
        self.cluster.patch(SECRET, &self.key(secret), &patch).unwrap();
    }

    fn pair(&self, secret: &str, stem: &str) -> Certificate {
        let [certificate, key] = ["crt", "key"].map(|part| self.entry(secret, &format!("{stem}.{part}")));
        matching(&certificate, &key).unwrap()
    }

    fn reasons(&self) -> Vec<&str> {
        self.cluster.events().iter().map(|event| event.reason.name).collect()
    }
}

#[test]
fn nothing_is_made_until_a_service_appears() {
    let mut site = CoordinatorCluster::empty("yurt-coordinator");
    site.put_service("dashboard", "10.96.0.9");
    assert!(site.settle().is_empty());
    site.put_service("etcd", "10.96.0.8");
    let written = site.settle();
    assert!(written.contains(&"etcd-server.crt".into()) && !written.contains(&"apiserver.crt".into()), "{written:?}");
}

#[test]
fn both_families_get_their_five_secrets() {
    for prefix in ["yurt-coordinator", "pool-coordinator"] {
        let site = CoordinatorCluster::settled(prefix);
        let sizes = ["ca-certs", "static-certs", "dynamic-certs", "yurthub-certs", "monitoring-kubeconfig"]
            .map(|secret| site.data(secret).as_object().unwrap().len());
        assert_eq!(sizes, [2, 8, 4, 5, 1]);

        let authority = site.pair("ca-certs", "ca");
        let own = |name: &str| format!("CN=openyurt:{prefix}:{name}, O=openyurt:{prefix}");
        let administrator = "CN=cluster-admin, O=system:masters";
        let in_file = |secret, name| {
            let file = EmbeddedKubeconfig::parse(&site.entry(secret, name)).unwrap();
            assert_eq!(file.server, "https://10.96.0.7:443");
            matching(&file.certificate, &file.key).unwrap()
        };
        for (certificate, subject, is_ours, serves) in [
            (site.pair("static-certs", "apiserver-etcd-client"), own("etcd"), true, false),
            (site.pair("static-certs", "apiserver-kubelet-client"), own("apiserver"), false, false),
            (in_file("static-certs", "admin.conf"), administrator.into(), true, false),
            (site.pair("dynamic-certs", "apiserver"), own("apiserver"), true, true),
            (site.pair("dynamic-certs", "etcd-server"), own("etcd"), true, true),
            (site.pair("yurthub-certs", &format!("{prefix}-yurthub-client")), administrator.into(), true, false),
            (site.pair("yurthub-certs", "node-lease-proxy-client"), own("node-lease-proxy-client"), false, false),
            (in_file("monitoring-kubeconfig", "kubeconfig"), own("monitoring"), true, false),
        ] {
            let (_, parsed) = parse_x509_certificate(&certificate.der).unwrap();
            let usage = parsed.extended_key_usage().unwrap().unwrap().value;
            assert_eq!(parsed.subject().to_string(), subject);
            assert_eq!(
                (certificate.is_signed_by(&authority), usage.server_auth, usage.client_auth),
                (is_ours, serves, !serves)
            );
        }
        let etcd = site.pair("dynamic-certs", "etcd-server");
        assert!(
            ["127.0.0.1", "10.96.0.8", &format!("{prefix}-etcd.kube-system.svc")].iter().all(|host| etcd.is_for(host))
        );
        assert!(!site.pair("dynamic-certs", "apiserver").is_for("127.0.0.1"));
    }
}

#[test]
fn a_restart_changes_no_byte_and_draws_no_key() {
    let site = CoordinatorCluster::settled("yurt-coordinator");
    let declaration =
        declaration("kube-system", |key, view| plan("kube-system", || anyhow::bail!("no key may be drawn"), key, view));
    let keyless = EnabledController { name: "keyless", role: ControllerRole::Controller, workers: 1, declaration };
    let mut restarted = Simulator::new(vec![keyless], site.cluster.now());
    for kind in [SERVICE, SECRET] {
        site.cluster.list(kind).into_iter().for_each(|object| restarted.put(kind, object.clone()));
    }
    assert!(restarted.settle().unwrap().is_empty());
}

#[test]
fn planning_again_gives_the_same_keys_and_certificates() {
    let declaration = declaration("kube-system", |key, view| {
        let [first, second] = [(); 2].map(|()| plan("kube-system", PrivateKey::generate, key, view));
        let first = first?;
        anyhow::ensure!(first == second?, "two plans from one view differ");
        Ok(first)
    });
    let twice = EnabledController { name: "twice", role: ControllerRole::Controller, workers: 1, declaration };
    let mut site = CoordinatorCluster::empty("yurt-coordinator");
    site.cluster = Simulator::new(vec![twice], site.cluster.now());
    site.complete();
    assert!(site.pair("dynamic-certs", "apiserver").is_signed_by(&site.pair("ca-certs", "ca")));
    assert_eq!(site.cluster.list(CSR).len(), 2);
}

#[test]
fn a_restart_resumes_the_open_requests() {
    let mut site = CoordinatorCluster::empty("yurt-coordinator");
    site.put_service("etcd", "10.96.0.8");
    site.settle();
    site.cluster.restart();
    assert!(site.settle().is_empty());
    assert_eq!((site.issue(365).len(), site.cluster.list(CSR).len()), (4, 2));
}

#[test]
fn only_what_is_stale_is_made_again() {
    let mut site = CoordinatorCluster::settled("yurt-coordinator");
    site.put_service("apiserver", "fd00::7");
    assert_eq!(site.settle(), ["admin.conf", "apiserver.crt", "apiserver.key", "kubeconfig"]);
    assert_eq!(
        EmbeddedKubeconfig::parse(&site.entry("static-certs", "admin.conf")).unwrap().server,
        "https://[fd00::7]:443"
    );

    site.set("dynamic-certs", "etcd-server.key", Some(&KeyPair::generate().unwrap().serialize_pem()));
    site.set("static-certs", "sa.pub", None);
    site.set("yurthub-certs", "ca.crt", Some("damaged"));
    assert_eq!(site.settle(), ["ca.crt", "etcd-server.crt", "etcd-server.key", "sa.pub"]);
}

#[test]
fn an_unreadable_authority_is_replaced_only_when_a_person_deletes_it() {
    let mut site = CoordinatorCluster::settled("yurt-coordinator");
    site.set("ca-certs", "ca.key", Some("damaged"));
    assert!(site.settle().is_empty());
    assert_eq!(site.reasons(), ["UnreadableAuthority"]);

    site.cluster.delete(SECRET, CA_SECRET);
    assert!(!site.settle().contains(&"sa.key".into()));
    assert!(site.pair("dynamic-certs", "apiserver").is_signed_by(&site.pair("ca-certs", "ca")));
}

#[test]
fn certificates_from_the_cluster_are_renewed_and_serve_until_then() {
    let mut site = CoordinatorCluster::settled("yurt-coordinator");
    let first = site.entry("yurthub-certs", "node-lease-proxy-client.crt");
    assert!(site.cluster.advance(DAY * 290).unwrap().is_empty());
    site.cluster.advance(DAY * 5).unwrap();
    assert_eq!((site.cluster.list(CSR).len(), site.entry("yurthub-certs", "node-lease-proxy-client.crt")), (4, first));
    assert_eq!(site.issue(365).len(), 4);
    assert!(renewal_time(&site.pair("yurthub-certs", "node-lease-proxy-client")) > site.cluster.now());
}

#[test]
fn a_denial_or_a_certificate_that_is_due_at_once_is_reported_and_not_asked_for_again() {
    let mut site = CoordinatorCluster::empty("yurt-coordinator");
    site.put_service("etcd", "10.96.0.8");
    site.settle();
    let denied = text(&site.cluster.list(CSR)[0]["metadata"]["name"]).to_owned();
    site.cluster.patch(CSR, &denied, &json!({"status": {"conditions": [{"type": "Denied"}]}})).unwrap();
    assert_eq!(site.issue(0), ["node-lease-proxy-client.crt", "node-lease-proxy-client.key"]);
    assert_eq!(site.reasons(), ["RequestRefused", "ShortLivedCertificate"]);
    site.cluster.delete(CSR, &denied);
    assert_eq!(site.settle(), ["+"]);
}

#[test]
fn an_ageing_authority_is_extended_and_what_it_signed_stays_valid() {
    // As Go encodes it, which is not rcgen's way.
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    let name = DnValue::PrintableString("openyurt:yurt-coordinator".try_into().unwrap());
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    (params.not_before, params.not_after) = (rcgen::date_time_ymd(2022, 2, 1), rcgen::date_time_ymd(2032, 2, 1));
    let key = KeyPair::generate().unwrap();
    let mut site = CoordinatorCluster::empty("yurt-coordinator");
    site.cluster.put(SECRET, json!({"metadata": {"namespace": "kube-system", "name": "yurt-coordinator-ca-certs"}}));
    site.set("ca-certs", "ca.crt", Some(&params.self_signed(&key).unwrap().pem()));
    site.set("ca-certs", "ca.key", Some(&key.serialize_pem()));
    site.complete();
    let (old, servers) = (site.pair("ca-certs", "ca"), site.data("dynamic-certs").clone());

    site.cluster.advance(DAY * 60).unwrap();
    let new = site.pair("ca-certs", "ca");
    assert!(renewal_time(&old) < site.cluster.now() && site.cluster.now() < renewal_time(&new));
    assert!(new.is_signed_by(&old) && site.data("dynamic-certs") == &servers);
    assert_eq!(site.entry("static-certs", "ca.crt"), site.entry("ca-certs", "ca.crt"));
    let name = |authority: &Certificate| parse_x509_certificate(&authority.der).unwrap().1.subject().as_raw().to_vec();
    assert_eq!(name(&new), name(&old));

    site.cluster.advance(DAY * 600).unwrap();
    assert!(site.cluster.now() < old.not_after && site.pair("dynamic-certs", "etcd-server").not_after == new.not_after);
}
