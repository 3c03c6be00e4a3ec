//! A set whose template is the file that its nodes already run.

use super::*;

/// It leaves out whatever the server, or one of its admission plugins, fills in.
const FILE: &str = r"
kind: Pod
metadata:
  name: hub
  labels: {app: hub}
  annotations: {container.apparmor.security.beta.kubernetes.io/main: runtime/default}
spec:
  hostNetwork: true
  serviceAccount: hub
  resources: {limits: {cpu: 2}}
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}, matchLabelKeys: [app]}
  initContainers: [{name: setup, image: 'setup:1'}]
  containers:
  - name: main
    image: hub:1
    ports: [{containerPort: 80}]
    resources: {limits: {cpu: 0.5}}
    env: [{name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]
    startupProbe: {httpGet: {port: 80}}
    livenessProbe: {grpc: {port: 80}}
  volumes:
  - {name: a}
  - {name: b, hostPath: {path: /b}}
  - {name: c, iscsi: {targetPortal: 192.0.2.1, iqn: 'iqn.2001-04.com.example:disk', lun: 0}}
  - {name: d, rbd: {monitors: [192.0.2.1], image: d}}
";

#[test]
fn it_starts_no_worker_whatever_the_server_adds_to_the_mirror_pods() {
    let cluster = Cluster::shared();
    let fleet = EdgeNodes::new(&cluster, cluster.namespace(), &[""]);
    let limits = json!([{"type": "Container", "default": {"memory": "64Mi", "ephemeral-storage": "1Gi"}}]);
    let ranges = cluster.api("v1", "limitranges").within(&fleet.namespace);
    ranges.create(json!({"metadata": {"name": "defaults"}, "spec": {"limits": limits}}));

    for (set, hash) in [("unhashed", Value::Null), ("hashed", json!("694bbcc68"))] {
        let mut file = documents(FILE).remove(0);
        file["metadata"]["name"] = json!(set);
        let spec = json!({"staticPodManifest": set, "template": {"metadata": file["metadata"], "spec": file["spec"]}});
        // Kubernetes 1.35 copies this from the node.
        file["metadata"]["labels"]["topology.kubernetes.io/zone"] = json!("north");
        if hash.is_string() {
            file["metadata"]["annotations"][HASH] = hash;
        }
        let is_ranged = |pod: &Value| pod["spec"]["containers"][0]["resources"]["limits"]["memory"] == "64Mi";
        yurt_testbed::eventually("the LimitRange", || fleet.mirror(fleet.nodes[0].name(), &file), is_ranged);

        fleet.static_sets().create(json!({"kind": "YurtStaticSet", "metadata": {"name": set}, "spec": spec}));
        let judged = fleet.static_sets().wait_for(set, |set| set["status"]["readyNumber"] == 1);
        assert_eq!(judged["status"]["upgradedNumber"], 1, "{set}");
    }
    assert_eq!(fleet.pods().names().len(), 2);
}
