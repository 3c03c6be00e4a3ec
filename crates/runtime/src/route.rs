//! Requests that go to another API server, or are made as someone else.

use std::{path::Path, sync::Arc};

use crate::admission::UserInfo;

/// Where a request goes and as whom. The default is our own cluster, as ourselves.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestRoute {
    pub kubeconfig: Option<Arc<Path>>,
    pub user: Option<Arc<UserInfo>>,
}

impl RequestRoute {
    /// To the server that a kubeconfig names, from its first use on. Grants do not apply there.
    pub fn to_server(kubeconfig: &Path) -> Self {
        Self { kubeconfig: Some(kubeconfig.into()), user: None }
    }

    /// With the rights of `user` in place of ours. It needs [`crate::Grant::impersonation`].
    pub fn as_user(user: UserInfo) -> Self {
        Self { kubeconfig: None, user: Some(Arc::new(user)) }
    }
}
