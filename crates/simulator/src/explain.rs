//! Asks a planner where one object stands, and applies nothing.

use serde_json::Value;
use yurt_api::{Key, Kind};
use yurt_runtime::{
    Plan, View,
    client::ApiError,
    simulation::{ApiQuery, QueryReader, plan_for},
    status_rows::Explains,
};

use super::{Simulator, controller_client::ControllerClient};

struct ExplainingClient<'w, 'a>(ControllerClient<'w, 'a>);

impl QueryReader for ExplainingClient<'_, '_> {
    const EXPLAINS: bool = true;

    async fn read(&self, query: &ApiQuery) -> Result<Vec<Value>, ApiError> {
        self.0.read(query).await
    }
}

impl Simulator {
    /// What the controllers' watches hold now.
    pub fn view(&self) -> View<'_> {
        View::new(&self.cache, self.now)
    }

    /// The object's plan, with [`Plan::sites`] and [`Plan::waves`]. `None` if its planner is off, cannot run or fails,
    /// and [`Self::gaps`] tells of the last two.
    pub async fn explain(&mut self, kind: &'static Kind, key: &Key) -> Option<Plan> {
        let (controller, position) = self.controllers.iter().enumerate().find_map(|(controller, enabled)| {
            let position = enabled.declaration.reconcilers.iter().position(|reconciler| {
                reconciler.explained().contains(&Explains::Object(kind)) && self.obstacle(reconciler).is_none()
            });
            Some((controller, position?))
        })?;
        let cluster = self.cluster();
        let controller = &cluster.controllers[controller];
        let client = ExplainingClient(ControllerClient { cluster: &cluster, controller });
        let reconciler = &controller.declaration.reconcilers[position];
        Some(plan_for(reconciler, key, cluster.cache, &client, cluster.now, &[]).await.ok()?.result)
    }
}
