//! Runs a controller's `doctor` checks on objects that a test supplies.

use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_api::{Key, Kind, Reason, kind};
use yurt_runtime::{
    Event, ObjectRef,
    checks::{
        AppliesWhen, CannotCheck, Check, CheckFindings, ClusterSnapshot, Finding, FindingLevel, ListRequest,
        ManagerOrigin, SimulatedRun,
    },
    simulation::ObjectChange,
};

/// A cluster in which every list is empty and nothing would change, until the test says otherwise.
pub struct CheckFixture {
    checks: &'static [Check],
    pub cluster: ClusterSnapshot,
}

impl CheckFixture {
    /// This project's manager is installed. Only the controllers that the checks ask for by name are on.
    pub fn ours(checks: &'static [Check]) -> Self {
        let controllers = checks.iter().filter_map(|check| match check.when {
            AppliesWhen::ControllerRuns(name) => Some(name),
            _ => None,
        });
        let cluster = ClusterSnapshot {
            origin: Ok(ManagerOrigin::Ours),
            deployed_flags: Ok(None),
            controllers: controllers.collect(),
            rollback_planned: false,
            now: Timestamp::UNIX_EPOCH,
            server_minor: Some(34),
            lists: checks.iter().flat_map(|check| check.reads).map(|request| (*request, Ok(Vec::new()))).collect(),
            simulated: SimulatedRun::default(),
        };
        Self { checks, cluster }
    }

    pub fn upstream(checks: &'static [Check]) -> Self {
        let mut fixture = Self::ours(checks);
        fixture.cluster.origin = Ok(ManagerOrigin::Upstream);
        fixture
    }

    pub fn going_back(checks: &'static [Check]) -> Self {
        let mut fixture = Self::ours(checks);
        fixture.cluster.rollback_planned = true;
        fixture
    }

    /// Adds the object `home/NAME`, with `fields`, to the answer to `request`.
    pub fn with(mut self, request: &ListRequest, name: &str, fields: &Value) -> Self {
        let mut object = json!({"metadata": {"namespace": "home", "name": name}});
        json_patch::merge(&mut object, fields);
        let answers = self.cluster.lists.iter_mut().filter(|(sent, _)| sent == request);
        answers.filter_map(|(_, answer)| answer.as_mut().ok()).for_each(|found| found.push(object.clone()));
        self
    }

    /// The controllers would change the object `x` so. Null stands for no object.
    pub fn with_change(mut self, kind: &'static Kind, before: &Value, after: &Value) -> Self {
        let [before, after] = [before, after].map(|object| Some(object.clone()).filter(|object| !object.is_null()));
        self.cluster.simulated.changes.push(ObjectChange { kind, key: Key::cluster("x"), before, after });
        self
    }

    /// The controllers would give the object `home/x` this warning.
    pub fn with_warning(mut self, reason: Reason) -> Self {
        let subject = ObjectRef::of_json(kind::NODE, &json!({"metadata": {"namespace": "home", "name": "x"}}));
        self.cluster.simulated.warnings.push(Event::warning(subject, reason, "why"));
        self
    }

    /// `expected` is `error CHECK` or `warning CHECK`.
    ///
    /// # Panics
    ///
    /// Unless that is the only finding, and `part` is in its text.
    #[track_caller]
    pub fn finds(&self, expected: &str, part: &str) {
        let (findings, _) = self.run();
        let level = |finding: &Finding| if finding.severity == FindingLevel::Error { "error" } else { "warning" };
        let found: Vec<String> = findings.iter().map(|it| format!("{} {}", level(it), it.check)).collect();
        let text = format!("{findings:?}");
        assert_eq!(found, [expected], "{text}");
        assert!(text.contains(part), "{text}");
    }

    /// # Panics
    ///
    /// Unless every check that applies was made, and found nothing.
    #[track_caller]
    pub fn passes(&self) {
        let (findings, not_checked) = self.run();
        assert!(findings.is_empty() && not_checked.is_empty(), "{findings:?} {not_checked:?}");
    }

    /// The names of the checks that could not be made.
    pub fn not_checked(&self) -> Vec<&'static str> {
        self.run().1.into_iter().map(|(name, _)| name).collect()
    }

    fn run(&self) -> (Vec<Finding>, Vec<(&'static str, CannotCheck)>) {
        let (mut findings, mut not_checked) = (Vec::new(), Vec::new());
        for check in self.checks {
            let mut found = CheckFindings::new(check.name);
            let applies = check.when.holds(&self.cluster);
            let result =
                applies.and_then(|applies| if applies { (check.judge)(&self.cluster, &mut found) } else { Ok(()) });
            not_checked.extend(result.err().map(|cause| (check.name, cause)));
            findings.extend(found.finish());
        }
        (findings, not_checked)
    }
}
