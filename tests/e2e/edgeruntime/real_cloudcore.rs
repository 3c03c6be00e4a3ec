//! KubeEdge's own CloudCore, started as its pod would be: from our ConfigMap, Secret and ServiceAccount.
//!
//! Its two stream listeners take no address, so each test has a network of its own that leads nowhere.

use std::{fs, path::Path};

use yurt_testbed::{Process, free_port, programs, scratch_dir};

use super::*;

/// Only the credentials, the folders and the listeners' addresses differ from the pod's.
fn run(cluster: &Cluster, binary: &Path, folder: &Path) -> Process {
    let template = wait_pod(cluster, |_| true);
    let volume = items(&template["spec"]["volumes"]).iter().find(|volume| volume["name"] == "certs").unwrap();
    for file in items(&volume["secret"]["items"]) {
        let path = folder.join(text(&file["path"]));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, secret_bytes(cluster, "cloudcore", text(&file["key"]))).unwrap();
    }
    let mut file = config(cluster);
    let token = cluster.account_token("kubeedge", text(&template["spec"]["serviceAccountName"]));
    file["kubeAPIConfig"]["kubeConfig"] = json!(cluster.kubeconfig_with_token(&token));
    file["commonConfig"]["monitorServer"]["bindAddress"] = format!("127.0.0.1:{}", free_port()).into();
    let modules = &mut file["modules"];
    modules["cloudHub"]["tlsCAKeyFile"] = "/etc/kubeedge/ca/rootCA.key".into();
    for (field, path) in [
        ("tlsStreamCAFile", "ca/streamCA.crt"),
        ("tlsStreamCertFile", "certs/stream.crt"),
        ("tlsStreamPrivateKeyFile", "certs/stream.key"),
        ("tlsTunnelCAFile", "ca/rootCA.crt"),
        ("tlsTunnelCertFile", "certs/server.crt"),
        ("tlsTunnelPrivateKeyFile", "certs/server.key"),
    ] {
        modules["cloudStream"][field] = json!(folder.join(path));
    }
    let here = folder.to_str().unwrap();
    let local = file
        .to_string()
        .replace("0.0.0.0", "127.0.0.1")
        .replace("/etc/kubeedge", here)
        .replace("/var/lib/kubeedge", here);
    fs::write(folder.join("cloudcore.yaml"), local).unwrap();
    let mut command = Command::new(binary);
    // Without a PATH it finds no iptables.
    command.env_clear().current_dir(folder).arg("--config").arg(folder.join("cloudcore.yaml"));
    Process::spawn(&mut command, &folder.join("cloudcore.log"))
}

/// A request that is meant for `host` and goes to loopback. Returns the body of a successful answer.
fn ask(folder: &Path, host: &str, path: &str, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut curl = Command::new(programs::on_path("curl").unwrap());
    curl.current_dir(folder).args(["--silent", "--fail", "--noproxy", "*", "--connect-to", "::127.0.0.1:10002"]);
    let output = curl.args(arguments).arg(format!("https://{host}{path}")).output().unwrap();
    output.status.success().then_some(output.stdout)
}

fn wait_authority(cloudcore: &Process, folder: &Path) -> Vec<u8> {
    let look = || {
        cloudcore.assert_running();
        ask(folder, "192.0.2.10", "/ca.crt", &["--insecure"])
    };
    eventually("CloudCore to serve its CA", look, Option::is_some).unwrap()
}

/// Enrols as a node would, checking that CloudCore's certificate is for `host`.
fn enrols(folder: &Path, host: &str, token: &str) -> bool {
    let header = format!("Authorization: Bearer {token}");
    let arguments =
        ["--cacert", "ca.pem", "-X", "GET", "-H", &header, "-H", "NodeName: store", "--data-binary", "@csr"];
    ask(folder, host, "/edge.crt", &arguments).is_some_and(|der| x509_parser::parse_x509_certificate(&der).is_ok())
}

fn token(cluster: &Cluster) -> String {
    join_command(cluster).unwrap().split_whitespace().find_map(|word| word.strip_prefix("--token=")).unwrap().to_owned()
}

/// CloudCore's requests to the API server so far.
fn requests(cluster: &Cluster) -> Vec<Value> {
    let log = read(cluster.folder().join("audit.jsonl"));
    let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    events.filter(|event| text(&event["user"]["username"]).ends_with(":cloudcore")).collect()
}

