//! Which images each pool is to pull ahead of its update, and onto which nodes.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use serde::Deserialize;
use serde_json::json;
use yurt_api::{json, keys::NODE_POOL};
use yurt_kubernetes::{content, placement::DaemonPlacement};
use yurt_pre_pull::{PullSite, PullTemplate};
use yurt_rollout::SiteContent;
use yurt_runtime::View;

use crate::{
    renderer::ANY_POOL,
    revision_template::{PoolInputs, RevisionTemplate},
    site_workload::SiteWorkload,
};

/// For the time of one plan.
pub(crate) struct PoolPulls<'a> {
    template: &'a RevisionTemplate,
    /// Pools with the same content share one rendering. `None` where the pool's name makes a difference.
    shared: RefCell<BTreeMap<SiteContent, Option<Rc<RenderedPull>>>>,
}

struct RenderedPull {
    template: PullTemplate,
    placement: DaemonPlacement,
    /// An image, a pull secret or the choice of nodes has the pool's name in it.
    names_any_pool: bool,
}

impl<'a> PoolPulls<'a> {
    /// `template` is the revision that the spec asks for.
    pub(crate) fn new(template: &'a RevisionTemplate) -> Self {
        Self { template, shared: RefCell::default() }
    }

    pub(crate) fn site(&self, site: &SiteWorkload<'_>, view: &View<'_>) -> PullSite {
        let content = &site.desired.content;
        let for_any_pool = || self.render(content, ANY_POOL).filter(|pull| !pull.names_any_pool).map(Rc::new);
        let shared = self.shared.borrow_mut().entry(content.clone()).or_insert_with(for_any_pool).clone();
        match shared.or_else(|| self.render(content, site.name()).map(Rc::new)) {
            Some(pull) => PullSite::of_pool(site.name(), pull.template.clone(), &pull.placement, view),
            None => PullSite::default(),
        }
    }

    fn render(&self, content: &SiteContent, pool: &str) -> Option<RenderedPull> {
        let mut workload = self.template.render(&PoolInputs::parse(&content.inputs), pool).ok()?.object;
        let mut spec = json::take(&mut workload, &["spec", "template", "spec"])?;
        // The nodes are looked up by their pool.
        json::take(&mut spec, &["nodeSelector", NODE_POOL]);
        let template = PullTemplate::new(&spec);
        let read = json!([template.spec(), spec["nodeName"], spec["nodeSelector"], spec["affinity"]["nodeAffinity"]]);
        let names_any_pool = read.to_string().contains(json!(ANY_POOL).to_string().trim_matches('"'));
        // A chart often leaves a null where it has nothing to say. A field of the wrong type is the server's to refuse.
        let placement = DaemonPlacement::deserialize(content::normal_form(&spec)).unwrap_or_default();
        Some(RenderedPull { template, placement, names_any_pool })
    }
}
