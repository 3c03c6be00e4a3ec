//! The real core-metadata and core-command over their real stores, and the little of a device service that they need.

mod mqtt;
mod postgres;
mod redis;

use std::{fs, io, process::Command, sync::Arc};

use serde_json::{Value, json};
use tempfile::TempDir;
use yurt_testbed::{Process, documents, free_port, http_get, items, needed, read, scratch_dir, text, wait_until};

use crate::{
    Release,
    device_values::DeviceValues,
    loopback::{Call, HttpReply, LoopbackServer, Part, escape, forward},
};

const LOOPBACK: &str = "127.0.0.1";

pub(crate) struct RealEdgex {
    release: Release,
    database_port: u16,
    metadata_port: u16,
    command_port: u16,
    device_service: LoopbackServer,
    _programs: [Process; 2],
    _stores: Vec<Process>,
    _folder: TempDir,
}

impl RealEdgex {
    pub(crate) fn start(release: Release, device_values: Arc<DeviceValues>) -> Self {
        let folder = scratch_dir();
        let [database_port, broker_port, metadata_port, command_port] = [(); 4].map(|()| free_port());
        let (checkout, bus_port, stores) = if release == Release::Odessa {
            let stores = vec![postgres::start(folder.path(), database_port), mqtt::start(folder.path(), broker_port)];
            (needed("YURT_UPSTREAM_EDGEX_4"), broker_port, stores)
        } else {
            (needed("YURT_UPSTREAM_EDGEX"), database_port, vec![redis::start(folder.path(), database_port)])
        };

        let common = checkout.join("cmd/core-common-config-bootstrapper/res/configuration.yaml");
        let mut settings = documents(&read(common)).remove(0)["all-services"].take();
        for (store, port) in [("Database", database_port), ("MessageBus", bus_port)] {
            (settings[store]["Host"], settings[store]["Port"]) = (json!(LOOPBACK), json!(port));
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
        let programs = [start("core-metadata", metadata_port), start("core-command", command_port)];
        let device_service =
            LoopbackServer::start(Part::Command, move |call| run_command(call, device_values.clone(), metadata_port));
        Self {
            release,
            database_port,
            metadata_port,
            command_port,
            device_service,
            _programs: programs,
            _stores: stores,
            _folder: folder,
        }
    }

    pub(crate) fn service_address(&self) -> String {
        format!("http://{}", self.device_service.address())
    }

    pub(crate) async fn answer(&self, call: &Call) -> HttpReply {
        let port = if call.part == Part::Metadata { self.metadata_port } else { self.command_port };
        forward(call, port).await.unwrap_or(HttpReply { code: 502, body: "<html>no answer</html>".into() })
    }

    pub(crate) fn wipe(&self) {
        if self.release == Release::Odessa {
            postgres::wipe(self.database_port);
        } else {
            redis::wipe(self.database_port);
        }
    }
}

/// As a device service does: the device's profile says which resources the command stands for.
async fn run_command(call: Call, device_values: Arc<DeviceValues>, metadata_port: u16) -> HttpReply {
    let get = async |class: &str, name: &str| {
        let path = format!("/api/v3/{class}/name/{}", escape(name));
        let reply =
            forward(&Call { method: "GET".into(), path, body: Value::Null, ..call.clone() }, metadata_port).await;
        reply.and_then(|reply| serde_json::from_str::<Value>(&reply.body).ok()).unwrap_or_default()
    };
    let steps = call.steps();
    let [.., device, command] = steps.as_slice() else { return HttpReply::json(404, &json!({})) };
    let profile = get("deviceprofile", text(&get("device", device).await["device"]["profileName"])).await;
    let resources = match items(&profile["profile"]["deviceCommands"]).iter().find(|it| it["name"] == **command) {
        Some(command) => items(&command["resourceOperations"]).iter().map(|it| text(&it["deviceResource"])).collect(),
        None => vec![command.as_str()],
    };
    device_values.answer(&call, &resources)
}

/// core-metadata takes a device only once its service has approved it over the message bus. Returns the topic and the
/// message that approve the request on `topic`.
fn approval(topic: &str, request: &[u8], separator: &str) -> io::Result<(String, String)> {
    let id = serde_json::from_slice::<Value>(request)?["requestID"].take();
    let service = topic.split(separator).nth(1).unwrap_or_default();
    let message = json!({"apiVersion": "v3", "requestID": id, "errorCode": 0, "contentType": "application/json"});
    Ok((["edgex", "response", service, text(&id)].join(separator), message.to_string()))
}
