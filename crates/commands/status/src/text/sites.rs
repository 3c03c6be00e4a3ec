//! The table of `--pools`.

use jiff::Timestamp;
use yurt_api::rolloutpolicy::SiteState;
use yurt_runtime::status_rows::cells::time_and_age;

use super::writer::{Cell, TextTone, TextWriter};
use crate::sites::{SiteRow, pods::PodProblem};

pub(super) fn draw(page: &mut TextWriter, sites: &[SiteRow], now: Timestamp) {
    page.blank();
    if sites.is_empty() {
        return page.line(TextTone::Plain, "No site to show");
    }
    let row = |site: &SiteRow| {
        vec![
            if site.pool.is_empty() { "(none)".into() } else { site.pool.clone() }.into(),
            site.node.clone().unwrap_or_default().into(),
            site.wave.clone().into(),
            site.images.join(",").into(),
            Cell::new(site.state.as_str(), tone(site.state)),
            time_and_age(site.since, now).into(),
            why(site).into(),
        ]
    };
    page.table(&["POOL", "NODE", "WAVE", "IMAGES", "STATE", "SINCE", "WHY"], sites.iter().map(row).collect());
}

fn tone(state: SiteState) -> TextTone {
    match state {
        SiteState::Failed => TextTone::Bad,
        SiteState::Offline | SiteState::Pinned => TextTone::Away,
        SiteState::Updated => TextTone::Good,
        SiteState::Drifted | SiteState::Updating | SiteState::Waiting | SiteState::Unready | SiteState::Soaking => {
            TextTone::Caution
        }
    }
}

/// The pod's problem comes first, because a terminal cuts the line short.
fn why(site: &SiteRow) -> String {
    let of_pod = site.pod_problem.as_ref().map(|PodProblem { pod, reason, message, .. }| {
        let pod = pod.as_ref().map(|name| format!(" (pod {name})")).unwrap_or_default();
        format!("{reason}: {message}{pod}")
    });
    let of_rollout = [&site.message, site.reason].into_iter().find(|text| !text.is_empty());
    of_pod.as_deref().into_iter().chain(of_rollout).collect::<Vec<_>>().join("; ")
}
