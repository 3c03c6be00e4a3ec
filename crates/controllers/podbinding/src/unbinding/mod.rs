//! Undoes the work of `podbinding` while it is off, and before an uninstall.
//!
//! Pods and sites are handled apart, because a manager that may not patch pods may still have the rights for sites.
//! Neither part touches the work of another manager. One of ours shows itself by its [`crate::lease`]. OpenYurt's shows
//! itself only by writing, so anything that has been written since we started watching is left alone.

mod pods;
mod sites;

use anyhow::Result;
use yurt_api::{kind, nodepool};
use yurt_runtime::{Controller, Declaration, Grant, ManagerSettings, Registration, Verb};

pub(crate) const STAND_INS: &[Registration] =
    &[Registration::of::<PodUnbinding>(), Registration::of::<SiteUnbinding>()];

const REASON: &str = "podbinding is off";

struct PodUnbinding;

impl Controller for PodUnbinding {
    const NAME: &'static str = "pod-unbinding";
    const ABOUT: &'static str = "Gives held pods their tolerations back";

    type Flags = ();

    fn declare((): (), settings: &ManagerSettings) -> Result<Declaration> {
        Ok(Declaration::new().reconciler(pods::reconciler(settings.clone())).may(Grant::new(&[Verb::Patch], kind::POD)))
    }
}

struct SiteUnbinding;

impl Controller for SiteUnbinding {
    const NAME: &'static str = "site-unbinding";
    const ABOUT: &'static str = "Removes what site autonomy has recorded on pools and nodes";

    type Flags = ();

    fn declare((): (), settings: &ManagerSettings) -> Result<Declaration> {
        Ok(Declaration::new()
            .reconciler(sites::releases())
            .reconciler(sites::conditions(settings.clone()))
            .may(Grant::new(&[Verb::Patch], kind::NODE))
            .may(Grant::status(nodepool::KIND)))
    }
}
