//! OpenYurt's own node agent as the client.

use std::process::Command;

use base64::{Engine, prelude::BASE64_STANDARD};
use x509_parser::{pem::parse_x509_pem, prelude::*};
use yurt_testbed::{Cluster, Process, condition, eventually, free_port, http_get, needed, scratch_dir, text};

use super::{joining_token, requests};

#[test]
#[ignore = "needs YURT_UPSTREAM_YURTHUB"]
fn a_real_yurthub_gets_its_certificates_from_a_bootstrap_token() {
    let (cluster, _manager) = Cluster::private()
        .controller_manager(&["--controllers=csrsigning"])
        .start_with_manager(|manager| manager.controllers("csrapprover"));
    let (token, folder, port) = (joining_token(&cluster), scratch_dir(), free_port());
    // Cloud mode asks for the same certificates as edge mode, which would write under /var/lib whatever the flags say.
    let flags = format!(
        "--working-mode=cloud --node-name=hub --nodepool-name=none
         --enable-dummy-if=false --enable-iptables=false --profiling=false --dummy-if-ip=::1
         --node-ip=127.0.0.1 --bind-address=127.0.0.1 --bind-proxy-address=127.0.0.1
         --serve-port={port} --proxy-port={} --proxy-secure-port={} --multiplexer-port={} --server-addr={}",
        free_port(),
        free_port(),
        free_port(),
        cluster.url(),
    );
    let mut command = Command::new(needed("YURT_UPSTREAM_YURTHUB"));
    command.env_clear().current_dir(folder.path()).args(flags.split_whitespace());
    command.arg("--root-dir").arg(folder.path().join("root")).arg("--disk-cache-path").arg(folder.path().join("cache"));
    command.arg("--bootstrap-file").arg(cluster.kubeconfig_with_token(&token));
    let yurthub = Process::spawn(&mut command, &folder.path().join("yurthub.log"));

    // It opens its ports only when it has both certificates.
    let health = || {
        yurthub.assert_running();
        http_get(port, "/v1/healthz").map(|(code, _)| code).ok()
    };
    eventually("yurthub to serve", health, |code| *code == Some(200));

    let mut seen = Vec::new();
    for csr in requests(&cluster, &cluster).list() {
        let (_, pem) = parse_x509_pem(&BASE64_STANDARD.decode(text(&csr["spec"]["request"])).unwrap()).unwrap();
        let (_, request) = X509CertificationRequest::from_der(&pem.contents).unwrap();
        let (subject, spec) = (&request.certification_request_info.subject, &csr["spec"]);
        let extensions: Vec<_> = request.requested_extensions().into_iter().flatten().collect();
        println!(
            "{} {} {} {}: {subject} {extensions:?}",
            spec["username"], spec["groups"], spec["signerName"], spec["usages"]
        );
        seen.push(format!("{}: {}", text(&spec["username"]), text(&condition(&csr, "Approved")["message"])));
    }
    seen.sort();
    let first = format!("system:bootstrap:{}: Auto approving yurthub node client certificate", &token[..6]);
    assert_eq!(seen, [first.as_str(), "system:node:hub: Auto approving openyurt tls server certificate"]);
}
