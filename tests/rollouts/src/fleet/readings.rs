//! The policy's checks. The tests store the readings themselves, in place of a controller that asks Prometheus.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use yurt_api::{
    Key,
    json::{items, text},
    keys::ROLLOUT_OF,
    kind::CONFIG_MAP,
};
use yurt_rollout::{
    ParsedPolicy,
    record::{CheckReading, CheckReadings, READINGS_KEY, readings_key},
};

use super::SimulatedFleet;
use crate::kubernetes::{NAME, NAMESPACE, pool_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    Passed,
    Failed,
    NoData,
}

impl SimulatedFleet {
    /// Gives the policy one check, `errors`, which judges each pool. `fields` replace or add to its own.
    pub(crate) fn set_check(&mut self, fields: &Value) {
        let mut check = json!({"name": "errors", "source": "main", "query": "errors", "poolLabel": "pool", "max": 1});
        check.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.edit_policy(&json!({"checks": [check]}));
    }

    /// The pools for which the manager wants readings now.
    pub(crate) fn pools_under_check(&self) -> BTreeSet<String> {
        let shards = self.records().into_iter().filter_map(|record| record["data"]["sites.json"].as_str());
        let mut pools = BTreeSet::new();
        for shard in shards.map(|shard| serde_json::from_str::<Value>(shard).unwrap()) {
            let groups = items(&shard["groups"]).iter();
            for group in groups.filter(|group| group["state"]["update"]["checks"]["readyAt"].is_string()) {
                pools.extend(items(&group["sites"]).iter().map(|site| pool_of(text(site)).to_owned()));
            }
        }
        pools
    }

    /// Stores one reading of each check for the pools under check. It counts for those that turned ready before now.
    pub(crate) fn take_readings(&mut self, judge: impl Fn(&str) -> Reading) {
        let pools = self.pools_under_check();
        if pools.is_empty() {
            return;
        }
        let with = |verdict: Reading| pools.iter().filter(|pool| judge(pool) == verdict).map(Into::into).collect();
        let reading = CheckReading {
            at: self.cluster.now(),
            problem: "the result is empty".into(),
            passed: with(Reading::Passed),
            failed: with(Reading::Failed),
            no_data: with(Reading::NoData),
        };
        let policy = ParsedPolicy::parse(&serde_json::from_value(self.policy()["spec"].clone()).unwrap()).unwrap();
        let checks = policy.checks.iter().map(|check| (check.digest.clone(), reading.clone())).collect();

        let (kind, workload) = (self.workload.kind(), self.object());
        let owner = json!({
            "apiVersion": workload["apiVersion"], "kind": kind.name, "name": NAME, "uid": workload["metadata"]["uid"],
        });
        let metadata = json!({
            "namespace": NAMESPACE,
            "name": readings_key(kind, &Key::new(NAMESPACE, NAME)).name(),
            "labels": {ROLLOUT_OF: kind.name},
            "ownerReferences": [owner],
        });
        let data = json!({READINGS_KEY: json!(CheckReadings { checks, ..CheckReadings::default() }).to_string()});
        self.cluster.put(CONFIG_MAP, json!({"metadata": metadata, "data": data}));
        self.settle();
    }
}
