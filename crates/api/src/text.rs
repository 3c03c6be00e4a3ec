//! Text that others chose, on its way to an operator's terminal.

/// Whether `c` could move the cursor, start a line or reorder one.
pub fn steers_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// With a space for each character that [`steers_terminal`].
pub fn one_line(text: &str) -> String {
    text.replace(steers_terminal, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_keeps_its_letters_and_loses_what_steers() {
        assert_eq!(one_line("é\u{1b}[2J\n\u{2028}工\u{202e}\u{2066}\u{200f}٣"), "é [2J  工   ٣");
    }
}
