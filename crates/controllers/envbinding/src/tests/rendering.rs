use super::*;

fn one(of_type: &str, properties: &Value, traits: &[(&str, Value)]) -> Result<Vec<Value>, String> {
    let traits: Value =
        traits.iter().map(|(name, properties)| json!({"type": name, "properties": properties})).collect();
    render(&mut hub(&[]), &json!([{"name": "web", "type": of_type, "properties": properties, "traits": traits}]))
}

#[test]
fn a_webservice_with_a_gateway_gives_a_deployment_two_services_and_an_ingress() {
    let properties = json!({"image": "i", "cpu": 0.5, "limit": {"cpu": "1"}, "ports": [{"port": 53, "protocol": "UDP", "expose": true}]});
    let gateway =
        json!({"name": "public", "domain": "shop.example", "http": {"/": 80, "/api": 80}, "secretName": "tls"});
    let objects = one("webservice", &properties, &[("scaler", json!({"replicas": 0})), ("gateway", gateway)]).unwrap();
    let summary = |object: &Value| {
        let (metadata, labels) = (&object["metadata"], &object["metadata"]["labels"]);
        [&object["kind"], &metadata["name"], &labels["trait.oam.dev/type"], &labels["trait.oam.dev/resource"]]
            .map(json::text)
            .join(" ")
    };
    let expected = [
        "Deployment web  ",
        "Service web AuxiliaryWorkload webserviceExpose",
        "Service web-public gateway service-public",
        "Ingress web-public gateway ingress-public",
    ];
    assert_eq!(objects.iter().map(summary).collect::<Vec<_>>(), expected);
    assert_eq!(objects[0]["spec"]["replicas"], 0);
    assert_eq!(containers(&objects[0])[0]["resources"], json!({"requests": {"cpu": "0.5"}, "limits": {"cpu": "1"}}));
    assert_eq!(
        objects[1]["spec"]["ports"],
        json!([{"name": "port-53-udp", "port": 53, "targetPort": 53, "protocol": "UDP"}])
    );
    assert_eq!(objects[2]["spec"]["ports"], json!([{"name": "port-80", "port": 80, "targetPort": 80}]));
    assert_eq!(objects[3]["spec"]["tls"], json!([{"hosts": ["shop.example"], "secretName": "tls"}]));
}

#[test]
fn a_number_that_kubernetes_cannot_store_is_refused_before_it_is_delivered() {
    let task = |count: u32| one("task", &json!({"image": "i", "count": count}), &[]);
    assert_eq!(task(2_147_483_647).unwrap()[0]["spec"]["completions"], 2_147_483_647);
    assert_eq!(task(2_147_483_648).unwrap_err(), "component web: properties.count: write at most 2147483647");
}

#[test]
fn a_wrong_parameter_names_the_component_and_field() {
    for (properties, complaint) in [
        (json!({"imgae": "i"}), "properties.imgae: no such parameter; did you mean image?"),
        (json!({"image": "i", "ports": [{"port": "80"}]}), "properties.ports[0].port: expected u16"),
        (json!({"image": "i", "ports": [{"port": 80, "expsoe": true}]}), "properties.ports[0].expsoe: expected one of"),
        (json!({"image": "i", "memory": "1 gig"}), "properties.memory: write an amount"),
        (
            json!({"image": "i", "volumeMounts": {"pvc": [{"name": "a", "mountPath": "/a"}]}}),
            "properties.volumeMounts.pvc[0].claimName",
        ),
    ] {
        let message = one("webservice", &properties, &[]).unwrap_err();
        assert!(message.starts_with(&format!("component web: {complaint}")), "{message}");
    }
}

#[test]
fn jobs_keep_their_probes_and_traits_reach_a_cron_jobs_pods() {
    let probed = json!({"image": "i", "count": 2, "livenessProbe": {"tcpSocket": {"port": 1}}});
    let job = &one("task", &probed, &[]).unwrap()[0];
    assert_eq!([&job["spec"]["completions"], &containers(job)[0]["livenessProbe"]["periodSeconds"]], [2, 10]);

    let traits = [("labels", json!({"a": "b"})), ("annotations", json!({"c": "d"})), ("resource", json!({"cpu": 2}))];
    let cron = &one("cron-task", &json!({"image": "i", "schedule": "@daily"}), &traits).unwrap()[0];
    let job = &cron["spec"]["jobTemplate"];
    let pod = &job["spec"]["template"]["metadata"];
    assert_eq!([&cron["apiVersion"], &pod["labels"]["a"], &pod["annotations"]["c"]], ["batch/v1", "b", "d"]);
    assert_eq!(containers(job)[0]["resources"], json!({"requests": {"cpu": "2"}, "limits": {"cpu": "2"}}));
}

#[test]
fn an_old_cluster_gets_the_api_versions_that_it_serves() {
    let mut hub = hub(&[]);
    add_cluster(&mut hub, "a", "prod");
    hub.patch(CLUSTER, "a", &json!({"status": {"version": {"kubernetes": "v1.18.8"}}})).unwrap();
    let traits = json!([{"type": "gateway", "properties": {"http": {"/": 80}, "existingServiceName": "s"}}]);
    let cron =
        json!({"name": "c", "type": "cron-task", "properties": {"image": "i", "schedule": "@daily"}, "traits": traits});
    let objects = render(&mut hub, &json!([cron])).unwrap();
    assert_eq!([&objects[0]["apiVersion"], &objects[1]["apiVersion"]], ["batch/v1beta1", "networking.k8s.io/v1beta1"]);
}

#[test]
fn env_sidecar_and_expose_change_a_daemon() {
    let mounts = json!({"hostPath": [{"name": "h", "mountPath": "/h", "path": "/var", "readOnly": true}]});
    let variables = json!([{"name": "Z", "value": "1"}, {"name": "GONE", "value": "1"}]);
    let traits = [
        ("env", json!({"env": {"A": "2", "Z": "2"}, "unset": ["GONE"]})),
        ("sidecar", json!({"name": "log", "image": "l", "volumes": [{"name": "h", "path": "/log"}]})),
        ("expose", json!({"port": [80], "type": "nodeport"})),
    ];
    let objects = one("daemon", &json!({"image": "i", "env": variables, "volumeMounts": mounts}), &traits).unwrap();
    let both = containers(&objects[0]);
    assert_eq!(both[0]["env"], json!([{"name": "Z", "value": "2"}, {"name": "A", "value": "2"}]));
    assert_eq!(both[0]["volumeMounts"][0]["readOnly"], true);
    assert_eq!(both[1], json!({"name": "log", "image": "l", "volumeMounts": [{"name": "h", "mountPath": "/log"}]}));
    assert_eq!(objects[1]["spec"]["type"], "NodePort");
    for (name, version) in [("ingress", "networking.k8s.io/v1beta1"), ("ingress-1-20", "networking.k8s.io/v1")] {
        let objects =
            one("worker", &json!({"image": "i"}), &[(name, json!({"domain": "d", "http": {"/": 80}}))]).unwrap();
        assert_eq!(objects[2]["apiVersion"], version);
    }
}

#[test]
fn given_objects_keep_their_names_and_scope() {
    let object = |kind: &str| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "given"}});
    let objects = one("k8s-objects", &json!({"objects": [object("Namespace"), object("ConfigMap")]}), &[]).unwrap();
    assert_eq!(
        objects.iter().map(crate::render::identity).collect::<Vec<_>>(),
        ["Namespace given", "ConfigMap default/given"]
    );
}
