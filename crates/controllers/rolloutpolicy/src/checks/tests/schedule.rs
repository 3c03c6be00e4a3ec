//! When queries are sent and what is stored, with records as the workload's planner would write them.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use yurt_api::{keys::ROLLOUT_OF, kind::CONFIG_MAP, rolloutpolicy::KIND};
use yurt_rollout::record::{CheckReadings, READINGS_KEY, ReadingVerdict};
use yurt_runtime::{ControllerRole, Declaration, EnabledController, Grant, Verb, client::ApiError};
use yurt_simulator::Simulator;

use super::{check_with, parsed};
use crate::{
    CONTROLLERS,
    checks::{
        reader::{DueCheck, DueReadings},
        reply::{self, Series},
        schedule,
    },
    reasons::READINGS_REFUSED,
};

const READINGS: &str = "shop/rolloutchecks-yurtappset-web";
const UID: &str = "00000000-0000-0000-0000-000000000007";

#[derive(Default)]
struct TestSource {
    /// The value of every pool.
    value: f64,
    /// Each as `SECOND CHECK POOLS`.
    queries: Vec<String>,
}

struct Checked {
    cluster: Simulator,
    source: Arc<Mutex<TestSource>>,
    digest: String,
}

fn second(number: i64) -> Timestamp {
    Timestamp::from_second(number).unwrap()
}

impl Checked {
    fn new() -> Self {
        let source = Arc::new(Mutex::new(TestSource::default()));
        let asked = source.clone();
        let reconciler = schedule::reconciler(move |_, DueReadings { now, checks, .. }| {
            let mut source = asked.lock();
            let readings = checks.into_iter().map(|DueCheck { check, pools, .. }| {
                source.queries.push(format!("{} {} {}", now.as_second(), check.name, pools.join(",")));
                let series = pools.iter().map(|pool| Series { pool: Some(pool.clone()), value: source.value });
                (check.digest.clone(), reply::judge(&check, &pools, now, Ok(&series.collect::<Vec<_>>())))
            });
            Ok(Arc::new(readings.collect()))
        });
        let writes = Grant::new(&[Verb::Create, Verb::Patch, Verb::Delete], CONFIG_MAP);
        let declaration = Declaration::new().reconciler(reconciler).may(writes);
        let controller =
            EnabledController { name: "checks", role: ControllerRole::Controller, workers: 1, declaration };
        Self { source, ..Self::on(Simulator::new(vec![controller], second(0))) }
    }

    fn on(cluster: Simulator) -> Self {
        let check = check_with(&json!({}));
        let mut checked = Self { cluster, source: Arc::default(), digest: parsed(&check).digest.into() };
        checked.set_checks(&json!([check]));
        checked
    }

    fn set_checks(&mut self, checks: &Value) {
        self.cluster
            .put(KIND, json!({"metadata": {"name": "careful", "namespace": "shop"}, "spec": {"checks": checks}}));
    }

    /// Each site with what the record says of its checks.
    fn set_sites(&mut self, sites: &[(&str, Value)]) {
        let group = |(site, checks): &(&str, Value)| {
            let update = json!({"content": "2", "purpose": "Wave", "phase": "Available", "since": 0, "checks": checks});
            json!({"sites": [site], "state": {"update": update}})
        };
        let owner = json!({"apiVersion": "apps.openyurt.io/v1beta1", "kind": "YurtAppSet", "name": "web", "uid": UID});
        let metadata = json!({
            "name": "rollout-yurtappset-web", "namespace": "shop",
            "labels": {ROLLOUT_OF: "YurtAppSet"}, "ownerReferences": [owner],
        });
        let data = json!({
            "rollout.json": json!({"policy": "careful"}).to_string(),
            "sites.json": json!({"serial": 1, "groups": sites.iter().map(group).collect::<Vec<_>>()}).to_string(),
        });
        self.cluster.put(CONFIG_MAP, json!({"metadata": metadata, "data": data}));
    }

    /// Returns the queries since the last call.
    fn run_until(&mut self, end: u64) -> Vec<String> {
        self.cluster.advance(Duration::from_secs(end - self.cluster.now().as_second().unsigned_abs())).unwrap();
        std::mem::take(&mut self.source.lock().queries)
    }

    fn readings(&self) -> CheckReadings {
        let text = self.cluster.get(CONFIG_MAP, READINGS).unwrap()["data"][READINGS_KEY].as_str();
        serde_json::from_str(text.unwrap()).unwrap()
    }

    /// The second of the pool's latest reading, and whether it passed.
    fn latest(&self, pool: &str) -> (i64, bool) {
        let readings = self.readings();
        let (at, verdict) = readings.latest(&self.digest, pool).unwrap();
        (at.as_second(), verdict == ReadingVerdict::Passed)
    }

    fn counted(&self, failure: i64) -> Value {
        json!({"readyAt": second(-1), "results": {&self.digest: {"failures": 1, "lastFailure": second(failure)}}})
    }
}

fn ready(at: i64) -> Value {
    json!({"readyAt": second(at)})
}

