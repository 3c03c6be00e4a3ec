//! The how-to page on operating a rollout, as `hack/demo week` plays it.

use regex::Regex;
use yurt_testbed::{PATIENCE, eventually_within, page};

use super::{assert_in_order, demo};

/// With single spaces, and without what differs from run to run: times, ages, and the random ends of IDs and names.
fn comparable(text: &str) -> String {
    let varying = [
        r"\d{4}-\d\d-\d\d([T ][\d:]+Z)?( \(\d+[sm]\))?",
        r"\br\d+-[a-z0-9]{6}\b",
        r"till-(lab|store-\d\d)-[a-z0-9]{8}\b",
    ];
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    Regex::new(&varying.join("|")).unwrap().replace_all(&text, "*").into_owned()
}

/// What a step prints must hold the `text` block that follows it, where `…` stands for anything.
#[test]
#[ignore = "needs YURT_BINARIES"]
fn every_day_goes_as_the_page_shows() {
    let (demo, _folder) = demo(&["--once", "week"]);
    let progress = || (demo.exit_status(), demo.log());
    let (status, log) = eventually_within(PATIENCE * 10, "the week to end", progress, |(status, _)| status.is_some());
    assert!(status.unwrap().success(), "{log}");

    let (steps, mut rest) = (page::steps(page::WEEK), log.as_str());
    assert!(steps.iter().any(|step| !step.shown.is_empty()));
    for step in steps {
        rest = rest.split_once(&step.prompt()).unwrap_or_else(|| panic!("{} was not run:\n{log}", step.script)).1;
        let printed = rest.split("\n$ ").next().unwrap_or_default();
        let shown = comparable(&step.shown);
        assert_in_order(&comparable(printed), &shown.split('…').map(str::trim).collect::<Vec<_>>());
    }
}