fn serves_edge_nodes(variable: &str, version: &str, kubernetes: &str, rewrites_its_configuration: bool) {
    programs::kubernetes(Some(kubernetes)).unwrap();
    yurt_kubelet::isolated(|_| {
        let cluster = Cluster::private().version(kubernetes).start();
        let mut manager = start(&cluster);
        let hub = json!({"cloudHub": {"advertiseAddress": ["192.0.2.10"]}});
        let spec = json!({"edgeruntime": {"enabled": true, "kubeedge": {"enabled": true, "version": version, "cloudCore": hub}}});
        configurations(&cluster)
            .create(json!({"kind": "ClusterConfiguration", "metadata": {"name": NAME}, "spec": spec}));
        roll_out(&cluster);
        let (template, scratch) = (wait_pod(&cluster, |_| true), scratch_dir());
        let (binary, folder) = (needed(variable), scratch.path());

        let cloudcore = run(&cluster, &binary, folder);
        let authority = wait_authority(&cloudcore, folder);
        assert_eq!(authority, secret_bytes(&cluster, "casecret", "cadata"));
        let pem =
            format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(&authority));
        fs::write(folder.join("ca.pem"), pem).unwrap();
        let request =
            rcgen::CertificateParams::default().serialize_request(&rcgen::KeyPair::generate().unwrap()).unwrap();
        fs::write(folder.join("csr"), request.der()).unwrap();
        let jwt = |cluster: &Cluster| token(cluster).split_once('.').unwrap().1.to_owned();
        assert!(enrols(folder, "192.0.2.10", &jwt(&cluster)), "{}", cloudcore.log());
        assert!(!enrols(folder, "192.0.2.10", "not.a.token") && !enrols(folder, "192.0.2.11", &jwt(&cluster)));

        manager.assert_restart_writes_nothing(&cluster, has_fetched);
        assert_eq!(config(&cluster)["kubeAPIConfig"]["qps"] == 5000, rewrites_its_configuration);
        assert_eq!(wait_pod(&cluster, |_| true), template);
        cloudcore.assert_running();

        advertise(&cluster, &json!(["192.0.2.11", "edge.example.com"]));
        apps(&cluster, "deployments").wait_for("cloudcore", |found| found["spec"]["template"] != template);
        drop(cloudcore);
        let cloudcore = run(&cluster, &binary, folder);
        assert_eq!(wait_authority(&cloudcore, folder), authority);
        assert!(enrols(folder, "192.0.2.11", &jwt(&cluster)) && enrols(folder, "edge.example.com", &jwt(&cluster)));
        manager.assert_restart_writes_nothing(&cluster, has_fetched);
        cloudcore.assert_running();

        let requests = requests(&cluster);
        let answered = |code: u16| requests.iter().filter(move |event| event["responseStatus"]["code"] == code);
        assert!(answered(200).count() > 0);
        assert_eq!(answered(403).map(|event| &event["requestURI"]).collect::<Vec<_>>(), [&Value::Null; 0]);
        let unserved = answered(404).filter(|event| event["verb"] == "list");
        assert_eq!(unserved.map(|event| &event["requestURI"]).collect::<Vec<_>>(), [&Value::Null; 0]);
    });
}

#[test]
#[ignore = "needs YURT_UPSTREAM_CLOUDCORE, YURT_NAMESPACES, curl"]
fn the_newest_cloudcore_serves_edge_nodes() {
    serves_edge_nodes("YURT_UPSTREAM_CLOUDCORE", "v1.23.1", "1.34.3", true);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_CLOUDCORE_1_8, YURT_NAMESPACES, curl"]
fn the_oldest_cloudcore_serves_edge_nodes() {
    serves_edge_nodes("YURT_UPSTREAM_CLOUDCORE_1_8", "v1.8.2", "1.21.2", false);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_CLOUDCORE, YURT_NAMESPACES, curl"]
fn cloudcore_has_the_rights_for_require_authorization() {
    yurt_kubelet::isolated(|_| {
        let (cluster, scratch) = (Cluster::private().start(), scratch_dir());
        let manager = start(&cluster);
        switch_on(&cluster);
        advertise(&cluster, &json!("192.0.2.10"));
        roll_out(&cluster);
        let mut file = config(&cluster);
        file["featureGates"]["requireAuthorization"] = true.into();
        core(&cluster, "configmaps").patch("cloudcore", json!({"data": {"cloudcore.yaml": file.to_string()}}));
        manager.wait_idle();
        let cloudcore = run(&cluster, &needed("YURT_UPSTREAM_CLOUDCORE"), scratch.path());
        wait_authority(&cloudcore, scratch.path());

        // It copies the rights of each account that a pod on an edge node uses.
        let node = cluster.node("store").label("node-role.kubernetes.io/edge", "");
        cluster.create(node.object());
        core(&cluster, "serviceaccounts").create(json!({"metadata": {"name": "till"}}));
        let pod =
            json!({"nodeName": "store", "serviceAccountName": "till", "containers": [{"name": "a", "image": "a"}]});
        core(&cluster, "pods").create(json!({"metadata": {"name": "till"}, "spec": pod}));
        let accesses = cluster.api("policy.kubeedge.io/v1alpha1", "serviceaccountaccesses").within("kubeedge");
        accesses.wait_for("till", |access| access["status"]["nodeList"] == json!(["store"]));

        // It approves the serving certificates that it asks for on behalf of edge nodes.
        let mut params = rcgen::CertificateParams::new(["192.0.2.20".to_owned()]).unwrap();
        params.distinguished_name.push(rcgen::DnType::CommonName, "system:node:store");
        params.distinguished_name.push(rcgen::DnType::OrganizationName, "system:nodes");
        let request = params.serialize_request(&rcgen::KeyPair::generate().unwrap()).unwrap().pem().unwrap();
        let as_cloudcore = cluster.with_token(&cluster.account_token("kubeedge", "cloudcore"));
        let certificates = as_cloudcore.api("certificates.k8s.io/v1", "certificatesigningrequests");
        certificates.create(json!({"metadata": {"name": "metaserver-csr-store"}, "spec": {
            "request": BASE64_STANDARD.encode(request),
            "signerName": "kubernetes.io/kubelet-serving",
            "usages": ["digital signature", "key encipherment", "server auth"],
        }}));
        certificates.wait_for("metaserver-csr-store", |found| found["status"]["conditions"][0]["type"] == "Approved");

        cloudcore.assert_running();
        let refused = requests(&cluster).into_iter().filter(|event| event["responseStatus"]["code"] == 403);
        assert_eq!(refused.map(|event| event["requestURI"].clone()).collect::<Vec<_>>(), [Value::Null; 0]);
    });
}
