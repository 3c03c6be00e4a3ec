//! A fleet that uses every kind of a release, for upstream to settle.

use serde_json::{Value, json};
use yurt_kubelet::BUSYBOX;
use yurt_testbed::{Cluster, Resource, condition, documents, eventually, items, text};

use super::{HOME, SHOP, UpstreamRelease, apps, gateways, in_shop, is_ready, pods_of, state::wait_rolled_out};
use crate::chart::SITE;

const NODES: [&str; 4] = ["store-0", "store-1", "depot-0", "cloud-0"];
/// What every PlatformAdmin of our EdgeX release runs.
pub(super) const COMPONENTS: [&str; 5] = [
    "edgex-redis",
    "edgex-core-consul",
    "edgex-core-metadata",
    "edgex-core-command",
    "edgex-core-common-config-bootstrapper",
];

pub(super) fn settle(cluster: &Cluster, release: UpstreamRelease) {
    in_shop(cluster, "v1", "serviceaccounts").patch("default", json!({"automountServiceAccountToken": false}));
    add_pools(cluster, release);
    add_nodes(cluster, release);
    for object in documents(include_str!("fleet.yaml")) {
        admit(&cluster.api_of(&object), &object);
    }
    add_workloads(cluster, release);
    add_platform(cluster, release);
    start_static_pods(cluster);
    if release > UpstreamRelease::V1_4 {
        add_load_balancers(cluster);
        cluster.api("apps.openyurt.io/v1alpha1", "nodebuckets").wait_for_list(|buckets| buckets.len() == 4);
    }
    take_seats(cluster, release);

    // An offer that the site has not taken up.
    pods_of(cluster, "scanner").wait_for_list(|pods| pods.iter().any(is_ready));
    in_shop(cluster, "apps/v1", "daemonsets").patch("scanner", new_image("/spec/template", "scanner:2"));
    pods_of(cluster, "scanner").wait_for_list(|pods| pods.iter().any(is_offered_an_upgrade));

    // The last release runs no YurtAppDaemon.
    let deployments = 3 + COMPONENTS.len() + if release == UpstreamRelease::V1_7 { 0 } else { 2 };
    in_shop(cluster, "apps/v1", "deployments").wait_for_list(|all| all.len() == deployments);
    in_shop(cluster, "apps/v1", "statefulsets").wait_for_list(|all| all.len() == 1);
    wait_rolled_out(cluster);
    // v1.4.4 binds only the pods that a node has when the node changes.
    let autonomy = json!({"node.beta.openyurt.io/autonomy": "true"});
    cluster.nodes().patch("depot-0", json!({"metadata": {"annotations": autonomy}}));
    let is_bound = |pod: &Value| items(&pod["spec"]["tolerations"]).iter().all(|one| one["tolerationSeconds"] != 300);
    pods_of(cluster, "ledger").wait_for_list(|pods| pods.iter().any(is_bound));
    release.platforms(cluster).wait_for("edgex", |platform| platform["status"]["ready"] == true);
}

pub(super) fn is_offered_an_upgrade(pod: &Value) -> bool {
    condition(pod, "PodNeedUpgrade")["status"] == "True"
}

/// A JSON patch for the pod template at `template`.
pub(super) fn new_image(template: &str, image: &str) -> Value {
    json!([{"op": "replace", "path": format!("{template}/spec/containers/0/image"), "value": image}])
}

/// Upstream refuses an object until its cache has what the object names.
pub(super) fn admit(resource: &Resource, object: &Value) {
    eventually("upstream to admit an object", || resource.try_create(object.clone()).map(drop), Result::is_ok).ok();
}

fn add_pools(cluster: &Cluster, release: UpstreamRelease) {
    let taints = json!([{"key": "noisy", "effect": "PreferNoSchedule"}]);
    let mut store = json!({"type": "Edge", "labels": {"zone": "a"}, "annotations": {"note": "R&D"}, "taints": taints});
    if release == UpstreamRelease::V1_7 {
        (store["enableLeaderElection"], store["leaderElectionStrategy"]) = (true.into(), "random".into());
    }
    let plain = |kind: &str| json!({"type": kind});
    for (pool, spec) in [("store", store), ("depot", plain("Edge")), (SITE, plain("Edge")), ("cloud", plain("Cloud"))] {
        let metadata = json!({"name": pool, "labels": {"role": pool}});
        admit(&release.pools(cluster), &json!({"kind": "NodePool", "metadata": metadata, "spec": spec}));
    }
}

