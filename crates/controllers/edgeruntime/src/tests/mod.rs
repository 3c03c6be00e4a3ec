mod adoption;
mod input;
mod join;
mod keeping;
mod versions;

use serde_json::{Value, json};
use yurt_api::{
    Kind,
    clusterconfiguration::KIND,
    json,
    kind::{CONFIG_MAP, CUSTOM_RESOURCE_DEFINITION, DEPLOYMENT, NODE, SERVICE},
};
use yurt_simulator::{AppliedWrite, Simulator};

const CONFIGURATION: &str = "kubesphere-system/ks-installer";
const CLOUDCORE: &str = "kubeedge/cloudcore";

/// The simulator takes a status only through the subresource, so its CRD has one.
fn cluster() -> Simulator {
    let mut cluster = Simulator::with_flags(crate::CONTROLLERS, &[]).unwrap();
    let versions = json!([{"name": "v1alpha1", "subresources": {"status": {}}}]);
    cluster.put(
        CUSTOM_RESOURCE_DEFINITION,
        json!({"metadata": {"name": KIND.resource()}, "spec": {"versions": versions}}),
    );
    cluster.put(KIND, json!({"metadata": {"name": "ks-installer", "namespace": "kubesphere-system"}}));
    cluster
}

/// Establishes CRDs as the server would.
fn establish(cluster: &mut Simulator) {
    let definitions = cluster.list(CUSTOM_RESOURCE_DEFINITION).into_iter();
    for name in definitions.map(|found| yurt_testbed::name(found).to_owned()).collect::<Vec<_>>() {
        let established = json!({"status": {"conditions": [{"type": "Established", "status": "True"}]}});
        cluster.patch(CUSTOM_RESOURCE_DEFINITION, &name, &established).unwrap();
    }
}

fn settle(cluster: &mut Simulator) -> Vec<AppliedWrite> {
    let mut applied = cluster.settle().unwrap();
    establish(cluster);
    applied.extend(cluster.settle().unwrap());
    applied
}

fn set_spec(cluster: &mut Simulator, spec: Value) -> Vec<AppliedWrite> {
    let mut configuration = cluster.get(KIND, CONFIGURATION).unwrap().clone();
    configuration["spec"] = spec;
    cluster.put(KIND, configuration);
    settle(cluster)
}

/// A spec that is switched on and has an address, with these fields under `kubeedge`.
fn spec(fields: &Value) -> Value {
    let usual = json!({"enabled": true, "cloudCore": {"cloudHub": {"advertiseAddress": ["192.0.2.10"]}}});
    json!({"edgeruntime": {"enabled": true, "kubeedge": crate::overlay::overlaid(&usual, fields)}})
}

fn installed(fields: &Value) -> Simulator {
    let mut cluster = cluster();
    set_spec(&mut cluster, spec(fields));
    cluster
}

fn advertising(addresses: &Value) -> Value {
    json!({"cloudCore": {"cloudHub": {"advertiseAddress": addresses}}})
}

fn add_node(cluster: &mut Simulator, name: &str, labels: &Value, ready: &str, (role, address): (&str, &str)) {
    let status =
        json!({"conditions": [{"type": "Ready", "status": ready}], "addresses": [{"type": role, "address": address}]});
    cluster.put(NODE, json!({"metadata": {"name": name, "labels": labels}, "status": status}));
}

#[track_caller]
fn get<'c>(cluster: &'c Simulator, kind: &'static Kind) -> &'c Value {
    cluster.get(kind, CLOUDCORE).unwrap_or_else(|| panic!("no {kind}: {}", status(cluster)))
}

fn status(cluster: &Simulator) -> &Value {
    &cluster.get(KIND, CONFIGURATION).unwrap()["status"]["edgeruntime"]
}

fn complaint(cluster: &Simulator) -> &str {
    json::text(&status(cluster)["conditions"][0]["message"])
}

fn template(cluster: &Simulator) -> &Value {
    &get(cluster, DEPLOYMENT)["spec"]["template"]
}

fn image(cluster: &Simulator) -> &Value {
    &template(cluster)["spec"]["containers"][0]["image"]
}

fn config(cluster: &Simulator) -> Value {
    serde_saphyr::from_str(json::text(&get(cluster, CONFIG_MAP)["data"]["cloudcore.yaml"])).unwrap()
}

fn node_ports(cluster: &Simulator) -> Value {
    json::items(&get(cluster, SERVICE)["spec"]["ports"]).iter().map(|port| port["nodePort"].clone()).collect()
}

fn writes(applied: &[AppliedWrite]) -> Vec<String> {
    applied.iter().filter(|write| write.change.subject.kind != KIND).map(|write| write.change.to_string()).collect()
}
