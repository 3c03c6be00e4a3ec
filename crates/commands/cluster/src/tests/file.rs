use std::fs;

use serde_json::json;

use super::{assert_refused, parse};
use crate::{ClusterOperation, ClusterPlan, KubesprayRelease, StateFolder, Version, dry_run, redactor::Redactor};

const SAMPLE: &str = include_str!("../../../../../config/samples/optional/cluster.yaml");

fn described(text: &str) -> String {
    let plan = ClusterPlan::new(&parse(text).unwrap(), &KubesprayRelease::default(), &ClusterOperation::Create.into())
        .unwrap();
    dry_run(&plan, &StateFolder::locate(Some("/state".as_ref()), "shop").unwrap(), false).unwrap()
}

#[test]
fn the_file_means_the_same_however_it_is_typed() {
    for variant in [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{SAMPLE}"),
        SAMPLE.replace("v1.34.3", "1.34.3"),
        SAMPLE.replace("2222", "\"2222\""),
        SAMPLE.replace("true", "'Yes'"),
        SAMPLE.replace("[control-plane, etcd]", "[kube-master, kube_control_plane, ETCD, '']"),
        SAMPLE.replace("[node]", "[kube_node]"),
    ] {
        assert_eq!(described(&variant), described(SAMPLE), "{variant}");
    }
}

#[test]
fn a_misspelt_key_is_named_with_its_line() {
    assert_refused(parse(&SAMPLE.replace("keyFile", "keyfile")), "keyfile");
    assert_refused(parse(&SAMPLE.replace("keyFile", "keyfile")), "line 8");
    let warnings = parse(&SAMPLE.replace("kube_version", "kube_verison")).unwrap().warnings;
    assert_eq!(warnings, ["kube_verison at line 19 is passed on as it is; did you mean kube_version?"]);
}

#[test]
fn a_faulty_host_or_variable_is_named() {
    for (from, to, reason) in [
        ("  user: ops\n  pass", "  pass", "host w1: it needs a user"),
        (SAMPLE, "\n", "it is empty"),
        ("name: shop", "name:", "the cluster needs a name"),
        ("[node]", "[]", "host w1: it needs at least one role"),
        ("[node]", "[nod]", "host w1: \"nod\" is not a role"),
        (", etcd]", "]", "no host has the role etcd"),
        ("name: w1", "name: cp1", "the name cp1 is used twice"),
        ("till", "cp1", "the name cp1 is used twice"),
        ("name: w1", "name: w_1", "host w_1: the name must be a DNS name"),
        ("name: w1", "name: CP1", "the name CP1 is used twice"),
        ("name: w1", "name: ETCD", "ETCD is the name of a group"),
        ("name: w1", "name: etcd", "etcd is the name of a group"),
        ("name: w1", "name: all", "all is the name of a group"),
        ("192.0.2.21", "'{{ x }}'", "host w1: the address"),
        ("2222", "70000", "host w1: \"70000\" is not a port"),
        ("v1.34.3", "1.30", "\"1.30\" is not a version"),
        ("true", "maybe", "auto_renew_certificates: \"maybe\" is neither"),
        ("auto_renew_certificates", "reset_nodes", "reset_nodes cannot be set"),
    ] {
        assert_refused(parse(&SAMPLE.replace(from, to)), reason);
    }
}

#[test]
fn known_variables_get_their_types_and_blank_ones_stay_blank() {
    let more = "  nginx_image_tag: 1.20\n  etcd_retries: '0'\n  cloud_provider: ''\n  docker_registry_mirrors: []\n  \
                skip_downloads: no\n  kube_kubeadm_apiserver_extra_args: {v: 2}\n  other: {list: [1, '{{ x }}']}\n";
    let expected = json!({
        "kube_version": "1.34.3", "auto_renew_certificates": true, "nginx_image_tag": "1.20", "etcd_retries": 0,
        "skip_downloads": false, "kube_kubeadm_apiserver_extra_args": {"v": 2}, "other": {"list": [1, "{{ x }}"]},
        "cloud_provider": "", "docker_registry_mirrors": [],
    });
    assert_eq!(json!(parse(&format!("{SAMPLE}{more}")).unwrap().vars), expected);
}

#[test]
fn a_dry_run_hides_secrets() {
    let more =
        "  containerd_registry_auth: [{registry: mirror, password: hunter2}]\n  https_proxy: http://u:hunter3@proxy\n";
    let text = described(&format!("{SAMPLE}{more}"));
    assert!(!text.contains("hunter") && text.contains("\"mirror\"") && text.contains("@proxy"), "{text}");
}

#[test]
fn a_secret_is_blanked_in_its_json_form_too() {
    let redactor = Redactor::new(&[r#"a"b\c"#.to_owned()], [].into());
    assert_eq!(redactor.clean(r#"a"b\c and "a\"b\\c""#), r#"******** and "********""#);
}

#[test]
fn a_key_wins_over_a_password_and_its_path_is_never_a_template() {
    let text = SAMPLE.replace("  passwordEnv", "  keyFile: '{{ x }}'\n  passwordEnv");
    let inventory: serde_json::Value =
        serde_json::from_str(&parse(&text).unwrap().inventory.to_json().unwrap()).unwrap();
    let host = &inventory["all"]["hosts"]["w1"];
    assert_eq!(host["ansible_ssh_private_key_file"], json!({"__ansible_unsafe": "/clusters/{{ x }}"}));
    assert!(host.get("ansible_password").is_none());
}

#[test]
fn an_old_release_is_known_by_its_default_version_of_kubernetes() {
    let checkout = tempfile::tempdir().unwrap();
    assert_refused(KubesprayRelease::detect(checkout.path()), "is not a checkout");
    for (file, text) in [
        ("galaxy.yml", "version: 2.21.0"),
        ("roles/kubespray-defaults/defaults/main.yaml", "kube_version: v1.26.5"),
        (
            "playbooks/ansible_version.yml",
            "  minimal_ansible_version: 2.11.0  # why\n  maximal_ansible_version: 2.13.0",
        ),
        ("roles/download/defaults/main.yml", "kubelet_checksums:\n  arm:\n    v1.26.5: a\nother:\n    v1.26.6: b"),
    ] {
        let path = checkout.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let release = KubesprayRelease::detect(checkout.path()).unwrap();
    assert_eq!((release.minor, release.ansible.start), (22, Version::new(2, 11, 0)));
    release.check_kubernetes(Version::new(1, 26, 5)).unwrap();
    assert_refused(release.check_kubernetes(Version::new(1, 26, 6)), "no checksums");
    assert_refused(release.check_kubernetes(Version::new(1, 27, 0)), "1.24 to 1.26");
}
