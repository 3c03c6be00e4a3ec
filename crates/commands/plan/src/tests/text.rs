use yurt_api::kind::{CONFIG_MAP, NODE};
use yurt_redact::ValueVisibility;

use super::*;
use crate::{
    PlanReport, TextStyle,
    report::{ObjectMessage, PlannedChange, ReportedObject},
    rollouts::{PlannedRollout, PlannedWave, WaveStage},
};

#[test]
fn the_text_tells_of_a_hidden_change_beside_a_visible_one() {
    let text = |values| {
        let map = |image: &str, word: &str, patches: Value| {
            let manifest = format!("spec:\n  containers:\n  - name: hub\n    image: {image}\n    args: [a, {word}]\n");
            json!({"metadata": {"name": "yurt-static-set-hub"}, "data": {"hub": manifest}, "patches": patches})
        };
        let patch = |path: &str, value: &str| json!({"path": path, "value": value});
        let before = map("hub:1", "hunter1", json!([patch("/args/0", "hunter1")]));
        let after = map("hub:2", "hunter2", json!([patch("/args/0", "hunter2"), patch("/image", "hub:3")]));
        let change = PlannedChange::new(difference(CONFIG_MAP, Some(&before), Some(after)), Vec::new(), false, values);
        PlanReport { changes: vec![change], values, ..PlanReport::default() }
            .to_text(TextStyle { colour: false, full: true })
    };
    let (hidden, shown) = (text(ValueVisibility::Hidden), text(ValueVisibility::Shown));
    for line in [
        r#"~ data.hub.spec.containers[hub].image: "hub:1" → "hub:2""#,
        r#"+ data.hub.spec.containers[hub].args: "(hidden)""#,
        r#"- patches: {"path":"/args/0","value":"(hidden)"}"#,
        r#"+ patches: {"path":"/image","value":"hub:3"}"#,
        "--show-values",
    ] {
        assert!(hidden.contains(line) && !hidden.contains("hunter"), "{line} in {hidden}");
    }
    assert!(shown.contains(r#"+ data.hub: "    args: [a, hunter2]""#) && !shown.contains("hidden"), "{shown}");
}

#[test]
fn a_large_fleet_stays_readable_and_text_stays_text() {
    let change = |index| {
        PlannedChange::new(
            difference(NODE, None, Some(node(&format!("n{index}")))),
            Vec::new(),
            false,
            ValueVisibility::Hidden,
        )
    };
    let warnings = vec![ObjectMessage { controller: None, object: "a".into(), message: "\x1b[2Jgone".into() }];
    let report = PlanReport { changes: (0..5000).map(change).collect(), warnings, ..PlanReport::default() };
    let [short, full] = [false, true].map(|full| report.to_text(TextStyle { colour: false, full }));
    assert!(short.lines().count() < 50 && short.contains("4990 more") && !short.contains('\x1b'), "{short}");
    assert!(full.contains("Node n4999"));
}

#[test]
fn a_wave_of_thousands_of_pools_takes_one_line_unless_all_are_asked_for() {
    let pools: Vec<String> = (0..5000).map(|index| format!("s{index}")).collect();
    let (stage, earliest_start) = (WaveStage::Later, "2030-01-01T02:00:00Z".parse().ok());
    let rollout = PlannedRollout {
        workload: ReportedObject::default(),
        policy: "careful".into(),
        state: yurt_api::rolloutpolicy::RolloutState::Progressing,
        reason: String::new(),
        message: String::new(),
        waves: vec![PlannedWave { name: "eu".into(), pools: pools.clone(), gates: Vec::new(), stage, earliest_start }],
        pinned: pools,
    };
    let report = PlanReport { rollouts: vec![rollout], ..PlanReport::default() };
    let [short, full] = [false, true].map(|full| report.to_text(TextStyle { colour: false, full }));
    let wave = "wave eu can start at 2030-01-01T02:00:00Z\n        sites: s0, s1, s2, s3, s4 and 4995 more\n";
    assert!(short.len() < 400 && short.contains(wave), "{short}");
    assert_eq!(full.matches("s4999").count(), 2);
}
