//! Redis, which is the database and the message bus of EdgeX 3.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpStream},
    path::Path,
    process::Command,
    thread,
};

use yurt_testbed::{Process, needed, wait_until};

use super::{LOOPBACK, approval};

pub(super) fn start(folder: &Path, port: u16) -> Process {
    let mut redis = Command::new(needed("YURT_UPSTREAM_EDGEX_REDIS"));
    redis.args(["--bind", LOOPBACK, "--port", &port.to_string(), "--save", ""]).current_dir(folder);
    let redis = Process::spawn(&mut redis, &folder.join("redis.out"));
    wait_until("Redis", || Redis::connect(port).and_then(|mut it| it.ask(&["PING"])).is_ok());
    let mut requests = Redis::connect(port).expect("Redis is gone");
    requests.ask(&["PSUBSCRIBE", "edgex.*.validate.device"]).expect("cannot subscribe");
    thread::spawn(move || approve_devices(requests, port));
    redis
}

pub(super) fn wipe(port: u16) {
    Redis::connect(port).and_then(|mut redis| redis.ask(&["FLUSHALL"])).expect("cannot empty Redis");
}

/// Ends with Redis.
fn approve_devices(mut requests: Redis, port: u16) -> io::Result<()> {
    let mut replies = Redis::connect(port)?;
    loop {
        if let [_, _, channel, message] = requests.receive()?.as_slice() {
            let (topic, approval) = approval(channel, message.as_bytes(), ".")?;
            // The request can go out before its sender listens for the reply.
            for _ in 0..1000 {
                if replies.ask(&["PUBLISH", &topic, &approval])? != ["0"] {
                    break;
                }
                thread::sleep(std::time::Duration::from_millis(5));
            }
        }
    }
}

struct Redis(BufReader<TcpStream>);

impl Redis {
    fn connect(port: u16) -> io::Result<Self> {
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).map(BufReader::new).map(Self)
    }

    fn ask(&mut self, words: &[&str]) -> io::Result<Vec<String>> {
        let encoded: Vec<_> = words.iter().map(|word| format!("${}\r\n{word}\r\n", word.len())).collect();
        self.0.get_mut().write_all(format!("*{}\r\n{}", words.len(), encoded.concat()).as_bytes())?;
        self.receive()
    }

    /// One reply, flattened.
    fn receive(&mut self) -> io::Result<Vec<String>> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        let (kind, rest) = line.trim_end().split_at_checked(1).ok_or(io::ErrorKind::UnexpectedEof)?;
        let count = rest.parse().unwrap_or(0);
        match kind {
            "*" => Ok((0..count).map(|_| self.receive()).collect::<io::Result<Vec<_>>>()?.concat()),
            "$" => {
                let mut bytes = vec![0; count + 2];
                self.0.read_exact(&mut bytes)?;
                Ok(vec![String::from_utf8_lossy(&bytes[..count]).into_owned()])
            }
            "-" => Err(io::Error::other(rest)),
            _ => Ok(vec![rest.to_owned()]),
        }
    }
}
