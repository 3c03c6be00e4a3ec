//! Words a refusal so that it reveals no pool or stored object, because anyone may call the webhook.

use yurt_api::{
    field::FieldError,
    yurtappoverrider::{self, OverrideEntry},
};

use crate::{App, admission::SOME_POOL};

/// Which of the two is in the request. The other was read from the cluster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ObjectInRequest {
    App,
    Overrider,
}

pub(crate) struct RefusalWording<'a> {
    pub(crate) app: &'a App<'a>,
    pub(crate) overrides: &'a [OverrideEntry],
    pub(crate) written: ObjectInRequest,
    pub(crate) may_name_others: bool,
}

impl RefusalWording<'_> {
    pub(crate) fn pool(&self, name: &str) -> String {
        let lists = |pools: &[String]| pools.iter().any(|pool| pool == name);
        let is_in_request = match self.written {
            ObjectInRequest::App => {
                lists(self.app.pools) || self.app.workload.workload_tweaks.iter().any(|tweak| lists(&tweak.pools))
            }
            ObjectInRequest::Overrider => self.overrides.iter().any(|entry| lists(&entry.pools)),
        };
        if self.may_name_others || is_in_request || name == SOME_POOL {
            format!("pool {name}")
        } else {
            "a selected pool".into()
        }
    }

    /// Restates why `pool` cannot be rendered.
    pub(crate) fn fault(&self, FieldError { path, message }: FieldError, pool: &str) -> FieldError {
        let (holder, kind) = if path.starts_with("entries[") {
            (ObjectInRequest::Overrider, yurtappoverrider::KIND)
        } else {
            (ObjectInRequest::App, self.app.kind)
        };
        let message = if self.may_name_others || holder == self.written {
            message.replace(&format!("for pool {pool}"), &format!("for {}", self.pool(pool)))
        } else {
            let listing = format!("kubectl get {} -n {} -o yaml", kind.plural, self.app.meta.namespace());
            format!("this field of the stored {kind} would not apply; see {listing}")
        };
        FieldError { path, message }
    }
}
