//! Each variable has the value that Ansible gives it inside Kubespray's playbooks, or the command says why not.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use yurt_cluster::KubesprayRelease;
use yurt_testbed::{documents, items, needed, programs, read};

use super::{
    comparison::{Comparison, differences},
    site::{contents, finish},
};

const SECRET: &str = "correct horse";

/// Values that YAML 1.2 or JSON would read otherwise.
const AWKWARD: &str = r#"
flags: [yes, Off, y, n, ~, "no", !!str on]
numbers: [0644, 089, 0o17, 0x1F, 0b11, 1_000, 1:30, 80:8080, 1e3, 1.5e+3, 1.0e+30, 1., -.5, .inf, 99999999999999999999]
times: [2024-01-31, 2024-01-31 10:00:00, 2024-1-3, 1:30.5]
ports: {9000: default/till, "80": b, no: c}
blank:
cloud_provider: ""
docker_registry_mirrors: []
docker_options: !unsafe '--log-opt tag={{.Name}}'
formats: !unsafe ["{{ a }}", "{% c %}", 1]
kube_kubeadm_apiserver_extra_args: {v: 2, profiling: no}
cinder_blockstorage_version: v3
base: &base {a: 1, b: "line\u2028break\x85 é"}
merged: {<<: *base, a: 2}
banner: "{{ lookup('file', inventory_dir + '/banner') }} on {{ inventory_hostname }}"
"#;

/// With a play that makes groups as Kubespray does from v2.27 on, and the password of a vault.
fn stand_in() -> Comparison {
    let group =
        |key, parts: &[&str]| json!({"group_by": {"key": key}, "when": format!("{parts:?} | intersect(first)")});
    let tasks = [
        json!({"set_fact": {"first": "{{ group_names }}"}}),
        group("kube_node", &["kube-node"]),
        group("k8s_cluster", &["kube_node", "kube_control_plane"]),
        json!({"set_fact": {"first": null, "calico_datastore": "etcd"}}),
    ];
    let ansible = programs::on_path("ansible-playbook").unwrap();
    let play = json!({"hosts": "all", "gather_facts": false, "tasks": tasks});
    let mut it =
        Comparison::new(ansible.parent().unwrap(), 31, "[defaults]\nforce_valid_group_names = ignore\n", &[play]);
    it.write("password", "sesame\n");
    let password = it.path("password").display().to_string();
    it.environment = vec![("ANSIBLE_VAULT_PASSWORD_FILE", password), ("DUMP_LOOKUPS", "1".to_owned())];
    it
}