fn add_nodes(cluster: &Cluster, release: UpstreamRelease) {
    for (number, name) in (1..).zip(NODES) {
        let (pool, _) = name.split_once('-').unwrap();
        let node = cluster.node(name).pool(pool).label("raven.openyurt.io/gateway", pool).edit(|node| {
            node["spec"] = json!({"podCIDR": format!("10.245.{number}.0/24")});
            node["status"]["addresses"][0]["address"] = format!("198.51.100.{number}").into();
        });
        if pool == "cloud" { node.cloud() } else { node }.start();
    }
    if release < UpstreamRelease::V1_7 {
        // Both were fine until v1.7.0, which would take yurthub off the first and put it on the second.
        cluster.node("loner").start();
        let reserved = json!({"taints": [{"key": "reserved", "effect": "NoSchedule"}]});
        cluster.node("guest").cloud().pool("depot").edit(|node| node["spec"] = reserved).start();
    }
    cluster.nodes().wait_for("store-1", |node| node["metadata"]["labels"]["zone"] == "a");
}

fn template(app: &str, image: &str) -> Value {
    let labels = json!({"app": app});
    let mut container = json!({"name": "main", "image": image, "resources": {"requests": {"cpu": "0.01"}}});
    if image == BUSYBOX {
        // v1.4.4's default is `Always`.
        container["imagePullPolicy"] = "Never".into();
    }
    let pods = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    json!({"metadata": {"labels": labels}, "spec": {"selector": {"matchLabels": labels}, "template": pods}})
}

/// `workload` is `deployment` or `statefulSet`. The first pool gets `replicas` pods, the others one.
pub(super) fn set(release: UpstreamRelease, name: &str, workload: &str, pools: &[&str], replicas: u8) -> Value {
    let mut template = template(name, &if pools == [SITE] { BUSYBOX.into() } else { format!("{name}:1") });
    if workload == "statefulSet" {
        template["spec"]["serviceName"] = name.into();
    }
    let template = json!({format!("{workload}Template"): template});
    let spec = if release == UpstreamRelease::V1_4 {
        let entry = |pool: &&str| {
            let term = json!({"key": "apps.openyurt.io/nodepool", "operator": "In", "values": [pool]});
            json!({
                "name": pool,
                "nodeSelectorTerm": {"matchExpressions": [term]},
                "replicas": if *pool == pools[0] { replicas } else { 1 },
                "tolerations": [{"key": "noisy", "operator": "Exists"}],
            })
        };
        let topology = json!({"pools": pools.iter().map(entry).collect::<Value>()});
        json!({"selector": {"matchLabels": {"app": name}}, "workloadTemplate": template, "topology": topology})
    } else {
        let tweaks = json!([{"pools": [pools[0]], "tweaks": {"replicas": replicas}}]);
        json!({"pools": pools, "workload": {"workloadTemplate": template, "workloadTweaks": tweaks}})
    };
    json!({"kind": "YurtAppSet", "metadata": {"name": name}, "spec": spec})
}

fn add_workloads(cluster: &Cluster, release: UpstreamRelease) {
    let overrider = |kind: &str, subject: &str, pool: &str, item: Value| {
        let overrider = json!({
            "kind": "YurtAppOverrider",
            "metadata": {"name": subject},
            "subject": {"apiVersion": "apps.openyurt.io/v1alpha1", "kind": kind, "name": subject},
            "entries": [{"pools": [pool], "items": [item]}],
        });
        admit(&apps(cluster, "yurtappoverriders"), &overrider);
    };
    if release < UpstreamRelease::V1_7 {
        let image = json!({"containerName": "main", "imageClaim": "meter:local"});
        overrider("YurtAppDaemon", "meter", "store", json!({"image": image}));
    }
    if release == UpstreamRelease::V1_4 {
        overrider("YurtAppSet", "till", SITE, json!({"replicas": 2}));
    }
    for set in [
        set(release, "web", "deployment", &["store", "cloud"], 2),
        set(release, "till", "deployment", &[SITE], 1),
        set(release, "ledger", "statefulSet", &["depot"], 1),
    ] {
        admit(&release.sets(cluster), &set);
    }
    for name in ["agent", "meter"] {
        let spec = json!({
            "selector": {"matchLabels": {"app": name}},
            "nodepoolSelector": {"matchLabels": {"role": "store"}},
            "workloadTemplate": {"deploymentTemplate": template(name, &format!("{name}:1"))},
        });
        let daemon = json!({"kind": "YurtAppDaemon", "metadata": {"name": name}, "spec": spec});
        admit(&apps(cluster, "yurtappdaemons"), &daemon);
    }
}

