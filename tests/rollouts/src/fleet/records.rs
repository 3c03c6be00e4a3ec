//! The ConfigMaps in which a rollout's progress is kept, and the accidents that befall them.

use serde_json::{Value, json};
use yurt_api::{keys::ROLLOUT_OF, kind::CONFIG_MAP};

use super::SimulatedFleet;
use crate::kubernetes::{key, name_of};

impl SimulatedFleet {
    /// The first is the one that holds the status.
    pub(crate) fn records(&self) -> Vec<&Value> {
        self.cluster
            .list(CONFIG_MAP)
            .into_iter()
            .filter(|map| map["metadata"]["labels"][ROLLOUT_OF].is_string())
            .collect()
    }

    pub(crate) fn back_up_records(&self) -> Vec<Value> {
        self.records().into_iter().cloned().collect()
    }

    pub(crate) fn lose_records(&mut self) {
        self.restore_records(&[]);
    }

    /// Replaces all of them before the manager looks again.
    pub(crate) fn restore_records(&mut self, backup: &[Value]) {
        for record in self.back_up_records() {
            self.cluster.delete(CONFIG_MAP, &key(name_of(&record)));
        }
        for mut record in backup.iter().cloned() {
            record["metadata"].as_object_mut().unwrap().remove("uid");
            self.cluster.put(CONFIG_MAP, record);
        }
        self.settle();
    }

    /// The same, as if the backup came from another cluster, where the workload has another UID.
    pub(crate) fn copy_in_records(&mut self, backup: &[Value]) {
        let mut copies = backup.to_vec();
        for copy in &mut copies {
            copy["metadata"]["ownerReferences"][0]["uid"] = json!("00000000-0000-4000-8000-000000000001");
        }
        self.restore_records(&copies);
    }

    /// Loses one of them and keeps the others. `position` wraps round.
    pub(crate) fn lose_one_record(&mut self, position: usize) {
        let names: Vec<_> = self.records().into_iter().map(|record| key(name_of(record))).collect();
        self.cluster.delete(CONFIG_MAP, &names[position % names.len()]);
        self.settle();
    }
}
