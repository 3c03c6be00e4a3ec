//! The proxy between the dock and EdgeX, which logs requests and spoils those that a test chooses.

use std::{collections::BTreeSet, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    loopback::{Call, HttpReply, Part, envelope},
    openapi::OpenApiContract,
    real::RealEdgex,
    simulation::SimulatedEdgex,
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

pub(crate) enum EdgexBackend {
    Simulated(SimulatedEdgex),
    RealEdgex(Box<RealEdgex>),
}

impl EdgexBackend {
    pub(crate) async fn answer(&self, call: &Call) -> HttpReply {
        match self {
            Self::Simulated(simulation) => simulation.answer(call),
            Self::RealEdgex(real) => real.answer(call).await,
        }
    }

    pub(crate) fn wipe(&self) {
        match self {
            Self::Simulated(simulation) => simulation.wipe(),
            Self::RealEdgex(real) => real.wipe(),
        }
    }
}

#[derive(Default)]
pub(crate) struct RequestLog {
    pub(crate) writes: Vec<Call>,
    pub(crate) rounds: usize,
    pub(crate) readings: usize,
    pub(crate) violations: BTreeSet<String>,
}

type FaultChooser = Arc<dyn Fn(&Call) -> Option<Fault> + Send + Sync>;

pub(crate) struct FaultProxy {
    pub(crate) backend: EdgexBackend,
    pub(crate) faults: Mutex<FaultChooser>,
    pub(crate) log: Mutex<RequestLog>,
    contract: Option<OpenApiContract>,
}

impl FaultProxy {
    pub(crate) fn new(backend: EdgexBackend, contract: Option<OpenApiContract>) -> Self {
        Self { backend, faults: Mutex::new(Arc::new(|_| None)), log: Mutex::default(), contract }
    }

    pub(crate) async fn answer(self: Arc<Self>, call: Call) -> HttpReply {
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

    async fn spoil(&self, call: &Call, fault: Fault) -> HttpReply {
        let version = call.steps().get(1).cloned().unwrap_or_default();
        let excuse = json!({"message": "an injected fault"});
        match fault {
            Fault::Refusal(code) => HttpReply::of_edgex(&version, code, excuse),
            Fault::Html(code) => HttpReply { code, body: "<html><body>Item not found</body></html>".into() },
            Fault::Item(code) => HttpReply::json(207, &json!([envelope(&version, code, excuse)])),
            Fault::Body(body) => HttpReply { code: 200, body: body.into() },
            Fault::ShortPage => {
                let mut page: Value = serde_json::from_str(&self.backend.answer(call).await.body).unwrap_or_default();
                let fields = page.as_object_mut().into_iter().flat_map(|page| page.values_mut());
                fields.filter_map(Value::as_array_mut).for_each(Vec::clear);
                HttpReply::json(200, &page)
            }
            Fault::Flood => HttpReply { code: 200, body: " ".repeat(20 << 20) + &self.backend.answer(call).await.body },
            Fault::Silence => std::future::pending().await,
        }
    }
}
