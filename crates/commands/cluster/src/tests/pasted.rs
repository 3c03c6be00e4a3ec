//! What is pasted from an inventory keeps its meaning. The end-to-end tests hold the same against Ansible.

use anyhow::Result;
use serde_json::{Value, json};

use super::{assert_refused, parse, remove};
use crate::{Cluster, ClusterOperation, ClusterPlan, HostRole, KubesprayRelease};

const VAULT: &str = "$ANSIBLE_VAULT;1.1;AES256\n6162\n";

fn with_vars(vars: &str) -> Result<Cluster> {
    let vars = vars.replace('\n', "\n  ");
    parse(&format!("name: shop\nhosts: [{{name: c, address: c, user: u, roles: [master, etcd]}}]\nvars:\n  {vars}"))
}

fn create(vars: &str) -> ClusterPlan {
    ClusterPlan::new(&with_vars(vars).unwrap(), &KubesprayRelease::default(), &ClusterOperation::Create.into()).unwrap()
}

fn host(plan: &ClusterPlan, name: &str) -> Value {
    serde_json::from_str::<Value>(&plan.inventory.to_json().unwrap()).unwrap()["all"]["hosts"][name].take()
}

#[test]
fn scalars_have_the_types_of_yaml_1_1() {
    for (text, expected) in [
        ("[yes, Off, y, n, tRUE, 'no']", json!([true, false, "y", "n", "tRUE", "no"])),
        (
            "[0644, 089, 0o17, 0x1F, -0b11, 1_000, 1:30, 80:8080]",
            json!([420, "089", "0o17", 31, -3, 1000, 90, "80:8080"]),
        ),
        ("[1e3, 1.5e+3, 1., .5, 1.2.3, 10.0.0.0/8]", json!(["1e3", 1500.0, 1.0, 0.5, "1.2.3", "10.0.0.0/8"])),
        ("[!!str 010, !!float 1, ~, '']", json!(["010", 1.0, null, ""])),
        ("", json!(null)),
    ] {
        assert_eq!(with_vars(&format!("x: {text}")).unwrap().vars.get("x"), Some(&expected), "{text}");
    }
}

#[test]
fn vault_and_unsafe_reach_ansible_as_what_they_are() {
    let plan = create(
        "a: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  6162\ndocker_options: !unsafe '{{.ID}}'\nb: !unsafe [1, '{{ c }}']",
    );
    assert_eq!(plan.vars.get("a"), Some(&json!({"__ansible_vault": VAULT})));
    assert_eq!(plan.vars.get("docker_options"), Some(&json!({"__ansible_unsafe": "{{.ID}}"})));
    assert_eq!(plan.vars.get("b"), Some(&json!([1, {"__ansible_unsafe": "{{ c }}"}])));
}

#[test]
fn what_cannot_keep_its_meaning_is_refused() {
    assert_refused(with_vars("a: !vault hunter2"), "a at line 4: !vault needs");
    assert_refused(with_vars("a: !include b.yml"), "the tag !include is not supported");
    assert_refused(with_vars(&format!("kube_version: !vault {VAULT:?}")), "kube_version");
    assert_refused(with_vars("a: '{{ inventory_file }}'"), "with hosts there is none");
    assert_refused(with_vars("a: !unsafe [{b: c}]"), "put the tag on each text");
    assert_refused(with_vars("- a"), "must be a map of variables");
    let user = format!("name: shop\nhosts: [{{name: c, address: c, user: !vault {VAULT:?}, roles: [master, etcd]}}]");
    assert_refused(parse(&user), "!vault at line 2 is read only in vars");
}

#[test]
fn merged_keys_yield_to_a_maps_own() {
    let vars = with_vars("a: &a {x: 1, z: 1}\nb: &b {x: 2, v: 2}\nc: {z: 3, <<: [*a, *b]}").unwrap().vars;
    assert_eq!(vars.get("c"), Some(&json!({"x": 1, "v": 2, "z": 3})));
}

#[test]
fn dates_and_keys_that_are_numbers_are_sent_as_yaml() {
    let file = with_vars("a: {9000: b, '80': 2024-01-31}").unwrap().vars.to_file();
    assert_eq!(file.split_whitespace().collect::<String>(), r#"{"a":{"80":2024-01-31,9000:"b"}}"#);
}

#[test]
fn only_kubesprays_own_versions_are_respelt() {
    let plan = create("cilium_version: v1.19.3\ncinder_blockstorage_version: v3\nip_version: 4\napp_version: 1.20");
    let names = ["cilium_version", "cinder_blockstorage_version", "ip_version", "app_version"];
    assert_eq!(json!(names.map(|name| plan.vars.get(name))), json!(["1.19.3", "v3", 4, "1.20"]));
}

#[test]
fn inventory_dir_is_the_files_folder_and_credentials_stay_where_they_were() {
    let plan = create("patches: '{{inventory_dir}}/patches'");
    assert_eq!(host(&plan, "c")["inventory_dir"], "/clusters");
    assert_eq!(
        plan.vars.get("credentials_dir").unwrap(),
        "{{ ansible_inventory_sources | last | dirname }}/credentials"
    );
}

#[test]
fn kubespray_can_still_replace_what_it_suits_to_a_host() {
    let plan = create("bin_dir: /usr/local/bin\ncalico_datastore: kdd");
    assert_eq!(json!(plan.vars), json!({"kubeconfig_localhost": true}));
    let host = host(&plan, "c");
    assert_eq!((&host["bin_dir"], &host["calico_datastore"]), (&json!("/usr/local/bin"), &json!("kdd")));
}

#[test]
fn only_what_an_earlier_version_read_otherwise_counts_as_lost() {
    let same = "a: [1, true, x, {9000: y1}]\nbin_dir: /usr/local/bin\nkube_version: v1.34.3\nnginx_image_tag: 1.20\n\
                skip_downloads: 'no'\nkube_kubeadm_apiserver_extra_args: {v: 2}\nd: 2024-01-31\n";
    let other = "b: 0644\nc:\ne: !unsafe '{{ x }}'\nf: '{{ inventory_dir }}'\ng_version: v3\ndocker_options: ''";
    assert_eq!(
        Vec::from_iter(create(&format!("{same}{other}")).once_lost),
        ["b", "c", "docker_options", "e", "f", "g_version"]
    );
}

#[test]
fn kubeadm_needs_no_etcd_hosts_and_names_may_have_capitals() {
    let text = "name: shop\nvars: {etcd_deployment_type: kubeadm}\nhosts:\n\
                - {name: CP1, address: a, user: u, roles: [control-plane]}\n- {name: Till, address: b, user: u, roles: [node]}";
    let plan =
        ClusterPlan::new(&parse(text).unwrap(), &KubesprayRelease::default(), &remove("till", false).into()).unwrap();
    assert_eq!(plan.inventory.members(HostRole::Etcd), ["CP1"]);
    assert_eq!(plan.steps[0].vars.get("node").unwrap(), "Till");
    assert_eq!(host(&plan, "Till")["kube_override_hostname"], "till");
    assert_eq!(plan.warnings, ["Kubespray stops at the capitals in CP1 unless ignore_assert_errors is true"]);
}

#[test]
fn a_misspelt_field_of_an_inventory_is_named() {
    assert_refused(parse("name: shop\ninventory: {path: hosts.ini, keyfile: key}"), "keyfile");
    assert_refused(parse("name: shop\ninventory: {user: ops}"), "path");
    assert_refused(parse("name: shop\ninventory: ''"), "either hosts or inventory");
}
