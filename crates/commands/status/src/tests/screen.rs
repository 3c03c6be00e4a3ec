use serde_json::json;
use yurt_api::{condition::Condition, kind, rolloutpolicy};
use yurt_runtime::CacheOutage;

use super::{object, pool};
use crate::{
    Report, Screen,
    explanation::Explanation,
    items::workloads::{self, AppSet},
    leader::Leader,
    report::{Gap, Item},
};

fn report(mut items: Vec<Item>) -> Report {
    items.sort_by_key(|item| item.health);
    Report { items, taken_at: "2030-01-01T11:30:00Z".parse().unwrap(), ..Report::default() }
}

fn rolling(updated: i32, updating: i32, waiting: i32) -> Item {
    let metadata = json!({"namespace": "shop", "name": "web", "annotations": {rolloutpolicy::POLICY: "careful"}});
    let set = json!({"metadata": metadata, "status": {"totalWorkloads": 10, "readyWorkloads": 8}});
    let status = json!({
        "state": "Progressing", "wave": "stores", "message": "waiting for b",
        "updated": updated, "updating": updating, "waiting": waiting,
    });
    workloads::item::<AppSet>(
        &object(&set),
        serde_json::from_value(json!({"policy": "careful", "status": status})).ok(),
    )
}

#[test]
fn the_section_with_the_worst_trouble_comes_first() {
    let items = vec![rolling(3, 2, 5), pool("lab", &json!([]), &["True"]), pool("mine", &json!([]), &["Unknown"])];
    let expected = "\
POOLS (2)  STATE    READY  AUTONOMY  DARK SINCE              WHY
mine       offline  0/1    none      2030-01-01 08:00Z (3h)  every node is silent
lab        healthy  1/1    none

WORKLOADS (1)        STATE    READY       UPDATED          ROLLOUT                WHY
yurtappset/shop/web  waiting  8/10 pools  ███▒▒░░░░░ 3/10  Progressing at stores  waiting for b
";
    assert_eq!(Screen::default().draw(&report(items)), expected);
}

#[test]
fn a_thousand_pools_fit_one_screen_and_the_troubled_ones_are_on_it() {
    let ready = |index| match index {
        999 => "False",
        980..999 => "Unknown",
        _ => "True",
    };
    let report = report((0..1000).map(|index| pool(&format!("site-{index}"), &json!([]), &[ready(index)])).collect());
    let screen = Screen::default().draw(&report);
    let lines: Vec<_> = screen.lines().collect();
    assert_eq!(lines.len(), 10, "{screen}");
    assert!(lines[0].starts_with("POOLS (1000)") && lines[1].starts_with("site-999"), "{screen}");
    assert_eq!(lines[9], "… and 12 offline, 980 healthy; --all shows them");
    assert_eq!(Screen { all: true, ..Screen::default() }.draw(&report).lines().count(), 1001);
}

#[test]
fn a_bar_is_full_only_when_all_is_done_and_empty_only_when_nothing_is() {
    for (item, bar) in [
        (rolling(999, 0, 1), "█████████░ 999/1000"),
        (rolling(1, 1, 998), "█▒░░░░░░░░ 1/1000"),
        (rolling(4, 0, 0), "██████████ 4/4"),
        (rolling(-1, 0, 2), "░░░░░░░░░░ 0/2"),
    ] {
        let screen = Screen::default().draw(&report(vec![item]));
        assert!(screen.contains(bar), "{screen}");
    }
}

#[test]
fn a_long_message_is_cut_to_the_terminal() {
    let invalid =
        json!([{"type": "AttributesValid", "status": "False", "reason": "Invalid", "message": "é".repeat(500)}]);
    let screen = Screen { width: Some(80), ..Screen::default() }.draw(&report(vec![pool("p", &invalid, &["True"])]));
    assert_eq!(screen.lines().map(|line| line.chars().count()).max(), Some(80), "{screen}");
}

#[test]
fn text_from_the_cluster_never_becomes_a_control_code() {
    let nasty = "a\u{1b}[2J\u{9b}31m\r\n\u{7}\u{7f}\u{202e}z";
    let invalid = json!([{"type": nasty, "status": "False", "reason": nasty, "message": nasty}]);
    let mut report = report(vec![pool(nasty, &invalid, &["True"]), pool(nasty, &invalid, &["False"])]);
    report.leader = Some(Leader::Leading { holder: nasty.into() });
    report.gaps.push(Gap::new(kind::NODE, CacheOutage::Failed(nasty.into())));
    let (waits, conditions) = (vec![nasty.into()], vec![Condition::new_untyped(nasty, true, nasty, nasty)]);
    report.explanation = Some(Explanation { waits, conditions, ..Explanation::default() });

    let screen = Screen::default().draw(&report);
    assert!(screen.contains(r"a\u{1b}[2J\u{9b}31m\r\n\u{7}\u{7f}\u{202e}z"), "{screen}");
    for output in [screen, report.to_value().to_string()] {
        assert!(output.chars().all(|c| c == '\n' || c == ' ' || c.is_ascii_graphic()), "{output:?}");
        assert!(output.lines().all(|line| !line.starts_with(r"\u{7}")), "{output}");
    }
    assert!(Screen { colour: true, ..Screen::default() }.draw(&report).contains("\u{1b}[31m"));
}

#[test]
fn what_could_not_be_read_is_never_called_empty() {
    let mut report = report(Vec::new());
    assert_eq!(Screen::default().draw(&report), "Nothing to show\n");
    report.gaps.push(Gap::new(kind::NODE, CacheOutage::Forbidden));
    assert_eq!(Screen::default().draw(&report), "Not shown: you may not list and watch nodes\n");
}

#[test]
fn the_json_keeps_its_fields() {
    let mut report = report(vec![pool("mine", &json!([]), &["Unknown"]), rolling(3, 2, 5)]);
    report.gaps.push(Gap::new(kind::NODE, CacheOutage::Stale));
    let rollout = json!({
        "policy": "careful", "state": "Progressing", "wave": "stores", "reason": "", "message": "waiting for b",
        "kind": "", "name": "", "revision": "", "lastGoodRevision": "",
        "updated": 3, "updating": 2, "waiting": 5, "offline": 0, "failed": 0, "drifted": 0,
    });
    let expected = json!({
        "leader": null,
        "gaps": [{"reason": "Stale", "resource": "nodes", "message": "the watch of nodes is down"}],
        "items": [
            {
                "kind": "NodePool", "name": "mine", "health": "Offline", "message": "every node is silent",
                "nodes": 1, "readyNodes": 0, "darkSince": "2030-01-01T08:00:00Z", "siteAutonomy": false, "autonomousNodes": 0,
            },
            {
                "kind": "YurtAppSet", "namespace": "shop", "name": "web", "health": "Waiting", "message": "waiting for b",
                "unit": "pools", "total": 10, "ready": 8, "updated": 0, "rollout": rollout,
            },
        ],
    });
    assert_eq!(report.to_value(), expected);
}
