//! A check's PromQL query, with placeholders in its quoted strings. What they stand for can never leave its string.

use std::fmt::Write;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueryTemplate(Vec<QueryPart>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum QueryPart {
    Text(String),
    Placeholder(Placeholder, StringContext),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Placeholder {
    Pools,
    Namespace,
    Workload,
}

/// The string in which a placeholder stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct StringContext {
    /// It is in backticks, where a backslash stands for itself.
    is_raw: bool,
    /// It follows `=~` or `!~`.
    is_pattern: bool,
    /// It holds nothing but the placeholder.
    is_filled: bool,
}

impl QueryTemplate {
    /// The error says what to correct.
    pub(crate) fn parse(query: &str) -> Result<Self, String> {
        let (mut parts, mut rest, mut code) = (Vec::new(), query, String::new());
        while let Some(start) = rest.find(['"', '\'', '`', '#', '$']) {
            let (before, token) = rest.split_at(start);
            code.push_str(before);
            let length = match token.as_bytes()[0] {
                b'$' => return Err("a placeholder must be inside a quoted string, as in {store=~\"$pools\"}".into()),
                b'#' => token.find(['\n', '\r']).unwrap_or(token.len()),
                _ => string_length(token).ok_or("a quoted string has no end")?,
            };
            let (token, after) = token.split_at(length);
            parts.push(QueryPart::Text(before.into()));
            if token.starts_with('#') {
                parts.push(QueryPart::Text(token.into()));
            } else {
                parse_string(token, std::mem::take(&mut code).trim_end(), query, &mut parts)?;
            }
            rest = after;
        }
        parts.push(QueryPart::Text(rest.into()));
        Ok(Self(parts))
    }

    /// `namespace` and `workload` must be names that Kubernetes accepts. A pool's name may be any text.
    pub fn fill(&self, namespace: &str, workload: &str, pools: &[impl AsRef<str>]) -> String {
        let mut query = String::new();
        for part in &self.0 {
            let (placeholder, context) = match part {
                QueryPart::Text(text) => {
                    query.push_str(text);
                    continue;
                }
                QueryPart::Placeholder(placeholder, context) => (*placeholder, *context),
            };
            let name = if placeholder == Placeholder::Namespace { namespace } else { workload };
            let text = match placeholder {
                Placeholder::Pools => {
                    let any = pools.iter().map(|pool| pattern_for(pool.as_ref())).collect::<Vec<_>>().join("|");
                    // Prometheus looks plain alternatives up in its index, and older releases do so only without a group.
                    if context.is_filled { any } else { format!("(?:{any})") }
                }
                _ if context.is_pattern => pattern_for(name),
                _ => name.into(),
            };
            query.push_str(&if context.is_raw { text } else { text.replace('\\', r"\\") });
        }
        query
    }
}

/// The length of the string with which `text` begins, quotes included.
fn string_length(text: &str) -> Option<usize> {
    let (mut bytes, quote) = (text.bytes().enumerate().skip(1), text.as_bytes()[0]);
    loop {
        match bytes.next()? {
            (_, b'\\') if quote != b'`' => _ = bytes.next(),
            (at, byte) if byte == quote => return Some(at + 1),
            _ => {}
        }
    }
}

/// `string` has its quotes, and `before` is what precedes it, without comments.
fn parse_string(string: &str, before: &str, query: &str, parts: &mut Vec<QueryPart>) -> Result<(), String> {
    let mut copied = 0;
    for (at, _) in string.match_indices('$') {
        let Some((name, length)) = reference(&string[at..]) else { continue };
        // `\$` in a regular expression, and `$$` in a replacement, are plain dollar signs.
        if string[..at].ends_with(['\\', '$']) {
            continue;
        }
        let is_group = ["(?P<", "(?<"].iter().any(|opening| query.contains(&format!("{opening}{name}>")));
        let placeholder = match name {
            "pools" => Placeholder::Pools,
            "namespace" => Placeholder::Namespace,
            "workload" => Placeholder::Workload,
            _ if is_group => continue,
            _ => {
                return Err(format!(
                    "{} is not a placeholder; use $pools, $namespace or $workload, or ${{workload}} before a letter",
                    &string[at..at + length]
                ));
            }
        };
        if is_group {
            return Err(format!("${name} is a placeholder, so give the group of that name another"));
        }
        if placeholder == Placeholder::Pools && before.ends_with('=') {
            return Err("$pools is a regular expression, so match it with =~ or !~".into());
        }
        let (is_raw, is_pattern) = (string.starts_with('`'), before.ends_with('~'));
        let context = StringContext { is_raw, is_pattern, is_filled: length + 2 == string.len() };
        parts.extend([QueryPart::Text(string[copied..at].into()), QueryPart::Placeholder(placeholder, context)]);
        copied = at + length;
    }
    parts.push(QueryPart::Text(string[copied..].into()));
    Ok(())
}

/// The name in the `$name` or `${name}` with which `text` begins, and the length of that. `$1` has none.
fn reference(text: &str) -> Option<(&str, usize)> {
    let is_braced = text.starts_with("${");
    let rest = &text[1 + usize::from(is_braced)..];
    let name = &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?];
    if !name.starts_with(|c: char| !c.is_ascii_digit()) {
        return None;
    }
    match (is_braced, rest[name.len()..].starts_with('}')) {
        (false, _) => Some((name, name.len() + 1)),
        (true, true) => Some((name, name.len() + 3)),
        // No placeholder or group has this name, so `${pools` and `${pools:regex}` are refused.
        (true, false) => Some((&text[..name.len() + 2], name.len() + 2)),
    }
}

