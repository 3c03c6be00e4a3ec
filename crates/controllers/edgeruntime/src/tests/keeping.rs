use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use yurt_api::kind::SECRET;
use yurt_pki::{Authority, PrivateKey};

use super::*;

const SERVER_SECRET: &str = "kubeedge/cloudcoresecret";

fn put_server_certificate(cluster: &mut Simulator, host: &str) {
    let (now, key) = (cluster.now(), || PrivateKey::generate().unwrap());
    let authority = Authority::create("ca", key(), now, now + Duration::from_hours(24)).unwrap();
    let certificate = authority.issue(rcgen::CertificateParams::new([host.to_owned()]).unwrap(), &key(), now).unwrap();
    let data = json!({"cloudcoredata": BASE64_STANDARD.encode(&certificate.der)});
    cluster.put(SECRET, json!({"metadata": {"name": "cloudcoresecret", "namespace": "kubeedge"}, "data": data}));
}

#[test]
fn cloudcore_waits_for_its_crds() {
    let mut cluster = cluster();
    cluster.patch(KIND, CONFIGURATION, &json!({"spec": spec(&json!({}))})).unwrap();
    cluster.settle().unwrap();
    assert!(cluster.list(DEPLOYMENT).is_empty() && complaint(&cluster).contains("to be established"));
}

#[test]
fn cloudcores_rewrite_of_its_configuration_is_left_alone() {
    let mut cluster = installed(&json!({}));
    let mut file = config(&cluster);
    file["kubeAPIConfig"]["qps"] = 5000.into();
    file["modules"]["dynamicController"]["enable"] = true.into();
    cluster.patch(CONFIG_MAP, CLOUDCORE, &json!({"data": {"cloudcore.yaml": file.to_string()}})).unwrap();
    assert!(settle(&mut cluster).is_empty());

    let mut broken = file.clone();
    broken["modules"]["cloudStream"]["enable"] = false.into();
    cluster.patch(CONFIG_MAP, CLOUDCORE, &json!({"data": {"cloudcore.yaml": broken.to_string()}})).unwrap();
    assert_eq!(writes(&settle(&mut cluster)), ["patch ConfigMap kubeedge/cloudcore"]);
    assert_eq!(config(&cluster), file);
}

#[test]
fn a_new_address_renews_the_server_certificate_a_limited_number_of_times() {
    let mut cluster = installed(&json!({}));
    put_server_certificate(&mut cluster, "192.0.2.10");
    assert!(settle(&mut cluster).is_empty());
    let applied = set_spec(&mut cluster, spec(&advertising(&json!("192.0.2.11"))));
    let renewal = ["delete Secret kubeedge/cloudcoresecret", "patch Deployment kubeedge/cloudcore"];
    assert_eq!(writes(&applied), ["patch ConfigMap kubeedge/cloudcore", renewal[0], renewal[1]]);
    for expected in [&renewal[..], &renewal[..], &[]] {
        put_server_certificate(&mut cluster, "192.0.2.10");
        assert_eq!(writes(&settle(&mut cluster)), expected);
    }
    assert!(cluster.get(SECRET, SERVER_SECRET).is_some() && status(&cluster)["warnings"].is_array());
}

#[test]
fn stream_certificates_are_renewed_a_month_early() {
    let mut cluster = installed(&json!({}));
    assert!(cluster.advance(Duration::from_hours(334 * 24)).unwrap().is_empty());
    let applied = cluster.advance(Duration::from_hours(2 * 24)).unwrap();
    assert_eq!(writes(&applied), ["patch Secret kubeedge/cloudcore", "patch Deployment kubeedge/cloudcore"]);
}

#[test]
fn an_unreadable_stream_certificate_is_kept_with_a_warning_until_it_is_deleted() {
    let mut cluster = installed(&json!({}));
    cluster.patch(SECRET, CLOUDCORE, &json!({"data": {"stream.crt": BASE64_STANDARD.encode("other")}})).unwrap();
    assert!(!writes(&settle(&mut cluster)).iter().any(|write| write.contains("Secret")));
    assert!(json::text(&status(&cluster)["warnings"][0]).contains("is not renewed"));
    cluster.delete(SECRET, CLOUDCORE);
    assert!(writes(&settle(&mut cluster)).contains(&"create Secret kubeedge/cloudcore".into()));
    assert!(status(&cluster)["warnings"].is_null());
}

