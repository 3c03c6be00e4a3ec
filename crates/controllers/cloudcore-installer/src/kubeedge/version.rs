//! KubeEdge's releases.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version {
    pub(super) minor: u16,
    patch: u16,
}

impl Version {
    pub(super) const NEWEST: Self = Self { minor: 23, patch: 1 };
    pub(super) const SUPPORTED: [Self; 4] =
        [Self { minor: 8, patch: 2 }, Self { minor: 9, patch: 2 }, Self { minor: 13, patch: 0 }, Self::NEWEST];

    /// `v1.13.0`, with or without the `v`. A suffix such as `-arm64` is ignored.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let numbers = text.trim_start_matches(['v', 'V']).split(['-', '+']).next()?;
        let (minor, patch) = numbers.strip_prefix("1.")?.split_once('.')?;
        Some(Self { minor: minor.parse().ok()?, patch: patch.parse().ok()? })
    }

    pub(super) fn of_image(image: &str) -> Option<Self> {
        Self::parse(image.split('@').next()?.rsplit_once(':')?.1)
    }

    pub(super) fn cloudcore_image(self) -> String {
        format!("kubeedge/cloudcore:{self}")
    }

    pub(super) fn iptables_image(self) -> String {
        let publisher = match self.minor {
            ..=8 => "kubespheredev",
            13 if self.patch == 0 => "kubesphere",
            _ => "kubeedge",
        };
        format!("{publisher}/iptables-manager:{self}")
    }

    pub(super) fn edgeservice_image(self) -> &'static str {
        match self.minor {
            ..=8 => "kubespheredev/edgeservice:v0.1.0",
            9..=12 => "kubesphere/edgeservice:v0.2.0",
            _ => "kubesphere/edgeservice:v0.3.0",
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v1.{}.{}", self.minor, self.patch)
    }
}
