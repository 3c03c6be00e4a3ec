use yurt_testbed::{name, repository};

use super::*;

const TOKEN: &str = "0a1b.header.claims.signature";

fn switch_to(cluster: &Cluster, sample_name: &str) {
    let spec = &sample(sample_name)["spec"];
    configurations(cluster).update(NAME, |configuration| configuration["spec"] = spec.clone());
}

fn versions(cluster: &Cluster) -> Vec<Value> {
    let kinds = [apps(cluster, "deployments"), core(cluster, "services"), core(cluster, "configmaps")];
    kinds.iter().map(|kind| kind.get("cloudcore")["metadata"]["resourceVersion"].clone()).collect()
}

fn managed(cluster: &Cluster) -> Vec<String> {
    let namespaced = ["services", "configmaps", "serviceaccounts"].map(|plural| core(cluster, plural));
    let others = [
        apps(cluster, "deployments"),
        apps(cluster, "daemonsets"),
        cluster.api(RBAC, "clusterroles"),
        cluster.api(RBAC, "clusterrolebindings"),
    ];
    namespaced
        .iter()
        .chain(&others)
        .flat_map(|kind| kind.labelled("fleet.yurtmanager.io/edgeruntime").names())
        .collect()
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn installs_keeps_and_removes_cloudcore() {
    let cluster = Cluster::private().start();
    let mut manager = start(&cluster);
    let settings = cluster.api("v1", "configmaps").within("kubesphere-system");
    let others = "redis:\n  host: redis # theirs\n";
    settings.create(json!({"metadata": {"name": "kubesphere-config"}, "data": {"kubesphere.yaml": others}}));
    let mut configuration = sample("enabled");
    configuration["status"] = json!({"monitoring": {"status": "enabled"}});
    configurations(&cluster).create(configuration);

    settings.wait_for("kubesphere-config", |found| {
        found["data"]["kubesphere.yaml"]
            == format!("{others}edgeruntime:\n  endpoint: http://edgeservice.kubeedge.svc/api/\n")
    });
    assert_eq!(wait_status(&cluster, |status| status["conditions"][0]["reason"] == "Unavailable")["status"], "pending");
    assert_eq!(managed(&cluster).len(), 16, "{:?}", managed(&cluster));
    assert_eq!(definitions(&cluster).names().iter().filter(|name| name.ends_with(".kubeedge.io")).count(), 13);
    let namespace = cluster.api("v1", "namespaces").get("kubeedge");
    assert_eq!(namespace["metadata"]["labels"]["kubesphere.io/workspace"], "system-workspace");
    let modules = &config(&cluster)["modules"];
    assert_eq!(modules["cloudHub"]["advertiseAddress"], json!(["192.168.88.6"]));
    assert_eq!(modules["cloudStream"], json!({"enable": true, "streamPort": 10003, "tunnelPort": 10004}));
    let enabled = roll_out(&cluster);
    assert!(enabled["status"] == "enabled" && enabled["enabledTime"].is_string());

    core(&cluster, "services").delete("cloudcore");
    core(&cluster, "services")
        .wait_for("cloudcore", |found| node_ports(found) == json!([30000, 30001, 30002, 30003, 30004]));

    assert!(join_command(&cluster).unwrap_err().contains("CloudCore makes it once it has started"));
    let certificate = rcgen::generate_simple_self_signed(["192.168.88.6".to_owned()]).unwrap().cert;
    for (name, key, value) in [
        ("tokensecret", "tokendata", TOKEN.as_bytes()),
        ("casecret", "cadata", b"ca"),
        ("cloudcoresecret", "cloudcoredata", certificate.der()),
    ] {
        let data = json!({key: BASE64_STANDARD.encode(value)});
        core(&cluster, "secrets").create(json!({"metadata": {"name": name}, "data": data}));
    }
    let authority = core(&cluster, "secrets").get("casecret");
    let expected =
        format!("--cloudcore-ipport=192.168.88.6:30000 --certport=30002 --token={TOKEN} --kubeedge-version=v1.23.1");
    let stream = "--set=modules.edgeStream.enable=true,modules.edgeStream.server=192.168.88.6:30004";
    assert_eq!(join_command(&cluster).unwrap(), format!("keadm join {expected} {stream}\n"));

    let before = wait_pod(&cluster, |_| true);
    advertise(&cluster, &json!("192.0.2.99"));
    core(&cluster, "secrets").wait_gone("cloudcoresecret");
    apps(&cluster, "deployments").wait_for("cloudcore", |found| found["spec"]["template"] != before);
    edit(&cluster, &json!({"cloudCore": {"resources": {"requests": {"cpu": 0.5, "memory": "1024Mi"}}}}));
    wait_pod(&cluster, |pod| {
        pod["containers"][0]["resources"] == json!({"requests": {"cpu": "500m", "memory": "1Gi"}})
    });
    assert_eq!(roll_out(&cluster)["enabledTime"], enabled["enabledTime"]);
    manager.assert_restart_writes_nothing(&cluster, has_fetched);

    cluster.create(cluster.node("store").label("node-role.kubernetes.io/edge", "").object());
    switch_to(&cluster, "default");
    wait_status(&cluster, |status| status["status"] == "disabled" && text(&status["warnings"][0]).ends_with(": 1"));
    eventually("everything to go", || managed(&cluster), Vec::is_empty);
    assert_eq!(settings.get("kubesphere-config")["data"]["kubesphere.yaml"], others);
    assert_eq!(core(&cluster, "secrets").get("casecret"), authority);
    assert!(definitions(&cluster).get("devices.devices.kubeedge.io").is_object());
    let configuration = configurations(&cluster).get(NAME);
    assert_eq!(configuration["status"]["monitoring"], json!({"status": "enabled"}));
    let public = format!("{configuration}{:?}{}", cluster.api("v1", "events").list(), manager.log());
    assert!(!public.contains(TOKEN) && !public.contains(&BASE64_STANDARD.encode(TOKEN)));
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn follows_every_sample() {
    let cluster = Cluster::private().start();
    let _manager = start(&cluster);
    let services = core(&cluster, "services");
    configurations(&cluster).create(sample("default"));
    switch_to(&cluster, "no-address");
    wait_complaint(&cluster, "advertiseAddress: is empty");
    assert!(cluster.api("v1", "namespaces").get("kubeedge").is_null());
    let node = cluster.node("cloud").cloud().start();
    wait_status(&cluster, |status| status["addresses"] == json!([node.address()]));
    apps(&cluster, "daemonsets").wait_for("cloud-iptables-manager", Value::is_object);

    switch_to(&cluster, "host-network");
    let template = wait_pod(&cluster, |pod| pod["hostNetwork"] == true);
    assert_eq!(template["spec"]["containers"][0]["image"], "registry.example.com/kubeedge/cloudcore:v1.23.1");
    assert_eq!(services.get("cloudcore")["spec"]["type"], "ClusterIP");
    apps(&cluster, "daemonsets").wait_gone("cloud-iptables-manager");
    cluster.api(RBAC, "clusterroles").wait_gone("iptables-manager");
    core(&cluster, "secrets").create(json!({"metadata": {"name": "tokensecret"}, "stringData": {"tokendata": TOKEN}}));
    assert!(join_command(&cluster).unwrap().contains("=192.0.2.10:10000 --certport=10002 "));

    switch_to(&cluster, "loose-types");
    wait_pod(&cluster, |pod| pod["hostNetwork"].is_null());
    assert_eq!(node_ports(&services.get("cloudcore")), json!([30000, 30001, 30002, 30003, 30004]));
    assert_eq!(config(&cluster)["modules"]["iptablesManager"]["enable"], false);
    roll_out(&cluster);

    let before = versions(&cluster);
    switch_to(&cluster, "invalid-ports");
    wait_complaint(&cluster, "service.cloudhubNodePort: must be a number");
    edit(&cluster, &json!({"cloudCore": {"service": {"cloudhubNodePort": 30000}}}));
    wait_complaint(&cluster, "service.tunnelNodePort: 30003 is also");
    let core_fields = json!({"service": {"tunnelNodePort": 443}, "cloudHub": {"advertiseAddress": "192.0.2.11"}});
    edit(&cluster, &json!({"cloudCore": core_fields}));
    wait_complaint(&cluster, "service.tunnelNodePort: 443 is refused");
    assert_eq!(versions(&cluster), before);
    assert_eq!(wait_status(&cluster, |_| true)["ports"]["tunnelport"], 30004);

    switch_to(&cluster, "legacy-kubeedge");
    wait_pod(&cluster, |pod| pod["nodeSelector"] == json!({"node-role.kubernetes.io/worker": ""}));
    assert_eq!(config(&cluster)["modules"]["cloudHub"]["nodeLimit"], 100);
    assert_eq!(configurations(&cluster).get(NAME)["spec"], sample("legacy-kubeedge")["spec"]);

    configurations(&cluster).delete(NAME);
    eventually("everything to go", || managed(&cluster), Vec::is_empty);
    let ours = documents(&read(repository("config/samples/optional/edgeruntime.yaml")));
    cluster.create(ours.into_iter().find(|object| name(object) == NAME).unwrap());
    assert_eq!(roll_out(&cluster)["addresses"], json!(["203.0.113.10", "edge.example.com"]));
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn our_crd_is_as_open_as_kubespheres() {
    let cluster = Cluster::private().start();
    let theirs = shared("kubesphere/installer.kubesphere.io_clusterconfigurations.yaml");
    let manifests = cluster.manager().controllers("edgeruntime").manifests();
    let ours = manifests.iter().find(|object| name(object) == name(&theirs)).unwrap();
    for path in ["subresources", "schema/openAPIV3Schema/properties/spec", "schema/openAPIV3Schema/properties/status"] {
        let path = format!("/spec/versions/0/{path}");
        // A description is only for readers, and theirs has none.
        let mut rules = ours.pointer(&path).cloned();
        rules.as_mut().and_then(Value::as_object_mut).map(|rules| rules.remove("description"));
        assert_eq!(rules.as_ref(), theirs.pointer(&path), "{path}");
    }

    cluster.create(theirs.clone());
    let mut upgrade = Command::new(manager_binary());
    upgrade.args(["crds", "apply", "--controllers=edgeruntime", "--kubeconfig"]).arg(cluster.kubeconfig());
    assert!(upgrade.status().unwrap().success());
    let manifest = repository("config/samples/optional/edgeruntime.yaml");
    yurt_testbed::wait_until("the sample to apply", || {
        cluster.kubectl().args(["apply", "-f"]).arg(&manifest).output().unwrap().status.success()
    });
    configurations(&cluster).patch(NAME, json!({"status": {"edgeruntime": {"status": "enabled"}}}));
    let get = ["-n", "kubesphere-system", "get", "cc", NAME, "-o", "jsonpath={.status.edgeruntime}"];
    assert_eq!(cluster.kubectl().args(get).output().unwrap().stdout, br#"{"status":"enabled"}"#);
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn both_switches_count_and_older_spellings_mean_the_same() {
    let cluster = Cluster::private().start();
    let manager = start(&cluster);
    let legacy = sample("legacy-kubeedge");
    let modern = |outer: bool, inner: bool| {
        let mut kubeedge = legacy["spec"]["kubeedge"].clone();
        kubeedge["enabled"] = inner.into();
        json!({"edgeruntime": {"enabled": outer, "kubeedge": kubeedge}})
    };
    let set = |spec: &Value| {
        configurations(&cluster).update(NAME, |configuration| configuration["spec"] = spec.clone());
        manager.wait_idle();
    };
    let mut half_on = legacy.clone();
    half_on["spec"] = modern(true, false);
    configurations(&cluster).create(half_on);
    for spec in [modern(true, false), modern(false, true)] {
        set(&spec);
        assert!(managed(&cluster).is_empty() && cluster.api("v1", "namespaces").get("kubeedge").is_null());
    }

    set(&legacy["spec"]);
    roll_out(&cluster);
    let installed = (managed(&cluster), versions(&cluster));
    set(&modern(true, true));
    assert_eq!((managed(&cluster), versions(&cluster)), installed);

    let for_iptables = || managed(&cluster).iter().filter(|name| name.contains("iptables")).count();
    assert!(for_iptables() > 1);
    edit(&cluster, &json!({"iptablesManager": {"mode": "internal"}}));
    yurt_testbed::eventually_eq("the DaemonSet and its RBAC to go", for_iptables, 0);
}
