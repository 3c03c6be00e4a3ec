use serde_json::json;

use super::workload;
use crate::HistoryReport;

#[test]
fn each_revision_has_its_actions_below_it_and_a_mark_if_it_can_be_gone_back_to() {
    let abort = json!({"action": "abort", "author": "ann", "reason": "wrong\nprices", "at": "2030-01-02T09:30:00Z"});
    let revisions = json!([
        {"revision": "web-1", "images": ["web:1"], "outcome": "Complete", "ended": "2030-01-01T08:00:00Z"},
        {
            "revision": "web-2", "images": ["web:2", "log:1"], "changeCause": "new prices", "outcome": "Aborted",
            "started": "2030-01-02T09:00:00Z", "ended": "2030-01-02T09:30:00Z", "actions": [abort],
        },
    ]);
    let report = HistoryReport {
        workload: workload(),
        policy: Some("careful".into()),
        good_revisions: vec!["web-1".into(), "web-0".into()],
        revisions: serde_json::from_value(revisions).unwrap(),
    };
    let expected = "\
REVISION  OUTCOME   STARTED            ENDED              IMAGES        CHANGE-CAUSE
web-1 *   Complete  -                  2030-01-01 08:00Z  web:1
web-2     Aborted   2030-01-02 09:00Z  2030-01-02 09:30Z  web:2, log:1  new prices
  2030-01-02 09:30Z  abort by ann: wrong prices

* Seen to be good. `undo --to` and `pin --to` accept these, and also web-0.
";
    assert_eq!(report.to_text(), expected);
}
