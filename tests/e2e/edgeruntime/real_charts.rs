//! Releases that Helm makes from KubeEdge's and KubeSphere's own charts.

use std::fs;

use super::*;

/// The variable names a folder with one copy of KubeEdge's chart for each tag, named after the tag.
#[test]
#[ignore = "needs YURT_UPSTREAM_CLOUDCORE_CHARTS, YURT_CONDA"]
fn kubeedges_releases_are_adopted_unchanged_and_outlive_helm() {
    let charts: Vec<_> = fs::read_dir(needed("YURT_UPSTREAM_CLOUDCORE_CHARTS")).unwrap().map(Result::unwrap).collect();
    assert!(!charts.is_empty());
    for (chart, major) in charts.iter().zip([3, 4].into_iter().cycle()) {
        let (cluster, tag) = (Cluster::private().start(), chart.file_name().into_string().unwrap());
        let resources = json!({"limits": {"cpu": "2", "memory": "4Gi"}});
        let hub = json!({"cloudHub": {"advertiseAddress": ["192.0.2.10"]}});
        let values = json!({
            "cloudCore": {"image": {"tag": tag}, "resources": resources, "modules": hub},
            "iptablesManager": {"mode": "external", "tolerations": [{"key": "dedicated", "operator": "Exists"}]},
        });
        helm_install(&cluster, major, "cloudcore", &chart.path(), &values);
        let before = contents(&cluster);
        let mut manager = start(&cluster);
        switch_on(&cluster);
        let status = roll_out(&cluster);
        assert_eq!((text(&status["version"]), &status["warnings"]), (tag.as_str(), &Value::Null));
        manager.assert_restart_writes_nothing(&cluster, has_fetched);
        manager.stop();
        helm(&cluster, major, &["uninstall", "cloudcore"]);
        assert_still_there(&cluster, &before);
    }
}

/// The variable names `roles/kubeedge/files/kubeedge/kubeedge` of ks-installer v3.2.1.
#[test]
#[ignore = "needs YURT_UPSTREAM_KUBESPHERE_CHART, YURT_CONDA"]
fn kubespheres_older_release_is_retired_once_its_successors_run() {
    let cluster = Cluster::private().version("1.18.8").start();
    let values = json!({"cloudCore": {"cloudHub": {"advertiseAddress": ["192.0.2.10"]}}});
    helm_install(&cluster, 3, "kubeedge", &needed("YURT_UPSTREAM_KUBESPHERE_CHART"), &values);
    let (before, template) = (contents(&cluster), wait_pod(&cluster, |_| true));
    let mut manager = start(&cluster);
    switch_on(&cluster);
    assert_eq!(roll_out(&cluster)["version"], "v1.7.2");
    assert_still_there(&cluster, &before);

    run_helpers(&cluster);
    definitions(&cluster).wait_gone("iptables.kubeedge.kubesphere.io");
    assert_eq!(apps(&cluster, "deployments").names(), ["cloudcore", "edgeservice"]);
    assert!(cluster.get_path("/apis/devices.kubeedge.io/v1alpha2/devices").is_ok());
    assert_eq!(wait_pod(&cluster, |_| true), template);
    assert!(roll_out(&cluster)["warnings"].is_null());
    manager.assert_restart_writes_nothing(&cluster, has_fetched);
}
