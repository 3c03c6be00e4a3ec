//! What the server has to say about an object that it would take.

use http::{Method, header};
use serde_json::Value;
use yurt_api::Kind;

use super::{ApiClient, ApiError, JSON, collection_path, read, within_deadline};
use crate::Change;

impl ApiClient {
    /// Asks whether the server would create `object`, and returns its warnings. Unknown fields draw none: they are for
    /// [`crate::FieldCheck`], which works with old servers too.
    pub async fn dry_run_warnings(&self, kind: &'static Kind, object: Value) -> Result<Vec<String>, ApiError> {
        let (change, version) = (Change::create(kind, object, ""), self.version(kind).await?);
        let path = collection_path(kind, version, change.subject.key.namespace())
            .ok_or_else(|| ApiError::new(400, format!("{:?} cannot name an object", change.subject.key)))?;
        let uri = format!("{path}?dryRun=All&fieldValidation=Ignore");
        within_deadline(async {
            let response =
                self.open(Method::POST, &uri, JSON, Some(change.body(&kind.api_version_at(version)))).await?;
            let headers = response.headers().get_all(header::WARNING).iter();
            let warnings = headers.flat_map(|value| quoted_texts(&String::from_utf8_lossy(value.as_bytes()))).collect();
            read(response).await?;
            Ok(warnings)
        })
        .await
    }
}

/// A Warning header reads `299 - "text"`, and a proxy may join several with commas.
fn quoted_texts(header: &str) -> Vec<String> {
    let (mut letters, mut texts) = (header.chars(), Vec::new());
    while letters.any(|letter| letter == '"') {
        let text = std::iter::from_fn(|| match letters.next()? {
            '"' => None,
            '\\' => letters.next(),
            letter => Some(letter),
        });
        texts.push(text.collect());
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_gives_each_of_its_texts() {
        assert_eq!(quoted_texts(r#"299 - "hides \"A\", a\\b", 299 - "é""#), [r#"hides "A", a\b"#, "é"]);
    }
}
