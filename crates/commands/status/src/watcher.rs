//! Watches the kinds that a query needs, and reports on them as often as asked.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use yurt_api::{Key, nodepool, rolloutpolicy::SiteStatus};
use yurt_runtime::{
    EnabledController, ReadOnlyCache, Reconciler,
    cache::WatchSource,
    client::ApiClient,
    status_rows::{Explains, Health, StatusKind, StatusRow, StatusScope},
};

use crate::{
    StatusCatalog, StatusQuery, StatusReport,
    catalog::is_same_kind,
    explanation::Explanation,
    leader::LeaderState,
    planners::{self, OnDemandCache, consult},
    report::{GapReason, ReportGap},
    rollout::RolloutControls,
    sites::{self, health::PoolProblems},
};

pub struct StatusWatcher {
    api: ApiClient,
    catalog: StatusCatalog,
    query: StatusQuery,
    controllers: Vec<EnabledController>,
    lease: Key,
    cache: ReadOnlyCache,
    /// For the planners of the workloads that may be the trouble with a pool.
    on_demand: OnDemandCache,
    /// The report is incomplete without these. If only a planner lacks a kind, that planner is not asked.
    required: Vec<WatchSource>,
}

impl StatusWatcher {
    /// `controllers` are those whose planners may be asked, and `lease` is the one that managers compete for.
    pub async fn start(
        api: &ApiClient,
        catalog: StatusCatalog,
        mut query: StatusQuery,
        controllers: Vec<EnabledController>,
        lease: Key,
    ) -> Result<Self> {
        query.locate(api).await?;
        let (mut required, mut asked) = (vec![LeaderState::source(&lease)], Vec::new());
        for listed in needed_kinds(&catalog, &query) {
            required.extend((listed.sources)());
            if listed.judge_plan.is_some() {
                asked.extend(planners::keyed_by(&controllers, listed.kind));
            }
        }
        if let Some((listed, _)) = query.object() {
            asked.extend(planners::explaining(&controllers, listed.kind).into_iter().map(|(_, planner)| planner));
        }
        required.extend(query.sites.into_iter().flat_map(sites::sources));
        let watched = asked.into_iter().flat_map(Reconciler::sources).chain(&required).cloned().collect();
        let cache = ReadOnlyCache::start(api, watched, query.namespace.as_deref()).await;
        let on_demand = OnDemandCache::default();
        Ok(Self { api: api.clone(), catalog, query, controllers, lease, cache, on_demand, required })
    }

    pub fn query(&self) -> &StatusQuery {
        &self.query
    }

    /// Resolves when the next report may differ.
    pub async fn changed(&self) {
        self.cache.changed().await;
    }

    pub async fn report(&mut self) -> StatusReport {
        let now = Timestamp::now();
        let (mut gaps, mut items) = (self.gaps(), Vec::new());
        for listed in needed_kinds(&self.catalog, &self.query) {
            let mut rows = (listed.rows)(&self.cache.view(now), &self.catalog.reasons);
            self.judge_by_plans(listed, &mut rows, &mut gaps, now).await;
            items.append(&mut rows);
        }
        if shows_pools(&self.catalog, &self.query) {
            self.judge_sites(&mut items, &mut gaps).await;
        }
        items.sort_by_key(|row| row.health);

        let is_readable = self.cache.blind_spot(&LeaderState::source(&self.lease)).is_none();
        let leader = is_readable.then(|| LeaderState::find(&self.lease, &self.cache.view(now)));
        let gaps = gaps.into_iter().collect();
        let mut report = StatusReport { leader, gaps, items, taken_at: now, ..StatusReport::default() };
        if let Some((listed, key)) = self.query.object() {
            self.focus(&mut report, listed, &key).await;
        } else {
            let is_asked = |row: &StatusRow| self.query.kind.is_none_or(|asked| is_same_kind(asked.kind, row.kind));
            report.items.retain(|row| row.scope >= self.query.scope() && is_asked(row));
        }
        report
    }

    fn gaps(&self) -> BTreeSet<ReportGap> {
        let mut gaps = BTreeSet::new();
        for source in &self.required {
            gaps.extend(self.cache.blind_spot(source).map(|outage| ReportGap::new(source.kind, outage)));
            let unreadable = self.cache.unreadable(source);
            gaps.extend(unreadable.first().map(|first| {
                let others =
                    if unreadable.len() > 1 { format!(" (and {} more)", unreadable.len() - 1) } else { String::new() };
                let message = format!("{} cannot be read{others}: {}", first.subject, first.error);
                ReportGap { reason: GapReason::Unreadable, resource: source.kind.resource(), message }
            }));
        }
        gaps
    }

    async fn judge_by_plans(
        &self,
        listed: &StatusKind,
        rows: &mut [StatusRow],
        gaps: &mut BTreeSet<ReportGap>,
        now: Timestamp,
    ) {
        let Some(judge_plan) = listed.judge_plan else { return };
        for planner in planners::keyed_by(&self.controllers, listed.kind) {
            // A row that is hidden and healthy, such as that of a certificate that was issued, is not worth a plan.
            for row in rows.iter_mut().filter(|row| row.scope == StatusScope::Fleet || row.health != Health::Healthy) {
                match consult(&self.cache, planner, &row.key, now).await {
                    Ok(plan) => judge_plan(row, &plan),
                    Err(cause) => drop(gaps.insert(ReportGap::unchecked(listed.kind, "what is wrong with", &cause))),
                }
            }
        }
    }

