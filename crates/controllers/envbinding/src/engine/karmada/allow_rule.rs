//! Who may deliver to which cluster. Karmada's API server sees only the manager's credentials, so `--karmada-allow`
//! decides.

use std::str::FromStr;

use yurt_runtime::admission::UserInfo;

/// One entry of the operator's allow-list.
#[derive(Clone)]
pub(crate) struct AllowRule {
    is_group: bool,
    subject: String,
    /// A name, or the start of one and `*`.
    clusters: String,
}

impl FromStr for AllowRule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "write user:NAME=CLUSTER or group:NAME=CLUSTER; CLUSTER may end in *";
        let (who, clusters) = text.rsplit_once('=').ok_or(FORM)?;
        let (class, subject) = who.split_once(':').ok_or(FORM)?;
        let (class, subject, clusters) = (class.trim().to_lowercase(), subject.trim(), clusters.trim());
        let stem = clusters.strip_suffix('*').unwrap_or(clusters);
        if !matches!(class.as_str(), "user" | "group")
            || subject.is_empty()
            || clusters.is_empty()
            || stem.contains('*')
        {
            return Err(FORM);
        }
        Ok(Self { is_group: class == "group", subject: subject.to_owned(), clusters: clusters.to_owned() })
    }
}

impl AllowRule {
    pub(super) fn covers(&self, user: &UserInfo, cluster: &str) -> bool {
        let is_subject =
            if self.is_group { user.groups.contains(&self.subject) } else { user.username == self.subject };
        is_subject && self.clusters.strip_suffix('*').map_or(self.clusters == cluster, |stem| cluster.starts_with(stem))
    }
}
