//! The `+patchKey` and `+patchStrategy` comments of a trait's source, which say how its patch is applied.

use json_patch::{AddOperation, Patch, PatchOperation, ReplaceOperation};
use serde::Deserialize;
use serde_json::Value;

use super::{
    ReleaseRules, earlier_merge, merge,
    scan::{self, LET, Token},
};

struct Hint<'s> {
    /// The labels from the top of the file down to the first on the line below the comment.
    trail: Vec<&'s str>,
    /// The line's further labels: `b` and `c` of `a: b: c: 1`.
    further: Vec<&'s str>,
    in_let: bool,
    name: &'s str,
    value: &'s str,
}

impl Hint<'_> {
    fn is_in_patch(&self) -> bool {
        matches!(self.trail.first(), Some(&("patch" | "patchOutputs")))
    }
}

pub(crate) struct Hints<'s>(Vec<Hint<'s>>);

impl<'s> Hints<'s> {
    /// No object is nested this deep, and the copy of a trail for each comment must stay cheap.
    const MAX_DEPTH: usize = 128;

    pub(crate) fn of(template: &'s str) -> Self {
        let (tokens, _) = scan::tokens(template);
        let (mut hints, mut waiting) = (Vec::new(), Vec::new());
        scan::walk(&tokens, |index, trail| {
            if let Token::Comment(text) = tokens[index] {
                waiting.extend(text.strip_prefix('+').and_then(|hint| hint.split_once('=')));
            } else if let Some((_, value)) = scan::field(&tokens[index..]) {
                let further = std::iter::successors(scan::field(value), |(_, value)| scan::field(value));
                hints.extend(waiting.drain(..).map(|(name, value): (&'s str, &'s str)| Hint {
                    trail: trail.iter().copied().take(Self::MAX_DEPTH).filter(|label| *label != LET).collect(),
                    further: further.clone().take(Self::MAX_DEPTH).map(|(label, _)| label).collect(),
                    in_let: trail.contains(&LET),
                    name,
                    value: value.trim(),
                }));
            }
        });
        Self(hints)
    }

    /// `trail` leads to `patch` in the template.
    pub(crate) fn apply(
        &self,
        rules: ReleaseRules,
        trail: &[&str],
        object: &mut Value,
        patch: &Value,
    ) -> Result<(), String> {
        merge::check(object, patch)?;
        match (self.strategy(trail), rules) {
            (Some("jsonMergePatch"), _) => {
                json_patch::merge(object, &merge::plain(patch));
                Ok(())
            }
            (Some("jsonPatch"), _) => {
                let operations = Patch::deserialize(&merge::plain(&patch["operations"]))
                    .map_err(|_| "patch.operations is not a JSON patch".to_owned())?;
                json_patch::patch(object, &lenient(operations, object)).map_err(|error| error.to_string())
            }
            (_, ReleaseRules::Current) => merge::Merge(self).apply(trail, object, patch),
            (_, ReleaseRules::Earlier) => earlier_merge::Merge(self).apply(trail, object, patch),
        }
    }

    /// The strategy that stands above a whole patch.
    pub(super) fn strategy(&self, trail: &[&str]) -> Option<&'s str> {
        (1..=trail.len()).rev().find_map(|depth| self.above(&trail[..depth], "patchStrategy"))
    }

    /// The comment above the line that starts with this field.
    pub(super) fn above(&self, trail: &[&str], name: &str) -> Option<&'s str> {
        self.find(name, |hint| if hint.is_in_patch() { hint.trail == trail } else { hint.trail.last() == trail.last() })
    }

    /// The comment that belongs to this field: CUE gives it to the last label of the line below.
    /// One in a helper or a `let`, outside the patch itself, holds for every field of that name.
    pub(super) fn on(&self, trail: &[&str], name: &str) -> Option<&'s str> {
        self.find(name, |hint| {
            let mut labels = hint.trail.iter().chain(&hint.further);
            if hint.is_in_patch() && !hint.in_let { labels.eq(trail) } else { labels.next_back() == trail.last() }
        })
    }

    fn find(&self, name: &str, applies: impl Fn(&Hint<'s>) -> bool) -> Option<&'s str> {
        self.0.iter().find(|hint| hint.name == name && applies(hint)).map(|hint| hint.value)
    }
}

/// KubeVela lets `replace` set a field that is not there.
fn lenient(mut patch: Patch, object: &Value) -> Patch {
    let mut object = object.clone();
    for operation in &mut patch.0 {
        if let PatchOperation::Replace(ReplaceOperation { path, value }) = operation
            && path.parent().and_then(|parent| object.pointer(parent.as_str())).is_some_and(Value::is_object)
        {
            *operation = PatchOperation::Add(AddOperation { path: path.clone(), value: value.clone() });
        }
        // The caller reports a failure, with the operation's number.
        if json_patch::patch(&mut object, std::slice::from_ref(operation)).is_err() {
            break;
        }
    }
    patch
}
