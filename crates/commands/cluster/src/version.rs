//! Versions, compared as numbers.

use std::{fmt, str::FromStr};

use anyhow::{Error, Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u16,
    pub minor: u16,
    pub patch: u16,
}

impl Version {
    pub const fn new(major: u16, minor: u16, patch: u16) -> Self {
        Self { major, minor, patch }
    }

    /// Reads what a program says of itself, which may end in `rc1` or `+build`.
    pub(crate) fn reported(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches('v');
        text.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.trim_end_matches('.').parse().ok()
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts: Result<Vec<u16>, _> =
            text.trim().trim_start_matches(['v', 'V']).split('.').map(str::parse).collect();
        let Ok(&[major, minor, patch]) = parts.as_deref() else {
            bail!("{text:?} is not a version of three numbers, such as 1.34.3");
        };
        Ok(Self { major, minor, patch })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
