use yurt_testbed::{documents, repository};

use super::*;

/// Karmada serves this kind from an aggregated server, so it has no CRD of its own.
pub(super) const CLUSTERS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.cluster.karmada.io}
spec:
  group: cluster.karmada.io
  scope: Cluster
  names: {kind: Cluster, plural: clusters}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
";

#[test]
#[ignore = "needs YURT_SHARED"]
fn works_go_to_the_second_server_where_the_allow_list_lets_them() {
    let (cluster, karmada) = (Cluster::private().start(), Cluster::private().start());
    karmada.apply_yaml(CLUSTERS);
    karmada.apply_yaml(&shared("karmada/work.karmada.io_works.yaml"));
    for name in ["edge-1", "core"] {
        add_namespace(&karmada, &format!("karmada-es-{name}"), &json!({}));
        let members = karmada.api("cluster.karmada.io/v1alpha1", "clusters");
        members.create(json!({"kind": "Cluster", "metadata": {"name": name, "labels": {"tier": "store"}}}));
        members.patch_status(name, json!({"conditions": [{"type": "Ready", "status": "True"}]}));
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
    let created = edge.wait_for_list(|works| works.iter().any(|work| replicas(work) == 2));
    let till = created.iter().find(|work| replicas(work) == 2).map(yurt_testbed::name).unwrap();
    wait_complaint(&cluster, "till", "--karmada-allow does not let ann deliver to core");
    assert!(works.within("karmada-es-core").names().is_empty());
    own.update("till", |binding| binding["spec"]["envs"][0]["patch"]["components"] = json!([]));
    edge.wait_for(till, |work| replicas(work).is_null());
    let applied = json!({"type": "Applied", "status": "True", "reason": "Test", "message": "", "lastTransitionTime": yurt_testbed::now()});
    for work in edge.names() {
        edge.patch_status(&work, json!({"conditions": [applied]}));
    }
    own.patch("till", json!({"metadata": {"labels": {"look": "now"}}}));
    own.wait_for("till", |binding| binding["status"]["environments"][0]["applied"] == 1);

    own.delete("till");
    own.wait_gone("till");
    assert!(edge.get(till)["metadata"]["deletionTimestamp"].is_string());
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn each_work_takes_one_write_and_no_read_of_its_own() {
    const OBJECTS: usize = 10;
    const MEMBERS: usize = 20;
    let cluster = Cluster::private().start();
    cluster.apply_yaml(CLUSTERS);
    cluster.apply_yaml(&shared("karmada/work.karmada.io_works.yaml"));
    for name in (0..MEMBERS).map(|number| format!("edge-{number}")) {
        add_namespace(&cluster, &format!("karmada-es-{name}"), &json!({}));
        let member = json!({"kind": "Cluster", "metadata": {"name": name, "labels": {"tier": "store"}}});
        cluster.api("cluster.karmada.io/v1alpha1", "clusters").create(member);
    }
    // The audit log has the requests of an account of this name.
    cluster.api("v1", "serviceaccounts").within("default").create(json!({"metadata": {"name": "yurt-manager"}}));
    cluster.api("rbac.authorization.k8s.io/v1", "clusterrolebindings").create(json!({
        "metadata": {"name": "karmada"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "yurt-manager"}],
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
    }));
    let kubeconfig = cluster.kubeconfig_with_token(&cluster.account_token("default", "yurt-manager"));
    let kubeconfig = format!("--karmada-kubeconfig={}", kubeconfig.display());
    let _manager = start(&cluster, &[&kubeconfig, "--karmada-allow=group:system:masters=*"]);
    let mut binding = documents(&read(repository("config/samples/optional/envbinding/ocm.yaml"))).remove(0);
    let worker = |number| json!({"name": format!("w{number}"), "type": "worker", "properties": {"image": "w:1"}});
    binding["spec"]["engine"] = json!("karmada");
    binding["spec"]["appTemplate"]["spec"]["components"] = (0..OBJECTS).map(worker).collect();
    binding["spec"]["envs"] =
        json!([{"name": "store", "placement": {"clusterSelector": {"labels": {"tier": "store"}}}}]);
    let audit = cluster.audit();
    bindings(&cluster).create(binding);
    wait_synced(&cluster, "till");

    let requests = audit.requests();
    let of_works = requests.iter().filter(|request| request.resource == "works");
    let (writes, reads): (Vec<_>, Vec<_>) = of_works.partition(|request| request.is_write());
    eprintln!("{} writes and {} reads of Works", writes.len(), reads.len());
    assert_eq!(writes.len(), OBJECTS * MEMBERS);
    assert!(reads.iter().all(|request| request.verb == "list" && request.namespace.is_empty()));
}
