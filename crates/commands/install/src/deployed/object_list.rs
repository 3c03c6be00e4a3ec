//! A read whose failure spoils only what depends on it.

use serde::de::DeserializeOwned;
use serde_json::Value;
use yurt_api::{Kind, Object, json};
use yurt_runtime::{
    Selection,
    checks::{self, CannotCheck, CheckResult},
    client::{ApiClient, ApiError},
};

const MAX_OBJECTS: usize = 50_000;

/// The objects that one read returned, or why it failed.
pub struct ObjectList(pub CheckResult<Vec<Value>>);

impl Default for ObjectList {
    fn default() -> Self {
        Self(Ok(Vec::new()))
    }
}

impl ObjectList {
    /// A kind that the server does not have has no objects.
    pub async fn read(api: &ApiClient, kind: &'static Kind, selection: &Selection) -> Self {
        Self(match api.list(kind, selection, MAX_OBJECTS + 1).await {
            Ok(found) if found.len() > MAX_OBJECTS => {
                Err(CannotCheck(format!("there are over {MAX_OBJECTS} {}", kind.plural)))
            }
            Ok(mut found) => {
                for object in &mut found {
                    json::take(object, &["metadata", "managedFields"]);
                    json::take(object, &["status", "images"]);
                    // The items of a list do not name their kind.
                    json::object_at(object, &[]).insert("kind".into(), kind.name.into());
                }
                Ok(found)
            }
            Err(error) if error.code == 404 => Ok(Vec::new()),
            Err(error) => Err(Self::failure(kind, &error)),
        })
    }

    /// The objects of several reads together. It fails if any of them does.
    pub async fn read_each(api: &ApiClient, reads: impl IntoIterator<Item = (&'static Kind, Selection)>) -> Self {
        let mut all = Vec::new();
        for (kind, selection) in reads {
            match Self::read(api, kind, &selection).await {
                Self(Ok(found)) => all.extend(found),
                failed => return failed,
            }
        }
        Self(Ok(all))
    }

    /// How a failed read of `kind` is reported.
    pub fn failure(kind: &Kind, error: &ApiError) -> CannotCheck {
        let resource = kind.resource();
        CannotCheck(if error.code == 403 {
            format!("you may not read {resource}")
        } else {
            format!("{resource}: {error}")
        })
    }

    pub fn all(&self) -> CheckResult<&[Value]> {
        self.0.as_deref().map_err(Clone::clone)
    }

    pub fn named(&self, name: &str) -> CheckResult<Option<&Value>> {
        Ok(self.all()?.iter().find(|object| object["metadata"]["name"] == name))
    }

    /// The objects, with their bodies read as `B`.
    pub fn decode<B: DeserializeOwned>(&self) -> CheckResult<Vec<Object<B>>> {
        self.all()?.iter().map(checks::decode).collect()
    }
}
