//! Splits CUE source into tokens, to find its imports and comments. Evaluating it is left to `cue`.

use std::ops::Range;

use super::RenderError;

/// CUE's standard library, without `tool` and its kin.
const STANDARD: &str = "crypto/ed25519 crypto/hmac crypto/md5 crypto/sha1 crypto/sha256 crypto/sha512 \
    encoding/base64 encoding/csv encoding/hex encoding/json encoding/toml encoding/yaml html list math math/bits net \
    path regexp strconv strings struct text/tabwriter text/template time uuid";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'s> {
    Word(&'s str),
    /// What stands between a string's quotes.
    Text(&'s str),
    Comment(&'s str),
    /// Any other character, a line's end included.
    Symbol(char),
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '#' | '$')
}

/// Stands in a trail for a `let`, whose fields end up wherever it is used.
pub(super) const LET: &str = "(let)";

/// The tokens, and where each stands.
pub(super) fn tokens(source: &str) -> (Vec<Token<'_>>, Vec<Range<usize>>) {
    let (mut tokens, mut spans, mut rest) = (Vec::new(), Vec::new(), source);
    while let Some(first) = rest.chars().next() {
        let length = if rest.starts_with("//") {
            let end = rest.find('\n').unwrap_or(rest.len());
            tokens.push(Token::Comment(rest[2..end].trim()));
            end
        } else if let Some((text, length)) = string(rest, 0) {
            tokens.push(Token::Text(text));
            length
        } else if in_word(first) {
            let end = rest.find(|c| !in_word(c)).unwrap_or(rest.len());
            tokens.push(Token::Word(&rest[..end]));
            end
        } else {
            tokens.extend((first == '\n' || !first.is_whitespace()).then_some(Token::Symbol(first)));
            first.len_utf8()
        };
        let start = source.len() - rest.len();
        spans.resize(tokens.len(), start..start + length);
        rest = &rest[length..];
    }
    (tokens, spans)
}

/// The label that `tokens` start with, and the tokens of its value.
pub(super) fn field<'t, 's>(tokens: &'t [Token<'s>]) -> Option<(&'s str, &'t [Token<'s>])> {
    match tokens {
        [Token::Word(label) | Token::Text(label), Token::Symbol(':'), value @ ..]
        | [Token::Word(label) | Token::Text(label), Token::Symbol('?' | '!'), Token::Symbol(':'), value @ ..] => {
            Some((label, value))
        }
        _ => None,
    }
}

/// Visits each token's index, with the labels from the top of the file down to it.
pub(super) fn walk<'s>(tokens: &[Token<'s>], mut visit: impl FnMut(usize, &[&'s str])) {
    // `floors` has the length of the trail at each open bracket.
    let (mut trail, mut floors) = (Vec::new(), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let opens_line = matches!(tokens[..index], [] | [.., Token::Symbol('\n' | '{' | ',')]);
        match (field(&tokens[index..]), token) {
            (Some((label, _)), _) => trail.push(label),
            (_, Token::Word("let")) if opens_line => trail.push(LET),
            (_, Token::Symbol('{' | '[' | '(')) => floors.push(trail.len()),
            (_, Token::Symbol('}' | ']' | ')')) => trail.truncate(floors.pop().unwrap_or_default()),
            (_, Token::Symbol('\n' | ',')) => trail.truncate(floors.last().copied().unwrap_or_default()),
            _ => {}
        }
        visit(index, &trail);
    }
}

/// The string that `source` starts with, and its length with the quotes.
fn string(source: &str, depth: u8) -> Option<(&str, usize)> {
    let hashes = &source[..source.bytes().take(16).take_while(|byte| *byte == b'#').count()];
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| source[hashes.len()..].starts_with(quote))?;
    let (close, escape) = (format!("{quote}{hashes}"), format!("\\{hashes}"));
    let (start, mut parentheses) = (close.len(), 0_usize);
    let mut at = start;
    while let Some(next) = source[at..].chars().next() {
        let rest = &source[at..];
        at += if parentheses > 0 {
            // Inside an interpolation, which may hold strings of its own.
            parentheses = parentheses + usize::from(next == '(') - usize::from(next == ')');
            let inner = (depth < 16).then(|| string(rest, depth + 1)).flatten();
            inner.map_or(next.len_utf8(), |(_, length)| length)
        } else if rest.starts_with(&close) {
            return Some((&source[start..at], at + close.len()));
        } else if let Some(escaped) = rest.strip_prefix(&escape) {
            parentheses = usize::from(escaped.starts_with('('));
            escape.len() + escaped.chars().next().map_or(0, char::len_utf8)
        } else {
            next.len_utf8()
        };
    }
    Some((&source[start..], source.len()))
}

/// Refuses a template that reaches outside itself.
pub(super) fn check(template: &str) -> Result<(), RenderError> {
    if let Some(attribute) = ["@extern", "@embed"].into_iter().find(|attribute| template.contains(attribute)) {
        return Err(format!("its template may not use {attribute}").into());
    }
    let (mut importing, mut in_group) = (false, false);
    for token in tokens(template).0 {
        match token {
            Token::Word("import") => importing = true,
            Token::Text(path) if importing => {
                if !STANDARD.split(' ').any(|standard| standard == path) {
                    return Err(format!(
                        "its template may not import {path:?}: only the standard library, without tool"
                    )
                    .into());
                }
                importing = in_group;
            }
            Token::Symbol('(') if importing => in_group = true,
            Token::Symbol('\n' | ',') | Token::Word(_) | Token::Text(_) | Token::Comment(_) => {}
            Token::Symbol(_) => (importing, in_group) = (false, false),
        }
    }
    Ok(())
}

/// Whether the template may read the field `name` of `context`.
pub(crate) fn mentions(template: &str, name: &str) -> bool {
    let reads = |(at, _): (usize, &str)| match template[at + "context".len()..].strip_prefix('.') {
        Some(field) => field.split(|c| !in_word(c)).next() == Some(name),
        // The whole of it is passed on or indexed, unless this is prose or another word.
        None => template.split(|c| !in_word(c)).any(|word| word == name),
    };
    template.match_indices("context").any(reads)
}
