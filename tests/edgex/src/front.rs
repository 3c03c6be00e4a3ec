//! What stands between the dock and EdgeX.

use std::{collections::BTreeSet, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    openapi::Contract,
    real::Real,
    simulation::Simulation,
    wire::{Call, Part, Reply, envelope},
};

/// A way to spoil a request.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// An error of EdgeX's own.
    Refusal(u16),
    /// A web page with this status, as from a proxy.
    Html(u16),
    /// A 207 whose one item has this status.
    Item(u16),
    /// This body, with a 200.
    Body(&'static str),
    /// The true page of a listing, without its entries.
    ShortPage,
    /// 20 MiB of valid JSON.
    Flood,
    /// No answer.
    Silence,
}

pub(crate) enum Backend {
    Simulated(Simulation),
    Real(Box<Real>),
}

impl Backend {
    pub(crate) async fn answer(&self, call: &Call) -> Reply {
        match self {
            Self::Simulated(simulation) => simulation.answer(call),
            Self::Real(real) => real.answer(call).await,
        }
    }

    pub(crate) fn wipe(&self) {
        match self {
            Self::Simulated(simulation) => simulation.wipe(),
            Self::Real(real) => real.wipe(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Log {
    pub(crate) writes: Vec<Call>,
    pub(crate) rounds: usize,
    pub(crate) readings: usize,
    pub(crate) violations: BTreeSet<String>,
}

type Faults = Arc<dyn Fn(&Call) -> Option<Fault> + Send + Sync>;

pub(crate) struct Front {
    pub(crate) backend: Backend,
    pub(crate) faults: Mutex<Faults>,
    pub(crate) log: Mutex<Log>,
    contract: Option<Contract>,
}

impl Front {
    pub(crate) fn new(backend: Backend, contract: Option<Contract>) -> Self {
        Self { backend, faults: Mutex::new(Arc::new(|_| None)), log: Mutex::default(), contract }
    }

    pub(crate) async fn answer(self: Arc<Self>, call: Call) -> Reply {
        let choose = self.faults.lock().clone();
        self.note(&call);
        if let Some(fault) = choose(&call) {
            return self.spoil(&call, fault).await;
        }
        let reply = self.backend.answer(&call).await;
        if let Some(contract) = &self.contract {
            let violations = contract.check(&call, &reply);
            self.log.lock().violations.extend(violations);
        }
        reply
    }

    fn note(&self, call: &Call) {
        let mut log = self.log.lock();
        if call.method != "GET" {
            log.writes.push(call.clone());
        } else if call.path.contains("/device/all") && call.parameter("offset").unwrap_or(0) == 0 {
            log.rounds += 1;
        } else if call.part == Part::Command && call.steps().len() == 6 {
            log.readings += 1;
        }
    }

    async fn spoil(&self, call: &Call, fault: Fault) -> Reply {
        let version = call.steps().get(1).cloned().unwrap_or_default();
        let excuse = json!({"message": "an injected fault"});
        match fault {
            Fault::Refusal(code) => Reply::of_edgex(&version, code, excuse),
            Fault::Html(code) => Reply { code, body: "<html><body>Item not found</body></html>".into() },
            Fault::Item(code) => Reply::json(207, &json!([envelope(&version, code, excuse)])),
            Fault::Body(body) => Reply { code: 200, body: body.into() },
            Fault::ShortPage => {
                let mut page: Value = serde_json::from_str(&self.backend.answer(call).await.body).unwrap_or_default();
                let fields = page.as_object_mut().into_iter().flat_map(|page| page.values_mut());
                fields.filter_map(Value::as_array_mut).for_each(Vec::clear);
                Reply::json(200, &page)
            }
            Fault::Flood => Reply { code: 200, body: " ".repeat(20 << 20) + &self.backend.answer(call).await.body },
            Fault::Silence => std::future::pending().await,
        }
    }
}
