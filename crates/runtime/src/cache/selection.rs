use yurt_api::{Key, Meta};

/// Which objects of a kind to ask the server for.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selection {
    pub namespace: Option<String>,
    pub name: Option<String>,
    label: Option<(&'static str, Option<String>)>,
}

impl Selection {
    pub fn all() -> Self {
        Self::default()
    }

    pub fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.to_owned()), ..self }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    /// Objects that have this label, with any value.
    pub fn with_label(self, key: &'static str) -> Self {
        Self { label: Some((key, None)), ..self }
    }

    pub fn with_label_value(self, key: &'static str, value: &str) -> Self {
        Self { label: Some((key, Some(value.to_owned()))), ..self }
    }

    /// Whether it selects an object of this key that has the right labels.
    pub(crate) fn may_select(&self, key: &Key) -> bool {
        self.namespace.as_ref().is_none_or(|namespace| namespace == key.namespace())
            && self.name.as_ref().is_none_or(|name| name == key.name())
    }

    pub fn selects(&self, meta: &Meta) -> bool {
        self.may_select(&meta.key)
            && self.label.as_ref().is_none_or(|(key, wanted)| {
                meta.labels.get(key).is_some_and(|value| wanted.as_ref().is_none_or(|wanted| wanted == value))
            })
    }

    /// Whether this selects everything that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        (self.namespace.is_none() || self.namespace == other.namespace)
            && (self.name.is_none() || self.name == other.name)
            && (self.label.is_none() || self.label == other.label)
    }

    /// The selectors as query parameters. `None` if no object can match, which also keeps text from becoming syntax.
    pub fn parameters(&self) -> Option<Vec<(&'static str, String)>> {
        let mut parameters = Vec::new();
        if let Some(name) = &self.name {
            let escaped = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
            parameters.push(("fieldSelector", format!("metadata.name={escaped}")));
        }
        match &self.label {
            Some((key, Some(value))) => {
                yurt_api::names::check_label_value(value).ok()?;
                parameters.push(("labelSelector", format!("{key}={value}")));
            }
            Some((key, None)) => parameters.push(("labelSelector", (*key).to_owned())),
            None => {}
        }
        Some(parameters)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_never_becomes_selector_syntax() {
        assert_eq!(Selection::all().with_label_value("pool", "a,other!=b").parameters(), None);
        let by_name = Selection::all().named("a,b=c").parameters();
        assert_eq!(by_name, Some(vec![("fieldSelector", r"metadata.name=a\,b\=c".to_owned())]));
    }
}