    /// Adds to each pool's row the problems of the workloads that run in it. Only a workload that is failing or waiting
    /// is asked about, because any other is well in every pool that is online.
    async fn judge_sites(&mut self, rows: &mut [StatusRow], gaps: &mut BTreeSet<ReportGap>) {
        let has_sites = |row: &StatusRow| {
            self.catalog.kinds.iter().any(|listed| listed.sites.is_some() && is_same_kind(listed.kind, row.kind))
        };
        let is_troubled = |row: &&mut StatusRow| {
            row.scope == StatusScope::Fleet && matches!(row.health, Health::Failing | Health::Waiting) && has_sites(row)
        };
        let troubled: Vec<&mut StatusRow> = rows.iter_mut().filter(is_troubled).collect();
        let scopes = troubled.iter().map(|workload| (workload.kind, workload.key.namespace().to_owned()));
        let Some(cache) = self.on_demand.cover(scopes, &self.controllers, &self.api).await else { return };
        let mut problems = PoolProblems::default();
        for workload in troubled {
            for planner in planners::keyed_by(&self.controllers, workload.kind) {
                match consult(cache, planner, &workload.key, Timestamp::now()).await {
                    Ok(plan) => {
                        sites::health::judge_workload(workload, &plan.sites);
                        problems.add(workload, &plan.sites);
                    }
                    Err(cause) => drop(gaps.insert(ReportGap::unchecked(workload.kind, "the sites of", &cause))),
                }
            }
        }
        problems.judge_pools(rows);
    }

    /// Narrows the report to one object with its parent and children, and explains that object.
    async fn focus(&self, report: &mut StatusReport, listed: &StatusKind, key: &Key) {
        let (rows, now) = (&mut report.items, report.taken_at);
        let Some(position) = rows.iter().position(|row| is_same_kind(row.kind, listed.kind) && row.key == *key) else {
            return rows.clear();
        };
        let mut subject = rows.remove(position);
        rows.retain(|other| is_parent_of(&subject, other) || is_parent_of(other, &subject));
        let (explanation, statuses) = self.explain(&subject, now).await;
        sites::health::judge_workload(&mut subject, &statuses);
        report.controls = RolloutControls::of(&subject, &statuses, &self.cache.view(now));
        let sites = self.query.sites.filter(|_| explanation.unasked.is_empty());
        report.sites = sites.map(|kind| sites::list(kind, &subject, statuses, &self.cache.view(now)));
        report.explanation = Some(explanation);
        rows.insert(0, subject);
    }

    async fn explain(&self, row: &StatusRow, now: Timestamp) -> (Explanation, Vec<SiteStatus>) {
        let (mut explanation, mut sites) = (Explanation::of(row), Vec::new());
        for (how, planner) in planners::explaining(&self.controllers, row.kind) {
            let is_for_group = matches!(how, Explains::Group(_));
            let key = if is_for_group { group_of(row) } else { row.key.clone() };
            match consult(&self.cache, planner, &key, now).await {
                Ok(mut plan) => {
                    explanation.add(row, &plan, is_for_group);
                    sites.append(&mut plan.sites);
                }
                Err(cause) if explanation.unasked.contains(&cause) => {}
                Err(cause) => explanation.unasked.push(cause),
            }
        }
        (explanation, sites)
    }
}

fn is_shown(query: &StatusQuery, listed: &StatusKind) -> bool {
    let Some(asked) = query.kind else { return listed.scope == StatusScope::Fleet };
    let is_beside = listed.listed_beside.iter().any(|kind| is_same_kind(kind, asked.kind));
    is_same_kind(listed.kind, asked.kind) || (query.name.is_some() && is_beside)
}

fn shows_pools(catalog: &StatusCatalog, query: &StatusQuery) -> bool {
    catalog.kinds.iter().any(|listed| is_same_kind(listed.kind, nodepool::KIND) && is_shown(query, listed))
}

/// The kinds that are shown, and those that the health of a pool depends on.
fn needed_kinds(catalog: &StatusCatalog, query: &StatusQuery) -> Vec<&'static StatusKind> {
    let is_needed =
        |listed: &&StatusKind| is_shown(query, listed) || (listed.sites.is_some() && shows_pools(catalog, query));
    catalog.kinds.iter().copied().filter(is_needed).collect()
}

fn is_parent_of(parent: &StatusRow, child: &StatusRow) -> bool {
    child.parent.as_ref().is_some_and(|(kind, name)| is_same_kind(kind, parent.kind) && name == parent.key.name())
}

/// The key of a reconciler that is declared with [`Explains::Group`].
fn group_of(row: &StatusRow) -> Key {
    let parent = row.parent.as_ref().filter(|_| !row.kind.namespaced);
    Key::cluster(parent.map_or(row.key.namespace(), |(_, name)| name))
}
