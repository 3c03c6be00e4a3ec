//! KubeEdge's releases.

use std::{fmt, ops::RangeInclusive};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct KubeEdgeVersion {
    pub(super) minor: u16,
    patch: u16,
}

impl KubeEdgeVersion {
    pub(super) const NEWEST: Self = Self::new(23, 1);
    pub(super) const OLDEST: Self = Self::new(8, 0);
    const SUPPORTED_MINORS: RangeInclusive<u16> = Self::OLDEST.minor..=Self::NEWEST.minor;

    const fn new(minor: u16, patch: u16) -> Self {
        Self { minor, patch }
    }

    /// The newest release that KubeEdge's compatibility table matches with Kubernetes 1.`minor`.
    pub(super) fn for_kubernetes(minor: Option<u32>) -> Self {
        match minor {
            Some(..=20) => Self::new(12, 7),
            Some(21) => Self::new(13, 5),
            Some(22 | 23) => Self::new(14, 5),
            Some(24) => Self::new(15, 4),
            Some(25) => Self::new(16, 6),
            Some(26) => Self::new(17, 5),
            Some(27) => Self::new(19, 2),
            Some(28) => Self::new(21, 2),
            Some(29) => Self::new(22, 2),
            Some(30..) | None => Self::NEWEST,
        }
    }

    pub(super) fn is_supported(self) -> bool {
        Self::SUPPORTED_MINORS.contains(&self.minor)
    }

    /// `v1.13.0`, with or without the `v`. A suffix such as `-arm64` is ignored.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let numbers = text.trim_start_matches(['v', 'V']).split(['-', '+']).next()?;
        let (minor, patch) = numbers.strip_prefix("1.")?.split_once('.')?;
        Some(Self::new(minor.parse().ok()?, patch.parse().ok()?))
    }

    /// The same, but not a pre-release: its images are not those of the release.
    pub(super) fn parse_release(text: &str) -> Option<Self> {
        let is_early = ["-alpha", "-beta", "-rc"].iter().any(|suffix| text.to_ascii_lowercase().contains(suffix));
        Self::parse(text).filter(|_| !is_early)
    }

    pub(super) fn of_image(image: &str) -> Option<Self> {
        Self::parse(image.split('@').next()?.rsplit_once(':')?.1)
    }

    /// Whether CloudCore's configuration says who writes the iptables rules.
    pub(super) fn has_iptables_modes(self) -> bool {
        self.minor >= 9
    }

    /// Whether CloudCore records the ports that iptables-manager forwards.
    pub(super) fn records_tunnel_ports(self) -> bool {
        self.minor >= 7
    }

    /// Whether `keadm join` leaves it to the cluster to run an MQTT broker on the node.
    pub(super) fn needs_broker(self) -> bool {
        self.minor >= 16
    }

    pub(super) fn cloudcore_image(self) -> String {
        format!("kubeedge/cloudcore:{self}")
    }

    /// KubeEdge has published one since v1.9. It reads the same record of ports that v1.7 writes.
    pub(super) fn iptables_image(self) -> String {
        match (self.minor, self.patch) {
            (..=7, _) => "kubeedge/iptables-manager:v1.9.2".to_owned(),
            (8, _) => "kubespheredev/iptables-manager:v1.8.2".to_owned(),
            (13, 0) => format!("kubesphere/iptables-manager:{self}"),
            _ => format!("kubeedge/iptables-manager:{self}"),
        }
    }

    pub(super) fn edgeservice_image(self) -> String {
        let image = match self.minor {
            ..=8 => "kubespheredev/edgeservice:v0.1.0",
            9..=12 => "kubesphere/edgeservice:v0.2.0",
            _ => "kubesphere/edgeservice:v0.3.0",
        };
        image.to_owned()
    }
}

impl fmt::Display for KubeEdgeVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v1.{}.{}", self.minor, self.patch)
    }
}
