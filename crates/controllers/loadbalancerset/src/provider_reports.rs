//! Takes in the providers' reports one at a time. What the API server would refuse is left out and reported on its own
//! PoolService, so that one pool's report never blocks another's.

use std::collections::{BTreeMap, BTreeSet};

use yurt_api::{
    address, names,
    poolservice::{LoadBalancerIngress, Status},
};
use yurt_kubernetes::cached::service::{AGGREGATED, Service};
use yurt_runtime::Plan;

use crate::{children::CachedPoolService, reasons};

/// With 256 KiB of annotations and the record of who owns each key, the Service stays within etcd's 1.5 MiB.
const MAX_LABEL_BYTES: usize = 64 * 1024;
const MAX_INGRESS_BYTES: usize = 512 * 1024;
const NO_ROOM: &str = "the Service has no room left, and smaller reports come first";

type EntryCheck = Result<(), &'static str>;

pub(crate) struct ProviderReports<'c> {
    pub(crate) labels: ReportedValues<'c>,
    pub(crate) annotations: ReportedValues<'c>,
    /// Each with the name of its PoolService.
    pub(crate) ingress: Vec<(LoadBalancerIngress, &'c str)>,
    ingress_room: usize,
}

/// Each reported key with the prefix, and its distinct values.
pub(crate) struct ReportedValues<'c> {
    pub(crate) by_key: BTreeMap<String, BTreeSet<&'c str>>,
    room: usize,
}

impl<'c> ProviderReports<'c> {
    pub(crate) fn gather(service: &Service, children: &'c [CachedPoolService], plan: &mut Plan) -> Self {
        let values = |room| ReportedValues { by_key: BTreeMap::new(), room };
        let mut reports = Self {
            labels: values(MAX_LABEL_BYTES),
            annotations: values(names::MAX_ANNOTATION_BYTES.saturating_sub(service.own_annotation_bytes)),
            ingress: Vec::new(),
            ingress_room: MAX_INGRESS_BYTES,
        };
        // A report that is too large then costs only itself.
        let mut children: Vec<&CachedPoolService> = children.iter().collect();
        children.sort_by_cached_key(|child| size(&child.status));
        for child in children {
            reports.add(child, plan);
        }
        reports
    }

    fn add(&mut self, child: &'c CachedPoolService, plan: &mut Plan) {
        let mut left_out = BTreeMap::<_, Vec<&str>>::new();
        let mut note = |field: &'static str, entry: &'c str, check: EntryCheck| {
            if let Err(problem) = check {
                left_out.entry((field, problem)).or_default().push(entry);
            }
        };
        for (key, value) in &child.status.aggregate_to_labels {
            let full = format!("{AGGREGATED}{key}");
            let check = names::check_key(&full).and(names::check_label_value(value));
            note("aggregateToLabels", key, check.and_then(|()| self.labels.add(full, value)));
        }
        for (key, value) in &child.status.aggregate_to_annotations {
            let full = format!("{AGGREGATED}{key}");
            let check = names::check_annotation_key(&full);
            note("aggregateToAnnotations", key, check.and_then(|()| self.annotations.add(full, value)));
        }
        for entry in &child.status.load_balancer.ingress {
            let name = if entry.ip.is_empty() { &entry.hostname } else { &entry.ip };
            note("loadBalancer.ingress", name, self.add_ingress(entry, child.meta.name()));
        }
        for ((field, problem), entries) in left_out {
            let entries =
                names::some_of(entries.iter().map(|it| &it[..it.floor_char_boundary(names::MAX_SUBDOMAIN)]), 3);
            plan.warn(child, reasons::AGGREGATION_SKIPPED, format!("status.{field}: {entries} left out: {problem}"));
        }
    }

    fn add_ingress(&mut self, entry: &LoadBalancerIngress, child: &'c str) -> EntryCheck {
        let entry = checked(entry)?;
        self.ingress_room = self.ingress_room.checked_sub(ingress_size(&entry)).ok_or(NO_ROOM)?;
        self.ingress.push((entry, child));
        Ok(())
    }
}

impl<'c> ReportedValues<'c> {
    fn add(&mut self, key: String, value: &'c str) -> EntryCheck {
        let cost = match self.by_key.get(&key) {
            Some(values) if values.contains(value) => 0,
            Some(_) => ",".len() + value.len(),
            None => key.len() + value.len(),
        };
        self.room = self.room.checked_sub(cost).ok_or(NO_ROOM)?;
        self.by_key.entry(key).or_default().insert(value);
        Ok(())
    }
}

fn size(status: &Status) -> usize {
    let pairs = status.aggregate_to_labels.iter().chain(&status.aggregate_to_annotations);
    pairs.map(|(key, value)| key.len() + value.len()).chain(status.load_balancer.ingress.iter().map(ingress_size)).sum()
}

fn ingress_size(entry: &LoadBalancerIngress) -> usize {
    serde_json::to_string(entry).map_or(0, |text| text.len())
}

/// The entry as every release of Kubernetes takes it.
fn checked(entry: &LoadBalancerIngress) -> Result<LoadBalancerIngress, &'static str> {
    let LoadBalancerIngress { ip, hostname, ip_mode, ports } = entry;
    let mut checked = entry.clone();
    if !ip.is_empty() {
        checked.ip = address::parse(ip).ok_or("its ip is not an IP address without leading zeros")?.to_string();
    }
    if !hostname.is_empty() && (address::resembles_ipv4(hostname) || !names::is_dns_subdomain(hostname)) {
        Err("its hostname is not a lower-case DNS name")
    } else if !ip_mode.is_empty() && (ip.is_empty() || !["VIP", "Proxy"].contains(&ip_mode.as_str())) {
        Err("its ipMode must be VIP or Proxy, and needs an ip")
    } else if ports.iter().any(|port| u16::try_from(port.port).is_err()) {
        Err("one of its ports is negative or above 65535")
    } else {
        Ok(checked)
    }
}
