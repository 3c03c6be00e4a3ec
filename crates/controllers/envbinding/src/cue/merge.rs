//! Applies a trait's patch with KubeVela's result.
//!
//! Where KubeVela would leave a part of the patch out, this refuses it.

use serde_json::Value;
use yurt_api::json;

use super::{dialect::EACH, hints::Hints};

const MAX_REPEATED: usize = 16 << 20;

pub(super) struct Merge<'h, 's>(pub(super) &'h Hints<'s>);

/// What the comments say of a field.
#[derive(Clone, Copy)]
struct MergeOptions<'s> {
    /// Tells the items of a list apart. It holds for every list below the comment.
    key: Option<&'s str>,
    /// A strategy further out lets the patch win a conflict.
    wins: bool,
    /// An item of this very list replaces the one with its key.
    replaces_items: bool,
}

impl<'s> Merge<'_, 's> {
    pub(super) fn apply(&self, trail: &[&str], object: &mut Value, patch: &Value) -> Result<(), String> {
        let (key, wins) = (self.0.above(trail, "patchKey"), self.0.strategy(trail).is_some());
        self.merge(&mut trail.to_vec(), object, patch, MergeOptions { key, wins, replaces_items: false })
    }

    fn merge<'p>(
        &self,
        trail: &mut Vec<&'p str>,
        base: &mut Value,
        patch: &'p Value,
        options: MergeOptions<'s>,
    ) -> Result<(), String> {
        match (base, patch) {
            (Value::Object(base), Value::Object(patch)) => {
                for (field, value) in patch {
                    trail.push(field);
                    self.field(trail, base.entry(field).or_insert(Value::Null), value, options)?;
                    trail.pop();
                }
                Ok(())
            }
            (Value::Array(base), Value::Array(patch)) => self.list(trail, base, patch, options),
            (base, _) if options.wins || base.is_null() || base == patch => {
                *base = plain(patch);
                Ok(())
            }
            _ => Err(format!("{} conflicts with the object; add // +patchStrategy=retainKeys", trail.join("."))),
        }
    }

    fn field<'p>(
        &self,
        trail: &mut Vec<&'p str>,
        base: &mut Value,
        patch: &'p Value,
        outer: MergeOptions<'s>,
    ) -> Result<(), String> {
        let hint = |name| self.0.on(trail, name);
        let key = hint("patchKey").or_else(|| self.0.above(trail, "patchKey")).or(outer.key);
        let wins = outer.wins || matches!(self.0.above(trail, "patchStrategy"), Some("retainKeys" | "replace"));
        let options = MergeOptions { key, wins, replaces_items: false };
        match (hint("patchStrategy"), patch.is_array()) {
            (Some("replace"), true) | (Some("retainKeys"), false) => *base = plain(patch),
            (Some("replace" | "retainKeys"), replaces_items) => {
                self.merge(trail, base, patch, MergeOptions { key, wins: true, replaces_items })?;
            }
            (Some("jsonMergePatch"), _) => json_patch::merge(base, &plain(patch)),
            (None | Some("open"), _) => self.merge(trail, base, patch, options)?,
            (Some(other), _) => return Err(format!("{}: patchStrategy {other} cannot be used here", trail.join("."))),
        }
        Ok(())
    }

    fn list<'p>(
        &self,
        trail: &mut Vec<&'p str>,
        base: &mut Vec<Value>,
        patch: &'p [Value],
        options: MergeOptions<'s>,
    ) -> Result<(), String> {
        let (items, each) = split(patch);
        // A key that no item of the patch has is not used.
        if let Some(key) = options.key.filter(|key| items.iter().any(|item| identity(item, key).is_some())) {
            return self.by_key(trail, base, items, key, options);
        }
        let (mut merged, strict) = (base.clone(), MergeOptions { wins: false, replaces_items: false, ..options });
        merged.resize(base.len().max(items.len()), Value::Null);
        let mut pairs = merged.iter_mut().zip(items.iter().chain(each.into_iter().cycle()));
        let outcome = pairs.try_for_each(|(old, item)| self.merge(&mut trail.clone(), old, item, strict));
        let is_whole = each.is_none() && !items.iter().any(Value::is_object) && options.key.is_none();
        *base = match outcome {
            Ok(()) if !(options.wins && is_whole) => merged,
            Err(conflict) if !options.wins || each.is_some() => return Err(conflict),
            _ => items.iter().map(plain).collect(),
        };
        Ok(())
    }

    fn by_key<'p>(
        &self,
        trail: &mut Vec<&'p str>,
        base: &mut Vec<Value>,
        items: &'p [Value],
        key: &str,
        options: MergeOptions<'s>,
    ) -> Result<(), String> {
        for (index, item) in items.iter().enumerate() {
            let Some(id) = identity(item, key) else {
                if item.as_object().is_some_and(serde_json::Map::is_empty) {
                    continue;
                }
                return Err(format!("{}: item {index} has no {key}, and the others have", trail.join(".")));
            };
            let is_same = |other: &Value| identity(other, key).is_some_and(|other| other == id);
            if items[..index].iter().any(|other| is_same(other) && other != item) {
                return Err(format!("{}: item {index} has the {key} of an earlier one", trail.join(".")));
            }
            match base.iter_mut().find(|old| is_same(old)) {
                Some(old) if options.replaces_items => *old = plain(item),
                Some(old) => self.merge(trail, old, item, options)?,
                None => base.push(plain(item)),
            }
        }
        Ok(())
    }
}

/// Refuses a patch whose `...{}` cannot be applied, or would take too much memory.
pub(super) fn check(object: &Value, patch: &Value) -> Result<(), String> {
    let repeated = repeated_bytes(patch)?;
    if repeated > 0 && repeated.saturating_mul(count(object) + count(patch)) > MAX_REPEATED {
        return Err(format!("its patch repeats more than {} MiB", MAX_REPEATED >> 20));
    }
    Ok(())
}

fn repeated_bytes(patch: &Value) -> Result<usize, String> {
    match patch {
        Value::Object(fields) => match fields.get(EACH) {
            Some(_) if fields.len() > 1 => Err("its patch gives a list both as [...{}] and with items".into()),
            Some(each) => repeated_bytes(each).map(|_| each.to_string().len()),
            None => fields.values().map(repeated_bytes).sum(),
        },
        other => json::items(other).iter().map(repeated_bytes).sum(),
    }
}

fn count(value: &Value) -> usize {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    1 + fields.chain(json::items(value)).map(count).sum::<usize>()
}

/// The values of a key such as `name`, `metadata.name` or `port,protocol`.
fn identity<'v>(item: &'v Value, key: &str) -> Option<Vec<&'v Value>> {
    key.split(',').map(|path| path.split('.').try_fold(item, |value, field| value.get(field))).collect()
}

/// A list's items, and what it says of every further one.
fn split(patch: &[Value]) -> (&[Value], Option<&Value>) {
    match patch {
        [items @ .., last] if last.get(EACH).is_some() => (items, last.get(EACH)),
        items => (items, None),
    }
}

/// A part of a patch as it stands where the object has nothing.
pub(super) fn plain(patch: &Value) -> Value {
    match patch {
        Value::Array(list) => split(list).0.iter().map(plain).collect(),
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), plain(value))).collect(),
        other => other.clone(),
    }
}
