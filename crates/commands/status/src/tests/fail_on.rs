use yurt_api::{gateway, kind};
use yurt_runtime::{
    CacheOutage,
    status_rows::Health::{self, Failing, Healthy, Offline, Waiting},
};

use super::{catalog, pool, query};
use crate::{
    FailOnResult, StatusQuery, StatusReport, explanation::Explanation, leader::LeaderState, report::ReportGap,
};

fn report(pools: &[Health]) -> StatusReport {
    let items = pools.iter().enumerate().map(|(index, health)| pool(&format!("p{index}"), *health));
    StatusReport {
        items: items.collect(),
        leader: Some(LeaderState::Leading { holder: "a".into() }),
        ..StatusReport::default()
    }
}

#[test]
fn only_the_named_states_count_and_failing_always_does() {
    let (fleet, found) = (query(""), |text: &str| FailOnResult::Found(text.into()));
    let troubled = report(&[Healthy, Offline, Waiting]);
    assert_eq!(troubled.judge(&fleet, &[Failing], true), FailOnResult::Passed);
    assert_eq!(troubled.judge(&fleet, &[Waiting], true), found("waiting: NodePool p2"));
    assert_eq!(troubled.judge(&fleet, &[Waiting, Offline], true), found("offline: NodePool p1; waiting: NodePool p2"));
    assert_eq!(report(&[Failing]).judge(&fleet, &[Waiting], true), found("failing: NodePool p0"));
}

#[test]
fn a_named_object_is_judged_without_those_beside_it() {
    assert_eq!(report(&[Healthy, Failing]).judge(&query("np/p0"), &[Failing], true), FailOnResult::Passed);
    assert_eq!(
        report(&[]).judge(&query("np/p0"), &[Failing], true),
        FailOnResult::Incomplete("the object is gone".into())
    );
}

#[test]
fn an_incomplete_report_never_passes() {
    let passes = |report: &StatusReport, typed: &str| match report.judge(&query(typed), &[Failing], true) {
        FailOnResult::Found(found) => panic!("{found}"),
        result => result == FailOnResult::Passed,
    };
    for outage in [CacheOutage::Forbidden, CacheOutage::Stale, CacheOutage::Failed("no".into())] {
        assert!(!passes(&StatusReport { gaps: vec![ReportGap::new(kind::NODE, outage)], ..report(&[]) }, ""));
    }
    let explanation = Some(Explanation { unasked: vec!["no".into()], ..Explanation::default() });
    assert!(!passes(&StatusReport { explanation, ..report(&[Healthy]) }, "np/p0"));

    let uninstalled = StatusReport { gaps: vec![ReportGap::new(gateway::KIND, CacheOutage::NotServed)], ..report(&[]) };
    assert!(passes(&uninstalled, "") && !passes(&uninstalled, "gw"));

    let mistyped = StatusQuery::parse(&catalog(), &[], Some("shpo")).unwrap();
    let empty = FailOnResult::Incomplete("there is nothing to judge in namespace shpo".into());
    assert_eq!(report(&[Healthy]).judge(&mistyped, &[Failing], true), empty);

    let leaderless = StatusReport { leader: Some(LeaderState::Vacant), ..report(&[]) };
    assert!(!passes(&leaderless, ""));
    assert_eq!(leaderless.judge(&query(""), &[Failing], false), FailOnResult::Passed);
}
