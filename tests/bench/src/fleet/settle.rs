//! When a manager has caught up, judged for both by the audit log and by metrics that they share.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{BufRead, BufReader, Seek, SeekFrom},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use yurt_testbed::{Cluster, Manager};

use super::Flags;

const PATIENCE: Duration = Duration::from_mins(10);
const SETS: &str = "yurt-app-set-controller";

/// The managers' requests for all pods, from now on. It reads each line of the log once, so it can be asked often.
pub(super) struct PodRequests {
    log: BufReader<File>,
    line: String,
}

impl PodRequests {
    pub(super) fn from_now(cluster: &Cluster) -> Result<Self> {
        let mut log = BufReader::new(File::open(cluster.folder().join("audit.jsonl"))?);
        log.seek(SeekFrom::End(0))?;
        Ok(Self { log, line: String::new() })
    }

    /// A watch begins once the list before it has been read.
    pub(super) fn wait_watch(&mut self, manager: &Manager) -> Result<()> {
        self.wait(manager, &["\"stage\":\"ResponseStarted\"", "\"verb\":\"watch\"", "\"code\":200"])
    }

    pub(super) fn wait_refusal(&mut self, manager: &Manager) -> Result<()> {
        self.wait(manager, &["\"code\":403"])
    }

    fn wait(&mut self, manager: &Manager, parts: &[&str]) -> Result<()> {
        let start = Instant::now();
        loop {
            self.log.read_line(&mut self.line)?;
            if self.line.ends_with('\n') {
                let line = std::mem::take(&mut self.line);
                if line.contains("\"requestURI\":\"/api/v1/pods?") && parts.iter().all(|part| line.contains(part)) {
                    return Ok(());
                }
            } else {
                manager.assert_running();
                ensure!(start.elapsed() < PATIENCE, "no request for pods with {parts:?}");
                sleep(Duration::from_millis(20));
            }
        }
    }
}

/// Until it has looked at every pool and set, and each queue has been empty once. The sets' queue is left out, because
/// upstream's never empties.
pub(super) fn wait_drained(manager: &Manager, flags: &Flags) -> Result<()> {
    let (start, mut busy) = (Instant::now(), None::<BTreeSet<String>>);
    loop {
        let metrics = manager.metrics();
        let series = |family: &'static str| {
            let lines = metrics.lines().filter_map(move |line| line.strip_prefix(family)?.rsplit_once(' '));
            lines.map(|(labels, value)| (labels, value.parse::<f64>().unwrap_or_default()))
        };
        let reconciles = |controller: &str| -> f64 {
            let own = series("controller_runtime_reconcile_total{").filter(|(labels, _)| labels.contains(controller));
            own.map(|(_, count)| count).sum()
        };
        if reconciles("\"nodepool-controller\"") >= flags.pools.into() && reconciles(SETS) >= flags.sets.into() {
            let queued = series("workqueue_depth{").filter(|(labels, depth)| *depth > 0.0 && !labels.contains(SETS));
            let queued: BTreeSet<_> = queued.map(|(labels, _)| labels.to_owned()).collect();
            let busy = busy.get_or_insert_with(|| queued.clone());
            busy.retain(|queue| queued.contains(queue));
            if busy.is_empty() {
                return Ok(());
            }
        }
        manager.assert_running();
        ensure!(start.elapsed() < PATIENCE, "the manager never settled; busy queues: {busy:?}");
        sleep(Duration::from_millis(200));
    }
}
