use yurt_testbed::{documents, repository};

use super::*;

/// Karmada serves this kind from an aggregated server, so it has no CRD of its own.
const CLUSTERS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.cluster.karmada.io}
spec:
  group: cluster.karmada.io
  scope: Cluster
  names: {kind: Cluster, plural: clusters}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
";

#[test]
#[ignore = "needs YURT_SHARED"]
fn works_go_to_the_second_server_where_the_allow_list_lets_them() {
    let (cluster, karmada) = (Cluster::private().start(), Cluster::private().start());
    karmada.apply_yaml(CLUSTERS);
    karmada.apply_yaml(&shared("karmada/work.karmada.io_works.yaml"));
    for name in ["edge-1", "core"] {
        add_namespace(&karmada, &format!("karmada-es-{name}"), &json!({}));
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        let member =
            json!({"kind": "Cluster", "metadata": {"name": name, "labels": {"tier": "store"}}, "status": status});
        karmada.api("cluster.karmada.io/v1alpha1", "clusters").create(member);
    }
    let kubeconfig = format!("--karmada-kubeconfig={}", karmada.kubeconfig().display());
    let _manager = start(&cluster, &[&kubeconfig, "--karmada-allow=group:shopkeepers=edge-*"]);
    let mut binding = documents(&read(repository("config/samples/optional/envbinding/ocm.yaml"))).remove(0);
    binding["spec"]["engine"] = json!("karmada");
    let own = bindings(&ann(&cluster, "kube-public", &["configmaps"]));
    own.create(binding);

    let works = karmada.api("work.karmada.io/v1alpha1", "works");
    let edge = works.within("karmada-es-edge-1");
    let replicas = |work: &Value| work["spec"]["workload"]["manifests"][0]["spec"]["replicas"].clone();
    edge.wait_for("till-store", |work| replicas(work) == 2);
    wait_complaint(&cluster, "till", "--karmada-allow does not let ann deliver to core");
    assert_eq!(works.names(), ["till-store"]);
    own.update("till", |binding| binding["spec"]["envs"][0]["patch"]["components"] = json!([]));
    edge.wait_for("till-store", |work| replicas(work).is_null());
    let applied = json!({"type": "Applied", "status": "True", "reason": "Test", "message": "", "lastTransitionTime": yurt_testbed::now()});
    edge.patch_status("till-store", json!({"conditions": [applied]}));
    own.patch("till", json!({"metadata": {"labels": {"look": "now"}}}));
    own.wait_for("till", |binding| binding["status"]["environments"][0]["applied"] == 1);

    own.delete("till");
    own.wait_gone("till");
    assert!(edge.get("till-store")["metadata"]["deletionTimestamp"].is_string());
}
