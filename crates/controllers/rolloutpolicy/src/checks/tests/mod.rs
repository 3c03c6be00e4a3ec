mod flags;
mod replies;
mod schedule;
mod sources;

use clap::{Args, Command, FromArgMatches};
use serde_json::{Value, json};
use yurt_rollout::{ParsedCheck, ParsedPolicy};

use super::Flags;

/// The check `errors`, with these fields in place of its own.
fn check_with(fields: &Value) -> Value {
    let mut check = json!({"name": "errors", "source": "main", "query": "errors", "poolLabel": "store", "max": 1});
    check.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    check
}

fn parsed(check: &Value) -> ParsedCheck {
    ParsedPolicy::parse(&serde_json::from_value(json!({"checks": [check]})).unwrap()).unwrap().checks.remove(0)
}

fn flags_of(arguments: &[&str]) -> Flags {
    let command = Flags::augment_args(Command::new("manager").no_binary_name(true));
    Flags::from_arg_matches(&command.get_matches_from(arguments)).unwrap()
}
