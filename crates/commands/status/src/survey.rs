//! Follows the kinds that a query needs, and reports on them as often as asked.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use jiff::Timestamp;
use yurt_api::{Key, nodepool, rolloutpolicy::SiteStatus};
use yurt_runtime::{EnabledController, ReadOnlyCache, Reconciler, cache::WatchSource, client::ApiClient};

use crate::{
    Query,
    consultation::{OnDemand, consult, planners},
    explanation::Explanation,
    items::site_health,
    leader::Leader,
    report::{Facts, Gap, GapReason, Health, Item, Reach, Report},
    sites,
    topic::{TOPICS, Topic},
};

pub struct Survey {
    api: ApiClient,
    read_only_cache: ReadOnlyCache,
    /// For the planners of the workloads that may be the trouble with a pool.
    on_demand: OnDemand,
    query: Query,
    controllers: Vec<EnabledController>,
    lease: Key,
    /// What the report would be incomplete without. A planner that lacks a kind only loses its say.
    sources: Vec<WatchSource>,
}

impl Survey {
    /// `lease` is the one that managers compete for.
    pub async fn start(
        api: &ApiClient,
        mut query: Query,
        controllers: Vec<EnabledController>,
        lease: Key,
    ) -> Result<Self> {
        api.server_minor_version().await.context("cannot reach the cluster")?;
        query.locate(api).await?;
        let (mut sources, mut names) = (vec![Leader::source(&lease)], Vec::new());
        for topic in topics(&query) {
            sources.extend((topic.sources)());
            names.extend(topic.verdict.map_or(&[][..], |_| topic.planners));
        }
        if let Some((topic, _)) = query.object() {
            names.extend(topic.planners.iter().chain(topic.shared_planners));
        }
        sources.extend(query.sites.into_iter().flat_map(sites::SiteKind::sources));
        let watched = planners(&controllers, &names).flat_map(Reconciler::sources).chain(&sources).cloned().collect();
        let read_only_cache = ReadOnlyCache::start(api, watched, query.namespace.as_deref()).await;
        Ok(Self {
            api: api.clone(),
            read_only_cache,
            on_demand: OnDemand::default(),
            query,
            controllers,
            lease,
            sources,
        })
    }

    pub fn query(&self) -> &Query {
        &self.query
    }

    /// Resolves when the next report may differ.
    pub async fn changed(&self) {
        self.read_only_cache.changed().await;
    }

    pub async fn report(&mut self) -> Report {
        let now = Timestamp::now();
        let (mut gaps, mut items) = (self.gaps(), Vec::new());
        for topic in topics(&self.query) {
            let mut found = (topic.items)(&self.read_only_cache.view(now));
            self.judge(topic, &mut found, &mut gaps, now).await;
            items.append(&mut found);
        }
        if shows_pools(&self.query) {
            self.judge_sites(&mut items, &mut gaps).await;
        }
        items.sort_by_key(|item| item.health);

        let is_readable = self.read_only_cache.blind_spot(&Leader::source(&self.lease)).is_none();
        let leader = is_readable.then(|| Leader::find(&self.lease, &self.read_only_cache.view(now)));
        let mut report = Report { leader, gaps: gaps.into_iter().collect(), items, taken_at: now, ..Report::default() };
        if let Some((topic, key)) = self.query.object() {
            self.focus(&mut report, topic, &key).await;
        } else {
            let is_asked = |item: &Item| self.query.topic.is_none_or(|topic| topic.kind.name == item.kind);
            report.items.retain(|item| item.reach >= self.query.reach() && is_asked(item));
        }
        report
    }

    fn gaps(&self) -> BTreeSet<Gap> {
        let mut gaps = BTreeSet::new();
        for source in &self.sources {
            gaps.extend(self.read_only_cache.blind_spot(source).map(|blind_spot| Gap::new(source.kind, blind_spot)));
            let unreadable = self.read_only_cache.unreadable(source);
            gaps.extend(unreadable.first().map(|first| {
                let others =
                    if unreadable.len() > 1 { format!(" (and {} more)", unreadable.len() - 1) } else { String::new() };
                let message = format!("{} cannot be read{others}: {}", first.subject, first.error);
                Gap { reason: GapReason::Unreadable, resource: source.kind.resource(), message }
            }));
        }
        gaps
    }

    async fn judge(&self, topic: &Topic, items: &mut [Item], gaps: &mut BTreeSet<Gap>, now: Timestamp) {
        let Some(verdict) = topic.verdict else { return };
        for planner in planners(&self.controllers, topic.planners) {
            // What is hidden and healthy, such as a certificate that was issued, needs no second opinion.
            for item in items.iter_mut().filter(|item| item.reach == Reach::Fleet || item.health != Health::Healthy) {
                match consult(&self.read_only_cache, planner, &item.key(), now).await {
                    Ok(plan) => verdict(item, &plan),
                    Err(cause) => drop(gaps.insert(Gap::unchecked(topic.kind, "what is wrong with", &cause))),
                }
            }
        }
    }

