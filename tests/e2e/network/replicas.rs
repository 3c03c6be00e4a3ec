//! The default of `Replicas`, through each tool that writes a Gateway.

use std::{collections::BTreeMap, fs};

use serde_json::{Value, json};
use yurt_kubelet::try_run;
use yurt_testbed::{Cluster, condition, eventually, name, needed, scratch_dir, text, unique};

use super::gateways;
use crate::chart::helm::Helm;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tool {
    CreateThenReplace,
    Apply,
    ServerSideApply,
    Helm,
    Go,
}

impl Tool {
    const ALL: [Self; 5] = [Self::CreateThenReplace, Self::Apply, Self::ServerSideApply, Self::Helm, Self::Go];

    /// Creates or rewrites the Gateway of `file`, and returns its counts of proxies and tunnels, or the complaint.
    fn write(self, cluster: &Cluster, file: &Value) -> Value {
        let (folder, stored) = (scratch_dir(), gateways(cluster).get(name(file)));
        let path = folder.path().join("templates/gateway.yaml");
        fs::create_dir(folder.path().join("templates")).unwrap();
        fs::write(&path, file.to_string()).unwrap();
        let kubectl = |verb: &[&str]| try_run(cluster.kubectl().args(verb).arg("--filename").arg(&path)).map(drop);
        let written = match self {
            Self::CreateThenReplace => kubectl(&[if stored.is_null() { "create" } else { "replace" }]),
            Self::Apply => kubectl(&["apply"]),
            Self::ServerSideApply => kubectl(&["apply", "--server-side"]),
            Self::Helm => {
                fs::write(folder.path().join("Chart.yaml"), "{apiVersion: v2, name: site, version: 1.0.0}").unwrap();
                let arguments = [folder.path().to_str().unwrap(), "--install", "--create-namespace"];
                Helm::new(3, name(file)).on(cluster).try_run("upgrade", &arguments).map(drop)
            }
            Self::Go if stored.is_null() => {
                gateways(cluster).try_create(as_go_sends(file)).map(drop).map_err(|error| error.to_string())
            }
            Self::Go => {
                gateways(cluster).update(name(file), |gateway| {
                    gateway["spec"] = as_go_sends(file)["spec"].take();
                    gateway["status"] = json!({});
                });
                Ok(())
            }
        };
        match written {
            // The manager's status came between kubectl's read and its write.
            Err(complaint) if complaint.contains("the object has been modified") => self.write(cluster, file),
            Err(complaint) => complaint.into(),
            Ok(()) => {
                let spec = &gateways(cluster).get(name(file))["spec"];
                json!([spec["proxyConfig"]["Replicas"], spec["tunnelConfig"]["Replicas"]])
            }
        }
    }
}

/// OpenYurt's Go type leaves out neither the counts nor the status.
fn as_go_sends(file: &Value) -> Value {
    let zeros = json!({"proxyConfig": {"Replicas": 0}, "tunnelConfig": {"Replicas": 0}});
    let mut sent = json!({"spec": zeros, "status": {}});
    json_patch::merge(&mut sent, file);
    sent
}

fn file(spec: &Value) -> Value {
    let endpoints = ["proxy", "tunnel"].map(|traffic| json!({"nodeName": "a", "type": traffic}));
    let mut file = json!({"apiVersion": "raven.openyurt.io/v1beta1", "kind": "Gateway", "spec": spec});
    (file["metadata"], file["spec"]["endpoints"]) = (json!({"name": unique("gw")}), json!(endpoints));
    file
}

fn new_gateways_get_the_default(cluster: &Cluster) {
    let (mut seen, mut expected) = (BTreeMap::new(), BTreeMap::new());
    for tool in Tool::ALL {
        let plain = file(&json!({"proxyConfig": {"proxyHTTPSPort": "10250"}}));
        let mut files = vec![(&plain, [1, 1]), (&plain, [1, 1])];
        let mut zero = plain.clone();
        zero["spec"]["tunnelConfig"] = json!({"Replicas": 0});
        // In Go that is the same request.
        if tool != Tool::Go {
            // Server-side apply on 1.18 leaves a field in place that the file has dropped.
            let tunnels = i32::from(tool != Tool::ServerSideApply || cluster.minor() > 18);
            files.extend([(&zero, [1, 0]), (&plain, [1, tunnels])]);
        }
        seen.insert(tool, files.iter().map(|(file, _)| tool.write(cluster, file)).collect::<Value>());
        expected.insert(tool, files.iter().map(|(_, counts)| json!(counts)).collect::<Value>());
        gateways(cluster).try_delete(name(&plain)).ok();
    }
    assert!(seen == expected, "{}", json!(seen.iter().map(|(tool, it)| format!("{tool:?} {it}")).collect::<Vec<_>>()));
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn every_tool_gets_the_default_keeps_it_and_returns_to_it() {
    new_gateways_get_the_default(&Cluster::shared());
}

#[test]
#[ignore = "needs YURT_RELEASED, YURT_CONDA"]
fn gateways_of_the_release_stay_at_0_when_their_files_are_written_again() {
    for version in ["1.18.8", yurt_testbed::programs::NEWEST] {
        let cluster = Cluster::private().version(version).start();
        let released = cluster.manager().binary(&needed("YURT_RELEASED")).controllers("gatewaypickup").start();
        let files = Tool::ALL.map(|tool| (tool, file(&json!({}))));
        for (tool, file) in &files {
            assert_eq!(tool.write(&cluster, file), json!([0, 0]), "{tool:?}");
        }
        released.stop();

        let _manager = cluster.manager().controllers("gatewaypickup").start();
        for (tool, file) in &files {
            let says_why = |gateway: &Value| text(&condition(gateway, "EndpointsIdle")["message"]).contains("is 0");
            let gateway = gateways(&cluster).wait_for(name(file), says_why);
            assert_eq!(condition(&gateway, "Ready")["status"], "True");
            assert_eq!(tool.write(&cluster, file), json!([0, 0]), "{tool:?} on {version}");
        }
        // kubectl checks files against a schema that the server publishes some time after the CRD has changed.
        let explain = || try_run(cluster.kubectl().args(["explain", "gateway.spec.proxyConfig"])).unwrap_or_default();
        eventually("the new schema", explain, |schema| schema.contains("capital"));
        new_gateways_get_the_default(&cluster);
    }
}
