//! Label selectors in the text form that `kubectl --selector` takes.

use yurt_api::{Labels, names};

const SPACES: [char; 4] = [' ', '\t', '\r', '\n'];
const SYMBOLS: [char; 7] = ['=', '!', '(', ')', ',', '<', '>'];

/// Selects the objects whose labels pass every test. Text of only spaces selects all.
#[derive(Debug)]
pub(crate) struct Selector<'t>(Vec<(&'t str, Test<'t>)>);

#[derive(Debug)]
enum Test<'t> {
    Present,
    Absent,
    In(Vec<&'t str>),
    NotIn(Vec<&'t str>),
    Above(i64),
    Below(i64),
}

impl<'t> Selector<'t> {
    /// The error quotes the term at fault.
    pub(crate) fn parse(text: &'t str) -> Result<Self, String> {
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

    pub(crate) fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = labels.get(key);
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => value.is_some_and(|value| values.contains(&value)),
                Test::NotIn(values) => value.is_none_or(|value| !values.contains(&value)),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

fn parse_term(term: &str) -> Result<(&str, Test<'_>), &'static str> {
    let term = term.trim_matches(SPACES);
    if term.is_empty() {
        return Err("a comma has no term on one side");
    }
    if let Some(key) = term.strip_prefix('!').map(|key| key.trim_matches(SPACES)) {
        return names::check_key(key).map(|()| (key, Test::Absent));
    }
    let key_end = term.find(|character| SPACES.contains(&character) || SYMBOLS.contains(&character));
    let (key, rest) = term.split_at(key_end.unwrap_or(term.len()));
    names::check_key(key)?;
    let rest = rest.trim_matches(SPACES);

    let test = if rest.is_empty() {
        Test::Present
    } else if let Some(text) = rest.strip_prefix("==").or(rest.strip_prefix('=')) {
        Test::In(vec![value(text)?])
    } else if let Some(text) = rest.strip_prefix("!=") {
        Test::NotIn(vec![value(text)?])
    } else if let Some(text) = rest.strip_prefix("in") {
        Test::In(list(text)?)
    } else if let Some(text) = rest.strip_prefix("notin") {
        Test::NotIn(list(text)?)
    } else if let Some(text) = rest.strip_prefix('>') {
        Test::Above(number(text)?)
    } else if let Some(text) = rest.strip_prefix('<') {
        Test::Below(number(text)?)
    } else {
        return Err("follow the key with =, !=, in, notin, < or >, in lower case");
    };
    Ok((key, test))
}

fn value(text: &str) -> Result<&str, &'static str> {
    let value = text.trim_matches(SPACES);
    names::check_label_value(value).map(|()| value)
}

fn number(text: &str) -> Result<i64, &'static str> {
    value(text)?.parse().map_err(|_| "< and > need a whole number")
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
        let selects = |text| Selector::parse(text).unwrap().matches(&labels);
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
            assert!(Selector::parse(text).is_err(), "{text}");
        }
        assert_eq!(Selector::parse("a=b, c>x").unwrap_err(), r#"< and > need a whole number, in "c>x""#);
    }
}
