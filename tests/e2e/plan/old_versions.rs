//! Before the takeover, when the cluster has only some of our kinds, and those in older versions.

use super::*;

const STORED: [(&str, &str); 2] = [("nodepools", "v1beta1"), ("yurtappsets", "v1alpha1")];

#[test]
fn older_versions_are_converted_and_missing_kinds_count_as_empty() {
    let cluster = Cluster::private().version("1.18.8").start();
    for mut crd in cluster.manager().manifests() {
        let Some((_, stored)) = STORED.iter().find(|(plural, _)| crd["spec"]["names"]["plural"] == *plural) else {
            continue;
        };
        let mut version =
            items(&crd["spec"]["versions"]).iter().find(|version| version["name"] == *stored).unwrap().clone();
        version["storage"] = true.into();
        (crd["spec"]["versions"], crd["spec"]["conversion"]) = (json!([version]), json!({"strategy": "None"}));
        cluster.apply(&crd);
    }
    let pool = |labels: Value| {
        let spec = json!({"type": "Edge", "labels": labels});
        json!({"apiVersion": "apps.openyurt.io/v1beta1", "kind": "NodePool", "metadata": {"name": "lab"}, "spec": spec})
    };
    cluster.create(pool(json!({})));
    cluster.create(cluster.node("lab-0").pool("lab").object());
    let in_lab = json!({"key": "apps.openyurt.io/nodepool", "operator": "In", "values": ["lab"]});
    let mut spec = json!({"selector": {"matchLabels": {"app": "web"}}, "topology": {"pools": [{"name": "lab", "replicas": 3, "nodeSelectorTerm": {"matchExpressions": [in_lab]}}]}});
    spec["workloadTemplate"] = json!({"deploymentTemplate": crate::workloads::template("web:1")});
    cluster.create(json!({"apiVersion": "apps.openyurt.io/v1alpha1", "kind": "YurtAppSet", "metadata": {"name": "web"}, "spec": spec}));

    let reader = Reader::new(&cluster, "-nodelifecycle,*", false);
    reader.run(&["--full"], "").assert(
        1,
        &[
            "+ create NodeBucket lab",
            "+ create Deployment default/web-lab-",
            "+ spec.replicas: 3",
            "nodepools.apps.openyurt.io are read in v1beta1 and shown in v1beta2",
            "yurtappsets.apps.openyurt.io are read in v1alpha1 and shown in v1beta1",
            "nodebuckets.apps.openyurt.io have no CRD yet, and count as empty",
        ],
    );

    let report = reader.plan(&[&pool(json!({"floor": "2"}))]).json();
    let caused =
        items(&report["changes"]).iter().find(|change| change["fromFiles"] == true && change["kind"] == "Node");
    let label = json!({"path": "metadata.labels.floor", "before": null, "after": "2"});
    assert!(items(&caused.unwrap()["fields"]).contains(&label), "{report:#}");
    assert!(!causes_of_gaps(&report).contains(&"failing"), "{report:#}");
    reader.assert_only_read();
}
