//! The real core-metadata and core-command over a real Redis, and the little of a device service that they need.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpStream},
    process::Command,
    sync::Arc,
    thread,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use yurt_testbed::{Process, documents, free_port, http_get, needed, read, scratch_dir, wait_until};

use crate::{
    field::Field,
    wire::{Call, Listener, Part, Reply, forward},
};

const LOOPBACK: &str = "127.0.0.1";

pub(crate) struct Real {
    redis_port: u16,
    metadata_port: u16,
    command_port: u16,
    device_service: Listener,
    _programs: [Process; 3],
    _folder: TempDir,
}

impl Real {
    pub(crate) fn start(field: Arc<Field>) -> Self {
        let (checkout, folder) = (needed("YURT_UPSTREAM_EDGEX"), scratch_dir());
        let [redis_port, metadata_port, command_port] = [(); 3].map(|()| free_port());
        let mut redis = Command::new(needed("YURT_UPSTREAM_EDGEX_REDIS"));
        redis.args(["--bind", LOOPBACK, "--port", &redis_port.to_string(), "--save", ""]).current_dir(folder.path());
        let redis = Process::spawn(&mut redis, &folder.path().join("redis.out"));
        wait_until("Redis", || Redis::connect(redis_port).and_then(|mut it| it.ask(&["PING"])).is_ok());
        let mut requests = Redis::connect(redis_port).expect("Redis is gone");
        requests.ask(&["PSUBSCRIBE", "edgex.*.validate.device"]).expect("cannot subscribe");
        thread::spawn(move || approve_devices(requests, redis_port));

        let common = checkout.join("cmd/core-common-config-bootstrapper/res/configuration.yaml");
        let mut settings = documents(&read(common)).remove(0)["all-services"].take();
        for store in ["Database", "MessageBus"] {
            (settings[store]["Host"], settings[store]["Port"]) = (json!(LOOPBACK), json!(redis_port));
        }
        // A loaded machine is not the fault under test.
        settings["Service"]["RequestTimeout"] = json!("60s");
        let common = folder.path().join("common.yaml");
        fs::write(&common, json!({"all-services": settings}).to_string()).expect("cannot write a configuration");
        let start = |name: &str, port: u16| {
            let home = checkout.join("cmd").join(name);
            let mut command = Command::new(home.join(name));
            command.current_dir(home).arg("-cc").arg(&common).env_clear().env("EDGEX_SECURITY_SECRET_STORE", "false");
            command.env("SERVICE_HOST", LOOPBACK).env("SERVICE_PORT", port.to_string());
            command
                .env("CLIENTS_CORE_METADATA_HOST", LOOPBACK)
                .env("CLIENTS_CORE_METADATA_PORT", metadata_port.to_string());
            let program = Process::spawn(&mut command, &folder.path().join(format!("{name}.out")));
            let ping = || {
                program.assert_running();
                matches!(http_get(port, "/api/v3/ping"), Ok((200, _)))
            };
            wait_until(name, ping);
            program
        };
        let programs = [start("core-metadata", metadata_port), start("core-command", command_port), redis];
        let device_service = Listener::start(Part::Command, move |call| {
            std::future::ready(field.answer(&call, &[&call.steps().pop().unwrap_or_default()]))
        });
        Self { redis_port, metadata_port, command_port, device_service, _programs: programs, _folder: folder }
    }

    pub(crate) fn service_address(&self) -> String {
        format!("http://{}", self.device_service.address())
    }

    pub(crate) async fn answer(&self, call: &Call) -> Reply {
        let port = if call.part == Part::Metadata { self.metadata_port } else { self.command_port };
        forward(call, port).await.unwrap_or(Reply { code: 502, body: "<html>no answer</html>".into() })
    }

    pub(crate) fn wipe(&self) {
        Redis::connect(self.redis_port).and_then(|mut redis| redis.ask(&["FLUSHALL"])).expect("cannot empty Redis");
    }
}

/// core-metadata takes a device only once its service has approved it over the message bus. Ends with Redis.
fn approve_devices(mut requests: Redis, port: u16) -> io::Result<()> {
    let mut replies = Redis::connect(port)?;
    loop {
        if let [_, _, channel, message] = requests.receive()?.as_slice() {
            let service = channel.trim_start_matches("edgex.").trim_end_matches(".validate.device");
            let id = serde_json::from_str::<Value>(message)?["requestID"].take();
            let topic = format!("edgex.response.{service}.{}", yurt_testbed::text(&id));
            let approval =
                json!({"apiVersion": "v3", "requestID": id, "errorCode": 0, "contentType": "application/json"});
            // The request can go out before its sender listens for the reply.
            for _ in 0..1000 {
                if replies.ask(&["PUBLISH", &topic, &approval.to_string()])? != ["0"] {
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
