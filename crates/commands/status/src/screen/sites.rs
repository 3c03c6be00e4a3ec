//! The table of `--pools`.

use jiff::Timestamp;
use yurt_api::rolloutpolicy::SiteState;

use super::page::{Cell, Page, Tone};
use crate::{
    sites::{Site, pods::PodProblem},
    text::moment,
};

pub(super) fn draw(page: &mut Page, sites: &[Site], now: Timestamp) {
    page.blank();
    if sites.is_empty() {
        return page.line(Tone::Plain, "No site to show");
    }
    let row = |site: &Site| {
        vec![
            if site.pool.is_empty() { "(none)".into() } else { site.pool.clone() }.into(),
            site.node.clone().unwrap_or_default().into(),
            site.wave.clone().into(),
            site.images.join(",").into(),
            Cell::new(site.state.as_str(), tone(site.state)),
            site.since.map(|time| moment(time, now)).unwrap_or_default().into(),
            why(site).into(),
        ]
    };
    page.table(&["POOL", "NODE", "WAVE", "IMAGES", "STATE", "SINCE", "WHY"], sites.iter().map(row).collect());
}

fn tone(state: SiteState) -> Tone {
    match state {
        SiteState::Failed => Tone::Bad,
        SiteState::Offline => Tone::Away,
        SiteState::Updated => Tone::Good,
        SiteState::Drifted | SiteState::Updating | SiteState::Waiting | SiteState::Unready | SiteState::Soaking => {
            Tone::Caution
        }
    }
}

/// The pod speaks first, because a terminal cuts the line short.
fn why(site: &Site) -> String {
    let of_pod = site.pod_problem.as_ref().map(|PodProblem { pod, reason, message, .. }| {
        let pod = pod.as_ref().map(|name| format!(" (pod {name})")).unwrap_or_default();
        format!("{reason}: {message}{pod}")
    });
    let of_rollout = [&site.message, site.reason].into_iter().find(|text| !text.is_empty());
    of_pod.as_deref().into_iter().chain(of_rollout).collect::<Vec<_>>().join("; ")
}
