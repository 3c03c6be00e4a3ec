//! Each stated limit on a user's input, at its value and one past it.

use std::{fmt::Write, fs};

use serde_json::{Value, json};
use yurt_testbed::{Cluster, eventually, scratch_dir};

use super::{CONTROLLERS, nested, sample, wait_for_signing_key};

const TWEAKS: &str = "/spec/workload/workloadTweaks";
const COMPONENTS: &str = "/spec/appTemplate/spec/components";

/// A kind, a place in its sample, the limit, what goes there for a given size, and the refusal of one more.
type Limit = (&'static str, &'static str, usize, fn(usize, &Value) -> Value, &'static str);

fn letters(count: usize, _: &Value) -> Value {
    "a".repeat(count).into()
}

fn hours(count: usize, _: &Value) -> Value {
    format!("{count}h").into()
}

/// Copies of a list's first item, with names of their own if it has one.
fn copies(count: usize, list: &Value) -> Value {
    let copy = |index| {
        let mut item = list[0].clone();
        if let Some(name) = item.get_mut("name") {
            *name = format!("n{index}").into();
        }
        item
    };
    (0..count).map(copy).collect()
}

/// A tweak whose path has this many steps. It leads into a field that may hold anything, and is not sent on.
fn long_patch(steps: usize, _: &Value) -> Value {
    let add = |path: String, value| json!({"operation": "add", "path": path, "value": value});
    let deep = format!("/metadata/managedFields/0/fieldsV1{}", "/0".repeat(steps - 4));
    let patches = [add("/metadata/managedFields".into(), json!([{"fieldsV1": nested(40)}])), add(deep, json!(1))];
    json!([{"pools": ["good"], "tweaks": {"patches": patches}}])
}

/// A pod template of this many bytes.
fn template(bytes: usize, template: &Value) -> Value {
    let mut template = template.clone();
    yurt_kubernetes::defaults::default_pod_spec(&mut template["spec"]);
    template["spec"]["containers"][0]["args"] = json!([""]);
    template["spec"]["containers"][0]["args"][0] = letters(bytes - template.to_string().len(), &template);
    template
}

#[rustfmt::skip]
const LIMITS: &[Limit] = &[
    ("NodePool", "/metadata/name", 63, letters, "at most 63 characters"),
    ("YurtAppSet", "/metadata/name", 52, letters, "at most 52 characters"),
    ("YurtAppSet", TWEAKS, 32, long_patch, "at most 32 steps"),
    ("YurtStaticSet", "/metadata/name", 237, letters, "at most 237 characters"),
    ("YurtStaticSet", "/spec/staticPodManifest", 247, letters, "spec.staticPodManifest"),
    ("RolloutPolicy", "/spec/waves", 50, copies, "at most 50"),
    ("RolloutPolicy", "/spec/windows", 20, copies, "at most 20"),
    ("RolloutPolicy", "/spec/windows/0/duration", 168, hours, "168h"),
    ("RolloutPolicy", "/spec/progressDeadline", 8760, hours, "8760h"),
    ("RolloutPolicy", "/spec/freezes", 50, copies, "at most 50"),
    ("RolloutPolicy", "/spec/checks", 10, copies, "at most 10"),
    ("RolloutPolicy", "/spec/checks/0/query", 4096, letters, "at most 4096"),
    ("RolloutAction", "/spec/reason", 200, letters, "at most 200"),
    ("PlatformAdmin", "/spec/components", 200, copies, "at most 200"),
    ("EnvBinding", "/spec/envs", 100, copies, "at most 100"),
    ("EnvBinding", COMPONENTS, 100, copies, "at most 100"),
    ("EnvBinding", "/spec/appTemplate/spec/components/0/traits", 32, copies, "at most 32"),
    // The properties lie six levels into the spec.
    ("EnvBinding", "/spec/appTemplate/spec/components/0/properties/env", 100, |depth, _| nested(depth - 6), "spec: nests more than 100"),
    // The rest of the object, with what the API server adds, counts towards these.
    ("EnvBinding", "/spec/appTemplate/spec/components/0/properties/env", 99, |thousands, _| vec![0; thousands * 1000].into(), "more than 100000 values"),
    ("YurtStaticSet", "/spec/template", 255, |kib, old| template(kib * 1024 + 512, old), "within 256 KiB"),
    ("NodePool", "/spec/annotations", 127, |kib, _| json!({"a": "a".repeat(kib * 1024)}), "256 KiB together"),
];

#[test]
fn admission_takes_what_is_at_a_limit_and_names_the_limit_to_one_more() {
    let (cluster, _manager) = Cluster::private().start_with_manager(|manager| manager.controllers(CONTROLLERS));
    wait_for_signing_key(&cluster);
    eventually("a pool to be admitted", || cluster.try_create(sample("NodePool", "good")).err(), Option::is_none);
    for (kind, place, limit, make, refusal) in LIMITS {
        let attempt = |size| {
            let mut object = sample(kind, "limit");
            let field = object.pointer_mut(place).unwrap();
            *field = make(size, field);
            cluster.api_of(&object).dry_run().try_create(object).err()
        };
        // A busy machine can make a webhook miss its deadline.
        eventually(&format!("{kind} {place} to be admitted"), || attempt(*limit), Option::is_none);
        let what = format!("{kind} {place} to be refused");
        eventually(
            &what,
            || attempt(limit + 1),
            |error| error.as_ref().is_some_and(|error| error.message.contains(refusal)),
        );
    }

    let mut pool = sample("NodePool", "faulty");
    pool["spec"]["labels"] = (0..20_000).map(|index| (format!("bad {index}"), json!(""))).collect();
    let refusal = || cluster.pools().try_create(pool.clone()).unwrap_err().message.matches("spec.labels[").count();
    eventually("a hundred of the faults to be named", refusal, |named| *named == 100);

    let mut set = sample("YurtAppSet", "wide");
    set["spec"]["pools"] = (0..40_000).map(|index| format!("pool-{index}")).collect();
    let warnings = || cluster.api_of(&set).dry_run().try_create(set.clone()).map(|reply| reply.warnings.concat());
    eventually("a huge set to be tried in part", warnings, |said| {
        said.as_ref().is_ok_and(|said| said.contains("too large to try"))
    })
    .ok();
}

#[test]
fn a_cluster_file_may_have_4_mib_and_10_000_hosts() {
    let folder = scratch_dir();
    let load = |hosts: usize, bytes: usize| {
        let mut text = "name: shop\nhosts:\n".to_owned();
        for index in 0..hosts {
            let roles = if index == 0 { "control-plane, etcd" } else { "node" };
            let names = format!("name: h{index}, alias: a{index}, address: h{index}.example, pool: p{index}");
            let shared = if index == 0 { "&shared {port: 22, user: ops, keyFile: key}" } else { "*shared" };
            let access = format!("<<: {shared}, sudoPasswordEnv: SUDO, ip: 192.0.2.1, accessIp: 192.0.2.1");
            writeln!(text, "- {{{names}, {access}, roles: [{roles}]}}").unwrap();
        }
        text.push_str(&"\n".repeat(bytes.saturating_sub(text.len())));
        let file = folder.path().join("cluster.yaml");
        fs::write(&file, text).unwrap();
        yurt_cluster::Cluster::load(&file)
            .map(|cluster| cluster.inventory.hosts().len())
            .map_err(|error| format!("{error:#}"))
    };
    assert_eq!(load(10_000, 4 << 20), Ok(10_000));
    assert!(load(10_001, 0).unwrap_err().ends_with("there are more than 10000 hosts"));
    assert!(load(1, (4 << 20) + 1).unwrap_err().ends_with("it is larger than 4 MiB"));
}

#[test]
fn aliases_cannot_blow_a_cluster_file_up() {
    let mut text = "name: shop\nvars:\n  a0: &a0 [x]\n".to_owned();
    for level in 1..12 {
        writeln!(text, "  a{level}: &a{level} [{}]", format!("*a{}, ", level - 1).repeat(10)).unwrap();
    }
    let error = yurt_cluster::Cluster::parse(&text, "/clusters".as_ref()).unwrap_err().to_string();
    assert!(error.contains("budget") || error.contains("limit"), "{error}");
}
