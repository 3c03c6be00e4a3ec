//! What may stand between the client and the server. Each leads to one fixed address, whatever is asked for.

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Instant,
};

use yurt_fault_proxy::Proxy;
use yurt_testbed::Cluster;

/// Serves each connection on a thread of its own, and returns the address.
pub(super) fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> String {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(stream));
        }
    });
    address
}

/// An HTTP request, up to its body.
pub(super) fn read_head(stream: &mut impl Read) -> io::Result<String> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.extend(take(stream, 1)?);
    }
    Ok(String::from_utf8_lossy(&head).into())
}

fn take(stream: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

/// Passes `first` on to the server at `url`, and then everything in both directions.
fn splice(mut client: TcpStream, url: &str, first: &str) -> io::Result<()> {
    let mut server = TcpStream::connect(url.split_once("://").unwrap().1)?;
    server.set_nodelay(true)?;
    server.write_all(first.as_bytes())?;
    let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
    thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
    io::copy(&mut server, &mut client).and_then(|_| client.shutdown(Shutdown::Both))
}

/// An HTTP proxy that serves `me:secret`, for the name `api.test` alone.
pub(super) fn http_proxy(cluster: &Cluster) -> String {
    let url = cluster.url().to_owned();
    listen(move |mut client| {
        let head = read_head(&mut client)?;
        if !(head.starts_with("CONNECT api.test:443 ") && head.contains("Basic bWU6c2VjcmV0")) {
            return client.write_all(b"HTTP/1.1 407 No\r\n\r\n");
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        splice(client, &url, "")
    })
}

/// The same in SOCKS5.
pub(super) fn socks_proxy(cluster: &Cluster) -> String {
    let url = cluster.url().to_owned();
    let dialogue: [(&[u8], &[u8]); 3] = [
        (b"\x05\x01\x02", b"\x05\x02"),
        (b"\x01\x02me\x06secret", b"\x01\x00"),
        (b"\x05\x01\x00\x03\x08api.test\x01\xbb", b"\x05\x00\x00\x01\0\0\0\0\0\0"),
    ];
    listen(move |mut client| {
        for (expected, answer) in dialogue {
            assert_eq!(take(&mut client, expected.len())?, expected);
            client.write_all(answer)?;
        }
        splice(client, &url, "")
    })
}

/// A front in plain HTTP that answers 429 to the first request of each method and path, and to the first watch.
pub(super) struct Throttle {
    pub(super) url: String,
    arrivals: Arc<Mutex<BTreeMap<String, Vec<Instant>>>>,
    _proxy: Proxy,
}

impl Throttle {
    /// `retry_after` gives the seconds to ask for, from a call such as `WATCH /api/v1/nodes`.
    pub(super) fn start(cluster: &Cluster, retry_after: fn(&str) -> u32) -> Self {
        let proxy = Proxy::start(cluster.url(), cluster.ca(), Vec::new(), 0).unwrap();
        let arrivals = Arc::<Mutex<BTreeMap<String, Vec<Instant>>>>::default();
        let (seen, behind) = (arrivals.clone(), proxy.url().to_owned());
        let address = listen(move |mut client| {
            let head = read_head(&mut client)?;
            let [method, path] = [0, 1].map(|place| head.split([' ', '?']).nth(place).unwrap());
            let call = format!("{} {path}", if head.contains("watch=true") { "WATCH" } else { method });
            let is_first = {
                let mut seen = seen.lock().unwrap();
                let times = seen.entry(call.clone()).or_default();
                times.push(Instant::now());
                times.len() == 1
            };
            if !is_first {
                // One request to a connection, so that each is seen.
                return splice(client, &behind, &head.replacen("\r\n", "\r\nconnection: close\r\n", 1));
            }
            let headers = format!("retry-after: {}\r\ncontent-length: 0\r\nconnection: close", retry_after(&call));
            client.write_all(format!("HTTP/1.1 429 Too Many Requests\r\n{headers}\r\n\r\n").as_bytes())?;
            // Closing with a body unread would reset the connection.
            io::copy(&mut client, &mut io::sink()).map(drop)
        });
        Self { url: format!("http://{address}"), arrivals, _proxy: proxy }
    }

    /// When a call came. The first one was refused.
    pub(super) fn arrivals(&self, call: &str) -> Vec<Instant> {
        self.arrivals.lock().unwrap().get(call).cloned().unwrap_or_default()
    }
}
