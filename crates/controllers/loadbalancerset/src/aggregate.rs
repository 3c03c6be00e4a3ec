//! What the providers report, gathered for the Service. Whatever the API server would refuse is left out with a
//! warning, so that one pool's report never blocks another's.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use serde_json::{Value, json};
use yurt_api::{
    Labels, Object,
    json::merge_diff,
    names,
    poolservice::{Ingress, Status},
};
use yurt_records::service::{AGGREGATED, Service};
use yurt_runtime::{Change, Plan};

use crate::children::Child;

#[derive(Default)]
pub(crate) struct Aggregate {
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    ingress: Vec<Ingress>,
}

impl Aggregate {
    pub(crate) fn of(service: &Object<Service>, children: &[Child], plan: &mut Plan) -> Self {
        let mut usable = |what: String, verdict: Result<(), &str>| {
            let warn =
                |problem: &&str| plan.warn(service, "AggregationSkipped", format!("{what} is left out: {problem}"));
            verdict.inspect_err(warn).is_ok()
        };

        let mut labels = gather(children, |status| &status.aggregate_to_labels);
        labels.retain(|key, value| usable(format!("Label {key}"), check_label(key, value)));

        let mut annotations = gather(children, |status| &status.aggregate_to_annotations);
        let mut room = names::MAX_ANNOTATION_BYTES;
        annotations.retain(|key, value| {
            let left = room.checked_sub(key.len() + value.len()).ok_or("annotations hold at most 256 KiB together");
            usable(format!("Annotation {key}"), names::check_annotation_key(key).and(left).map(|left| room = left))
        });

        let mut ingress = Vec::new();
        for child in children {
            let reported = child.status.load_balancer.ingress.iter();
            let what = || format!("An ingress entry of PoolService {}", child.meta.name());
            ingress.extend(reported.filter(|entry| usable(what(), check_ingress(entry))).cloned());
        }
        ingress.sort_by(|a, b| (&a.ip, &a.hostname).cmp(&(&b.ip, &b.hostname)));
        Self { labels, annotations, ingress }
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
            let status = |ingress: &[Ingress]| json!({"loadBalancer": {"ingress": ingress}});
            plan.set_status(service, &status(live), &status(&self.ingress));
        }
    }
}

pub(crate) fn clear_ingress(service: &Object<Service>) -> Option<Change> {
    let patch = json!({"status": {"loadBalancer": {"ingress": null}}});
    let change = Change::merge(service, patch, "its pool load balancers are gone").on("status");
    (!service.status.load_balancer.ingress.is_empty()).then_some(change)
}

/// Each reported key with the prefix, and its distinct values sorted and joined by commas.
fn gather(children: &[Child], part: fn(&Status) -> &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut reported = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (key, value) in children.iter().flat_map(|child| part(&child.status)) {
        reported.entry(key).or_default().insert(value);
    }
    reported.into_iter().map(|(key, values)| (format!("{AGGREGATED}{key}"), Vec::from_iter(values).join(","))).collect()
}

fn check_label(key: &str, value: &str) -> Result<(), &'static str> {
    if value.contains(',') {
        return Err(
            "the pools report several values and a label holds one; report it in status.aggregateToAnnotations",
        );
    }
    names::check_key(key).and(names::check_label_value(value))
}

fn check_ingress(Ingress { ip, hostname, ip_mode, .. }: &Ingress) -> Result<(), &'static str> {
    let is_ip = |text: &str| text.parse::<IpAddr>().is_ok();
    if !ip.is_empty() && !is_ip(ip) {
        Err("its ip is not an IP address")
    } else if !hostname.is_empty() && (is_ip(hostname) || !names::is_dns_subdomain(hostname)) {
        Err("its hostname is not a lower-case DNS name")
    } else if !ip_mode.is_empty() && (ip.is_empty() || !["VIP", "Proxy"].contains(&ip_mode.as_str())) {
        Err("its ipMode must be VIP or Proxy, and needs an ip")
    } else {
        Ok(())
    }
}

/// Newer servers fill this mode in, and older ones drop it.
fn without_default_mode(entry: &Ingress) -> Ingress {
    let mut entry = entry.clone();
    if entry.ip_mode == "VIP" {
        entry.ip_mode.clear();
    }
    entry
}
