//! An EdgeX for tests, which can be made to fail. See docs/reference/dock.md.
//!
//! The dock talks to a proxy, which counts its requests, injects faults and checks both directions against EdgeX's
//! OpenAPI files. Behind the proxy is either a simulation or the real programs, so one test serves both.

#![allow(
    clippy::expect_used,
    clippy::missing_panics_doc,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

mod device_values;
mod dock;
mod loopback;
mod openapi;
mod proxy;
mod real;
mod simulation;

use std::{sync::Arc, thread};

use serde_json::{Value, json};
use yurt_testbed::{eventually, items};

use self::{
    device_values::DeviceValues,
    loopback::{HttpReply, LoopbackServer, RUNTIME},
    openapi::OpenApiContract,
    proxy::{EdgexBackend, FaultProxy},
    real::RealEdgex,
    simulation::SimulatedEdgex,
};
pub use self::{
    dock::Dock,
    loopback::{Call, Part},
    proxy::Fault,
};

/// The releases of EdgeX that differ for a dock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// 2.3, with version 2 of the API.
    Levski,
    /// 3.1.
    Napa,
    /// 4.0.
    Odessa,
}

impl Release {
    fn api(self) -> &'static str {
        if self == Self::Levski { "v2" } else { "v3" }
    }
}

/// core-metadata and core-command on loopback. When dropped, it fails the test if the OpenAPI files were broken.
pub struct Edgex {
    release: Release,
    proxy: Arc<FaultProxy>,
    device_values: Arc<DeviceValues>,
    metadata: LoopbackServer,
    command: LoopbackServer,
    service_address: String,
}

impl Edgex {
    /// With `YURT_SHARED` set, every exchange is checked if that folder has the release's files.
    pub fn simulated(release: Release) -> Self {
        let shared = std::env::var_os("YURT_SHARED").filter(|path| !path.is_empty() && release != Release::Odessa);
        Self::simulation(release, shared.map(|shared| OpenApiContract::load(shared.as_ref(), release.api())))
    }

    /// A simulation that checks nothing, for a benchmark.
    pub fn unchecked() -> Self {
        Self::simulation(Release::Napa, None)
    }

    /// The programs of napa or odessa, from where the variables in docs/reference/dock.md say.
    pub fn real(release: Release) -> Self {
        let device_values = Arc::<DeviceValues>::default();
        Self::behind(
            release,
            EdgexBackend::RealEdgex(Box::new(RealEdgex::start(release, device_values.clone()))),
            None,
            device_values,
        )
    }

    fn simulation(release: Release, contract: Option<OpenApiContract>) -> Self {
        let device_values = Arc::<DeviceValues>::default();
        Self::behind(
            release,
            EdgexBackend::Simulated(SimulatedEdgex::new(release, device_values.clone())),
            contract,
            device_values,
        )
    }

    fn behind(
        release: Release,
        backend: EdgexBackend,
        contract: Option<OpenApiContract>,
        device_values: Arc<DeviceValues>,
    ) -> Self {
        let service_address = match &backend {
            EdgexBackend::RealEdgex(real) => real.service_address(),
            // Never called.
            EdgexBackend::Simulated(_) => "http://device-service.invalid:59900".to_owned(),
        };
        let proxy = Arc::new(FaultProxy::new(backend, contract));
        let [metadata, command] = [Part::Metadata, Part::Command].map(|part| {
            let proxy = proxy.clone();
            LoopbackServer::start(part, move |call| proxy.clone().answer(call))
        });
        Self { release, proxy, device_values, metadata, command, service_address }
    }

    pub fn release(&self) -> Release {
        self.release
    }

    /// The flags that point a dock here.
    pub fn flags(&self) -> Vec<String> {
        vec![
            format!("--version={:?}", self.release).to_lowercase(),
            format!("--core-metadata-address={}", self.metadata.address()),
            format!("--core-command-address={}", self.command.address()),
            format!("--core-data-address={}", self.metadata.address()),
        ]
    }

    /// Where a command of a device is called.
    pub fn command_url(&self, device: &str, command: &str) -> String {
        format!("http://{}/api/{}/device/name/{device}/{command}", self.command.address(), self.release.api())
    }

    /// The `baseAddress` for a device service.
    pub fn service_address(&self) -> &str {
        &self.service_address
    }

    /// Adds the service `modbus`, and the profile `thermostat`: `Temperature` is read, `Target` is read and set.
    pub fn with_thermostats(self) -> Self {
        let resource = |name: &str, access: &str| json!({"name": name, "properties": {"valueType": "Int32", "readWrite": access}, "attributes": {"register": 4}});
        let resources = [resource("Temperature", "R"), resource("Target", "RW")];
        self.add("deviceprofile", json!({"name": "thermostat", "deviceResources": resources}));
        self.add(
            "deviceservice",
            json!({"name": "modbus", "adminState": "UNLOCKED", "baseAddress": self.service_address}),
        );
        self
    }

