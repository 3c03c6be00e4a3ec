//! The process's metrics. Those that upstream's dashboards read keep controller-runtime's names.

#![expect(clippy::expect_used, reason = "names and labels are constants, and every start registers them")]

use std::sync::LazyLock;

use prometheus::{
    Gauge, GaugeVec, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    core::Collector,
};

const SECONDS: &[f64] = &[0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0];

fn register<M: Collector + Clone + 'static>(metric: prometheus::Result<M>) -> M {
    let metric = metric.expect("the metric's name and labels are valid");
    prometheus::register(Box::new(metric.clone())).expect("the metric's name is unique");
    metric
}

/// Registers a counter. Call it once for each name.
pub fn counter(name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
    register(IntCounterVec::new(Opts::new(name, help), labels))
}

/// Registers a counter without labels. Call it once for each name.
pub fn plain_counter(name: &str, help: &str) -> IntCounter {
    register(IntCounter::new(name, help))
}

/// Registers a gauge. Call it once for each name.
pub fn gauge(name: &str, help: &str, labels: &[&str]) -> IntGaugeVec {
    register(IntGaugeVec::new(Opts::new(name, help), labels))
}

/// Registers a histogram of seconds. Call it once for each name.
pub fn timer(name: &str, help: &str, labels: &[&str]) -> HistogramVec {
    register(HistogramVec::new(HistogramOpts::new(name, help).buckets(SECONDS.to_vec()), labels))
}

pub(crate) static API_REQUESTS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("rest_client_requests_total", "Requests to the API server.", &["code", "method", "host"]));
pub(crate) static WRITES: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("yurt_manager_writes_total", "Writes sent to the API server.", &["controller", "verb", "result"])
});
pub(crate) static EVENTS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("yurt_manager_events_total", "Events raised.", &["controller", "type", "reason"]));
pub(crate) static EVENTS_DROPPED: LazyLock<IntCounter> =
    LazyLock::new(|| plain_counter("yurt_manager_events_dropped_total", "Events lost to a full queue."));
pub(crate) static ELECTION_SLOW_PATH: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("leader_election_slowpath_total", "Renewals that had to read the Lease again first.", &["name"])
});

const BY_QUEUE: &[&str] = &["name", "controller"];
const BY_CONTROLLER: &[&str] = &["controller"];

/// The series of one reconciler's queue.
#[derive(Clone)]
pub(crate) struct QueueMetrics {
    pub(crate) depth: IntGauge,
    pub(crate) adds: IntCounter,
    pub(crate) retries: IntCounter,
    pub(crate) waited: Histogram,
    pub(crate) worked: Histogram,
    pub(crate) unfinished: Gauge,
    pub(crate) longest: Gauge,
}

/// The series for `labels` of a family that is registered on first use.
macro_rules! series {
    ($family:ty, $register:expr, $labels:expr) => {{
        static FAMILY: LazyLock<$family> = LazyLock::new(|| $register);
        FAMILY.with_label_values($labels)
    }};
}

impl QueueMetrics {
    pub(crate) fn new(controller: &str, reconciler: &str) -> Self {
        fn seconds(name: &str, help: &str) -> GaugeVec {
            register(GaugeVec::new(Opts::new(name, help), BY_QUEUE))
        }
        let labels = &[reconciler, controller];
        Self {
            depth: series!(IntGaugeVec, gauge("workqueue_depth", "Keys that wait for a worker.", BY_QUEUE), labels),
            adds: series!(IntCounterVec, counter("workqueue_adds_total", "Keys queued.", BY_QUEUE), labels),
            retries: series!(IntCounterVec, counter("workqueue_retries_total", "Keys retried.", BY_QUEUE), labels),
            waited: series!(
                HistogramVec,
                timer("workqueue_queue_duration_seconds", "How long a key waited for a worker.", BY_QUEUE),
                labels
            ),
            worked: series!(
                HistogramVec,
                timer("workqueue_work_duration_seconds", "How long the work on a key took.", BY_QUEUE),
                labels
            ),
            unfinished: series!(
                GaugeVec,
                seconds("workqueue_unfinished_work_seconds", "The summed age of the work in progress."),
                labels
            ),
            longest: series!(
                GaugeVec,
                seconds("workqueue_longest_running_processor_seconds", "The age of the oldest work in progress."),
                labels
            ),
        }
    }
}

/// The series of one controller, shared by its reconcilers.
pub(crate) struct ReconcileMetrics {
    controller: &'static str,
    errors: IntCounter,
    pub(crate) panics: IntCounter,
    pub(crate) duration: Histogram,
    pub(crate) active: IntGauge,
}

static RECONCILES: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("controller_runtime_reconcile_total", "Plans made and carried out.", &["controller", "result"])
});

impl ReconcileMetrics {
    /// Every series appears at once, at 0.
    pub(crate) fn new(controller: &'static str, workers: u16) -> Self {
        fn count(name: &str, help: &str) -> IntCounterVec {
            counter(&format!("controller_runtime_{name}"), help, BY_CONTROLLER)
        }
        fn level(name: &str, help: &str) -> IntGaugeVec {
            gauge(&format!("controller_runtime_{name}"), help, BY_CONTROLLER)
        }
        let labels = &[controller];
        for result in ["success", "error", "requeue", "requeue_after"] {
            RECONCILES.with_label_values(&[controller, result]);
        }
        series!(IntCounterVec, count("terminal_reconcile_errors_total", "Always 0: every error is retried."), labels);
        series!(IntGaugeVec, level("max_concurrent_reconciles", "Workers available."), labels).add(workers.into());
        Self {
            controller,
            errors: series!(IntCounterVec, count("reconcile_errors_total", "Plans that failed."), labels),
            panics: series!(IntCounterVec, count("reconcile_panics_total", "Planners that panicked."), labels),
            active: series!(IntGaugeVec, level("active_workers", "Workers that are busy."), labels),
            duration: series!(
                HistogramVec,
                timer(
                    "controller_runtime_reconcile_time_seconds",
                    "How long planning and writing took.",
                    BY_CONTROLLER
                ),
                labels
            ),
        }
    }

    pub(crate) fn count(&self, result: &str) {
        RECONCILES.with_label_values(&[self.controller, result]).inc();
        if result == "error" {
            self.errors.inc();
        }
    }
}
