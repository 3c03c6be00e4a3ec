//! What one EnvBinding over many clusters costs, in renders and writes.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use yurt_testbed::{Audit, Cluster, eventually_within, terminal::step};

use crate::{Figures, Options, usage::peak_memory};

const REST: Duration = Duration::from_secs(30);
const CLUSTERS: usize = 1000;
const ENVIRONMENTS: [&str; 3] = ["store", "factory", "depot"];
const RENDERS: &str = "yurt_manager_envbinding_renders_total";
const QUIET: Duration = Duration::from_secs(3);

pub(crate) fn measure(cluster: &Cluster, options: &Options) -> Result<Figures> {
    cluster.apply(&definition("cluster", "ManagedCluster", "Cluster"));
    cluster.apply(&definition("work", "ManifestWork", "Namespaced"));
    let clusters = cluster.api("cluster.open-cluster-management.io/v1", "managedclusters");
    step("Add the clusters", || {
        // The last one is labelled later.
        for index in 0..=CLUSTERS {
            let name = format!("site-{index:04}");
            let labels = (index < CLUSTERS).then(|| json!({"tier": ENVIRONMENTS[index % ENVIRONMENTS.len()]}));
            cluster.api("v1", "namespaces").create(json!({"metadata": {"name": name}}));
            clusters.create(json!({"kind": "ManagedCluster", "metadata": {"name": name, "labels": labels}}));
        }
    });
    let setup = cluster.manager().binary(&options.manager).controllers("envbinding");
    let manager = options.limit_rate(setup).flags(&["--leader-elect=false"]).start();
    cluster.api("v1", "secrets").within("kube-system").wait_for("yurt-manager-envbinding", Value::is_object);

    let bindings = cluster.api("core.oam.dev/v1alpha1", "envbindings").within("default");
    let settle = |expected: usize| {
        let reached = |status: &Value| {
            let counts = yurt_testbed::items(&status["environments"]).iter().filter_map(|env| env["clusters"].as_u64());
            status["phase"] == "finished" && counts.sum::<u64>() == expected as u64
        };
        eventually_within(Duration::from_mins(10), "delivery", || bindings.get("fleet")["status"].take(), reached);
    };
    let (first, began) = (cluster.audit(), Instant::now());
    bindings.create(binding());
    step("Deliver", || settle(CLUSTERS));
    let took = began.elapsed();
    first.wait_quiet(QUIET);
    let delivered = works_and_others(&first);

    let one_more = cluster.audit();
    clusters.patch(&format!("site-{CLUSTERS}"), json!({"metadata": {"labels": {"tier": ENVIRONMENTS[0]}}}));
    settle(CLUSTERS + 1);
    one_more.wait_quiet(QUIET);
    let labelled = works_and_others(&one_more);

    let rest = cluster.audit();
    bindings.patch("fleet", json!({"metadata": {"labels": {"look": "again"}}}));
    step("Rest", || std::thread::sleep(REST));
    Ok(vec![
        ("Clusters, environments", format!("{CLUSTERS}, {}", ENVIRONMENTS.len())),
        ("Time to deliver", format!("{:.1} s", took.as_secs_f64())),
        ("Writes to deliver", delivered),
        ("Writes for one more cluster", labelled),
        ("Writes when settled", rest.writes().len().to_string()),
        ("Renders in all", manager.metric(RENDERS, &[]).to_string()),
        ("Peak memory", format!("{:.1} MiB", peak_memory(&manager)? / 1024.0)),
    ])
}

fn works_and_others(audit: &Audit) -> String {
    let writes = audit.writes();
    let works = writes.iter().filter(|write| write.resource == "manifestworks").count();
    format!("{works} to works, {} others", writes.len() - works)
}

/// A stand-in for one of OCM's CRDs, which accepts anything.
fn definition(group: &str, kind: &str, scope: &str) -> Value {
    let (group, plural) = (format!("{group}.open-cluster-management.io"), format!("{}s", kind.to_lowercase()));
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn binding() -> Value {
    let web = |image: &str| json!([{"name": "web", "type": "webservice", "properties": {"image": image}}]);
    let envs = ENVIRONMENTS.map(|name| {
        let placement = json!({"clusterSelector": {"labels": {"tier": name}}});
        json!({"name": name, "placement": placement, "patch": {"components": web(name)}})
    });
    let template = json!({
        "apiVersion": "core.oam.dev/v1beta1",
        "kind": "Application",
        "metadata": {"name": "fleet"},
        "spec": {"components": web("web")},
    });
    json!({"kind": "EnvBinding", "metadata": {"name": "fleet"}, "spec": {"appTemplate": template, "envs": envs}})
}
