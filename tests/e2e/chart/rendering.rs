//! What the chart renders, without a cluster.

use std::{collections::BTreeSet, process::Command};

use serde_json::{Value, json};
use yurt_kubelet::run;
use yurt_runtime::flags::NODE_SERVANT_IMAGE;
use yurt_testbed::{documents, items, manager_binary, name, text};

use super::helm::Helm;

fn of_kind<'o>(objects: &'o [Value], kind: &str) -> &'o Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap_or(&Value::Null)
}

fn container(objects: &[Value]) -> &Value {
    &of_kind(objects, "Deployment")["spec"]["template"]["spec"]["containers"][0]
}

/// Each single right, binding and webhook entry, however the objects group them.
fn powers(objects: &[Value]) -> BTreeSet<String> {
    let mut powers = BTreeSet::new();
    for object in objects {
        let place = format!("{} {} in {}", object["kind"], name(object), object["metadata"]["namespace"]);
        for rule in items(&object["rules"]) {
            let names = rule["resourceNames"].as_array().cloned().unwrap_or(vec![json!("*")]);
            for (verb, name) in items(&rule["verbs"]).iter().flat_map(|verb| names.iter().map(move |name| (verb, name)))
            {
                powers.insert(format!("{place}: {verb} {} {} {name}", rule["apiGroups"], rule["resources"]));
            }
        }
        powers.extend(
            items(&object["subjects"]).iter().map(|subject| format!("{place}: {} {subject}", object["roleRef"])),
        );
        powers.extend(items(&object["webhooks"]).iter().map(|entry| format!("{place}: {entry}")));
    }
    powers
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn the_chart_grants_and_hooks_what_the_binary_asks_for_under_the_same_arguments() {
    let choices = [
        json!({}),
        json!({"controllers": "*", "disableIndependentWebhooks": "pod, endpoints"}),
        json!({"controllers": " nodepool,,-nodepool-controller", "disableIndependentWebhooks": "*"}),
        json!({"controllers": ["-ravenl3", "*"], "extraArgs": ["--controllers", "-yurtappset"]}),
        json!({"controllers": "*,yurtcoordinatorcert", "leaderElectResourceName": "own"}),
        json!({"leaderElectResourceName": "", "extraArgs": ["--leader-elect-resource-name", "later"]}),
        json!({"controllers": "-podbinding,*"}),
        json!({"controllers": "nodepool,-pod-binding-controller,podbinding", "disableIndependentWebhooks": "*"}),
        json!({"controllers": "", "extraArgs": ["--controllers=csrapprover,platformadmin"]}),
    ];
    for (values, (major, namespace)) in choices.iter().zip([(4, "kube-system"), (3, "2024")].into_iter().cycle()) {
        let flags: Vec<_> =
            values.as_object().unwrap().iter().map(|(key, value)| format!("--set-json={key}={value}")).collect();
        let flags: Vec<_> = flags.iter().map(String::as_str).chain(["--no-hooks"]).collect();
        let chart = Helm::new(major, namespace).render(&flags);
        let arguments = items(&container(&chart)["args"]).iter().map(text);
        let asked = documents(&run(Command::new(manager_binary()).env_clear().arg("manifests").args(arguments)));
        let (granted, asked) = (powers(&chart), powers(&asked));
        let (extra, lacking): (Vec<_>, Vec<_>) =
            (granted.difference(&asked).collect(), asked.difference(&granted).collect());
        assert!(
            extra.is_empty() && lacking.is_empty(),
            "{values}: run hack/generate? extra {extra:#?}, lacking {lacking:#?}"
        );
        assert!(of_kind(&chart, "CustomResourceDefinition").is_null());
    }
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn upstreams_values_keep_their_meaning() {
    let chart = Helm::new(4, "edge").render(&[
        "--set=replicaCount=3,nameOverride=other,log.level=2,ports.webhook=9443,leaderElectResourceName=",
        "--set=image.pullSecrets[0].name=pull,extraArgs[0]=--log-file=a: b,nodeServant.image.registry=mirror.invalid",
        "--set-string=ports.metrics=9090",
        "--set-json=nodeServant.image.tag=20260101",
    ]);
    let deployment = &of_kind(&chart, "Deployment")["spec"];
    assert_eq!(deployment["replicas"], 3);
    let selector = json!({"app.kubernetes.io/name": "other", "app.kubernetes.io/instance": "yurt-manager"});
    assert_eq!(deployment["selector"]["matchLabels"], selector);
    assert_eq!(deployment["template"]["spec"]["imagePullSecrets"], json!([{"name": "pull"}]));
    assert_eq!(container(&chart)["ports"][0]["containerPort"], 9443);
    let arguments: Vec<_> = items(&container(&chart)["args"]).iter().map(text).collect();
    for argument in ["--v=2", "--webhook-port=9443", "--metrics-addr=:9090", "--working-namespace=edge"] {
        assert!(arguments.contains(&argument), "{argument} in {arguments:?}");
    }
    assert!(arguments.ends_with(&["--node-servant-image=mirror.invalid/node-servant:20260101", "--log-file=a: b"]));
    assert!(!arguments.concat().contains("--leader-elect-resource-name"));
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn node_servant_is_pinned_even_under_the_values_of_an_older_release() {
    let helm = Helm::new(4, "kube-system");
    for (values, image) in [
        ("--set=log.level=0", NODE_SERVANT_IMAGE),
        ("--set=nodeServant.image.tag=latest", NODE_SERVANT_IMAGE),
        ("--set=nodeServant.image.tag=v1.6.1", "openyurt/node-servant:v1.6.1"),
        (
            "--set=nodeServant.image.registry=mirror.invalid,nodeServant.image.tag=latest",
            "mirror.invalid/node-servant:latest",
        ),
    ] {
        let argument = json!(format!("--node-servant-image={image}"));
        assert!(items(&container(&helm.render(&[values]))["args"]).contains(&argument), "{values}");
    }
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn a_bad_value_is_refused_by_name() {
    let helm = Helm::new(4, "kube-system");
    for (values, cause) in [
        ("--set=image.registry=", "set image.registry"),
        ("--set=image.registry=openyurt", "is OpenYurt's image"),
        ("--set=controllers=NodePool", r#""NodePool" is not a known controller"#),
        ("--set=replicas=3", "replicas"),
        ("--set=ports.webhook=0", "webhook"),
        ("--set-json=image.tag=1.10", "tag"),
        ("--set=networkPolicy.apiServers={192.0.2.1:6443}", "apiServers"),
        ("--set=networkPolicy.metricsFrom[0].ipBlock.cidr=192.0.2.0/24", "needs networkPolicy.apiServers"),
        ("--set=webhookClient.names=api", "needs webhookClient.caConfigMap"),
        ("--set=metricSources.main.url=https://me:secret@p.test", "with no user, password or query"),
        ("--set=metricSources.main.url=https://p.test", "needs caConfigMap or caSecret"),
        ("--set=metricSources.main.url=http://p.test,metricSources.main.tokenSecret=t", "needs an https URL"),
        ("--set=metricSources.main.uri=http://p.test", "uri"),
    ] {
        let arguments = [
            &yurt_testbed::repository("deploy/chart").display().to_string(),
            "--set-json=image.registry=\"r\"",
            values,
        ];
        let error = helm.try_run("template", &arguments).unwrap_err();
        assert!(error.contains(cause), "{values}: {error}");
    }
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn monitoring_objects_come_only_when_asked_for() {
    let helm = Helm::new(4, "kube-system");
    let plain = helm.render(&[]);
    assert!(of_kind(&plain, "ServiceMonitor").is_null() && of_kind(&plain, "PrometheusRule").is_null());

    let chart =
        helm.render(&["--set=serviceMonitor.enabled=true,serviceMonitor.labels.team=edge,prometheusRule.enabled=true"]);
    let (monitor, service) = (of_kind(&chart, "ServiceMonitor"), of_kind(&chart, "Service"));
    assert_eq!(monitor["metadata"]["labels"]["team"], "edge");
    assert_eq!(monitor["spec"]["endpoints"][0]["port"], service["spec"]["ports"][1]["name"]);
    for (label, value) in monitor["spec"]["selector"]["matchLabels"].as_object().unwrap() {
        assert_eq!(service["metadata"]["labels"][label], *value);
    }
    assert_eq!(of_kind(&chart, "PrometheusRule")["spec"]["groups"][0]["rules"][0]["alert"], "YurtManagerNoLeader");
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn a_metric_source_gets_flags_that_the_binary_accepts_and_the_files_that_they_name() {
    let sources = json!({
        "Main": {"url": " https://p.test:9090/x ", "caConfigMap": "ca", "tokenSecret": "reader"},
        "plain": {"url": "http://q.test"},
        "side": {"url": "https://r.test", "caSecret": "tls"},
    });
    let chart = Helm::new(4, "kube-system").render(&[&format!("--set-json=metricSources={sources}")]);
    let arguments: Vec<_> = items(&container(&chart)["args"]).iter().map(text).collect();
    run(Command::new(manager_binary()).env_clear().arg("manifests").args(&arguments));

    let (mounts, pod) =
        (&container(&chart)["volumeMounts"], &of_kind(&chart, "Deployment")["spec"]["template"]["spec"]);
    let [main, side] = [0, 1].map(|index| text(&mounts[index]["mountPath"]));
    let flags: Vec<_> = arguments.iter().filter_map(|flag| flag.strip_prefix("--metric-source")).collect();
    let expected = format!(
        "=main=https://p.test:9090/x -ca-file=main={main}/ca.crt -token-file=main={main}/token \
         =plain=http://q.test =side=https://r.test -ca-file=side={side}/ca.crt"
    );
    assert_eq!(flags.join(" "), expected);
    let file = |kind: &str, name: &str, key: &str| json!({kind: {"name": name, "optional": true, "items": [{"key": key, "path": key}]}});
    let volume =
        |index: usize, files: &[Value]| json!({"name": mounts[index]["name"], "projected": {"sources": files}});
    let main = volume(0, &[file("configMap", "ca", "ca.crt"), file("secret", "reader", "token")]);
    assert_eq!(pod["volumes"], json!([main, volume(1, &[file("secret", "tls", "ca.crt")])]));
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn callers_are_restricted_only_when_asked_for() {
    let helm = Helm::new(4, "kube-system");
    assert!(of_kind(&helm.render(&[]), "NetworkPolicy").is_null());
    let ingress = |chart: &[Value]| of_kind(chart, "NetworkPolicy")["spec"]["ingress"].clone();
    let port = |port: u16| json!([{"port": port, "protocol": "TCP"}]);
    let block = |cidr: &str| json!({"ipBlock": {"cidr": cidr}});

    let chart =
        helm.render(&["--set=networkPolicy.apiServers={192.0.2.1 ,,2001:db8::1,198.51.100.0/24},ports.webhook=9443"]);
    let servers = ["192.0.2.1/32", "2001:db8::1/128", "198.51.100.0/24"].map(block);
    let expected = json!([{"ports": port(9443), "from": servers}, {"ports": port(10271)}, {"ports": port(10272)}]);
    assert_eq!(ingress(&chart), expected);
    assert_eq!(
        of_kind(&chart, "NetworkPolicy")["spec"]["podSelector"],
        of_kind(&chart, "Deployment")["spec"]["selector"]
    );

    let chart = helm.render(&[
        "--set=networkPolicy.apiServers={192.0.2.1},networkPolicy.metricsFrom[0].ipBlock.cidr=203.0.113.0/24",
        "--set=webhookClient.caConfigMap=callers,webhookClient.names={first,second}",
    ]);
    assert_eq!(ingress(&chart)[1]["from"], json!(["203.0.113.0/24", "192.0.2.1/32"].map(block)));
    let (pod, arguments) = (&of_kind(&chart, "Deployment")["spec"]["template"]["spec"], &container(&chart)["args"]);
    let mount = &container(&chart)["volumeMounts"][0];
    assert_eq!(pod["volumes"], json!([{"name": mount["name"], "configMap": {"name": "callers"}}]));
    let file = format!("--webhook-client-ca-file={}/ca.crt", text(&mount["mountPath"]));
    assert!(items(arguments).ends_with(&[file.into(), "--webhook-client-names=first,second".into()]), "{arguments}");
}
