//! One whole object. It is kept as text, because a parsed tree takes about ten times the room.

use std::{borrow::Cow, cell::OnceCell};

use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use smol_str::SmolStr;
use yurt_api::{Kind, Labels, Meta, extent, json, kind::POD};

pub(super) struct StoredObject {
    /// Its annotations are left out, to save room.
    pub(super) meta: Meta,
    /// The UID as text, which is how owner references hold it.
    pub(super) uid: SmolStr,
    pub(super) text: Box<str>,
    tree: OnceCell<Value>,
}

impl StoredObject {
    pub(super) fn of(object: &Value) -> Self {
        let meta = Meta::deserialize(&object["metadata"]).unwrap_or_default();
        Self::new(meta, json::text(&object["metadata"]["uid"]).into(), object.to_string())
    }

    /// From an item of the server's list.
    pub(super) fn listed(kind: &Kind, item: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct ListItem<'a> {
            kind: Option<SmolStr>,
            #[serde(borrow)]
            metadata: &'a RawValue,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct ManagedFieldsText<'a> {
            #[serde(borrow)]
            managed_fields: Option<&'a RawValue>,
        }

        let outline: ListItem<'_> = serde_json::from_str(item)?;
        let meta: Meta = serde_json::from_str(outline.metadata.get())?;
        // `managedFields` are half of a pod's size, and no planner reads them.
        let bulk = if kind == POD {
            serde_json::from_str::<ManagedFieldsText<'_>>(outline.metadata.get())?.managed_fields
        } else {
            None
        };
        let item = bulk.map_or(Cow::Borrowed(item), |bulk| item.replacen(bulk.get(), "null", 1).into());
        // The items of a built-in kind do not say what they are.
        let text = match item.strip_prefix('{').filter(|_| outline.kind.is_none()) {
            Some(fields) => format!(r#"{{"apiVersion":"{}","kind":"{kind}",{fields}"#, kind.api_version()),
            None => item.into_owned(),
        };
        let uid = meta.uid.to_string().into();
        Ok(Self::new(meta, uid, text))
    }

    fn new(meta: Meta, uid: SmolStr, text: String) -> Self {
        Self { meta: Meta { annotations: Labels::default(), ..meta }, uid, text: text.into(), tree: OnceCell::new() }
    }

    /// Keeps the tree too, which is quicker where objects are few.
    pub(super) fn with_tree(self, object: Value) -> Self {
        Self { tree: object.into(), ..self }
    }

    /// The object, which is kept as a tree from now on.
    pub(super) fn tree(&self) -> &Value {
        self.tree.get_or_init(|| self.parse())
    }

    pub(super) fn value(&self) -> Cow<'_, Value> {
        self.tree.get().map_or_else(|| Cow::Owned(self.parse()), Cow::Borrowed)
    }

    pub(super) fn to_value(&self) -> Value {
        self.value().into_owned()
    }

    fn parse(&self) -> Value {
        extent::fold(&self.text).unwrap_or_default()
    }
}
