//! `rollout history`: each revision, what came of it, and who did what.

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::Serialize;
use yurt_api::{kind::DAEMON_SET, text::one_line};
use yurt_rollout::{HistoryEntry, record::head_key};
use yurt_runtime::client::ApiClient;

use crate::{
    table::aligned,
    workload::{Workload, WorkloadSnapshot, read_record},
};

const HEADER: [&str; 6] = ["REVISION", "OUTCOME", "STARTED", "ENDED", "IMAGES", "CHANGE-CAUSE"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryReport {
    pub(crate) workload: Workload,
    pub(crate) policy: Option<String>,
    /// What `--to` accepts, newest first.
    pub(crate) good_revisions: Vec<String>,
    /// Oldest first.
    pub(crate) revisions: Vec<HistoryEntry>,
}

impl HistoryReport {
    pub async fn read(api: &ApiClient, workload: &Workload) -> Result<Self> {
        let snapshot = WorkloadSnapshot::read(api, workload).await?;
        let snapshot = snapshot.with_context(|| format!("{workload} has been deleted"))?;
        let record = match read_record(api, workload, &snapshot.meta).await {
            Err(error) if error.code == 403 => {
                bail!(
                    "you may not get the ConfigMap {}, which holds the history",
                    head_key(workload.kind, &workload.key)
                )
            }
            record => record.with_context(|| format!("cannot read the history of {workload}"))?,
        };
        // A DaemonSet has one template, so `--to` accepts nothing.
        let good = record.iter().filter(|_| workload.kind != DAEMON_SET).flat_map(|it| it.good_revisions().rev());
        Ok(Self {
            workload: workload.clone(),
            policy: snapshot.policy().map(Into::into),
            good_revisions: good.map(Into::into).collect(),
            revisions: record.map(|record| record.history().to_vec()).unwrap_or_default(),
        })
    }

    pub fn to_text(&self) -> String {
        if self.revisions.is_empty() {
            let cause = if self.policy.is_some() { " yet" } else { ", because it names no RolloutPolicy" };
            return format!("{} has no history{cause}.\n", self.workload);
        }
        let rows = self.revisions.iter().map(|entry| {
            let mark = if self.good_revisions.contains(&entry.revision) { " *" } else { "" };
            let (revision, outcome) = (format!("{}{mark}", entry.revision), format!("{:?}", entry.outcome));
            let (images, cause) = (entry.images.join(", "), entry.change_cause.clone());
            [revision, outcome, time(entry.started), time(entry.ended), images, cause]
        });
        let mut table = aligned(&[HEADER.map(String::from)].into_iter().chain(rows).collect::<Vec<_>>()).into_iter();
        let mut lines: Vec<String> = table.next().into_iter().collect();
        for (row, entry) in table.zip(&self.revisions) {
            lines.push(row);
            lines.extend(entry.actions.iter().map(|it| {
                let reason = if it.reason.is_empty() { String::new() } else { format!(": {}", it.reason) };
                one_line(&format!("  {}  {} by {}{reason}", time(Some(it.at)), it.action, it.author))
            }));
        }
        lines.extend(self.legend().map(|legend| format!("\n{}", one_line(&legend))));
        lines.join("\n") + "\n"
    }

    fn legend(&self) -> Option<String> {
        let is_listed = |good: &&String| self.revisions.iter().any(|entry| entry.revision == **good);
        let older: Vec<&str> = self.good_revisions.iter().filter(|good| !is_listed(good)).map(AsRef::as_ref).collect();
        let also = if older.is_empty() { String::new() } else { format!(", and also {}", older.join(", ")) };
        (!self.good_revisions.is_empty())
            .then(|| format!("* Seen to be good. `undo --to` and `pin --to` accept these{also}."))
    }
}

fn time(time: Option<Timestamp>) -> String {
    time.map_or_else(|| "-".into(), |time| time.strftime("%F %RZ").to_string())
}