#[test]
fn one_query_an_interval_judges_every_pool_and_nothing_happens_without_one() {
    let mut web = Checked::new();
    web.set_sites(&[("a", Value::Null), ("b", json!({}))]);
    assert!(web.cluster.advance(Duration::from_secs(100)).unwrap().is_empty());
    web.set_sites(&[("a", ready(99)), ("b", ready(99)), ("offline", json!({}))]);
    assert_eq!(web.run_until(170), ["100 errors a,b", "160 errors a,b"]);
    let metadata = &web.cluster.get(CONFIG_MAP, READINGS).unwrap()["metadata"];
    assert_eq!([&metadata["labels"][ROLLOUT_OF], &metadata["ownerReferences"][0]["uid"]], ["YurtAppSet", UID]);

    web.cluster.restart();
    assert_eq!(web.run_until(230), ["220 errors a,b"], "a restart keeps the schedule");
    web.set_sites(&[("a", json!({}))]);
    assert_eq!(web.run_until(999), [""; 0]);
    assert_eq!(web.cluster.get(CONFIG_MAP, READINGS), None);
}

#[test]
fn a_site_that_turns_ready_is_read_soon_but_not_at_any_rate() {
    let mut web = Checked::new();
    web.set_sites(&[("a", ready(-1))]);
    assert_eq!(web.run_until(3), ["0 errors a"]);
    web.set_sites(&[("a", ready(-1)), ("b", ready(2))]);
    assert_eq!(web.run_until(40), ["10 errors a,b"]);
    web.set_sites(&[("a", ready(39)), ("b", ready(2))]);
    assert_eq!(web.run_until(100), ["40 errors a,b", "100 errors a,b"]);
}

#[test]
fn a_failed_reading_stays_until_the_planner_has_counted_it() {
    let mut web = Checked::new();
    web.source.lock().value = 2.0;
    web.set_sites(&[("a", ready(-1)), ("b", ready(-1)), ("c", ready(-1))]);
    web.run_until(1);
    web.source.lock().value = 0.0;
    web.set_sites(&[("a", ready(-1)), ("b", web.counted(0)), ("c", ready(1))]);
    web.run_until(200);
    assert_eq!(["a", "b", "c"].map(|pool| web.latest(pool)), [(0, false), (190, true), (190, true)]);
    web.set_sites(&[("a", web.counted(0))]);
    web.run_until(250);
    assert_eq!(web.latest("a"), (250, true));
}

#[test]
fn readings_for_the_sake_of_other_sites_do_not_use_up_a_failure_limit() {
    let mut web = Checked::new();
    web.source.lock().value = 2.0;
    web.set_sites(&[("a", ready(-1))]);
    web.run_until(20);
    web.set_sites(&[("a", web.counted(0)), ("b", ready(19))]);
    web.run_until(21);
    assert_eq!(["a", "b"].map(|pool| web.latest(pool)), [(0, false), (20, false)]);
    web.run_until(80);
    assert_eq!(web.latest("a"), (80, false));
}

#[test]
fn nodes_are_judged_by_their_pool_and_each_check_keeps_its_own_interval() {
    let mut web = Checked::new();
    let wave = check_with(&json!({"name": "wave", "poolLabel": "", "interval": "45s"}));
    web.set_checks(&json!([check_with(&json!({})), wave]));
    let node = |pool| json!({"readyAt": second(-1), "pool": pool});
    web.set_sites(&[("n1", node("a")), ("n2", node("a")), ("n3", node(""))]);
    assert_eq!(web.run_until(60), ["0 errors a", "0 wave ,a", "45 wave ,a", "60 errors a"]);

    web.set_checks(&json!([check_with(&json!({"max": 5}))]));
    assert_eq!(web.run_until(61), ["60 errors a"], "an edited check starts afresh");
    assert_eq!(web.readings().checks.len(), 1);
    web.cluster.delete(KIND, "shop/careful");
    assert_eq!((web.run_until(500).len(), web.readings().checks.len()), (0, 1));
    web.set_checks(&json!([]));
    web.run_until(501);
    assert_eq!(web.cluster.get(CONFIG_MAP, READINGS), None);
}

#[test]
fn a_refused_config_map_is_reported_on_the_workload() {
    let mut web = Checked::new();
    web.cluster.refuse(|_| Some(ApiError::new(403, "exceeded quota")));
    web.set_sites(&[("a", ready(-1))]);
    web.cluster.settle_despite_failures().unwrap();
    let warning = web.cluster.warnings().remove(0);
    assert_eq!((warning.reason, warning.subject.key.as_str()), (READINGS_REFUSED, "shop/web"));
    assert!(warning.message.ends_with("exceeded quota"));
}

#[test]
fn a_simulation_takes_no_reading() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let _as_in_a_command = runtime.enter();
    let mut web = Checked::on(Simulator::with_flags(CONTROLLERS, &[]).unwrap());
    web.set_sites(&[("a", ready(-1))]);
    web.cluster.advance(Duration::from_secs(100)).unwrap();
    // A reading of this unknown source would have been stored, as no data.
    assert_eq!(web.cluster.get(CONFIG_MAP, READINGS), None);
}
