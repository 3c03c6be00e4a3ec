//! Rewrites what KubeVela's templates mean but today's `cue` would reject or leave out.
//!
//! KubeVela 1.10 embeds CUE 0.9, and reads a template's values without exporting them.

use std::ops::Range;

use super::scan::{self, Token};

/// The only field of a list's last item, if that item stands for `...X`: every further item of the object's list.
pub(super) const EACH: &str = "...";
/// In tokens. A path is copied, and paths may nest.
const MAX_PATH: usize = 32;
const KEYWORDS: [&str; 4] = ["for", "in", "if", "let"];
const SCALAR_TYPES: [&str; 7] = ["_", "bool", "bytes", "float", "int", "number", "string"];

pub(super) fn translate(template: &str) -> String {
    let (tokens, spans) = scan::tokens(template);
    let mut source =
        TemplateEditor { text: template, partners: partners(&tokens), tokens: &tokens, spans, edits: Vec::new() };
    scan::walk(&tokens, |index, trail| {
        source.add_lists(index);
        match trail {
            ["outputs"] => source.skip_absent(index),
            ["patch" | "patchOutputs", inner @ ..]
                if !inner.last().is_some_and(|label| label.starts_with(['_', '#'])) =>
            {
                source.keep_open_list(index);
            }
            _ => {}
        }
    });
    source.edited()
}

/// For each bracket, the index of the other of its pair.
fn partners(tokens: &[Token<'_>]) -> Vec<Option<usize>> {
    let (mut partners, mut open) = (vec![None; tokens.len()], Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        match token {
            Token::Symbol('{' | '[' | '(') => open.push(index),
            Token::Symbol('}' | ']' | ')') => {
                if let Some(opener) = open.pop() {
                    (partners[opener], partners[index]) = (Some(index), Some(opener));
                }
            }
            _ => {}
        }
    }
    partners
}

struct TemplateEditor<'s> {
    text: &'s str,
    tokens: &'s [Token<'s>],
    spans: Vec<Range<usize>>,
    partners: Vec<Option<usize>>,
    edits: Vec<(Range<usize>, String)>,
}

