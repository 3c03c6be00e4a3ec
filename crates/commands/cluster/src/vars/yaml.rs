//! Reads `vars` as Ansible reads `group_vars`: with the types of YAML 1.1, `!vault` and `!unsafe`.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
    sync::LazyLock,
};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde_json::{Map, Value, json};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Tag};

use super::value::{UNQUOTED, UNQUOTED_KEYS, UNSAFE, VAULT};

pub(super) struct Variable {
    pub(super) name: String,
    pub(super) line: usize,
    pub(super) value: Value,
    /// The text of a scalar that has neither quotes nor a tag.
    pub(super) spelling: Option<String>,
}

struct YamlNode {
    line: usize,
    tag: Option<String>,
    content: YamlContent,
}

enum YamlContent {
    Scalar {
        text: String,
        is_plain: bool,
    },
    List(Vec<Rc<YamlNode>>),
    /// Keys and values in turn.
    Map(Vec<Rc<YamlNode>>),
}

/// The variables of a cluster file that is known to be within the limits on size, depth and aliases.
pub(super) fn variables(file: &str) -> Result<Vec<Variable>> {
    let Some(root) = parse(file)? else { return Ok(Vec::new()) };
    let mut variables = Vec::new();
    for (section, (_, node)) in root.entries()? {
        if section != "vars" {
            node.check_untagged()?;
            continue;
        }
        let is_map = matches!(node.content, YamlContent::Map(_));
        ensure!(is_map || node.value(false)?.is_null(), "vars at line {} must be a map of variables", node.line);
        for (name, (key, value)) in node.entries()? {
            let (line, spelling) = (key.line, value.spelling().map(str::to_owned));
            let value = value.value(node.is_unsafe()).with_context(|| format!("{name} at line {line}"))?;
            variables.push(Variable { name: name.to_owned(), line, value, spelling });
        }
    }
    Ok(variables)
}

fn parse(text: &str) -> Result<Option<Rc<YamlNode>>> {
    let (mut open, mut anchors) = (Vec::<(usize, YamlNode)>::new(), HashMap::<usize, Rc<YamlNode>>::new());
    for event in Parser::new_from_str(text) {
        let (event, span) = event?;
        let node = |tag: Option<&Tag>, content| {
            let tag = tag.map(|tag| tag.core_suffix().map_or_else(|| tag.original(), |suffix| format!("!!{suffix}")));
            YamlNode { line: span.start.line(), tag, content }
        };
        let (anchor, done) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let content = YamlContent::Scalar { text: text.into_owned(), is_plain: style == ScalarStyle::Plain };
                (anchor, Rc::new(node(tag.as_deref(), content)))
            }
            Event::SequenceStart(_, anchor, tag) => {
                open.push((anchor, node(tag.as_deref(), YamlContent::List(Vec::new()))));
                continue;
            }
            Event::MappingStart(_, anchor, tag) => {
                open.push((anchor, node(tag.as_deref(), YamlContent::Map(Vec::new()))));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (anchor, node) = open.pop().context("a collection ends that did not begin")?;
                (anchor, Rc::new(node))
            }
            Event::Alias(anchor) => (0, anchors.get(&anchor).context("an alias refers to itself")?.clone()),
            _ => continue,
        };
        anchors.insert(anchor, done.clone());
        match open.last_mut().map(|(_, parent)| &mut parent.content) {
            Some(YamlContent::List(items) | YamlContent::Map(items)) => items.push(done),
            _ if matches!(done.content, YamlContent::Map(_)) => return Ok(Some(done)),
            _ => {}
        }
    }
    Ok(None)
}

impl YamlNode {
    fn is_unsafe(&self) -> bool {
        self.tag.as_deref() == Some("!unsafe")
    }

    fn spelling(&self) -> Option<&str> {
        match &self.content {
            YamlContent::Scalar { text, is_plain: true } if self.tag.is_none() => Some(text),
            _ => None,
        }
    }

    /// A host's fields are never evaluated, so `!unsafe` does no harm there.
    fn check_untagged(&self) -> Result<()> {
        if let Some(tag) = self.tag.as_ref().filter(|tag| !tag.starts_with("!!") && !self.is_unsafe()) {
            bail!("{tag} at line {} is read only in vars and in an inventory", self.line);
        }
        match &self.content {
            YamlContent::Scalar { .. } => Ok(()),
            YamlContent::List(items) | YamlContent::Map(items) => {
                items.iter().try_for_each(|item| item.check_untagged())
            }
        }
    }