/// A regular expression that matches only `text`. It has no quote of any kind.
fn pattern_for(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '-' | '_' => pattern.push(character),
            '.' => pattern.push_str(r"\."),
            _ => _ = write!(pattern, r"\x{{{:x}}}", u32::from(character)),
        }
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(query: &str, pools: &[&str]) -> String {
        QueryTemplate::parse(query).unwrap().fill("shop", "till.v2", pools)
    }

    #[test]
    fn a_placeholder_is_escaped_for_the_string_that_it_stands_in() {
        for (query, expected) in [
            (r#"up{store=~"$pools"}"#, r#"up{store=~"a\\.b|c"}"#),
            (r"up{store=~'${pools}'}", r"up{store=~'a\\.b|c'}"),
            (r"up{store!~`$pools`}", r"up{store!~`a\.b|c`}"),
            (r#"up{pod=~"${workload}-$pools-.*$"}"#, r#"up{pod=~"till\\.v2-(?:a\\.b|c)-.*$"}"#),
            (r#"up{job="$namespace/$workload"}"#, r#"up{job="shop/till.v2"}"#),
            ("up{job =~ # it's $5\n \"$workload\"}", "up{job =~ # it's $5\n \"till\\\\.v2\"}"),
            (r#"up{a="é\" #", b=`\`, c="$namespace"}"#, r#"up{a="é\" #", b=`\`, c="shop"}"#),
        ] {
            assert_eq!(filled(query, &["a.b", "c"]), expected);
        }
    }

    #[test]
    fn the_dollar_signs_of_promql_are_left_alone() {
        for query in [
            r#"label_replace(up, "store", "$1-${2}x$$y", "pod", "^(a$|b)-(.*)$")"#,
            r#"label_replace(up, "store", "$site ${site}", "pod", "(?P<site>.*)")"#,
            r#"up{price=~"\\$pools", b=~`\$x`, c="${"}"#,
        ] {
            assert_eq!(filled(query, &["a"]), query);
        }
    }

    #[test]
    fn a_pools_name_cannot_leave_its_string_or_match_another() {
        assert_eq!(filled("up{a=~`$pools`}", &["`\"'\\|\n*"]), r"up{a=~`\x{60}\x{22}\x{27}\x{5c}\x{7c}\x{a}\x{2a}`}");
    }

    #[test]
    fn a_misplaced_or_misspelt_placeholder_is_refused() {
        for (query, part) in [
            ("up{store=~$pools}", "inside a quoted string"),
            ("rate(up[$__rate_interval])", "inside a quoted string"),
            (r#"up{store=~"$pool"}"#, "$pool is not a placeholder"),
            (r#"up{store=~"$Pools"}"#, "$Pools is not a placeholder"),
            (r#"up{store=~"${pools:regex}"}"#, "${pools is not a placeholder"),
            (r#"up{job="$workload_x"}"#, "$workload_x is not a placeholder"),
            (r#"up{store="$pools"}"#, "match it with =~"),
            (r#"up{store != "$pools"}"#, "match it with =~"),
            (r#"label_replace(up, "a", "$workload", "b", "(?P<workload>.*)")"#, "give the group"),
            (r#"up{store=~"$pools\"}"#, "has no end"),
        ] {
            let problem = QueryTemplate::parse(query).unwrap_err();
            assert!(problem.contains(part), "{query}: {problem}");
        }
    }
}
