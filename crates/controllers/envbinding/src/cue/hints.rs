//! Applies a trait's patch as the `+patchKey` and `+patchStrategy` comments in its source direct.

use serde::Deserialize;
use serde_json::Value;

use super::scan::{Token, tokens};

/// One comment, and the labels from the top of the file down to the field below it.
struct Hint<'s> {
    trail: Vec<&'s str>,
    name: &'s str,
    value: &'s str,
}

pub(crate) struct Hints<'s>(Vec<Hint<'s>>);

/// What a field inherits from those around it.
#[derive(Clone, Copy, Default)]
struct Manner<'s> {
    overwrite: bool,
    key: Option<&'s str>,
}

impl<'s> Hints<'s> {
    pub(crate) fn of(template: &'s str) -> Self {
        let tokens = tokens(template);
        let (mut hints, mut waiting, mut trail) = (Vec::new(), Vec::new(), Vec::new());
        // The length of the trail at each open bracket.
        let mut floors = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            let is_label =
                matches!(tokens[index + 1..], [Token::Mark(':'), ..] | [Token::Mark('?' | '!'), Token::Mark(':'), ..]);
            match *token {
                Token::Comment(text) => waiting.extend(text.strip_prefix('+').and_then(|hint| hint.split_once('='))),
                Token::Word(label) | Token::Text(label) if is_label => {
                    trail.push(label);
                    let attach =
                        |(name, value): (&'s str, &'s str)| Hint { trail: trail.clone(), name, value: value.trim() };
                    hints.extend(waiting.drain(..).map(attach));
                }
                Token::Mark('{' | '[' | '(') => floors.push(trail.len()),
                Token::Mark('}' | ']' | ')') => trail.truncate(floors.pop().unwrap_or_default()),
                Token::Mark('\n' | ',') => trail.truncate(floors.last().copied().unwrap_or_default()),
                _ => {}
            }
        }
        Self(hints)
    }

    /// `trail` leads to `patch` in the template.
    pub(crate) fn apply(&self, trail: &[&str], object: &mut Value, patch: &Value) -> Result<(), String> {
        let outer = |depth| self.find(&trail[..depth], "patchStrategy");
        let strategy = (1..=trail.len()).rev().find_map(outer);
        match strategy {
            Some("jsonMergePatch") => {
                json_patch::merge(object, patch);
                Ok(())
            }
            Some("jsonPatch") => {
                let operations = json_patch::Patch::deserialize(&patch["operations"])
                    .map_err(|_| "patch.operations is not a JSON patch".to_owned())?;
                json_patch::patch(object, &operations).map_err(|error| error.to_string())
            }
            _ => {
                // At the top, `replace` cannot mean the whole object: it overwrites what the patch names.
                let manner = Manner { overwrite: strategy.is_some(), key: self.find(trail, "patchKey") };
                self.merge(&mut trail.to_vec(), object, patch, manner)
            }
        }
    }

    /// A comment in a helper, outside the patch itself, holds for every field of that name.
    fn find(&self, trail: &[&str], name: &str) -> Option<&'s str> {
        let applies = |hint: &&Hint<'s>| match hint.trail.first() {
            Some(&("patch" | "patchOutputs")) => hint.trail == trail,
            _ => hint.trail.last() == trail.last(),
        };
        self.0.iter().filter(applies).find(|hint| hint.name == name).map(|hint| hint.value)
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
        let key = self.find(trail, "patchKey").or(outer.key);
        match self.find(trail, "patchStrategy") {
            Some("replace") => *base = patch.clone(),
            Some("jsonMergePatch") => json_patch::merge(base, patch),
            Some("retainKeys") => self.merge(trail, base, patch, Manner { overwrite: true, key })?,
            None | Some("open") => self.merge(trail, base, patch, Manner { key, ..outer })?,
            Some(other) => return Err(format!("{}: patchStrategy {other} cannot be used here", trail.join("."))),
        }
        Ok(())
    }
}
