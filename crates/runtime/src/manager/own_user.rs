//! Who the process is to the API server.

use std::sync::{Arc, OnceLock};

/// The user name that the process's credentials give it. Controllers are declared before the server can be asked, so
/// all clones learn it at once.
#[derive(Clone, Debug, Default)]
pub struct OwnUser(Arc<OnceLock<String>>);

impl OwnUser {
    /// Nobody is, until the name is known.
    pub fn is(&self, name: &str) -> bool {
        self.0.get().is_some_and(|own| own == name)
    }

    /// The first name stays.
    pub fn set(&self, name: &str) {
        self.0.get_or_init(|| name.to_owned());
    }
}