#[test]
fn the_version_outlives_its_field_and_the_install() {
    let mut cluster = installed(&json!({"version": "v1.13.0"}));
    set_spec(&mut cluster, json!({}));
    assert!(cluster.list(DEPLOYMENT).is_empty());
    set_spec(&mut cluster, spec(&json!({})));
    assert_eq!(image(&cluster), "kubeedge/cloudcore:v1.13.0");
}

#[test]
fn an_install_by_keadm_keeps_its_image_place_address_and_aggregated_role() {
    let (mut cluster, metadata) = (cluster(), json!({"name": "cloudcore", "namespace": "kubeedge"}));
    let container = json!({"name": "cloudcore", "image": "example.com/cloudcore:v1.20.0"});
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "gateway", "operator": "Exists"}]}]});
    let pod = json!({
        "hostNetwork": true,
        "containers": [container],
        "nodeSelector": {"tier": "front"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
    });
    cluster.put(DEPLOYMENT, json!({"metadata": metadata, "spec": {"template": {"spec": pod}}}));
    let file = "modules: {cloudHub: {advertiseAddress: [192.0.2.77]}}";
    cluster.put(CONFIG_MAP, json!({"metadata": metadata, "data": {"cloudcore.yaml": file}}));
    cluster.put(yurt_api::kind::CLUSTER_ROLE, json!({"metadata": {"name": "cloudcore"}, "aggregationRule": {}}));
    assert!(settle(&mut cluster).is_empty());

    let applied = writes(&set_spec(&mut cluster, spec(&advertising(&json!([""])))));
    assert!(applied.contains(&"create ClusterRole cloudcore-managed".into()));
    assert!(!applied.contains(&"patch ClusterRole cloudcore".into()));
    assert_eq!(image(&cluster), "example.com/cloudcore:v1.20.0");
    for field in ["hostNetwork", "nodeSelector", "tolerations", "affinity"] {
        assert_eq!(template(&cluster)["spec"][field], pod[field]);
    }
    assert_eq!(status(&cluster)["addresses"], json!(["192.0.2.77"]));
}

#[test]
fn the_endpoint_is_the_only_text_that_changes() {
    let key = "kubesphere-system/kubesphere-config";
    let text = |cluster: &Simulator| cluster.get(CONFIG_MAP, key).unwrap()["data"]["kubesphere.yaml"].clone();
    let (head, tail) = ("# ours\nredis:\n  password: 0123\n", "mode: 'on'\n");
    let older = format!("{head}kubeedge:\n  endpoint: http://edge-watcher.kubeedge.svc/api/\n{tail}");
    let mut cluster = installed(&json!({}));
    let metadata = json!({"name": "kubesphere-config", "namespace": "kubesphere-system"});
    cluster.put(CONFIG_MAP, json!({"metadata": metadata, "data": {"kubesphere.yaml": older}}));
    settle(&mut cluster);
    assert_eq!(text(&cluster), format!("{head}{tail}edgeruntime:\n  endpoint: http://edgeservice.kubeedge.svc/api/\n"));
    set_spec(&mut cluster, spec(&json!({"edgeService": {"enabled": false}})));
    assert_eq!(text(&cluster), format!("{head}{tail}"));
}

#[test]
fn any_change_of_spec_ends_where_a_fresh_install_would_and_stays_there() {
    let variants = [
        json!({}),
        json!({"cloudCore": {"hostNetWork": true, "tolerations": [{"operator": "Exists", "key": ""}]}}),
        json!({"cloudCore": {"nodeSelector": {"a": "b"}, "resources": {"requests": {"cpu": 0.5}}}}),
        json!({"iptablesManager": {"mode": "internal"}, "cloudCore": {"tunnelPort": 11004}}),
        advertising(&json!("edge.example.com")),
    ];
    let shape = |cluster: &Simulator| {
        (template(cluster)["spec"].clone(), get(cluster, SERVICE)["spec"].clone(), config(cluster))
    };
    for from in &variants {
        for to in &variants {
            let mut cluster = installed(from);
            set_spec(&mut cluster, spec(to));
            assert_eq!(shape(&cluster), shape(&installed(to)));
            cluster.restart();
            assert!(settle(&mut cluster).is_empty());
        }
    }
}
