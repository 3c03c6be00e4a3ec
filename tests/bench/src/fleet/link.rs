//! The managers' way to the API server: a TCP forwarder on loopback whose connections can be cut.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Weak, mpsc},
    thread,
};

use anyhow::Result;
use yurt_testbed::Cluster;

pub(super) struct Link {
    url: String,
    connections: mpsc::Receiver<Weak<TcpStream>>,
}

impl Link {
    pub(super) fn to(cluster: &Cluster) -> Result<Self> {
        let server: SocketAddr = cluster.url().trim_start_matches("https://").parse()?;
        let (listener, (opened, connections)) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, mpsc::channel());
        let url = format!("https://{}", listener.local_addr()?);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(server) else { continue };
                let (client, server) = (Arc::new(client), Arc::new(server));
                opened.send(Arc::downgrade(&client)).ok();
                for (from, to) in [(client.clone(), server.clone()), (server, client)] {
                    thread::spawn(move || {
                        forward(&from, &to).ok();
                        to.shutdown(Shutdown::Both).ok();
                    });
                }
            }
        });
        Ok(Self { url, connections })
    }

    pub(super) fn url(&self) -> &str {
        &self.url
    }

    pub(super) fn cut(&self) {
        for connection in self.connections.try_iter().collect::<Vec<_>>().iter().filter_map(Weak::upgrade) {
            connection.shutdown(Shutdown::Both).ok();
        }
    }
}

fn forward(mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
    to.set_nodelay(true)?;
    let mut buffer = vec![0; 256 << 10];
    while let length @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..length])?;
    }
    Ok(())
}