    /// Keys with their values. A map's own keys win over merged ones, and the first merged map over later ones.
    fn entries(&self) -> Result<BTreeMap<&str, (&Self, &Self)>> {
        let YamlContent::Map(items) = &self.content else { return Ok(BTreeMap::new()) };
        let mut entries = BTreeMap::new();
        for (key, value) in items.iter().zip(items.iter().skip(1)).step_by(2) {
            let YamlContent::Scalar { text, .. } = &key.content else {
                bail!("the key at line {} is not text", key.line)
            };
            if key.spelling() != Some("<<") {
                entries.insert(text.as_str(), (&**key, &**value));
                continue;
            }
            let merged = if let YamlContent::List(maps) = &value.content { maps } else { std::slice::from_ref(value) };
            for map in merged {
                for (name, entry) in map.entries()? {
                    entries.entry(name).or_insert(entry);
                }
            }
        }
        Ok(entries)
    }

    fn value(&self, is_unsafe: bool) -> Result<Value> {
        ensure!(
            !is_unsafe || matches!(self.content, YamlContent::Scalar { .. }),
            "Ansible empties a list or map inside one that is !unsafe; put the tag on each text instead"
        );
        let is_unsafe = is_unsafe || self.is_unsafe();
        let value = match (&self.content, self.tag.as_deref()) {
            (YamlContent::Scalar { text, .. }, Some("!vault" | "!vault-encrypted")) => {
                ensure!(text.trim_start().starts_with("$ANSIBLE_VAULT;"), "!vault needs what ansible-vault printed");
                json!({VAULT: text})
            }
            (YamlContent::Scalar { text, is_plain: true }, None) => resolve(text),
            (YamlContent::Scalar { text, .. }, None | Some("!unsafe" | "!!str")) => json!(text),
            (YamlContent::Scalar { text, .. }, Some(tag @ ("!!int" | "!!float" | "!!bool" | "!!null"))) => {
                match (tag, resolve(text)) {
                    ("!!float", Value::Number(number)) => json!(number.as_f64()),
                    ("!!int", Value::Number(number)) if !number.is_f64() => Value::Number(number),
                    ("!!bool", value @ Value::Bool(_)) | ("!!null", value @ Value::Null) => value,
                    _ => bail!("the value does not fit its tag {tag}"),
                }
            }
            (YamlContent::List(items), None | Some("!unsafe" | "!!seq")) => {
                items.iter().map(|item| item.value(is_unsafe)).collect::<Result<_>>()?
            }
            (YamlContent::Map(_), None | Some("!unsafe" | "!!map")) => {
                let (mut map, mut unquoted) = (Map::new(), Vec::new());
                for (name, (key, value)) in self.entries()? {
                    unquoted.extend(key.spelling().filter(|&text| !resolve(text).is_string()));
                    map.insert(name.to_owned(), value.value(is_unsafe)?);
                }
                map.extend((!unquoted.is_empty()).then(|| (UNQUOTED_KEYS.to_owned(), json!(unquoted))));
                Value::Object(map)
            }
            (_, Some(tag)) => bail!("the tag {tag} is not supported here"),
        };
        let is_template = value.as_str().is_some_and(|text| text.contains('{'));
        Ok(if is_unsafe && is_template { json!({UNSAFE: value}) } else { value })
    }
}

/// What YAML 1.1 takes for a whole number, a fraction, or something that JSON has no type for.
static SHAPES: LazyLock<[Option<Regex>; 3]> = LazyLock::new(|| {
    let time = r"([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?";
    let date = format!(r"\d{{4}}-\d\d-\d\d|\d{{4}}-\d\d?-\d\d?{time}");
    [
        r"[-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)".to_owned(),
        r"([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?".to_owned(),
        format!(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*|{date}"),
    ]
    .map(|shape| Regex::new(&format!("(?-u)^({shape})$")).ok())
});

/// The value of a scalar without quotes.
fn resolve(text: &str) -> Value {
    let shape = || SHAPES.iter().position(|shape| shape.as_ref().is_some_and(|shape| shape.is_match(text)));
    let number = match text {
        "" | "~" | "null" | "Null" | "NULL" => return Value::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => return json!(true),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => return json!(false),
        _ => match shape() {
            None => return json!(text),
            Some(0) => whole_number(&text.replace('_', "")).map(Value::from),
            Some(1) => text.replace('_', "").parse::<f64>().ok().filter(|it| it.is_finite()).map(Value::from),
            Some(_) => None,
        },
    };
    number.unwrap_or_else(|| json!({UNQUOTED: text}))
}

fn whole_number(text: &str) -> Option<i64> {
    let digits = text.trim_start_matches(['-', '+']);
    let size = match digits.split_at_checked(2) {
        Some(("0b", rest)) => i64::from_str_radix(rest, 2).ok(),
        Some(("0x", rest)) => i64::from_str_radix(rest, 16).ok(),
        _ if digits.starts_with('0') => i64::from_str_radix(digits, 8).ok(),
        _ => digits.split(':').try_fold(0_i64, |sum, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?)),
    }?;
    Some(if text.starts_with('-') { -size } else { size })
}
