//! A TCP forwarder on loopback that plays the webhook Service.

use std::{net::Ipv4Addr, sync::Arc};

use parking_lot::Mutex;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    task::{JoinHandle, spawn_blocking},
};

use crate::{free_port, http_get, manager::Ports, net::RUNTIME};

type Backends = Arc<Mutex<Vec<Ports>>>;

/// Hands each new connection to the next ready manager that was started [behind](crate::ManagerSetup::behind) it.
#[derive(Clone)]
pub struct Service(Arc<Forwarder>);

struct Forwarder {
    port: u16,
    backends: Backends,
    acceptor: JoinHandle<()>,
}

impl Service {
    pub fn start() -> Self {
        let (port, backends) = (free_port(), Backends::default());
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).expect("cannot listen");
        listener.set_nonblocking(true).expect("cannot listen");
        let shared = backends.clone();
        let acceptor = RUNTIME.spawn(async move {
            let listener = TcpListener::from_std(listener).expect("cannot listen");
            while let Ok((caller, _)) = listener.accept().await {
                tokio::spawn(forward(caller, shared.clone()));
            }
        });
        Self(Arc::new(Forwarder { port, backends, acceptor }))
    }

    pub fn port(&self) -> u16 {
        self.0.port
    }

    /// Its host is `localhost`, which the managers' certificates name.
    pub fn url(&self) -> String {
        format!("https://localhost:{}", self.port())
    }

    pub(crate) fn add(&self, backend: Ports) {
        self.0.backends.lock().push(backend);
    }
}

impl Drop for Forwarder {
    fn drop(&mut self) {
        self.acceptor.abort();
    }
}

async fn forward(mut caller: TcpStream, backends: Backends) -> Option<()> {
    let candidates = {
        let mut backends = backends.lock();
        let step = backends.len().min(1);
        backends.rotate_left(step);
        backends.clone()
    };
    for Ports { webhook, probes, .. } in candidates {
        let is_ready = spawn_blocking(move || matches!(http_get(probes, "/readyz"), Ok((200, _)))).await.ok()?;
        if is_ready && let Ok(mut backend) = TcpStream::connect((Ipv4Addr::LOCALHOST, webhook)).await {
            caller.set_nodelay(true).and(backend.set_nodelay(true)).ok()?;
            return copy_bidirectional(&mut caller, &mut backend).await.map(drop).ok();
        }
    }
    None
}
