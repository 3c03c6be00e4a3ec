mod help;
mod manager_flags;
mod plugin;
mod typos;

use std::ffi::OsString;

/// Splits at spaces. `''` stands for an empty argument.
fn arguments(line: &str) -> Vec<OsString> {
    line.split_whitespace().map(|word| word.replace("''", "").into()).collect()
}
