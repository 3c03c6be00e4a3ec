//! How earlier releases applied a patch. Pods that run were made this way, so it must not change.

use serde_json::Value;

use super::hints::Hints;

pub(super) struct Merge<'h, 's>(pub(super) &'h Hints<'s>);

/// What a field inherits from those around it.
#[derive(Clone, Copy)]
struct Manner<'s> {
    overwrite: bool,
    key: Option<&'s str>,
}

impl<'s> Merge<'_, 's> {
    pub(super) fn apply(&self, trail: &[&str], object: &mut Value, patch: &Value) -> Result<(), String> {
        let manner = Manner { overwrite: self.0.strategy(trail).is_some(), key: self.0.above(trail, "patchKey") };
        self.merge(&mut trail.to_vec(), object, patch, manner)
    }

    fn merge<'p>(
        &self,
        trail: &mut Vec<&'p str>,
        base: &mut Value,
        patch: &'p Value,
        manner: Manner<'s>,
    ) -> Result<(), String> {
        let inside = Manner { key: None, ..manner };
        match (base, patch, manner.key) {
            (Value::Object(base), Value::Object(patch), _) => {
                for (field, value) in patch {
                    trail.push(field);
                    self.merge_field(trail, base.entry(field).or_insert(Value::Null), value, manner)?;
                    trail.pop();
                }
            }
            (Value::Array(base), Value::Array(patch), Some(key)) => {
                for item in patch {
                    let same =
                        |old: &&mut Value| key.split(',').all(|key| old.get(key).is_some_and(|id| *id == item[key]));
                    match base.iter_mut().find(same) {
                        Some(old) => self.merge(trail, old, item, inside)?,
                        None => base.push(item.clone()),
                    }
                }
            }
            (Value::Array(base), Value::Array(patch), None) if !manner.overwrite => {
                // Lists unify by position.
                for (index, item) in patch.iter().enumerate() {
                    match base.get_mut(index) {
                        Some(old) => self.merge(trail, old, item, inside)?,
                        None => base.push(item.clone()),
                    }
                }
            }
            (base, ..) if manner.overwrite || base.is_null() || base == patch => *base = patch.clone(),
            _ => {
                return Err(format!("{} conflicts with the object; add // +patchStrategy=retainKeys", trail.join(".")));
            }
        }
        Ok(())
    }

    fn merge_field<'p>(
        &self,
        trail: &mut Vec<&'p str>,
        base: &mut Value,
        patch: &'p Value,
        outer: Manner<'s>,
    ) -> Result<(), String> {
        let key = self.0.above(trail, "patchKey").or(outer.key);
        match self.0.above(trail, "patchStrategy") {
            Some("replace") => *base = patch.clone(),
            Some("jsonMergePatch") => json_patch::merge(base, patch),
            Some("retainKeys") => self.merge(trail, base, patch, Manner { overwrite: true, key })?,
            None | Some("open") => self.merge(trail, base, patch, Manner { key, ..outer })?,
            Some(other) => return Err(format!("{}: patchStrategy {other} cannot be used here", trail.join("."))),
        }
        Ok(())
    }
}
