//! How many pools pull images at once.

use std::collections::BTreeMap;

use super::{RolloutRule, RuleChecker};
use crate::{
    fleet::{ObservedSite, SimulatedFleet},
    model::setup::{MAX_PULLING, PULL_DEADLINE},
};

/// For each pool that has begun to pull, the image and the seconds since then.
pub(super) type PullAges = BTreeMap<String, (String, u64)>;

impl RuleChecker {
    /// No pool begins while the limit is taken up. One that is offline or has failed to pull takes none of it.
    pub(super) fn check_pulls(&mut self, fleet: &SimulatedFleet, sites: &[ObservedSite], seconds: u64) {
        let wanted = || sites.iter().filter_map(|site| Some((site, &site.desired.as_ref()?.image)));
        self.pulls.retain(|pool, (image, age)| {
            *age += seconds;
            wanted().any(|(site, wanted)| site.pool() == pool && wanted == image)
        });
        let (mut pulling, mut begun) = (Vec::new(), None);
        for (site, image) in wanted().filter(|(site, _)| site.online && fleet.awaits_image(site)) {
            let (_, age) = self.pulls.entry(site.pool().into()).or_insert_with(|| {
                begun = Some(site.pool());
                (image.clone(), 0)
            });
            // The pod of a site that has had its update only keeps the images there.
            let is_given = self.history.sites.get(&site.name).is_some_and(|it| it.given == site.desired);
            if !is_given && *age < PULL_DEADLINE && !fleet.was_refused_image(site) {
                pulling.push(site.pool());
            }
        }
        pulling.dedup();
        if let Some(pool) = begun.filter(|_| pulling.len() > MAX_PULLING) {
            self.note_violation(RolloutRule::Gate, format!("{pool} began to pull, and now {pulling:?} all do"));
        }
    }
}
