//! Decides which stand-ins run where their controller is not switched off by name, and so brings them no right.

use yurt_api::kind::LEASE;
use yurt_runtime::{
    EnabledController, Grant, Verb,
    client::{ApiClient, ApiError},
    leader::PODBINDING_LEASE,
};

use crate::{Install, identity};

/// Every manager has this one, since no other controller would bring it.
pub(crate) fn grant() -> Grant {
    Grant::new(&[Verb::List, Verb::Watch], LEASE).named(PODBINDING_LEASE)
}

impl Install {
    /// Enables those whose rights this process has. If the server does not tell, it goes by the install's own roles.
    pub async fn enable_allowed_stand_ins(&mut self, api: &ApiClient) {
        while let Some(stand_in) = self.stand_ins.last() {
            match is_allowed(api, stand_in).await {
                Ok(true) => self.controllers.extend(self.stand_ins.pop()),
                Ok(false) => drop(self.stand_ins.pop()),
                Err(_) => self.enable_granted_stand_ins(),
            }
        }
    }

    /// Enables those whose rights the install's own roles give.
    pub fn enable_granted_stand_ins(&mut self) {
        let granted = self.grants();
        let is_granted =
            |(needed, verb): (Grant, Verb)| granted.iter().any(|it| it.verbs.contains(&verb) && covers(it, &needed));
        self.controllers.extend(self.stand_ins.drain(..).filter(|it| rights(it).into_iter().all(is_granted)));
    }
}

async fn is_allowed(api: &ApiClient, stand_in: &EnabledController) -> Result<bool, ApiError> {
    // The writes are last, and the likeliest to be missing.
    for (grant, verb) in rights(stand_in).into_iter().rev() {
        if !identity::may(api, verb, &grant).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn rights(stand_in: &EnabledController) -> Vec<(Grant, Verb)> {
    let each_verb = |grant: Grant| grant.verbs.clone().into_iter().map(move |verb| (grant.clone(), verb));
    stand_in.declaration.grants().flat_map(each_verb).collect()
}

fn covers(grant: &Grant, other: &Grant) -> bool {
    (grant.kind, grant.subresource) == (other.kind, other.subresource)
        && (grant.namespace.is_none() || grant.namespace == other.namespace)
        && (grant.name.is_none() || grant.name == other.name)
}
