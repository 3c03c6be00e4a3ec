//! Takes over the objects that upstream made of our fleet, as [`super::live`] recorded them.

use std::{fs, path::PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_kubelet::run;
use yurt_testbed::{Cluster, documents, items, name, needed, read, recorded_line, repository, text};

use super::{
    NO_TAINT_ON_NEW_NODES, UpstreamRelease, edits,
    forecast::{Forecast, ours, wait_nothing_planned},
    in_shop,
    state::{FleetSnapshot, wait_rolled_out},
};

/// The controller manager waits for its Lease, and so for this namespace. It must not see half of a recording.
const RESTORED: &str = "restored";

#[test]
#[ignore = "needs YURT_SHARED"]
fn what_upstream_1_7_left_is_taken_over_undisturbed() {
    take_over(UpstreamRelease::V1_7);
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn what_upstream_1_6_left_is_taken_over_undisturbed() {
    take_over(UpstreamRelease::V1_6);
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn what_upstream_1_4_left_is_taken_over_undisturbed() {
    take_over(UpstreamRelease::V1_4);
}

fn take_over(release: UpstreamRelease) {
    let cluster = restore(release);
    let settled = FleetSnapshot::of(&cluster);
    let (forecast, audit) = (Forecast::make(&cluster, release), cluster.audit());

    let setup = cluster.manager().controllers(release.controllers()).flags(&["--apply-crds"]);
    let mut manager =
        setup.edit_manifests(|all| all.retain(|object| object["kind"] != "CustomResourceDefinition")).start();
    forecast.assert_came_true(&audit, Timestamp::MIN, || manager.wait_idle());
    wait_nothing_planned(&cluster, release);
    settled.assert_undisturbed(&cluster, release);

    let restarted = edits::make(&cluster, release);
    wait_nothing_planned(&cluster, release);
    let edited = settled.again(&cluster);
    assert_eq!(settled.restarted(&edited), restarted.into_iter().map(Into::into).collect());

    // Upstream reads each kind in the version that it stores, which must need no conversion by us.
    manager.restart();
    run(&mut ours(&cluster, release, &["crds", "withdraw"]));
    manager.stop();
    assert_eq!(edited.disturbances(&edited.again(&cluster)), [""; 0]);
    assert_every_owner_is_served(&cluster);
}

/// The garbage collector would take any other for deleted.
fn assert_every_owner_is_served(cluster: &Cluster) {
    let crds = crate::chart::crds(cluster).list();
    let version_of =
        |crd: &Value, version: &Value| format!("{}/{}", text(&crd["spec"]["group"]), text(&version["name"]));
    let is_served = |owner: &Value| {
        let crd = crds.iter().find(|crd| crd["spec"]["names"]["kind"] == owner["kind"]);
        let serves =
            |crd, version: &Value| version["served"] == true && owner["apiVersion"] == version_of(crd, version);
        crd.is_none_or(|crd| items(&crd["spec"]["versions"]).iter().any(|version| serves(crd, version)))
    };
    let mut objects = FleetSnapshot::of(cluster).objects.into_values().collect::<Vec<_>>();
    let rbac = "rbac.authorization.k8s.io/v1";
    for (version, plural) in [("v1", "serviceaccounts"), (rbac, "roles"), (rbac, "rolebindings")] {
        objects.extend(cluster.api(version, plural).list());
    }
    objects.retain(|object| !items(&object["metadata"]["ownerReferences"]).iter().all(is_served));
    assert_eq!(objects.iter().map(name).collect::<Vec<_>>(), [""; 0]);
}

fn fixture(release: UpstreamRelease) -> PathBuf {
    repository(&format!("tests/e2e/takeover/fixtures/{}.jsonl", release.tag()))
}

/// One object a line. Kubernetes makes the ReplicaSets and their pods again.
pub(super) fn record_if_asked(release: UpstreamRelease, state: &FleetSnapshot) {
    if std::env::var_os("YURT_RECORD").is_none() {
        return;
    }
    let is_remade =
        |it: &Value| it["kind"] == "ReplicaSet" || it["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet";
    let line = |mut object: Value| {
        match text(&object["kind"]) {
            "Node" => object["status"] = json!({"addresses": object["status"]["addresses"]}),
            "Deployment" => object["status"] = json!({}),
            _ => {}
        }
        recorded_line(object)
    };
    let lines: String = state.objects.values().filter(|object| !is_remade(object)).cloned().map(line).collect();
    fs::write(fixture(release), lines).unwrap();
}

fn restore(release: UpstreamRelease) -> Cluster {
    let flags = [
        "--controllers=deployment,replicaset,statefulset,daemonset,endpoint,endpointslice,garbagecollector",
        "--leader-elect=true",
        "--leader-elect-lease-duration=20m",
        "--leader-elect-renew-deadline=10m",
        &format!("--leader-elect-resource-namespace={RESTORED}"),
    ];
    let cluster = Cluster::private().api_server_flags(&[NO_TAINT_ON_NEW_NODES]).controller_manager(&flags);
    let cluster = cluster.scheduler().start();
    for crd in upstreams_crds(release) {
        cluster.apply(&crd);
    }
    for line in read(fixture(release)).lines() {
        let object: Value = serde_json::from_str(line).unwrap();
        if object["kind"] == "Node" {
            let as_recorded = |node: &mut Value| {
                node["metadata"] = object["metadata"].clone();
                node["spec"] = object["spec"].clone();
                node["status"]["addresses"] = object["status"]["addresses"].clone();
                // Upstream did not keep every daemon in its pool, and a new pod on this node would have to be bound.
                if name(&object) == "depot-0" {
                    node["spec"]["taints"] = json!([{"key": "full", "effect": "NoSchedule"}]);
                }
            };
            cluster.node(name(&object)).edit(as_recorded).start();
        } else {
            cluster.store(&object);
        }
    }
    cluster.api("v1", "namespaces").create(json!({"metadata": {"name": RESTORED}}));
    wait_rolled_out(&cluster);
    for service in in_shop(&cluster, "v1", "services").list().iter().filter(|it| it["spec"]["selector"].is_object()) {
        in_shop(&cluster, "v1", "endpoints").wait_for(name(service), |_| true);
        let slices = in_shop(&cluster, "discovery.k8s.io/v1", "endpointslices");
        slices.labelled(&format!("kubernetes.io/service-name={}", name(service))).wait_for_list(|all| !all.is_empty());
    }
    cluster
}

/// The shared folder lacks those of v1.6.1: v1.7.0's without the newest NodePool, and the overrider that it dropped.
fn upstreams_crds(release: UpstreamRelease) -> Vec<Value> {
    let of = |release: UpstreamRelease| -> Vec<Value> {
        let folder = needed("YURT_SHARED").join(format!("upstream/openyurt/crds-{}", release.tag()));
        let all = folder.read_dir().unwrap().flat_map(|file| documents(&read(file.unwrap().path())));
        // The device kinds came with another chart.
        all.filter(|crd| !name(crd).starts_with("device")).collect()
    };
    if release != UpstreamRelease::V1_6 {
        return of(release);
    }
    let mut crds = of(UpstreamRelease::V1_7);
    crds.extend(of(UpstreamRelease::V1_4).into_iter().filter(|crd| name(crd).starts_with("yurtappoverriders")));
    let pools = crds.iter_mut().find(|crd| name(crd).starts_with("nodepools")).unwrap();
    let older = items(&pools["spec"]["versions"]).iter().filter(|version| version["name"] != "v1beta2").cloned();
    pools["spec"]["versions"] = older.collect();
    pools["spec"]["versions"][1]["storage"] = true.into();
    crds
}