fn vault(comparison: &Comparison, arguments: &[&str]) -> String {
    let mut command = Command::new("ansible-vault");
    command.args(arguments).args(["--vault-password-file", "password"]).current_dir(comparison.path(""));
    let output = command.env("LC_ALL", "C.UTF-8").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs ansible-playbook"]
fn an_inventory_gives_each_host_what_ansible_gives_it() {
    let it = stand_in();
    let hosts = "[kube_control_plane]\nCpz ansible_user=root\ncp2\ncp3\n[kube_node]\nw_1 kube_override_hostname=w-1\n\
                 [kube-node]\nw_1\n[alpha:children]\nkube_node\n[zone]\nw_1\n[storage]\nnfs ip=192.0.2.9\n\
                 [all:vars]\nlist=[1, 2]\nrank=inventory\n";
    let inline = vault(&it, &["encrypt_string", "--name", "registry_login", SECRET]);
    let shared = "kube_network_plugin: cilium\nkube_version: '{{ pinned }}'\netcd_deployment_type: kubeadm\n\
                  nfs: '{{ hostvars.nfs.ip }}'\nrank: cluster\nmiddle: cluster\nlast: cluster\nkubeconfig_localhost: false\n";
    for (file, text) in [
        ("hosts.ini", hosts),
        ("banner", "hello"),
        ("group_vars/all/awkward.yml", AWKWARD),
        ("group_vars/all/sealed.yml", "pinned: 1.34.3\nlicence: battery staple\n"),
        ("group_vars/k8s_cluster/main.yml", &format!("{shared}{inline}\n")),
        ("group_vars/alpha.yml", "rank: alpha\n"),
        ("group_vars/kube-node.yml", "middle: old name\nhere: '{{inventory_file}}'\n"),
        ("group_vars/zone.yml", "last: zone\n"),
        ("host_vars/cp2.yml", "rank: host\n"),
    ] {
        it.write(&format!("site/{file}"), text);
    }
    vault(&it, &["encrypt", "site/group_vars/all/sealed.yml"]);

    let expected = it.by_ansible(&it.path("site/hosts.ini"), &json!({})).unwrap();
    let found = it.by_us("name: shop\ninventory: site/hosts.ini\n").unwrap();
    assert_eq!(differences(&expected, &found), BTreeMap::new());
    let seen = ["kube_network_plugin", "rank", "middle", "last", "nfs", "registry_login", "banner"]
        .map(|name| &found["w_1"][name]);
    assert_eq!(json!(seen), json!(["cilium", "cluster", "old name", "zone", "192.0.2.9", SECRET, "hello on w_1"]));

    let shown = finish(&mut it.command("create --dry-run"), 0);
    assert!(shown.contains(r#""licence": "********""#) && !shown.contains(SECRET), "{shown}");
    let refusal = finish(&mut it.command("remove-node cp2"), 1);
    assert!(refusal.contains("would leave cp2 a member of etcd"), "{refusal}");
}

#[test]
#[ignore = "needs ansible-playbook"]
fn what_is_pasted_into_the_cluster_file_means_what_it_meant_in_group_vars() {
    let mut it = stand_in();
    let inline = vault(&it, &["encrypt_string", "--name", "registry_login", SECRET]);
    let pasted = format!("{AWKWARD}calico_datastore: kdd\n{inline}\n");
    it.write("hosts.ini", "[kube_control_plane]\ncp1\n[etcd]\ncp1\n");
    it.write("banner", "hello");
    it.write("group_vars/all.yml", &pasted);
    let expected = it.by_ansible(&it.path("hosts.ini"), &json!({})).unwrap();
    fs::remove_dir_all(it.path("group_vars")).unwrap();

    let printing =
        json!({"hosts": "all", "gather_facts": false, "tasks": [{"debug": {"msg": "It is {{ registry_login }}"}}]});
    let plays = [items(&documents(&read(it.path("checkout/cluster.yml")))[0]), &[printing]].concat();
    it.write("checkout/cluster.yml", &json!(plays).to_string());
    let host = "{name: cp1, address: 192.0.2.1, user: ops, roles: [control-plane, etcd]}";
    let file = format!("name: shop\nhosts: [{host}]\nvars:{}", pasted.replace('\n', "\n  "));
    let found = it.by_us(&file).unwrap();
    let mut differences = differences(&expected, &found);
    differences.retain(|name, _| pasted.contains(&format!("\n{name}:")));
    assert_eq!(differences, BTreeMap::new());
    assert_eq!((&found["cp1"]["registry_login"], &found["cp1"]["calico_datastore"]), (&json!(SECRET), &json!("etcd")));
    assert_eq!(found["cp1"]["credentials_dir"], json!(it.path("state/shop/credentials")));
    let kept = contents(&it.path("state"));
    assert!(kept.contains("It is ********") && !kept.contains(SECRET), "{kept}");

    it.environment.clear();
    assert!(it.by_us(&file).unwrap_err().contains("cannot decrypt registry_login; set ANSIBLE_VAULT_PASSWORD_FILE"));
}

#[test]
#[ignore = "needs ansible-playbook"]
fn an_inventory_whose_meaning_is_in_doubt_is_refused() {
    let it = stand_in();
    it.write("group_vars/k8s_cluster.yml", "kube_network_plugin: cilium\n");
    for (hosts, reference, reason) in [
        ("[kube-master]\na\n[etcd]\na\n", "hosts.ini", "does not put a in the group k8s_cluster"),
        (
            "[kube_control_plane]\na kube_version=1.34.3\nb\n[etcd]\na\n",
            "hosts.ini",
            "different values of kube_version",
        ),
        (
            "[kube_control_plane]\na ansible_user=a\n[etcd]\na\n",
            "{path: hosts.ini, user: b}",
            "user would have no effect",
        ),
    ] {
        it.write("hosts.ini", hosts);
        let refusal = it.by_us(&format!("name: shop\ninventory: {reference}\n")).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
}

/// With the plays of a real checkout that make groups.
fn real(variable: &str) -> (Comparison, KubesprayRelease) {
    let (checkout, venv) = (needed(variable), needed(&format!("{variable}_VENV")));
    let release = KubesprayRelease::detect(&checkout).unwrap();
    let mut plays = items(&documents(&read(checkout.join("playbooks/boilerplate.yml")))[0]).to_vec();
    plays.retain(|play| ["group_by", "dynamic_groups"].iter().any(|word| play.to_string().contains(word)));
    for roles in plays.iter_mut().filter_map(|play| play.get_mut("roles")) {
        *roles = json!(["dynamic_groups"]);
    }
    let it = Comparison::new(&venv.join("bin"), release.minor, &read(checkout.join("ansible.cfg")), &plays);
    symlink(checkout.join("roles"), it.path("checkout/roles")).unwrap();
    (it, release)
}

/// Pins a version that the release can install, unless the inventory has one.
fn overrides(inventory: &Path, release: &KubesprayRelease) -> Value {
    let newest = release.kubernetes.last().unwrap();
    let spell = |version| format!("{}{version}", if release.minor < 28 { "v" } else { "" });
    let mut search = Command::new("grep");
    let found = search.args(["-RhI", "^kube_version:"]).arg(inventory.with_file_name("group_vars")).output().unwrap();
    let lines = String::from_utf8_lossy(&found.stdout);
    let mut installable = release.kubernetes.iter().filter(|version| version.minor + 2 >= newest.minor);
    let fits = lines.is_empty() || installable.any(|version| lines.contains(&format!(": {}\n", spell(version))));
    if fits { json!({}) } else { json!({"kube_version": spell(newest)}) }
}

/// Their lookups are not evaluated. `YURT_UPSTREAM_KUBESPRAY_INVENTORIES` is a file that lists their paths.
fn compare_public_inventories(variable: &str) {
    let (it, release) = real(variable);
    let (mut equal, mut unequal) = (0, Vec::new());
    for inventory in read(needed("YURT_UPSTREAM_KUBESPRAY_INVENTORIES")).lines().map(PathBuf::from) {
        let extra = overrides(&inventory, &release);
        let expected = it.by_ansible(&inventory, &extra).unwrap();
        match it.by_us(&json!({"name": "shop", "inventory": inventory, "vars": extra}).to_string()) {
            Err(reason) => println!("{}: refused: {}", inventory.display(), reason.trim()),
            Ok(found) => {
                let (differences, values) =
                    (differences(&expected, &found), expected.values().map(serde_json::Map::len));
                println!(
                    "{}: {} values, differences: {}",
                    inventory.display(),
                    values.sum::<usize>(),
                    json!(differences)
                );
                if differences.is_empty() { equal += 1 } else { unequal.push(inventory) }
            }
        }
    }
    assert!(equal > 0 && unequal.is_empty(), "{unequal:?}");
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KUBESPRAY, YURT_UPSTREAM_KUBESPRAY_VENV, YURT_UPSTREAM_KUBESPRAY_INVENTORIES"]
fn public_inventories_keep_their_values_in_the_current_release() {
    compare_public_inventories("YURT_UPSTREAM_KUBESPRAY");
}

#[test]
#[ignore = "needs YURT_UPSTREAM_KUBESPRAY_V2_27, YURT_UPSTREAM_KUBESPRAY_V2_27_VENV, YURT_UPSTREAM_KUBESPRAY_INVENTORIES"]
fn public_inventories_keep_their_values_in_a_release_with_prefixed_versions() {
    compare_public_inventories("YURT_UPSTREAM_KUBESPRAY_V2_27");
}
