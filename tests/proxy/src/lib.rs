//! A proxy on loopback between a manager and a test's API server. It injects faults, and records what was written.
//!
//! The caller speaks plain HTTP and keeps its own credentials. Lists and watches pass as opaque chunks, in any encoding.

mod call;
mod fault;
mod relay;

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::Result;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpListener,
    runtime::{Builder, Runtime},
};

pub use call::Narrowing;
pub use fault::Fault;
use relay::Relay;
pub use relay::Write;

/// Stops when dropped.
pub struct Proxy {
    relay: Arc<Relay>,
    url: String,
    _runtime: Runtime,
}

impl Proxy {
    /// `ca` is the PEM that `server` is trusted by. The seed decides which chances a fault takes.
    pub fn start(server: &str, ca: &str, narrowings: Vec<Narrowing>, seed: u64) -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let mut config = kube::Config::new(server.parse()?);
        config.root_cert = Some(vec![pem::parse(ca)?.into_contents()]);
        (config.default_retry, config.disable_compression, config.proxy_url) = (false, true, None);
        let client = runtime.block_on(async { kube::Client::try_from(config) })?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let url = format!("http://{}", listener.local_addr()?);
        let relay = Arc::new(Relay::new(client, narrowings, seed));
        runtime.spawn(serve(listener, relay.clone()));
        Ok(Self { relay, url, _runtime: runtime })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// From now on `fault` takes about every second chance, at most `times` times.
    pub fn inject(&self, fault: Fault, times: usize) {
        self.relay.state.lock().schedule.arm(fault, times);
    }

    /// How often a fault has struck.
    pub fn strikes(&self) -> usize {
        self.relay.state.lock().schedule.strikes
    }

    /// Lets `writes` more writes succeed, one at a time. The reply to the last is held back, and so is any later write.
    pub fn hold_after(&self, writes: usize) {
        self.relay.state.lock().writes_until_hold = Some(writes);
    }

    pub fn is_holding(&self) -> bool {
        *self.relay.holding.borrow()
    }

    /// Delivers what was held.
    pub fn release(&self) {
        self.relay.holding.send_replace(false);
    }

    /// Closes every connection, and discards what was held.
    pub fn sever(&self) {
        std::mem::take(&mut self.relay.state.lock().connections).cancel();
        self.release();
    }

    /// The writes that the server accepted, from the `first` on.
    pub fn writes(&self, first: usize) -> Vec<Write> {
        self.relay.state.lock().writes.iter().skip(first).cloned().collect()
    }

    pub fn write_count(&self) -> usize {
        self.relay.state.lock().writes.len()
    }

    /// Every write and Event that has been sent here, whatever became of it.
    pub fn attempts(&self) -> Vec<String> {
        self.relay.state.lock().attempts.clone()
    }

    /// Whether every write that has arrived is over, and no event is held back.
    pub fn is_idle(&self) -> bool {
        self.relay.writing.is_empty() && self.relay.lagging.is_empty()
    }
}

async fn serve(listener: TcpListener, relay: Arc<Relay>) {
    while let Ok((stream, _)) = listener.accept().await {
        stream.set_nodelay(true).ok();
        let (relay, connection) = (relay.clone(), relay.state.lock().connections.clone());
        tokio::spawn(async move {
            let service = service_fn(|request| relay.clone().answer(request, connection.clone()));
            connection.run_until_cancelled(http1::Builder::new().serve_connection(TokioIo::new(stream), service)).await
        });
    }
}
