//! The whole journey on a real kubelet: upstream's chart and binary, `helm upgrade`, edits and `helm rollback`.

use std::{thread, time::Duration};

use serde_json::{Value, json};
use yurt_kubelet::{Image, isolated, run};
use yurt_testbed::{Audit, Cluster, consistently, eventually, eventually_eq, items, name, needed, text, wait_until};

use super::{
    HOME, NO_TAINT_ON_NEW_NODES, UpstreamRelease, edits, fleet,
    forecast::{Forecast, is_the_installs, ours, wait_nothing_planned},
    is_ready, pods_of, recorded,
    state::FleetSnapshot,
};
use crate::chart::{
    SITE, crds, deployments,
    helm::{Helm, WAIT},
    manager_pods, prepare,
    takeover::{UPSTREAM_ALSO_NEEDS, wait_until_only},
    wait_routed, webhook_entries,
};

const OUR_TAG: &str = ":test";

#[test]
#[ignore = "needs YURT_UPSTREAM, YURT_UPSTREAM_SOURCE, YURT_CONDA, YURT_NAMESPACES, containerd, runc, busybox"]
fn upstream_1_7_is_taken_over_and_comes_back() {
    journey(UpstreamRelease::V1_7, "YURT_UPSTREAM", 4);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_V1_6, YURT_UPSTREAM_V1_6_SOURCE, YURT_CONDA, YURT_NAMESPACES, containerd, runc, busybox"]
fn upstream_1_6_is_taken_over_and_comes_back() {
    journey(UpstreamRelease::V1_6, "YURT_UPSTREAM_V1_6", 3);
}

#[test]
#[ignore = "needs YURT_UPSTREAM_V1_4, YURT_UPSTREAM_V1_4_SOURCE, YURT_CONDA, YURT_NAMESPACES, containerd, runc, busybox"]
fn upstream_1_4_is_taken_over_and_comes_back() {
    journey(UpstreamRelease::V1_4, "YURT_UPSTREAM_V1_4", 4);
}

fn journey(release: UpstreamRelease, variable: &str, helm_major: u8) {
    let helm = Helm::new(helm_major, HOME);
    isolated(|inside| {
        let lifecycle: &[&str] =
            if release == UpstreamRelease::V1_4 { &["--controllers=*,-nodelifecycle"] } else { &[] };
        let cluster = inside.cluster().api_server_flags(&[NO_TAINT_ON_NEW_NODES]).controller_manager(lifecycle).start();
        // Each manager outlives its roles by some seconds.
        cluster.expect_forbidden();
        let (node, helm) = (inside.node(&cluster), helm.on(&cluster));
        prepare(&cluster, &node);
        let upstream = Image::empty().program(&needed(variable), "/usr/local/bin/yurt-manager");
        node.load(&format!("images.invalid/yurt-manager:{}", release.tag()), upstream);
        cluster.apply_yaml(UPSTREAM_ALSO_NEEDS);
        let values = format!("--set=image.registry=images.invalid,image.tag={}", release.tag());
        let chart = needed(&format!("{variable}_SOURCE")).join("charts/yurt-manager");
        helm.install(&chart, &[&WAIT[..], &[&values]].concat());
        wait_routed(&cluster, HOME);
        fleet::settle(&cluster, release);
        let settled = FleetSnapshot::of(&cluster).at_rest(&cluster);
        recorded::record_if_asked(release, &settled);
        let install = UpstreamInstall::of(&cluster, &crds(&cluster).names());

        let mut verdicts = vec![consult(&cluster, release, "doctor")];
        let (forecast, audit) = (Forecast::make(&cluster, release), cluster.audit());
        upgrade(&cluster, release, &helm, &install);
        // Upstream wrote under the same account until then.
        let start = text(&wait_until_only(&cluster, OUR_TAG)["spec"]["acquireTime"]).parse().unwrap();
        eventually("our webhook list", || webhook_entries(&cluster), |list| sees_new_endpoints(list));
        forecast.assert_came_true(&audit, start, || cluster.wait_chart_idle(HOME));
        wait_nothing_planned(&cluster, release);
        settled.assert_undisturbed(&cluster, release);
        install.assert_kept(&cluster);
        verdicts.extend(["doctor", "status"].map(|command| consult(&cluster, release, command)));

        let restarted = edits::make(&cluster, release);
        let edited = settled.at_rest(&cluster);
        assert_eq!(settled.restarted(&edited), restarted.into_iter().map(Into::into).collect());
        assert_eq!(audit.forbidden().into_iter().filter(|request| request.received >= start).collect::<Vec<_>>(), []);

        roll_back(&cluster, release, &helm, &install);
        let back = edited.at_rest(&cluster);
        assert_nothing_lost(release, &edited, &back);
        edits::relabel_store(&cluster, release, "c");
        fleet::admit(&release.sets(&cluster), &fleet::set(release, "later", "deployment", &[SITE], 1));
        pods_of(&cluster, "later").wait_for_list(|pods| pods.iter().any(is_ready));
        assert_eq!(verdicts, [Some(0); 3], "doctor before the upgrade, and doctor and status after it");
    });
}

/// Prints what a read-only command says, and returns its exit code.
fn consult(cluster: &Cluster, release: UpstreamRelease, command: &str) -> Option<i32> {
    let output = ours(cluster, release, &[command]).output().unwrap();
    println!("$ yurt-manager {command}\n{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    output.status.code()
}

/// What upstream's install consists of.
struct UpstreamInstall {
    crds: Vec<String>,
    lasting: Value,
    served: Vec<String>,
    webhooks: Vec<Value>,
}

impl UpstreamInstall {
    fn of(cluster: &Cluster, names: &[String]) -> Self {
        let definitions: Vec<_> = names.iter().map(|name| crds(cluster).get(name)).collect();
        let identity = |crd: &Value| json!([crd["metadata"]["uid"], crd["status"]["storedVersions"]]);
        let certificate = cluster.api("v1", "secrets").within(HOME).get("yurt-manager-webhook-certs");
        let lasting = json!([definitions.iter().map(identity).collect::<Value>(), certificate["data"]["tls.crt"]]);
        let mut served = Vec::new();
        for crd in &definitions {
            let versions = items(&crd["spec"]["versions"]).iter().filter(|version| version["served"] == true);
            served.extend(versions.map(|version| format!("{} {}", name(crd), text(&version["name"]))));
        }
        Self { crds: names.into(), lasting, served, webhooks: webhook_entries(cluster) }
    }

    #[track_caller]
    fn assert_kept(&self, cluster: &Cluster) -> Self {
        let now = Self::of(cluster, &self.crds);
        assert_eq!(now.lasting, self.lasting, "the CRDs' identities and stored versions, and the certificate");
        now
    }
}

/// Holds the rolling update for a while with a ready pod of each manager.
fn upgrade(cluster: &Cluster, release: UpstreamRelease, helm: &Helm, install: &UpstreamInstall) {
    let hold = |seconds: u32| {
        deployments(cluster, HOME).patch("yurt-manager", json!({"spec": {"minReadySeconds": seconds}}));
    };
    hold(500);
    let controllers = format!("--set=controllers={}", release.controllers().replace(',', "\\,"));
    helm.ours("upgrade", &[&controllers]);
    let runs = |tag: &str| manager_pods(cluster, HOME).list().iter().any(|pod| is_ready(pod) && has_tag(pod, tag));
    wait_until("our manager to answer", || runs(OUR_TAG));
    assert_no_fight(&cluster.audit());
    assert!(runs(release.tag()), "upstream must go on answering until it is replaced");
    let overlapping = install.assert_kept(cluster);
    assert_eq!((&overlapping.served, &overlapping.webhooks), (&install.served, &install.webhooks));
    cluster.api("rbac.authorization.k8s.io/v1", "clusterrolebindings").delete("upstream-also-needs");
    hold(0);
}

fn roll_back(cluster: &Cluster, release: UpstreamRelease, helm: &Helm, install: &UpstreamInstall) {
    cluster.apply_yaml(UPSTREAM_ALSO_NEEDS);
    run(&mut ours(cluster, release, &["crds", "withdraw"]));
    thread::scope(|scope| {
        scope.spawn(|| helm.run("rollback", &WAIT));
        // Upstream's pod runs beside ours for the minute before it is ready.
        eventually_eq("upstream's webhook list", || webhook_entries(cluster), install.webhooks.clone());
        let audit = cluster.audit();
        assert!(manager_pods(cluster, HOME).list().iter().any(|pod| has_tag(pod, OUR_TAG)));
        assert_no_fight(&audit);
    });
    wait_until_only(cluster, release.tag());
    let mut back = install.assert_kept(cluster);
    if release > UpstreamRelease::V1_4 {
        // What docs/how-to/migration.md says is left behind.
        back.served.retain(|served| served != "platformadmins.iot.openyurt.io v1alpha2");
    }
    assert_eq!((&back.served, &back.webhooks), (&install.served, &install.webhooks));
}

fn has_tag(pod: &Value, tag: &str) -> bool {
    text(&pod["spec"]["containers"][0]["image"]).ends_with(tag)
}

/// Both managers use one account for these writes. In a fight each would write several times a second.
fn assert_no_fight(audit: &Audit) {
    let writes = || audit.writes().into_iter().filter(is_the_installs).collect::<Vec<_>>();
    consistently(Duration::from_secs(15), "no fight over the webhooks", writes, |writes| writes.len() <= 4);
}

/// Upstream's entry for Endpoints sees only updates.
fn sees_new_endpoints(entries: &[Value]) -> bool {
    let mut rules = entries.iter().flat_map(|entry| items(&entry["rules"]));
    rules.any(|rule| rule["resources"] == json!(["endpoints"]) && items(&rule["operations"]).contains(&"CREATE".into()))
}

/// What docs/how-to/migration.md says of a rollback.
fn assert_nothing_lost(release: UpstreamRelease, edited: &FleetSnapshot, back: &FleetSnapshot) {
    let changes = edited.disturbances(back);
    println!("the rollback restarted {:?} and made these changes: {changes:#?}", edited.restarted(back));
    for (key, object) in edited.objects.iter().filter(|(_, object)| text(&object["apiVersion"]).contains("openyurt")) {
        // v1.4.4 replaces the set of a new component by one under its own name.
        if release == UpstreamRelease::V1_4 && key.1.ends_with(edits::NEW_COMPONENT) {
            assert!(back.objects.contains_key(&(key.0.clone(), edits::NEW_COMPONENT.to_owned())));
            continue;
        }
        let now = back.objects.get(key).unwrap_or(&Value::Null);
        assert_eq!(now["metadata"]["uid"], object["metadata"]["uid"], "{key:?}");
        // Upstream keeps rendering the sets that it owns.
        if object["metadata"]["ownerReferences"].is_null() {
            assert_eq!([&now["spec"], &now["entries"]], [&object["spec"], &object["entries"]], "{key:?}");
        }
    }
    let mut rendered_anew = vec!["web", edits::NEW_COMPONENT];
    if release < UpstreamRelease::V1_7 {
        rendered_anew.extend(["agent", "meter"]);
    }
    if release == UpstreamRelease::V1_4 {
        // Its Deployment webhook copies our revision label into the pod template, even where nothing was edited.
        rendered_anew.extend(fleet::COMPONENTS.into_iter().chain(["till"]));
    }
    assert!(edited.restarted(back).iter().all(|app| rendered_anew.contains(&app.as_str())));
}