    /// Gives the thermostats a `Mode`, and the command `Settings`, which reads and sets that and `Target`.
    pub fn add_settings_command(&self) {
        let mut profile = self.get("deviceprofile", "thermostat");
        let properties = json!({"valueType": "String", "readWrite": "RW"});
        let mode = json!({"name": "Mode", "isHidden": true, "properties": properties});
        profile["deviceResources"].as_array_mut().unwrap().push(mode);
        let operations = ["Target", "Mode"].map(|resource| json!({"deviceResource": resource}));
        profile["deviceCommands"] = json!([{"name": "Settings", "readWrite": "RW", "resourceOperations": operations}]);
        self.edit("deviceprofile", profile);
    }

    /// The entry of a thermostat, for [`Self::add`].
    pub fn thermostat(&self, name: &str) -> Value {
        json!({
            "name": name,
            "serviceName": "modbus",
            "profileName": "thermostat",
            "adminState": "UNLOCKED",
            "operatingState": "UP",
            "protocols": {"modbus-tcp": {"Address": "192.0.2.7", "Port": if self.release == Release::Levski { json!("502") } else { json!(502) }}},
        })
    }

    /// `class` is `device`, `deviceservice` or `deviceprofile`. Like the other edits, this bypasses the proxy.
    #[track_caller]
    pub fn add(&self, class: &str, entry: Value) {
        self.submit("POST", class, entry);
    }

    /// `entry` is a whole profile, or the name and some fields of anything else.
    #[track_caller]
    pub fn edit(&self, class: &str, entry: Value) {
        self.submit(if class == "deviceprofile" { "PUT" } else { "PATCH" }, class, entry);
    }

    #[track_caller]
    pub fn remove(&self, class: &str, name: &str) {
        let (code, body) =
            self.call(Part::Metadata, "DELETE", &format!("/{class}/name/{}", loopback::escape(name)), Value::Null);
        assert_eq!(code, 200, "{body}");
    }

    /// Null if there is none.
    pub fn get(&self, class: &str, name: &str) -> Value {
        let (code, body) =
            self.call(Part::Metadata, "GET", &format!("/{class}/name/{}", loopback::escape(name)), Value::Null);
        assert!(matches!(code, 200 | 404), "{body}");
        body[simulation::field_of(class)].clone()
    }

    /// Forgets every entry, as a database that restarts without its volume does.
    pub fn wipe(&self) {
        self.proxy.backend.wipe();
    }

    /// Any request, past the proxy. `path` follows the API's version.
    pub fn call(&self, part: Part, method: &str, path: &str, body: Value) -> (u16, Value) {
        let path = format!("/api/{}{path}", self.release.api());
        let call = Call { part, method: method.into(), path, host: self.command.address(), body };
        let HttpReply { code, body } = RUNTIME.block_on(self.proxy.backend.answer(&call));
        (code, serde_json::from_str(&body).unwrap_or(Value::String(body)))
    }

    /// What a device has in a resource. It starts as `0`.
    pub fn value(&self, device: &str, resource: &str) -> String {
        self.device_values.value(device, resource)
    }

    pub fn set_value(&self, device: &str, resource: &str, value: &str) {
        self.device_values.set(device, resource, value);
    }

    /// From now on, spoils each request for which `choose` gives a fault.
    pub fn fail(&self, choose: impl Fn(&Call) -> Option<Fault> + Send + Sync + 'static) {
        *self.proxy.faults.lock() = Arc::new(choose);
    }

    pub fn heal(&self) {
        self.fail(|_| None);
    }

    /// Every request so far but GETs.
    pub fn writes(&self) -> Vec<Call> {
        self.proxy.log.lock().writes.clone()
    }

    /// How many readings were asked for.
    pub fn readings(&self) -> usize {
        self.proxy.log.lock().readings
    }

    /// Waits until the dock has begun so many more listings of the devices.
    #[track_caller]
    pub fn wait_rounds(&self, rounds: usize) {
        let count = || self.proxy.log.lock().rounds;
        let start = count();
        for round in 1..=rounds {
            eventually("the dock to list the devices", count, |count| *count >= start + round);
        }
    }

    #[track_caller]
    fn submit(&self, method: &str, class: &str, entry: Value) {
        let mut request = json!({"apiVersion": self.release.api()});
        request[simulation::field_of(class)] = entry;
        let (code, body) = self.call(Part::Metadata, method, &format!("/{class}"), json!([request]));
        let is_done = |item: &Value| item["statusCode"] == 200 || item["statusCode"] == 201;
        assert!(code == 207 && items(&body).iter().all(is_done), "{method} {class}: {body}");
    }
}

impl Drop for Edgex {
    fn drop(&mut self) {
        let log = self.proxy.log.lock();
        if thread::panicking() {
            eprintln!("the last writes to EdgeX: {:#?}", &log.writes[log.writes.len().saturating_sub(5)..]);
        } else {
            assert!(log.violations.is_empty(), "against the OpenAPI files: {:#?}", log.violations);
        }
    }
}
