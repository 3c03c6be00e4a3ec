//! EdgeX's releases.

use std::fmt;

pub(crate) const METADATA: &str = "edgex-core-metadata";
pub(crate) const BOOTSTRAPPER: &str = "edgex-core-common-config-bootstrapper";

/// It needs PostgreSQL, an MQTT broker and core-keeper, which the catalogue lacks.
const NO_ODESSA: &str = "a PlatformAdmin cannot install odessa (EdgeX 4.0); write napa or minnesota, or install EdgeX \
    yourself and run yurt-manager iot-dock --version=odessa beside it";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum EdgexRelease {
    Hanoi,
    Ireland,
    Jakarta,
    Kamakura,
    Levski,
    Minnesota,
    Napa,
}

/// Each with its name and the start of its version number.
const RELEASES: [(EdgexRelease, &str, &str); 7] = [
    (EdgexRelease::Hanoi, "hanoi", "1.3."),
    (EdgexRelease::Ireland, "ireland", "2.0."),
    (EdgexRelease::Jakarta, "jakarta", "2.1."),
    (EdgexRelease::Kamakura, "kamakura", "2.2."),
    (EdgexRelease::Levski, "levski", "2.3."),
    (EdgexRelease::Minnesota, "minnesota", "3.0."),
    (EdgexRelease::Napa, "napa", "3.1."),
];

impl EdgexRelease {
    pub(crate) const DEFAULT: Self = Self::Napa;

    /// The error is fit to follow the name of the field.
    pub(crate) fn named(name: &str) -> Result<Self, String> {
        if name.trim().eq_ignore_ascii_case("odessa") {
            return Err(NO_ODESSA.into());
        }
        let found = RELEASES.iter().find(|(_, own, _)| *own == name).map(|(release, ..)| *release);
        found.ok_or_else(|| format!("{name:?} is not an EdgeX release; write napa or minnesota, in lower case"))
    }

    /// The release that the tag of one of EdgeX's own images names.
    pub(crate) fn of_image(image: &str) -> Option<Self> {
        let (_, tag) = image.split('@').next()?.rsplit_once(':')?;
        RELEASES.iter().find(|(.., number)| tag.starts_with(number)).map(|(release, ..)| *release)
    }

    pub(crate) fn is_in_catalogue(self) -> bool {
        self >= Self::Minnesota
    }

    /// The components that run without being asked for.
    pub(crate) fn required(self) -> impl Iterator<Item = &'static str> {
        let always = ["edgex-redis", "edgex-core-consul", METADATA, "edgex-core-command"];
        always.into_iter().chain((self >= Self::Minnesota).then_some(BOOTSTRAPPER))
    }
}

impl fmt::Display for EdgexRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        RELEASES.iter().filter(|(release, ..)| release == self).try_for_each(|(_, name, _)| f.write_str(name))
    }
}
