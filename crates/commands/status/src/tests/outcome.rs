use serde_json::json;
use yurt_api::{gateway, kind};
use yurt_runtime::CacheOutage;

use super::pool;
use crate::{
    Health::{Failing, Offline, Waiting},
    Outcome, Query, Report,
    explanation::Explanation,
    leader::Leader,
    report::Gap,
};

/// One pool for each list of its nodes' Ready statuses.
fn report(pools: &[&[&str]]) -> Report {
    let items = pools.iter().enumerate().map(|(index, nodes)| pool(&format!("p{index}"), &json!([]), nodes));
    Report { items: items.collect(), leader: Some(Leader::Leading { holder: "a".into() }), ..Report::default() }
}

fn query(typed: &str) -> Query {
    Query::parse(&[typed.into()], None).unwrap()
}

#[test]
fn only_the_named_states_count_and_failing_always_does() {
    let (fleet, found) = (query(""), |text: &str| Outcome::Found(text.into()));
    let troubled = report(&[&["True"], &["Unknown"], &["True", "False"]]);
    assert_eq!(troubled.outcome(&fleet, &[Failing], true), Outcome::Passed);
    assert_eq!(troubled.outcome(&fleet, &[Waiting], true), found("waiting: NodePool p2"));
    assert_eq!(
        troubled.outcome(&fleet, &[Waiting, Offline], true),
        found("offline: NodePool p1; waiting: NodePool p2")
    );
    assert_eq!(report(&[&["False"]]).outcome(&fleet, &[Waiting], true), found("failing: NodePool p0"));
}

#[test]
fn a_named_object_is_judged_without_those_beside_it() {
    assert_eq!(report(&[&["True"], &["False"]]).outcome(&query("np/p0"), &[Failing], true), Outcome::Passed);
    assert_eq!(
        report(&[]).outcome(&query("np/p0"), &[Failing], true),
        Outcome::Incomplete("the object is gone".into())
    );
}

#[test]
fn an_incomplete_report_never_passes() {
    let passes = |report: &Report, typed: &str| match report.outcome(&query(typed), &[Failing], true) {
        Outcome::Found(found) => panic!("{found}"),
        outcome => outcome == Outcome::Passed,
    };
    for blind_spot in [CacheOutage::Forbidden, CacheOutage::Stale, CacheOutage::Failed("no".into())] {
        assert!(!passes(&Report { gaps: vec![Gap::new(kind::NODE, blind_spot)], ..report(&[]) }, ""));
    }
    let explanation = Some(Explanation { unasked: vec!["no".into()], ..Explanation::default() });
    assert!(!passes(&Report { explanation, ..report(&[&["True"]]) }, "np/p0"));

    let uninstalled = Report { gaps: vec![Gap::new(gateway::KIND, CacheOutage::NotServed)], ..report(&[]) };
    assert!(passes(&uninstalled, "") && !passes(&uninstalled, "gw"));

    let mistyped = Query::parse(&[], Some("shpo")).unwrap();
    let empty = Outcome::Incomplete("there is nothing to judge in namespace shpo".into());
    assert_eq!(report(&[&["True"]]).outcome(&mistyped, &[Failing], true), empty);

    let leaderless = Report { leader: Some(Leader::Vacant), ..report(&[]) };
    assert!(!passes(&leaderless, ""));
    assert_eq!(leaderless.outcome(&query(""), &[Failing], false), Outcome::Passed);
}
