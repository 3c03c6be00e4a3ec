//! Why an image has not arrived, in our own words. A runtime's message changes with each try, and may hold a signed URL.

/// How much of an image's name a message repeats.
const MAX_IMAGE: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PullProblem {
    InvalidName,
    NotOnNode,
    NotFound,
    WrongPlatform,
    Denied,
    UntrustedRegistry,
    BadSignature,
    UnknownHost,
    Unreachable,
    RegistryBusy,
    DiskFull,
    Unexplained,
}

/// What container runtimes say, in lower case. The first that matches counts, so what may pass comes first.
const PHRASES: [(PullProblem, &[&str]); 8] = [
    (PullProblem::DiskFull, &["no space left on device"]),
    (PullProblem::UnknownHost, &["no such host"]),
    (
        PullProblem::Unreachable,
        &[
            " timeout",
            "timed out",
            "deadline exceeded",
            "context canceled",
            "connection refused",
            "connection reset",
            "is unreachable",
            "no route to host",
            "server misbehaving",
            "name resolution",
            " eof",
        ],
    ),
    (
        PullProblem::RegistryBusy,
        &["too many requests", "toomanyrequests", "qps exceeded", "server error", "bad gateway", "service unavailable"],
    ),
    (PullProblem::UntrustedRegistry, &["x509: ", "http response to https client"]),
    (PullProblem::WrongPlatform, &["no match for platform", "no matching manifest", "no image found in "]),
    (
        PullProblem::Denied,
        &[" unauthorized", " forbidden", " denied", "authorization failed", "authentication required", "no basic auth"],
    ),
    (PullProblem::NotFound, &["not found", "manifest unknown", "name unknown"]),
];

impl PullProblem {
    /// From the reason and message of a container that waits. `None` while nothing is wrong.
    pub(crate) fn of(reason: &str, message: &str) -> Option<Self> {
        match reason {
            "" | "ContainerCreating" | "PodInitializing" => None,
            "InvalidImageName" => Some(Self::InvalidName),
            "ErrImageNeverPull" => Some(Self::NotOnNode),
            "SignatureValidationFailed" => Some(Self::BadSignature),
            "RegistryUnavailable" => Some(Self::Unreachable),
            "ErrImagePull" | "ImagePullBackOff" => {
                let message = format!(" {}", message.to_lowercase());
                let known = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|phrase| message.contains(phrase)));
                Some(known.map_or(Self::Unexplained, |(problem, _)| *problem))
            }
            _ => Some(Self::Unexplained),
        }
    }

    /// Trying again will not help until someone acts.
    pub(crate) fn lasts(self) -> bool {
        !matches!(self, Self::UnknownHost | Self::Unreachable | Self::RegistryBusy | Self::DiskFull | Self::Unexplained)
    }

    pub(crate) fn explain(self, image: &str, node: &str, pod: &str) -> String {
        let cause = match self {
            Self::InvalidName => "that is not a valid name; correct it",
            Self::NotOnNode => "its imagePullPolicy is Never; load it onto the node",
            Self::NotFound => "it was not found in the registry; correct its name or tag, or push it",
            Self::WrongPlatform => "it was not built for the node's platform",
            Self::Denied => "the registry denied access; check its name and the pull secrets",
            Self::UntrustedRegistry => "the registry has no certificate that the node trusts",
            Self::BadSignature => "its signature was rejected",
            Self::UnknownHost => "the registry's name does not resolve",
            Self::Unreachable => "the connection to the registry failed or timed out",
            Self::RegistryBusy => "the registry is overloaded or limits its rate",
            Self::DiskFull => "the node's disk is full",
            Self::Unexplained => &format!("the Events of pod {pod} say why"),
        };
        format!("node {node} cannot pull {}: {cause}", &image[..image.floor_char_boundary(MAX_IMAGE)])
    }
}

#[cfg(test)]
mod tests {
    use super::{PullProblem::*, *};

    #[test]
    fn what_needs_a_person_is_told_from_what_may_pass() {
        for (message, expected, lasts) in [
            (
                r#"rpc error: code = NotFound desc = failed to resolve reference "r/a:2": r/a:2: not found"#,
                NotFound,
                true,
            ),
            ("reading manifest 2 in r/a: manifest unknown", NotFound, true),
            ("pull access denied, repository does not exist or may require authorization", Denied, true),
            ("failed to fetch anonymous token: unexpected status: 401 Unauthorized", Denied, true),
            ("unauthorized: authentication required", Denied, true),
            ("no match for platform in manifest: not found", WrongPlatform, true),
            ("x509: certificate signed by unknown authority", UntrustedRegistry, true),
            (r#"failed to authorize: Get "https://r/token": dial tcp 192.0.2.9:443: i/o timeout"#, Unreachable, false),
            ("failed to copy: unexpected EOF", Unreachable, false),
            ("dial tcp: lookup r: no such host", UnknownHost, false),
            ("429 Too Many Requests - Server message: toomanyrequests", RegistryBusy, false),
            (r#"Back-off pulling image "r/denied:timeout""#, Unexplained, false),
        ] {
            let problem = PullProblem::of("ErrImagePull", message).unwrap();
            assert_eq!((problem, problem.lasts()), (expected, lasts), "{message}");
        }
    }

    #[test]
    fn a_long_name_is_cut() {
        assert!(InvalidName.explain(&"é".repeat(5000), "n", "p").len() < 250);
    }
}
