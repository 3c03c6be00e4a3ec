//! Follows the kinds that a query needs, and reports on them as often as asked.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use jiff::Timestamp;
use yurt_api::Key;
use yurt_runtime::{BlindSpot, Enabled, Onlooker, Plan, Reconciler, cache::Source, client::ApiClient};

use crate::{
    Query,
    explanation::Explanation,
    leader::Leader,
    report::{Facts, Gap, GapReason, Health, Item, Reach, Report},
    topic::{TOPICS, Topic},
};

pub struct Survey {
    onlooker: Onlooker,
    query: Query,
    controllers: Vec<Enabled>,
    lease: Key,
    /// What the report would be incomplete without. A planner that lacks a kind only loses its say.
    sources: Vec<Source>,
}

impl Survey {
    /// `lease` is the one that managers compete for.
    pub async fn start(api: &ApiClient, mut query: Query, controllers: Vec<Enabled>, lease: Key) -> Result<Self> {
        api.server_minor_version().await.context("cannot reach the cluster")?;
        query.locate(api).await?;
        let (mut sources, mut planners) = (vec![Leader::source(&lease)], Vec::new());
        for topic in topics(&query) {
            sources.extend((topic.sources)());
            planners.extend(topic.verdict.map_or(&[][..], |_| topic.planners));
        }
        if let Some((topic, _)) = query.object() {
            planners.extend(topic.planners.iter().chain(topic.shared_planners));
        }
        let planners = planners.into_iter().flat_map(|name| Onlooker::planners(&controllers, name));
        let watched = planners.flat_map(Reconciler::sources).chain(&sources).cloned().collect();
        let onlooker = Onlooker::start(api, watched, query.namespace.as_deref()).await;
        Ok(Self { onlooker, query, controllers, lease, sources })
    }

    /// Resolves when the next report may differ.
    pub async fn changed(&self) {
        self.onlooker.changed().await;
    }

    pub async fn report(&self) -> Report {
        let now = Timestamp::now();
        let (mut gaps, mut items) = (self.gaps(), Vec::new());
        for topic in topics(&self.query) {
            let mut found = (topic.items)(&self.onlooker.view(now));
            self.judge(topic, &mut found, &mut gaps, now).await;
            items.append(&mut found);
        }
        items.sort_by_key(|item| item.health);

        let mut explanation = None;
        if let Some((topic, key)) = self.query.object() {
            let subject = items.iter().position(|item| item.kind == topic.kind.name && item.key() == key);
            let subject = subject.map(|position| items.remove(position));
            items.retain(|other| subject.as_ref().is_some_and(|subject| are_related(subject, other)));
            if let Some(subject) = subject {
                explanation = Some(self.explain(topic, &subject, now).await);
                items.insert(0, subject);
            }
        } else {
            items.retain(|item| item.reach >= self.query.reach());
        }
        let is_readable = self.onlooker.blind_spot(&Leader::source(&self.lease)).is_none();
        let leader = is_readable.then(|| Leader::find(&self.lease, &self.onlooker.view(now)));
        Report { leader, gaps: gaps.into_iter().collect(), items, explanation, taken_at: now }
    }

    fn gaps(&self) -> BTreeSet<Gap> {
        let mut gaps = BTreeSet::new();
        for source in &self.sources {
            gaps.extend(self.onlooker.blind_spot(source).map(|blind_spot| Gap::new(source.kind, blind_spot)));
            let unreadable = self.onlooker.unreadable(source);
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
        for planner in self.planners(topic.planners) {
            // What is hidden and healthy, such as a certificate that was issued, needs no second opinion.
            for item in items.iter_mut().filter(|item| item.reach == Reach::Fleet || item.health != Health::Healthy) {
                match self.consult(planner, &item.key(), now).await {
                    Ok(plan) => verdict(item, &plan),
                    Err(cause) => {
                        let message = format!("what is wrong with {}, because {cause}", topic.kind.plural);
                        gaps.insert(Gap { reason: GapReason::Unchecked, resource: topic.kind.resource(), message });
                    }
                }
            }
        }
    }

    async fn explain(&self, topic: &Topic, item: &Item, now: Timestamp) -> Explanation {
        let mut explanation = Explanation { conditions: item.conditions.clone(), ..Explanation::default() };
        let own = self.planners(topic.planners).map(|planner| (planner, item.key(), false));
        let group = Key::cluster(pool_of(item).unwrap_or(&item.namespace));
        let shared = self.planners(topic.shared_planners).map(|planner| (planner, group.clone(), true));
        for (planner, key, is_shared) in own.chain(shared) {
            match self.consult(planner, &key, now).await {
                Ok(plan) => explanation.add(item, &plan, is_shared),
                Err(cause) if explanation.unasked.contains(&cause) => {}
                Err(cause) => explanation.unasked.push(cause),
            }
        }
        explanation
    }

    fn planners(&self, names: &'static [&'static str]) -> impl Iterator<Item = &Reconciler> {
        names.iter().flat_map(|name| Onlooker::planners(&self.controllers, name))
    }

    async fn consult(&self, planner: &Reconciler, key: &Key, now: Timestamp) -> Result<Plan, String> {
        for source in planner.sources() {
            match self.onlooker.blind_spot(source) {
                None | Some(BlindSpot::Stale) => {}
                Some(blind_spot) => return Err(Gap::new(source.kind, blind_spot).message),
            }
        }
        self.onlooker.consult(planner, key, now).await.map_err(|error| format!("{error:#}"))
    }
}

fn topics(query: &Query) -> impl Iterator<Item = &'static Topic> {
    TOPICS.iter().filter(|topic| match query.topic {
        None => topic.reach == Reach::Fleet,
        Some(asked) => asked.kind == topic.kind || (query.name.is_some() && asked.related.contains(&topic.kind.name)),
    })
}

fn pool_of(item: &Item) -> Option<&str> {
    if let Facts::Node { pool, .. } = &item.facts { pool.as_deref() } else { None }
}

fn are_related(subject: &Item, other: &Item) -> bool {
    match (&subject.facts, &other.facts) {
        (Facts::Pool { .. }, _) => pool_of(other) == Some(&subject.name),
        (_, Facts::Pool { .. }) => pool_of(subject) == Some(&other.name),
        (Facts::Policy { .. }, Facts::Workload(progress)) => {
            progress.rollout.as_ref().is_some_and(|rollout| rollout.policy == subject.name)
        }
        _ => false,
    }
}
