//! What the manager asked of the API server, by the server's own record.

use std::{
    fmt,
    fs::File,
    io::{BufRead, BufReader, Seek, SeekFrom},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{eventually, text};

pub(crate) const POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, userGroups: ['system:serviceaccounts']}
";

/// From each launch of the API server until it was ready.
pub(crate) type Startups = Arc<Mutex<Vec<Range<Timestamp>>>>;

/// The requests of the account `yurt-manager` since some moment.
#[derive(Clone)]
pub struct Audit {
    log: PathBuf,
    offset: u64,
    /// A request is logged after its effect shows, so the log past `offset` may hold earlier ones.
    since: Timestamp,
    of_other_accounts: bool,
    startups: Startups,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Request {
    /// `get`, `list`, `watch`, `create`, `update`, `patch` or `delete`.
    pub verb: String,
    /// The plural, such as `nodes`.
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub uri: String,
    pub code: u16,
    pub message: String,
    pub received: Timestamp,
}

impl Request {
    /// Dry runs, reviews and the election Lease do not count. A write that failed does.
    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch")
            && !self.uri.contains("dryRun=")
            && !self.resource.ends_with("reviews")
            && (self.resource != "leases" || self.namespace == "kube-node-lease")
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {} ({}) -> {} {}", self.verb, self.uri, self.name, self.code, self.message)
    }
}

impl Audit {
    pub(crate) fn from_now(log: &Path, startups: Startups) -> Self {
        let offset = log.metadata().map_or(0, |file| file.len());
        Self { log: log.into(), offset, since: Timestamp::now(), of_other_accounts: false, startups }
    }

    pub fn since_boot(&self) -> Self {
        Self { offset: 0, since: Timestamp::MIN, ..self.clone() }
    }

    /// Also the requests that had begun and were not yet logged.
    pub(crate) fn with_unfinished(&self) -> Self {
        Self { since: Timestamp::MIN, ..self.clone() }
    }

    /// The same period, for the accounts named `yurt-manager-…`: upstream's, the reader's and the uninstall hook's.
    pub fn of_other_accounts(&self) -> Self {
        Self { of_other_accounts: true, ..self.clone() }
    }

    pub fn requests(&self) -> Vec<Request> {
        let Ok(mut log) = File::open(&self.log) else { return Vec::new() };
        log.seek(SeekFrom::Start(self.offset)).expect("cannot read the audit log");
        // The first and the last line may be cut.
        let events = BufReader::new(log).lines().filter_map(|line| serde_json::from_str(&line.ok()?).ok());
        events.filter_map(|event| self.parse(&event)).filter(|request| request.received >= self.since).collect()
    }

    pub fn writes(&self) -> Vec<Request> {
        self.requests().into_iter().filter(Request::is_write).collect()
    }

    /// The requests answered 403 for want of a right. A quota and a namespace that is being deleted also answer so,
    /// and so does a starting API server, which takes requests before it has read the roles.
    pub fn forbidden(&self) -> Vec<Request> {
        let startups = self.startups.lock().clone();
        let is_forbidden = |request: &Request| {
            request.code == 403
                && !request.message.contains("being terminated")
                && !request.message.contains("exceeded quota")
                && !startups.iter().any(|startup| startup.contains(&request.received))
        };
        self.requests().into_iter().filter(is_forbidden).collect()
    }

    /// Waits until nothing has been written for `quiet`. This proves less than [`crate::Manager::wait_idle`], and is
    /// for a manager that does not show what it is doing: OpenYurt's, or an older build of ours.
    #[track_caller]
    pub fn wait_quiet(&self, quiet: Duration) {
        let (mut count, mut since) = (0, Instant::now());
        // An earlier write that ends only now also shows that the manager is at work.
        let logged = self.with_unfinished();
        let last_write = || {
            // Nothing is known of the time after the log was read.
            let (looked, mut writes) = (Instant::now(), logged.writes());
            if writes.len() != count {
                (count, since) = (writes.len(), Instant::now());
            }
            (looked.saturating_duration_since(since), writes.pop())
        };
        eventually("the manager to stop writing", last_write, |(age, _)| *age >= quiet);
    }

    fn parse(&self, event: &Value) -> Option<Request> {
        let account = text(&event["user"]["username"]).rsplit(':').next()?;
        let is_wanted =
            if self.of_other_accounts { account.starts_with("yurt-manager-") } else { account == "yurt-manager" };
        let is_end_of_watch = event["verb"] == "watch" && event["stage"] == "ResponseComplete";
        if !is_wanted || is_end_of_watch {
            return None;
        }
        let [resource, subresource, namespace, name] =
            ["resource", "subresource", "namespace", "name"].map(|field| text(&event["objectRef"][field]).into());
        Some(Request {
            verb: text(&event["verb"]).into(),
            resource,
            subresource,
            namespace,
            name,
            uri: text(&event["requestURI"]).into(),
            code: event["responseStatus"]["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or_default(),
            message: text(&event["responseStatus"]["message"]).into(),
            received: text(&event["requestReceivedTimestamp"]).parse().unwrap_or_default(),
        })
    }
}
