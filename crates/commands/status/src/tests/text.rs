use serde_json::json;
use yurt_api::{condition::Condition, kind};
use yurt_runtime::{
    CacheOutage,
    status_rows::{DetailTable, Health, StatusRow},
};

use super::{pool, workload};
use crate::{StatusPrinter, StatusReport, explanation::Explanation, leader::LeaderState, report::ReportGap};

fn report(mut items: Vec<StatusRow>) -> StatusReport {
    items.sort_by_key(|row| row.health);
    StatusReport { items, taken_at: "2030-01-01T11:30:00Z".parse().unwrap(), ..StatusReport::default() }
}

fn rolling() -> StatusRow {
    let mut row = workload();
    row.add_problem(Health::Waiting, "waiting for b");
    row
}

#[test]
fn the_section_with_the_worst_trouble_comes_first() {
    let items = vec![rolling(), pool("lab", Health::Healthy), pool("mine", Health::Offline)];
    let expected = "\
POOLS (2)  STATE    READY  WHY
mine       offline  1/1    trouble
lab        healthy  1/1

WORKLOADS (1)        STATE    READY       WHY
yurtappset/shop/web  waiting  8/10 pools  waiting for b
";
    assert_eq!(StatusPrinter::default().draw(&report(items)), expected);
}

#[test]
fn a_thousand_pools_fit_one_screen_and_the_troubled_ones_are_on_it() {
    let health = |index| match index {
        999 => Health::Failing,
        980..999 => Health::Offline,
        _ => Health::Healthy,
    };
    let report = report((0..1000).map(|index| pool(&format!("site-{index}"), health(index))).collect());
    let screen = StatusPrinter::default().draw(&report);
    let lines: Vec<_> = screen.lines().collect();
    assert_eq!(lines.len(), 10, "{screen}");
    assert!(lines[0].starts_with("POOLS (1000)") && lines[1].starts_with("site-999"), "{screen}");
    assert_eq!(lines[9], "… and 12 offline, 980 healthy; --all shows them");
    assert_eq!(StatusPrinter { all: true, ..StatusPrinter::default() }.draw(&report).lines().count(), 1001);
}

#[test]
fn a_detail_table_is_shown_only_for_the_object_that_was_asked_about() {
    let details = Some(DetailTable { columns: &["POLICY"], cells: vec!["careful".into()] });
    let mut report = report(vec![StatusRow { details, ..rolling() }]);
    assert!(!StatusPrinter::default().draw(&report).contains("careful"));
    report.explanation = Some(Explanation::default());
    assert!(StatusPrinter::default().draw(&report).ends_with("\nPOLICY\ncareful\n"));
}

#[test]
fn a_long_message_is_cut_to_the_terminal() {
    let row = StatusRow { message: "é".repeat(500), ..pool("p", Health::Failing) };
    let screen = StatusPrinter { width: Some(80), ..StatusPrinter::default() }.draw(&report(vec![row]));
    assert_eq!(screen.lines().map(|line| line.chars().count()).max(), Some(80), "{screen}");
}

#[test]
fn text_from_the_cluster_never_becomes_a_control_code() {
    let nasty = "a\u{1b}[2J\u{9b}31m\r\n\u{7}\u{7f}\u{202e}z";
    let row = |health| StatusRow {
        message: nasty.into(),
        cells: vec![nasty.into()],
        fields: json!({"phase": nasty}),
        ..pool(nasty, health)
    };
    let mut report = report(vec![row(Health::Waiting), row(Health::Failing)]);
    report.leader = Some(LeaderState::Leading { holder: nasty.into() });
    report.gaps.push(ReportGap::new(kind::NODE, CacheOutage::Failed(nasty.into())));
    let condition = json!({"type": nasty, "status": "True", "reason": nasty, "message": nasty});
    let (waits, conditions) = (vec![nasty.into()], vec![serde_json::from_value::<Condition>(condition).unwrap()]);
    report.explanation = Some(Explanation { waits, conditions, ..Explanation::default() });

    let screen = StatusPrinter::default().draw(&report);
    assert!(screen.contains(r"a\u{1b}[2J\u{9b}31m\r\n\u{7}\u{7f}\u{202e}z"), "{screen}");
    for output in [screen, report.to_value().to_string()] {
        assert!(output.chars().all(|c| c == '\n' || c == ' ' || c.is_ascii_graphic()), "{output:?}");
        assert!(output.lines().all(|line| !line.starts_with(r"\u{7}")), "{output}");
    }
    assert!(StatusPrinter { colour: true, ..StatusPrinter::default() }.draw(&report).contains("\u{1b}[31m"));
}

#[test]
fn what_could_not_be_read_is_never_called_empty() {
    let mut report = report(Vec::new());
    assert_eq!(StatusPrinter::default().draw(&report), "Nothing to show\n");
    report.gaps.push(ReportGap::new(kind::NODE, CacheOutage::Forbidden));
    assert_eq!(StatusPrinter::default().draw(&report), "Not shown: you may not list and watch nodes\n");
}

#[test]
fn the_json_keeps_its_fields() {
    let mut report = report(vec![pool("mine", Health::Offline), rolling()]);
    report.gaps.push(ReportGap::new(kind::NODE, CacheOutage::Stale));
    let expected = json!({
        "leader": null,
        "gaps": [{"reason": "Stale", "resource": "nodes", "message": "the watch of nodes is down"}],
        "items": [
            {"kind": "NodePool", "name": "mine", "health": "Offline", "message": "trouble", "nodes": 1},
            {
                "kind": "YurtAppSet", "namespace": "shop", "name": "web", "health": "Waiting", "message": "waiting for b",
                "total": 10,
            },
        ],
    });
    assert_eq!(report.to_value(), expected);
}
