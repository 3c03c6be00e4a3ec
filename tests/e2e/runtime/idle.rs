//! The page `/debug/controllers`, and the testbed's barrier, which other tests trust to prove that nothing happened.

use std::time::Duration;

use serde_json::json;
use yurt_fault_proxy::{Fault, Proxy};
use yurt_testbed::{Cluster, Manager, eventually, http_get, wait_until};

use super::join;

/// Where the manager is held up for good, so that any patience gives the same answer.
const BRIEFLY: Duration = Duration::from_millis(300);

/// The pool has the node `first`, and the manager is idle.
fn behind_a_proxy() -> (Cluster, Proxy, Manager, String) {
    let cluster = Cluster::private().start();
    let proxy = Proxy::start(cluster.url(), cluster.ca(), Vec::new(), 1).unwrap();
    let setup = cluster.manager().controllers("nodepool").flags(&["--leader-elect=false"]);
    let manager = setup.server(proxy.url(), cluster.ca()).start();
    let pool = cluster.pool("site");
    join(&cluster, "first", &pool);
    manager.wait_idle();
    (cluster, proxy, manager, pool)
}

fn set_tier(cluster: &Cluster, pool: &str, tier: &str) {
    cluster.pools().patch(pool, json!({"spec": {"labels": {"tier": tier}}}));
}

/// Nothing here waits for the state that it asserts.
#[test]
fn the_barrier_outlasts_late_events_and_the_pause_between_writes() {
    let (cluster, proxy, manager, pool) = behind_a_proxy();
    proxy.inject(Fault::Lag, usize::MAX);
    for tier in ["a", "b", "c"] {
        let audit = cluster.audit();
        set_tier(&cluster, &pool, tier);
        manager.wait_idle();
        assert!(audit.writes().iter().any(|write| write.name == "first"), "{:?}", audit.writes());
        assert_eq!(cluster.nodes().get("first")["metadata"]["labels"]["tier"], tier);

        join(&cluster, "second", &pool);
        manager.wait_idle();
        assert_eq!(cluster.pools().get(&pool)["status"]["nodes"], json!(["first", "second"]));
        // A deletion leaves no newer object behind to show that a watch is late.
        cluster.nodes().delete("second");
        manager.wait_idle();
        assert_eq!(cluster.pools().get(&pool)["status"]["nodes"], json!(["first"]));
    }
    assert!(proxy.strikes() >= 3);
}

#[test]
fn the_barrier_does_not_open_while_a_write_is_in_flight_or_a_watch_is_silent() {
    let (cluster, proxy, manager, pool) = behind_a_proxy();
    proxy.hold_after(1);
    set_tier(&cluster, &pool, "a");
    wait_until("a write", || proxy.is_holding());
    let obstacle = || manager.try_wait_idle(BRIEFLY).unwrap_err();
    eventually("a busy queue", obstacle, |obstacle| obstacle.contains("is busy"));
    proxy.release();
    manager.wait_idle();

    proxy.inject(Fault::Silence, usize::MAX);
    let mut edits = 0;
    let edit = || {
        edits += 1;
        cluster.pools().patch(&pool, json!({"metadata": {"labels": {"edits": edits.to_string()}}}));
        manager.try_wait_idle(BRIEFLY).err().unwrap_or_default()
    };
    eventually("a silent watch", edit, |obstacle| obstacle.contains("of nodepools is behind"));
}

#[test]
fn the_page_names_no_object() {
    let cluster = Cluster::shared();
    let pool = cluster.pool("confidential");
    cluster.site(&pool, 1);
    cluster.pools().wait_for(&pool, |pool| pool["status"]["readyNodeNum"] == 1);
    let (code, page) = http_get(Cluster::shared_manager().metrics_port(), "/debug/controllers").unwrap();
    assert!(code == 200 && page.contains(r#""resource":"nodepools""#) && !page.contains("confidential"), "{page}");
}