/// With a framework of our own, so that nothing of upstream's catalogue gets into a recording.
fn add_platform(cluster: &Cluster, release: UpstreamRelease) {
    let mut components = COMPONENTS.map(|name| json!({"name": name, "deployment": template(name, "edgex:1")["spec"]}));
    components[0]["service"] = json!({"selector": {"app": COMPONENTS[0]}, "ports": [{"name": "redis", "port": 6379}]});
    let variables = json!({"metadata": {"name": "common-variables"}, "data": {"SITE": "store"}});
    let framework = json!({"components": components, "configMaps": [variables]}).to_string();
    let metadata = json!({"name": "platformadmin-framework", "labels": {"iot.openyurt.io/generate": "Framework"}});
    in_shop(cluster, "v1", "configmaps").create(json!({"metadata": metadata, "data": {"framework": framework}}));

    let mut spec = json!({"version": "minnesota", "platform": "edgex"});
    match release {
        UpstreamRelease::V1_4 => spec["poolName"] = "store".into(),
        _ => spec["nodepools"] = json!(["store"]),
    }
    admit(&release.platforms(cluster), &json!({"kind": "PlatformAdmin", "metadata": {"name": "edgex"}, "spec": spec}));
}

/// Creates the mirror pods that a kubelet would, for the manifests that upstream wrote.
fn start_static_pods(cluster: &Cluster) {
    for set in ["hub", "gauge"] {
        let map = in_shop(cluster, "v1", "configmaps").wait_for(&format!("yurt-static-set-{set}"), |_| true);
        let mut pod = documents(text(&map["data"][set])).remove(0);
        (pod["metadata"]["name"], pod["spec"]["nodeName"]) = (format!("{set}-store-0").into(), "store-0".into());
        pod["metadata"]["annotations"]["kubernetes.io/config.source"] = "file".into();
        pod["metadata"]["annotations"]["kubernetes.io/config.mirror"] = "0123".into();
        cluster.pods(SHOP).create(pod);
        apps(cluster, "yurtstaticsets").wait_for(set, |set| set["status"]["upgradedNumber"] == 1);
    }
}

fn add_load_balancers(cluster: &Cluster) {
    let annotations = json!({"service.openyurt.io/nodepool-labelselector": "role in (store,depot)"});
    let spec = json!({"type": "LoadBalancer", "loadBalancerClass": "example.com/lb", "ports": [{"port": 80}]});
    let door = json!({"metadata": {"name": "door", "annotations": annotations}, "spec": spec});
    in_shop(cluster, "v1", "services").create(door);
    report_address(cluster, "store", "203.0.113.9");
}

/// Plays a pool's load balancer, and waits until the Service shows its address.
pub(super) fn report_address(cluster: &Cluster, pool: &str, ip: &str) {
    let (children, child) = (in_shop(cluster, "network.openyurt.io/v1alpha1", "poolservices"), format!("door-{pool}"));
    children.wait_for(&child, |_| true);
    children.patch_status(&child, json!({"loadBalancer": {"ingress": [{"ip": ip, "ipMode": "VIP"}]}}));
    in_shop(cluster, "v1", "services")
        .wait_for("door", |door| items(&door["status"]["loadBalancer"]["ingress"]).iter().any(|one| one["ip"] == ip));
}

/// The store's gateway seat goes to a node that a fresh election would not choose.
fn take_seats(cluster: &Cluster, release: UpstreamRelease) {
    let seats = |gateway: &Value| items(&gateway["status"]["activeEndpoints"]).len();
    gateways(cluster).wait_for("cloud", |gateway| seats(gateway) == 2);
    gateways(cluster).wait_for("store", |gateway| seats(gateway) == 1);
    let candidate = json!({"nodeName": "store-0", "type": "tunnel", "underNAT": true});
    gateways(cluster).patch("store", json!([{"op": "add", "path": "/spec/endpoints/0", "value": candidate}]));
    let public = cluster.api("v1", "services").within(HOME).labelled("raven.openyurt.io/gateway=cloud");
    public.wait_for_list(|services| services.len() >= 2);
    if release == UpstreamRelease::V1_7 {
        cluster.pools().wait_for("store", |pool| items(&pool["status"]["leaderEndpoints"]).len() == 1);
    }
}
