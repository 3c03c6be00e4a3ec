//! EdgeX's REST API, versions 2 and 3. EdgeX 4.0 keeps version 3.

mod command;
mod connection;
mod event;
mod metadata;
mod readings;
mod service;

pub(crate) use self::{
    command::{CommandUrls, CoreCommand, EdgexCommand, ProfileCommands},
    metadata::{CoreMetadata, EntryListing},
    readings::{MAX_COMMANDS, Readings, ReadingsDigest},
    service::ServiceAddress,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EdgexApi {
    V2,
    V3,
}

impl EdgexApi {
    pub(crate) fn of_release(release: &str) -> Result<Self, &'static str> {
        match release.trim().to_ascii_lowercase().as_str() {
            "ireland" | "jakarta" | "kamakura" | "levski" => Ok(Self::V2),
            "minnesota" | "napa" | "odessa" => Ok(Self::V3),
            _ => Err("use ireland, jakarta, kamakura, levski, minnesota, napa or odessa"),
        }
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::V2 => "v2",
            Self::V3 => "v3",
        }
    }
}

/// What core-metadata keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum EntryClass {
    Device,
    Service,
    Profile,
}

impl EntryClass {
    /// Its name in paths.
    pub(crate) fn route(self) -> &'static str {
        match self {
            Self::Device => "device",
            Self::Service => "deviceservice",
            Self::Profile => "deviceprofile",
        }
    }

    /// Its name in bodies.
    fn field(self) -> &'static str {
        match self {
            Self::Device => "device",
            Self::Service => "service",
            Self::Profile => "profile",
        }
    }
}

/// A request to EdgeX that failed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Error {
    /// Only if EdgeX itself gave it. A proxy's or a router's 404 says nothing about a device.
    pub(crate) code: Option<u16>,
    pub(crate) is_timeout: bool,
    pub(crate) message: String,
}

impl Error {
    pub(crate) fn unanswered(message: impl Into<String>) -> Self {
        Self { code: None, is_timeout: false, message: message.into() }
    }

    fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
