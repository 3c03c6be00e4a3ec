//! What `plan` says before the takeover, held against the audit log.

use std::{collections::BTreeSet, process::Command};

use jiff::Timestamp;
use serde_json::Value;
use yurt_testbed::{Audit, Cluster, Request, eventually, items, manager_binary, text};

use super::UpstreamRelease;

/// `plan` leaves out Events and the install's own objects.
fn is_the_controllers(write: &Request) -> bool {
    write.resource != "events" && !is_the_installs(write) && !is_admission_policy(&write.resource)
}

/// `plan` foresees one only where there is a webhook configuration, which the recordings lack.
fn is_admission_policy(resource: &str) -> bool {
    resource.starts_with("validatingadmissionpolic")
}

/// The certificate, and the objects that say where webhooks are.
pub(super) fn is_the_installs(write: &Request) -> bool {
    write.resource.ends_with("webhookconfigurations")
        || write.resource == "customresourcedefinitions"
        || write.name == "yurt-manager-webhook-certs"
}

pub(super) fn ours(cluster: &Cluster, release: UpstreamRelease, subcommand: &[&str]) -> Command {
    let mut command = Command::new(manager_binary());
    command.env_clear().args(subcommand).arg(format!("--controllers={}", release.controllers()));
    command.arg("--kubeconfig").arg(cluster.kubeconfig());
    command
}

pub(super) fn wait_nothing_planned(cluster: &Cluster, release: UpstreamRelease) {
    let plan = || {
        let output = ours(cluster, release, &["plan"]).output().unwrap();
        (output.status.code(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    };
    eventually("`plan` to find nothing left to do", plan, |(code, _)| *code == Some(0));
}

pub(super) struct Forecast(BTreeSet<String>);

impl Forecast {
    pub(super) fn make(cluster: &Cluster, release: UpstreamRelease) -> Self {
        let output = ours(cluster, release, &["plan", "-o", "json"]).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
        let plan: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(plan["pods"]["total"], 0, "{}", plan["pods"]);
        let mut writes = BTreeSet::new();
        for change in items(&plan["changes"]).iter().filter(|change| !is_admission_policy(text(&change["resource"]))) {
            let [resource, namespace, name] = ["resource", "namespace", "name"].map(|field| text(&change[field]));
            for write in items(&change["writes"]) {
                writes.insert(line(text(&write["verb"]), resource, text(&write["subresource"]), namespace, name));
            }
        }
        Self(writes)
    }

    /// Waits for every write that was foreseen, and fails on any other that succeeded after `start`.
    pub(super) fn assert_came_true(&self, audit: &Audit, start: Timestamp, wait_idle: impl FnOnce()) {
        let seen = || -> BTreeSet<String> {
            let writes = audit.writes().into_iter().filter(|write| write.received >= start && write.code < 300);
            let writes = writes.filter(is_the_controllers);
            writes.map(|it| line(&it.verb, &it.resource, &it.subresource, &it.namespace, &it.name)).collect()
        };
        let missing = || self.0.difference(&seen()).cloned().collect::<Vec<_>>();
        eventually("the writes that `plan` foresaw", missing, Vec::is_empty);
        wait_idle();
        let unforeseen: Vec<_> = seen().difference(&self.0).cloned().collect();
        assert!(unforeseen.is_empty(), "`plan` did not foresee {unforeseen:#?}");
        println!("`plan` foresaw all {} writes", self.0.len());
    }
}

fn line(verb: &str, resource: &str, subresource: &str, namespace: &str, name: &str) -> String {
    // Where this role is missing, the install creates it empty before the manager would.
    let verb = if name == "yurt-hub-multiplexer" { "write" } else { verb };
    format!("{verb} {resource}/{subresource} {namespace}/{name}")
}
