//! What the providers report, as the Service holds it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use yurt_api::{Labels, Object, json::merge_diff, poolservice::LoadBalancerIngress};
use yurt_kubernetes::cached::service::{AGGREGATED, Service};
use yurt_runtime::{Change, Plan};

use crate::{
    children::CachedPoolService,
    provider_reports::{ProviderReports, ReportedValues},
    reasons,
};

#[derive(Default)]
pub(crate) struct AggregatedReports {
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    ingress: Vec<LoadBalancerIngress>,
}

impl AggregatedReports {
    pub(crate) fn of(service: &Object<Service>, children: &[CachedPoolService], plan: &mut Plan) -> Self {
        let ProviderReports { mut labels, annotations, mut ingress, .. } =
            ProviderReports::gather(service, children, plan);
        labels.by_key.retain(|key, values| {
            if values.len() > 1 {
                let message = format!(
                    "Label {key} is left out: the pools report several values and a label holds one; report it in \
                     status.aggregateToAnnotations"
                );
                plan.warn(service, reasons::AGGREGATION_SKIPPED, message);
            }
            values.len() == 1
        });
        ingress.sort_by(|(a, from_a), (b, from_b)| (&a.ip, &a.hostname, from_a).cmp(&(&b.ip, &b.hostname, from_b)));
        let ingress = ingress.into_iter().map(|(entry, _)| entry).collect();
        Self { labels: joined(labels), annotations: joined(annotations), ingress }
    }

    /// Empty if the Service already has exactly these `aggregated.` keys.
    pub(crate) fn write_metadata(&self, service: &Object<Service>) -> Change {
        let aggregated = |all: &Labels| all.iter().filter(|(key, _)| key.starts_with(AGGREGATED)).collect::<Value>();
        let live =
            json!({"labels": aggregated(&service.meta.labels), "annotations": aggregated(&service.meta.annotations)});
        let wanted = json!({"labels": self.labels, "annotations": self.annotations});
        let patch = merge_diff(&json!({"metadata": live}), &json!({"metadata": wanted}));
        Change::merge(service, patch, "its PoolServices report other labels or annotations")
    }

    pub(crate) fn write_ingress(&self, service: &Object<Service>, plan: &mut Plan) {
        let live = &service.status.load_balancer.ingress;
        if !live.iter().map(without_default_mode).eq(self.ingress.iter().map(without_default_mode)) {
            let status = |ingress: &[LoadBalancerIngress]| json!({"loadBalancer": {"ingress": ingress}});
            plan.set_status(service, &status(live), &status(&self.ingress));
        }
    }
}

pub(crate) fn clear_ingress(service: &Object<Service>) -> Option<Change> {
    let patch = json!({"status": {"loadBalancer": {"ingress": null}}});
    let change = Change::merge(service, patch, "its pool load balancers are gone").on("status");
    (!service.status.load_balancer.ingress.is_empty()).then_some(change)
}

fn joined(values: ReportedValues<'_>) -> BTreeMap<String, String> {
    values.by_key.into_iter().map(|(key, values)| (key, Vec::from_iter(values).join(","))).collect()
}

/// Newer servers fill this mode in, and older ones drop it.
fn without_default_mode(entry: &LoadBalancerIngress) -> LoadBalancerIngress {
    let mut entry = entry.clone();
    if entry.ip_mode == "VIP" {
        entry.ip_mode.clear();
    }
    entry
}