    /// Lets each pool answer for the workloads that run in it. One that is neither failing nor waiting is well in every
    /// pool that is online.
    async fn judge_sites(&mut self, items: &mut [Item], gaps: &mut BTreeSet<Gap>) {
        let troubled = items.iter().enumerate().filter_map(|(position, item)| {
            let topic = TOPICS.iter().find(|topic| topic.kind.name == item.kind && topic.sites.is_some())?;
            (item.reach == Reach::Fleet && matches!(item.health, Health::Failing | Health::Waiting))
                .then_some((position, topic))
        });
        let troubled: Vec<(usize, &Topic)> = troubled.collect();
        let needs = troubled.iter().flat_map(|(position, topic)| {
            topic.planners.iter().map(|name| (*name, items[*position].namespace.clone()))
        });
        let Some(read_only_cache) = self.on_demand.cover(needs, &self.controllers, &self.api).await else { return };
        let mut findings = site_health::PoolFindings::default();
        for (position, topic) in troubled {
            let workload = &mut items[position];
            for planner in planners(&self.controllers, topic.planners) {
                match consult(read_only_cache, planner, &workload.key(), Timestamp::now()).await {
                    Ok(plan) => {
                        site_health::judge_workload(workload, &plan.sites);
                        findings.add(workload, &plan.sites);
                    }
                    Err(cause) => drop(gaps.insert(Gap::unchecked(topic.kind, "the sites of", &cause))),
                }
            }
        }
        findings.judge_pools(items);
    }

    /// Narrows the report to one object and those related to it, and explains that object.
    async fn focus(&self, report: &mut Report, topic: &Topic, key: &Key) {
        let (items, now) = (&mut report.items, report.taken_at);
        let Some(position) = items.iter().position(|item| item.kind == topic.kind.name && item.key() == *key) else {
            return items.clear();
        };
        let mut subject = items.remove(position);
        items.retain(|other| are_related(&subject, other));
        let (explanation, statuses) = self.explain(topic, &subject, now).await;
        site_health::judge_workload(&mut subject, &statuses);
        let sites = self.query.sites.filter(|_| explanation.unasked.is_empty());
        report.sites = sites.map(|kind| sites::list(kind, &subject, statuses, &self.read_only_cache.view(now)));
        report.explanation = Some(explanation);
        items.insert(0, subject);
    }

    async fn explain(&self, topic: &Topic, item: &Item, now: Timestamp) -> (Explanation, Vec<SiteStatus>) {
        let mut explanation = Explanation::of(item);
        let mut sites = Vec::new();
        let own = planners(&self.controllers, topic.planners).map(|planner| (planner, item.key(), false));
        let group = Key::cluster(pool_of(item).unwrap_or(&item.namespace));
        let shared = planners(&self.controllers, topic.shared_planners).map(|planner| (planner, group.clone(), true));
        for (planner, key, is_shared) in own.chain(shared) {
            match consult(&self.read_only_cache, planner, &key, now).await {
                Ok(mut plan) => {
                    explanation.add(item, &plan, is_shared);
                    sites.append(&mut plan.sites);
                }
                Err(cause) if explanation.unasked.contains(&cause) => {}
                Err(cause) => explanation.unasked.push(cause),
            }
        }
        (explanation, sites)
    }
}

fn is_shown(query: &Query, topic: &Topic) -> bool {
    match query.topic {
        None => topic.reach == Reach::Fleet,
        Some(asked) => asked.kind == topic.kind || (query.name.is_some() && asked.related.contains(&topic.kind.name)),
    }
}

fn shows_pools(query: &Query) -> bool {
    TOPICS.iter().any(|topic| topic.kind.name == nodepool::KIND.name && is_shown(query, topic))
}

/// The kinds that are shown, and those that the health of a pool depends on.
fn topics(query: &Query) -> impl Iterator<Item = &'static Topic> {
    TOPICS.iter().filter(|topic| is_shown(query, topic) || (topic.sites.is_some() && shows_pools(query)))
}

fn pool_of(item: &Item) -> Option<&str> {
    if let Facts::Node { pool, .. } = &item.facts { pool.as_deref() } else { None }
}

fn are_related(subject: &Item, other: &Item) -> bool {
    match (&subject.facts, &other.facts) {
        (Facts::Pool { .. }, _) => pool_of(other) == Some(&subject.name),
        (_, Facts::Pool { .. }) => pool_of(subject) == Some(&other.name),
        (Facts::Policy { .. }, Facts::Workload(progress)) => {
            progress.rollout.as_ref().is_some_and(|rollout| rollout.policy.as_ref() == Some(&subject.name))
        }
        _ => false,
    }
}
