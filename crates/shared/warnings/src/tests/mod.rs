mod fleet_keys;
mod placeholders;
mod pools;
mod rollouts;

use anyhow::Result;
use serde_json::{Value, json};
use yurt_api::{
    Kind,
    kind::DAEMON_SET,
    nodepool::KIND as POOL,
    rolloutpolicy::{KIND as POLICY, RolloutPolicy},
    yurtappdaemon::{KIND as DAEMON, YurtAppDaemon},
    yurtappoverrider::KIND as OVERRIDER,
    yurtappset::{KIND as SET, YurtAppSet},
    yurtstaticset::KIND as STATIC_SET,
};
use yurt_runtime::{
    Controller, Declaration, Hook, ManagerSettings, Registration, Watch,
    admission::{AdmissionResponse, Operation},
};
use yurt_simulator::Simulator;

const QUIET: [&str; 0] = [];

/// Hooks that admit everything, and warn. `WATCHES` stands for the watches of the workloads' own controllers.
struct WarningHooks<const WATCHES: bool>;

impl<const WATCHES: bool> Controller for WarningHooks<WATCHES> {
    const NAME: &'static str = "warnings";
    const ABOUT: &'static str = "";
    type Flags = ();

    fn declare((): (), _: &ManagerSettings) -> Result<Declaration> {
        let operations = &[Operation::Create, Operation::Update];
        let hook = |kind| Hook::new("admit", "/validate-all", kind, operations, |_, _| Ok(AdmissionResponse::admit()));
        let mut pools = crate::for_pool(hook(POOL));
        if WATCHES {
            pools = pools.reads(Watch::<YurtAppSet>::all()).reads(Watch::<YurtAppDaemon>::all());
            pools = pools.reads(Watch::<RolloutPolicy>::all());
        }
        Ok(Declaration::new()
            .hook(pools)
            .hook(crate::for_set(hook(SET)))
            .hook(crate::for_daemon(hook(DAEMON)))
            .hook(crate::for_overrider(hook(OVERRIDER)))
            .hook(crate::for_static_set(hook(STATIC_SET)))
            .hook(crate::for_workload(hook(DAEMON_SET)))
            .hook(crate::for_policy(hook(POLICY))))
    }
}

/// The pool `lab`, and `store-0` to `store-4` with the label `tier=store`.
struct WarningsFixture(Simulator);

impl WarningsFixture {
    fn new() -> Self {
        Self::served_by::<WarningHooks<true>>()
    }

    fn served_by<C: Controller>() -> Self {
        let mut cluster = Simulator::with_flags(&[Registration::of::<C>()], &[]).unwrap();
        cluster.put(POOL, json!({"metadata": {"name": "lab"}}));
        for index in 0..5 {
            cluster.put(POOL, json!({"metadata": {"name": format!("store-{index}"), "labels": {"tier": "store"}}}));
        }
        Self(cluster)
    }

    /// The warnings for creating the object, or merging `patch` into it. Sending it a second time must draw none.
    #[track_caller]
    fn apply(&mut self, kind: &'static Kind, name: &str, patch: &Value) -> Vec<String> {
        let key = if kind.namespaced { format!("shop/{name}") } else { name.to_owned() };
        let mut object = self.0.patched(kind, &key, patch).unwrap_or_else(|_| patch.clone());
        object["metadata"]["name"] = name.into();
        if kind.namespaced {
            object["metadata"]["namespace"] = "shop".into();
        }
        let response = self.0.submit("me", kind, object.clone()).unwrap();
        assert_eq!(response.refusal, None);
        assert_eq!(self.0.submit("me", kind, object).unwrap().warnings, QUIET);
        response.warnings
    }
}

fn tier(name: &str) -> Value {
    json!({"matchLabels": {"tier": name}})
}

fn annotated(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}