impl TemplateEditor<'_> {
    /// `a + b` joined two lists until CUE 0.11.
    fn add_lists(&mut self, start: usize) {
        let before = self.tokens[..start].last();
        if before.is_some_and(|before| ends_operand(*before) || matches!(before, Token::Symbol('.')))
            || self.operand(start).is_none()
            || matches!(
                self.tokens[..start].iter().rfind(|token| !is_blank(**token)),
                Some(Token::Symbol('+' | '-' | '*' | '/'))
            )
        {
            return;
        }
        let (mut operands, mut at) = (Vec::new(), start);
        loop {
            let Some(end) = self.operand(at) else { return };
            operands.push(at..end);
            match self.tokens.get(end) {
                Some(Token::Symbol('+')) => at = self.skip_blanks(end + 1),
                Some(Token::Symbol('-' | '*' | '/')) => return,
                _ => break,
            }
        }
        let is_scalar = |operand: &Range<usize>| match self.tokens[operand.start] {
            Token::Word(word) => word.starts_with(|first: char| first.is_ascii_digit()),
            token => matches!(token, Token::Text(_)),
        };
        let [earlier @ .., last] = operands.as_slice() else { return };
        if earlier.is_empty() || operands.iter().any(is_scalar) {
            return;
        }
        let is_list = |operand: &Range<usize>| {
            self.tokens[operand.start] == Token::Symbol('[') && self.partners[operand.start] == Some(operand.end - 1)
        };
        let (opening, closing) = if operands.iter().any(is_list) {
            ("[for list_ in [", "] for item_ in list_ {item_}]".to_owned())
        } else {
            // Only cue can tell whether these are lists.
            let sum: Vec<String> = (0..operands.len()).map(|index| format!("terms_[{index}]")).collect();
            let joined = "if (terms_[0] & [...]) != _|_ {[for list_ in terms_ for item_ in list_ {item_}]}";
            let added = format!("if (terms_[0] & [...]) == _|_ {{{}}}", sum.join(" + "));
            ("[for terms_ in [[", format!("]] {{{joined}, {added}}}][0]"))
        };
        self.insert(self.spans[start].start, opening);
        self.edits.extend(earlier.iter().map(|operand| (self.spans[operand.end].clone(), ",".to_owned())));
        self.insert(self.spans[last.end - 1].end, &closing);
    }

    /// Among `outputs`, KubeVela skips a `for` or `if` that reads a field which is not there.
    fn skip_absent(&mut self, keyword: usize) {
        if !matches!(self.tokens[keyword], Token::Word("for" | "if")) || scan::field(&self.tokens[keyword..]).is_some()
        {
            return;
        }
        let ends = |token: &Token<'_>| matches!(token, Token::Symbol('{' | '\n') | Token::Word("for" | "if" | "let"));
        let clause =
            keyword + 1..keyword + 1 + self.tokens[keyword + 1..].iter().take_while(|token| !ends(token)).count();
        // A clause that mentions `_|_` asks for itself what is there.
        let asks = self.tokens[clause.clone()].windows(2).any(|pair| pair == [Token::Word("_"), Token::Symbol('|')]);
        if asks || matches!(self.tokens[..keyword], [.., Token::Symbol('.')]) {
            return;
        }
        for start in clause.filter(|at| self.tokens[at - 1] != Token::Symbol('.')).collect::<Vec<_>>() {
            let Some(path) = self.operand(start).map(|end| start..end) else { continue };
            let is_path = |token: &Token<'_>| !matches!(token, Token::Symbol('(' | '{' | '+'));
            let is_named = matches!(self.tokens[start], Token::Word(_)) && self.tokens[start - 1] != Token::Symbol('[');
            if is_named && (2..=MAX_PATH).contains(&path.len()) && self.tokens[path.clone()].iter().all(is_path) {
                let path = &self.text[self.spans[start].start..self.spans[path.end - 1].end];
                self.insert(self.spans[keyword].start, &format!("if {path} != _|_ "));
            }
        }
    }

    /// In a patch, `[...X]` gives `X` to every item of the object's list. An export would lose it.
    fn keep_open_list(&mut self, dots: usize) {
        let [Token::Symbol('.'), Token::Symbol('.'), Token::Symbol('.'), first, ..] = self.tokens[dots..] else {
            return;
        };
        let is_struct = match first {
            Token::Word(word) => !SCALAR_TYPES.contains(&word),
            token => token == Token::Symbol('{'),
        };
        let Some(end) = self.operand(dots + 3).filter(|_| is_struct) else { return };
        let closer = self.skip_blanks(end + usize::from(self.tokens.get(end) == Some(&Token::Symbol(','))));
        let Some(&Some(opener)) = self.partners.get(closer).filter(|_| self.tokens[closer] == Token::Symbol(']'))
        else {
            return;
        };
        // Beside `&` or `|` it is the type of another list.
        let is_whole_value = matches!(self.tokens[..opener], [.., Token::Symbol(':')])
            && !matches!(self.tokens.get(closer + 1), Some(Token::Symbol('&' | '|' | '+')));
        if is_whole_value {
            self.edits.push((self.spans[dots].start..self.spans[dots + 2].end, format!("{{{EACH:?}: ")));
            self.insert(self.spans[end - 1].end, "}");
        }
    }

    /// Where the name, literal or bracket at `start` ends, with its selectors, indexes and arguments.
    fn operand(&self, start: usize) -> Option<usize> {
        let mut end = match *self.tokens.get(start)? {
            Token::Symbol('{' | '[' | '(') => self.partners[start]? + 1,
            token @ (Token::Word(_) | Token::Text(_)) if ends_operand(token) => start + 1,
            _ => return None,
        };
        loop {
            end = match self.tokens[end..] {
                [Token::Symbol('.'), Token::Word(_) | Token::Text(_), ..] => end + 2,
                [Token::Symbol('[' | '('), ..] => self.partners[end]? + 1,
                _ => return Some(end),
            };
        }
    }

    fn skip_blanks(&self, start: usize) -> usize {
        start + self.tokens[start..].iter().take_while(|token| is_blank(**token)).count()
    }

    fn insert(&mut self, at: usize, text: &str) {
        self.edits.push((at..at, text.to_owned()));
    }

    fn edited(mut self) -> String {
        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut edited, mut done) = (String::new(), 0);
        for (range, text) in &self.edits {
            edited.extend([self.text.get(done..range.start).unwrap_or_default(), text]);
            done = done.max(range.end);
        }
        edited + &self.text[done..]
    }
}

fn is_blank(token: Token<'_>) -> bool {
    matches!(token, Token::Symbol('\n') | Token::Comment(_))
}

fn ends_operand(token: Token<'_>) -> bool {
    match token {
        Token::Word(word) => !KEYWORDS.contains(&word),
        Token::Text(_) | Token::Symbol('}' | ']' | ')') => true,
        Token::Comment(_) | Token::Symbol(_) => false,
    }
}
