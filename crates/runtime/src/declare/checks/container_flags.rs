//! The flags that a container gives a program, in any form that Go's flag packages accept.

use serde::Deserialize;

/// Each flag is joined to its value by `=`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContainerFlags(Vec<String>);

/// The command line in a container's spec.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ContainerCommand {
    pub command: Vec<String>,
    pub args: Vec<String>,
}

impl ContainerCommand {
    /// `None` unless the container runs `program` itself.
    pub fn flags_of(&self, program: &str) -> Option<ContainerFlags> {
        if self.command.first().is_some_and(|first| !first.ends_with(program)) {
            return None;
        }
        let mut words = self.command.iter().skip(1).chain(&self.args).peekable();
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            // A list of controllers may itself begin with a dash.
            let is_value = |next: &&String| !next.is_empty() && (!next.starts_with('-') || word == "--controllers");
            let value = if word.starts_with('-') && !word.contains('=') { words.next_if(is_value) } else { None };
            flags.push(value.map_or_else(|| word.clone(), |value| format!("{word}={value}")));
        }
        Some(ContainerFlags(flags))
    }
}

impl ContainerFlags {
    pub fn all(&self) -> &[String] {
        &self.0
    }

    /// The values of every `--name`, in order.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(move |flag| flag.strip_prefix("--")?.strip_prefix(name)?.strip_prefix('='))
    }

    /// The items of every `--controllers`.
    pub fn controllers(&self) -> Vec<&str> {
        let items = self.values("controllers").flat_map(|list| list.split(',')).map(str::trim);
        items.filter(|item| !item.is_empty()).collect()
    }

    /// Whether `--controllers` switches on the controller with these `names`. `None` if the flag is absent.
    pub fn switch_on(&self, names: &[&str]) -> Option<bool> {
        let list = self.controllers();
        let first_mention = list.iter().find(|item| names.contains(&item.trim_start_matches('-')));
        (!list.is_empty()).then(|| first_mention.map_or(list.contains(&"*"), |item| !item.starts_with('-')))
    }
}
