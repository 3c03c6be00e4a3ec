//! What undoes pod binding's work while it is off, and before an uninstall.
//!
//! There are two parts, because a manager that may not patch pods may still have the rights of the other. Neither
//! touches the work of another manager. [`crate::lease`] shows one of ours. One that does not announce itself, such
//! as OpenYurt's, shows when it writes, so what has been written under our eyes is left alone.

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
