//! Label selectors in the text form that `kubectl --selector` takes.

use yurt_api::{Labels, names};

use super::{Operator, Selector};

const SPACES: [char; 4] = [' ', '\t', '\r', '\n'];
const SYMBOLS: [char; 7] = ['=', '!', '(', ')', ',', '<', '>'];

/// Selects the objects whose labels meet every requirement. Text of only spaces selects all.
#[derive(Debug)]
pub struct TextSelector<'t>(Vec<TextRequirement<'t>>);

#[derive(Debug)]
struct TextRequirement<'t> {
    key: &'t str,
    operator: Operator,
    values: Vec<&'t str>,
}

impl<'t> TextSelector<'t> {
    /// The error quotes the term at fault.
    pub fn parse(text: &'t str) -> Result<Self, String> {
        if text.trim_matches(SPACES).is_empty() {
            return Ok(Self(Vec::new()));
        }
        let mut in_list = false;
        let terms = text.split(|character| {
            in_list = character == '(' || (in_list && character != ')');
            character == ',' && !in_list
        });
        let parsed = terms.map(|term| parse_term(term).map_err(|problem| format!("{problem}, in {:?}", term.trim())));
        parsed.collect::<Result<_, _>>().map(Self)
    }
}

impl Selector for TextSelector<'_> {
    fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|TextRequirement { key, operator, values }| operator.accepts(values, labels.get(key)))
    }
}

fn parse_term(term: &str) -> Result<TextRequirement<'_>, &'static str> {
    let term = term.trim_matches(SPACES);
    if term.is_empty() {
        return Err("a comma has no term on one side");
    }
    if let Some(key) = term.strip_prefix('!').map(|key| key.trim_matches(SPACES)) {
        return names::check_key(key).map(|()| TextRequirement {
            key,
            operator: Operator::DoesNotExist,
            values: Vec::new(),
        });
    }
    let key_end = term.find(|character| SPACES.contains(&character) || SYMBOLS.contains(&character));
    let (key, rest) = term.split_at(key_end.unwrap_or(term.len()));
    names::check_key(key)?;
    let rest = rest.trim_matches(SPACES);

    let (operator, values) = if rest.is_empty() {
        (Operator::Exists, Vec::new())
    } else if let Some(text) = rest.strip_prefix("==").or(rest.strip_prefix('=')) {
        (Operator::In, vec![value(text)?])
    } else if let Some(text) = rest.strip_prefix("!=") {
        (Operator::NotIn, vec![value(text)?])
    } else if let Some(text) = rest.strip_prefix("in") {
        (Operator::In, list(text)?)
    } else if let Some(text) = rest.strip_prefix("notin") {
        (Operator::NotIn, list(text)?)
    } else if let Some(text) = rest.strip_prefix('>') {
        (Operator::Gt, vec![number(text)?])
    } else if let Some(text) = rest.strip_prefix('<') {
        (Operator::Lt, vec![number(text)?])
    } else {
        return Err("follow the key with =, !=, in, notin, < or >, in lower case");
    };
    Ok(TextRequirement { key, operator, values })
}

fn value(text: &str) -> Result<&str, &'static str> {
    let value = text.trim_matches(SPACES);
    names::check_label_value(value).map(|()| value)
}

fn number(text: &str) -> Result<&str, &'static str> {
    let number = value(text)?;
    number.parse::<i64>().map(|_| number).map_err(|_| "< and > need a whole number")
}

fn list(text: &str) -> Result<Vec<&str>, &'static str> {
    let inside = text.trim_matches(SPACES).strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    inside.ok_or("in and notin need a list in parentheses, such as (a, b)")?.split(',').map(value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_reads_as_it_does_in_kubectl() {
        let labels = Labels::from_iter([("app", "web"), ("example.com/tier", "3"), ("blank", "")]);
        let selects = |text| TextSelector::parse(text).unwrap().matches(&labels);
        for text in [
            " ",
            "app=web",
            "app == web\r\n",
            "app!=db,missing!=x",
            "app in (db, web), example.com/tier",
            "app in(web)",
            "app notin (db),missing notin (x)",
            "! missing",
            "blank=",
            "blank in ()",
            "example.com/tier>2,example.com/tier<4",
        ] {
            assert!(selects(text), "{text}");
        }
        for text in ["app=db", "app=Web", "app=web,missing", "!app", "app notin (web)", "missing=", "app>1", "in"] {
            assert!(!selects(text), "{text}");
        }
    }

    #[test]
    fn malformed_text_is_refused_with_the_term_at_fault() {
        for text in [
            "a=b,",
            ",",
            "=b",
            "a=b c",
            "a=b=c",
            "a: b",
            "a in b",
            "a in (b",
            "a in (b))",
            "a IN (b)",
            "a>x",
            "!a=b",
            "é",
        ] {
            assert!(TextSelector::parse(text).is_err(), "{text}");
        }
        assert_eq!(TextSelector::parse("a=b, c>x").unwrap_err(), r#"< and > need a whole number, in "c>x""#);
    }
}
