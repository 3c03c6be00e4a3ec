//! Loopback ports and plain HTTP.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket},
    sync::LazyLock,
    time::Duration,
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::{Builder, Runtime};

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).ok();
    Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("cannot start threads")
});

/// A port that no other testbed will pick while this process lives, even when nothing listens on it.
pub fn free_port() -> u16 {
    // Below the ephemeral range, so no outgoing connection takes it. The UDP port of that number is the claim.
    for port in std::iter::repeat_with(|| fastrand::u16(20_000..32_000)).take(1000) {
        if let Ok(claim) = UdpSocket::bind((Ipv4Addr::LOCALHOST, port))
            && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
        {
            std::mem::forget(claim);
            return port;
        }
    }
    panic!("found no free port on loopback");
}

/// The status code and body of a plain HTTP GET on loopback.
pub fn http_get(port: u16, path: &str) -> io::Result<(u16, String)> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n").as_bytes())?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer)?;
    let parsed = answer.split_once("\r\n\r\n").and_then(|(head, body)| {
        let code = head.split(' ').nth(1)?.parse().ok()?;
        Some((code, body.to_owned()))
    });
    parsed.ok_or_else(|| io::Error::other(format!("not an HTTP answer: {answer:?}")))
}
