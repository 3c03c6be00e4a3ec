//! How many nodes an upgrade may disturb at once.

use std::{borrow::Cow, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

const HOW_TO_WRITE: &str = "write a whole number such as 2, or a percentage such as 10%";

/// A [`Budget`] as a user wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(untagged, expecting = "a whole number or a percentage")]
pub enum MaxUnavailable {
    Number(i64),
    Text(String),
}

impl MaxUnavailable {
    pub fn budget(&self) -> Result<Budget, &'static str> {
        match self {
            Self::Number(number) => u32::try_from(*number).map(Budget::Count).map_err(|_| HOW_TO_WRITE),
            Self::Text(text) => text.parse(),
        }
    }
}

impl From<Budget> for MaxUnavailable {
    fn from(budget: Budget) -> Self {
        match budget {
            Budget::Count(count) => Self::Number(count.into()),
            Budget::Percent(percent) => Self::Text(format!("{percent}%")),
        }
    }
}

impl JsonSchema for MaxUnavailable {
    fn schema_name() -> Cow<'static, str> {
        "MaxUnavailable".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true})
    }
}

/// A number of things, or a share of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    Count(u32),
    Percent(u32),
}

impl Budget {
    pub const DEFAULT: Self = Self::Percent(10);

    /// How many out of `total`. A share is rounded up.
    pub fn of(self, total: usize) -> usize {
        match self {
            Self::Count(count) => count as usize,
            Self::Percent(percent) => total.saturating_mul(percent as usize).div_ceil(100),
        }
    }

    pub fn is_zero(self) -> bool {
        matches!(self, Self::Count(0) | Self::Percent(0))
    }
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let budget = match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(Self::Percent),
            None => text.trim().parse().map(Self::Count),
        };
        budget.map_err(|_| HOW_TO_WRITE)
    }
}
