//! The text of `/metrics`. What describes the present is computed here, so that no series outlives its cause.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use prometheus::{IntGaugeVec, Opts, Registry, TextEncoder};

use super::Manager;
use crate::{GaugeSample, View, cache::Informer, metrics};

impl Manager {
    /// Every metric of the process, in Prometheus' text format.
    pub fn scrape(&self) -> Result<String> {
        let present = Registry::new();
        let add = |name: &str, help: &str, labels: &[&str], samples: Vec<GaugeSample>| -> Result<()> {
            let family = IntGaugeVec::new(Opts::new(name, help), labels)?;
            for GaugeSample { labels, value } in samples {
                family.get_metric_with_label_values(&labels)?.set(value);
            }
            Ok(present.register(Box::new(family))?)
        };
        if let Some(lease) = &self.lease_name {
            metrics::ELECTION_SLOW_PATH.with_label_values(&[lease]);
            let leading = vec![GaugeSample::new(&[lease], self.leadership.is_held())];
            add("leader_election_master_status", "1 while this replica leads.", &["name"], leading)?;
        }
        add(
            "yurt_manager_controller_waiting",
            "1 while a controller cannot work because of a resource; absent otherwise.",
            &["controller", "reason", "resource"],
            self.waiting(),
        )?;
        let cached = self.by_resource(|informer| informer.store.count());
        add("yurt_manager_cache_objects", "Objects in the cache.", &["resource"], cached)?;
        let unreadable = self.by_resource(|informer| informer.store.unreadable().len());
        add("yurt_manager_cache_unreadable_objects", "Objects that do not decode.", &["resource"], unreadable)?;
        for gauge in &self.gauges {
            let view = View::new(&self.cache, Timestamp::now());
            let samples = (gauge.measure)(&view);
            // A half-filled cache would report a fleet that is not there.
            if view.notes.into_inner().doubt.is_none() {
                add(gauge.name, gauge.help, gauge.labels, samples)?;
            }
        }
        self.workers.iter().for_each(|worker| worker.measure());
        std::sync::LazyLock::force(&metrics::EVENTS_DROPPED);
        Ok(TextEncoder::new().encode_to_string(&[prometheus::gather(), present.gather()].concat())?)
    }

    fn waiting(&self) -> Vec<GaugeSample> {
        let samples = self.workers.iter().filter_map(|worker| {
            let (kind, obstacle) = worker.obstacle()?;
            Some(GaugeSample::new(&[worker.controller(), obstacle.reason(), &kind.resource()], 1))
        });
        samples.collect()
    }

    fn by_resource(&self, count: fn(&Informer) -> usize) -> Vec<GaugeSample> {
        let mut totals = BTreeMap::<String, usize>::new();
        for informer in self.cache.informers() {
            *totals.entry(informer.kind.resource()).or_default() += count(informer);
        }
        totals.into_iter().map(|(resource, total)| GaugeSample::new(&[&resource], total)).collect()
    }
}
