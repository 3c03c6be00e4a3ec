//! Every verb and exit code, on a YurtAppSet.

use serde_json::json;
use yurt_testbed::{Cluster, documents, items, read, repository, text};

use super::{Operator, gated_waves};
use crate::{
    rollouts::canary::{Canary, POLICY},
    workloads::workload,
};

#[test]
fn an_operator_takes_a_release_through_its_gates_and_calls_it_back() {
    let cluster = Cluster::shared();
    let canary = Canary::new(&cluster, &workload("web:1"));
    let (lab, shop) = (&canary.lab, &canary.shop);
    let admin = Operator::administrator(&cluster, &canary.app.namespace, "yas/web");
    let operator = admin.with_role(&cluster, "olga", "yurt-manager-rollout-operator");
    let first = operator.json("status --wait", 0);
    let (first_id, first_revision) = (text(&first["id"]), text(&first["rollout"]["revision"]));
    operator.run_without_trace("promote", 1, &["no wave is under way"]);
    operator.run("abort", 1, &["is refused: no rollout is under way"]);

    canary.edit_policy(&gated_waves(lab, shop, "1h"));
    let metadata = json!({"annotations": {"kubernetes.io/change-cause": "new prices"}});
    canary.app.sets.patch("web", json!({"metadata": metadata, "spec": {"workload": workload("web:2")}}));
    operator.run("status", 2, &["add --wait"]);
    canary.wait_for("Progressing", "Soaking");
    operator.run("status --timeout=100ms", 2, &["Progressing at canary (Soaking)", "the timeout has passed"]);
    operator.run(&format!("abort --rollout {first_id}"), 1, &["is stale"]);
    operator.run_without_trace("promote --full", 1, &["is denied", r#"lacks the verb "promote-full""#]);
    operator.run("promote", 0, &["`promote --wave canary` is applied"]);
    operator.run("status --wait", 3, &["rollout r", "Waiting at stores (AwaitingApproval)"]);

    let foreseen = admin.run_without_trace("approve --wave stores --dry-run", 0, &["would be applied", " to web:2"]);
    assert!(foreseen.contains(shop) && !foreseen.contains(lab), "{foreseen}");
    let sites = admin.json("abort --dry-run", 0)["sites"].take();
    assert_eq!((items(&sites).len(), &sites[0]["pool"], &sites[0]["restarted"]), (1, &json!(lab), &json!(1)));
    operator.run_without_trace("abort --dry-run", 2, &["a dry run reads all that `plan` does"]);

    operator.run("pause --reason stocktaking", 0, &["is in force", "paused by system:serviceaccount:"]);
    let approval = operator.json("approve --wave Stores --reason CHG-7", 0);
    let stored = admin.actions.get(text(&approval["name"]));
    assert_eq!(stored["metadata"]["labels"]["fleet.yurtmanager.io/created-by-command"], "true");
    let uid = canary.app.sets.get("web")["metadata"]["uid"].take();
    let owner = json!({"apiVersion": "apps.openyurt.io/v1beta1", "kind": "YurtAppSet", "name": "web", "uid": uid});
    assert_eq!(stored["metadata"]["ownerReferences"], json!([owner]));
    operator.run("status", 3, &["(Paused)", "(stocktaking)"]);
    assert_eq!(canary.images(), ["web:2", "web:1"]);

    operator.run("abort", 0, &["goes nowhere until a retry"]);
    operator.run("status --wait", 1, &["(Aborted)"]);
    canary.wait_running(lab, &["web:1"]);
    operator.run("resume", 0, &["no longer paused"]);
    operator.run("retry", 0, &["starts again at the first wave"]);
    admin.run("promote --full", 0, &["now waits for no soak"]);
    operator.run("status --wait", 0, &["2/2 pools  Complete"]);
    assert_eq!(canary.images(), ["web:2", "web:2"]);

    let good = format!("{first_revision} *");
    operator.run("history", 0, &[&good, "Aborted", "web:2", "new prices", "approve --wave Stores by ", "olga: CHG-7"]);
    operator.run("undo", 0, &[&format!("going back to revision {first_revision}: 2 pools")]);
    assert_eq!(operator.json("status", 1)["reason"], "Undone");
    for pool in [lab, shop] {
        canary.wait_running(pool, &["web:1"]);
    }
}

#[test]
fn a_slip_creates_nothing_and_one_site_is_pinned_retried_and_removed() {
    let cluster = Cluster::shared();
    let canary = Canary::new(&cluster, &workload("web:1"));
    let (lab, shop) = (&canary.lab, &canary.shop);
    let admin = Operator::administrator(&cluster, &canary.app.namespace, "yas/web");
    let first = text(&admin.json("status --wait", 0)["rollout"]["revision"]).to_owned();
    for (line, code, words) in [
        ("approve --wave canry".to_owned(), 1, "did you mean canary?".to_owned()),
        (format!("pin --pool x{shop}"), 1, format!("did you mean {shop}?")),
        (format!("pin --pool {shop} --until 2020-01-01"), 1, "in the past".into()),
        (format!("undo --to {first}x"), 1, format!("did you mean {first}?")),
        (format!("unpin --pool {shop}"), 1, "is not pinned".into()),
        (format!("pin --pool {shop} --until tomorrow"), 2, "--until: write a date".into()),
        ("approve".into(), 2, "--wave".into()),
        ("retry --pool=".into(), 2, "it is blank".into()),
    ] {
        admin.run_without_trace(&line, code, &[&words]);
    }
    Operator::administrator(&cluster, &canary.app.namespace, "yas/wbe").run("status", 2, &["did you mean web?"]);

    let page = read(repository("docs/reference/rollout-command.md"));
    let examples = documents(page.split("```yaml").nth(1).unwrap().split("```").next().unwrap());
    assert_eq!(examples.len(), 2);
    for mut example in examples {
        example["metadata"]["namespace"] = json!(canary.app.namespace);
        admin.actions.dry_run().create(example);
    }

    // A script can lift a pin within the second in which it set it.
    admin.run(&format!("pin --pool {shop}"), 0, &["keeps what it has"]);
    admin.run(&format!("unpin --pool {shop}"), 0, &["follows the spec again"]);
    admin.run(&format!("pin --pool {shop} --until 2999-01-01"), 0, &["until 2999-01-02T00:00:00Z"]);
    canary.app.edit_workload(&workload("web:2"));
    admin.run("status --wait", 0, &["1 pinned"]);
    assert_eq!(canary.images(), ["web:2", "web:1"]);
    admin.run(&format!("pin --pool {lab} --to {first}"), 0, &[&format!("runs revision {first}")]);
    canary.wait_running(lab, &["web:1"]);
    for pool in [lab, shop] {
        admin.run(&format!("unpin --pool {pool}"), 0, &[]);
    }
    admin.run("status --wait", 0, &["2/2 pools"]);

    canary.edit_policy(&json!({"progressDeadline": "1s", "maxRemovedPools": 0}));
    canary.app.edit_workload(&workload("web:broken"));
    admin.run("status --wait", 1, &["Halted at canary (Failed)"]);
    canary.edit_policy(&json!({"progressDeadline": "10m"}));
    admin.run(&format!("retry --pool {lab}"), 1, &["retry without --pool"]);
    admin.run("retry", 0, &["starts again"]);

    canary.app.sets.patch("web", json!({"spec": {"pools": [lab], "workload": workload("web:2")}}));
    admin.run("status --wait", 3, &["Blocked", "(TooManyRemovals)"]);
    admin.run("approve --removals", 0, &[&format!("may be removed from {shop}")]);
    admin.run("status --wait", 0, &["1/1 pools"]);
    assert_eq!(canary.app.deployments().keys().collect::<Vec<_>>(), [lab]);
}

#[test]
fn without_a_policy_a_rollout_is_followed_and_paused_but_not_called_back() {
    let cluster = Cluster::shared();
    let canary = Canary::new(&cluster, &workload("web:1"));
    let admin = Operator::administrator(&cluster, &canary.app.namespace, "yurtappsets.apps.openyurt.io/Web");
    canary.app.sets.patch("web", json!({"metadata": {"annotations": {POLICY: null}}}));
    canary.wait_until(|rollout| rollout["id"].is_null());
    admin.run_without_trace("abort", 1, &["names no RolloutPolicy", "revert the spec"]);
    admin.run_without_trace("resume", 1, &["is not paused"]);
    admin.run("history", 0, &["no history"]);

    admin.run("pause", 0, &["is in force"]);
    canary.app.edit_workload(&workload("web:2"));
    admin.run("status --wait", 3, &["no policy", "(Paused)"]);
    admin.run("resume", 0, &[]);
    admin.run("status --wait -o yaml", 0, &["outcome: Complete"]);
    assert_eq!(canary.images(), ["web:2", "web:2"]);
}

#[test]
fn a_dry_run_counts_the_pods_of_a_site_that_waits_for_its_turn() {
    let cluster = Cluster::shared();
    let canary = Canary::new(&cluster, &workload("web:1"));
    let wave =
        json!({"name": "all", "pools": [canary.lab, canary.shop], "approval": "Manual", "maxConcurrentPools": 1});
    canary.edit_policy(&json!({"waves": [wave]}));
    canary.app.edit_workload(&workload("web:2"));
    let admin = Operator::administrator(&cluster, &canary.app.namespace, "yas/web");
    let sites = admin.json("approve --wave all --dry-run", 0)["sites"].take();
    let changes = ["update it once maxConcurrentPools allows"];
    assert_eq!(sites[1], json!({"pool": canary.shop, "restarted": 1, "evicted": 0, "changes": changes}));
}
