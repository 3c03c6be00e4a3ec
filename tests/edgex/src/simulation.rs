//! core-metadata and core-command in memory, as far as a dock can tell them from the real ones.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use yurt_testbed::{items, text};

use crate::{
    Release,
    device_values::DeviceValues,
    loopback::{Call, HttpReply, Part, envelope},
};

const CLASSES: [&str; 3] = ["device", "deviceservice", "deviceprofile"];
const MAX_RESULT_COUNT: i64 = 1024;
const DEFAULT_LIMIT: i64 = 20;
/// How many entries EdgeX 4.0 can make in one millisecond.
const MADE_AT_ONCE: u64 = 10;

/// A status code and a message.
type Refusal = (u16, String);
type FieldCheck = fn(&Value) -> bool;

pub(crate) struct SimulatedEdgex {
    device_values: Arc<DeviceValues>,
    store: Mutex<EntryStore>,
}

struct EntryStore {
    release: Release,
    /// By class, then by name.
    entries: BTreeMap<String, BTreeMap<String, Value>>,
    clock: u64,
}

/// The name of a class in bodies.
pub(crate) fn field_of(class: &str) -> &str {
    class.strip_prefix("device").filter(|rest| !rest.is_empty()).unwrap_or(class)
}

impl SimulatedEdgex {
    pub(crate) fn new(release: Release, device_values: Arc<DeviceValues>) -> Self {
        Self { device_values, store: EntryStore { release, entries: BTreeMap::new(), clock: 0 }.into() }
    }

    pub(crate) fn wipe(&self) {
        self.store.lock().entries.clear();
    }

    pub(crate) fn answer(&self, call: &Call) -> HttpReply {
        let steps = call.steps();
        let steps: Vec<&str> = steps.iter().map(String::as_str).collect();
        let no_route = || HttpReply::json(404, &json!({"message": "Not Found"}));
        let ["api", version, class, rest @ ..] = steps.as_slice() else { return no_route() };
        let store = &mut *self.store.lock();
        if *version != store.release.api() || !CLASSES.contains(class) {
            return no_route();
        }
        let ok = |fields| HttpReply::of_edgex(version, 200, fields);
        let outcome = match (call.part, call.method.as_str(), rest) {
            (Part::Metadata, "GET", ["all"]) => store.page(class, call).map(ok),
            (Part::Metadata, "GET", ["name", name]) => {
                store.get(class, name).map(|it| ok(json!({field_of(class): store.shown(class, it)})))
            }
            (Part::Metadata, "DELETE", ["name", name]) => store.delete(class, name).map(|()| ok(json!({}))),
            (Part::Metadata, "POST" | "PATCH" | "PUT", []) => store.submit(class, version, call),
            (Part::Command, "GET", ["name", name]) => store.describe_commands(name, version, call).map(ok),
            (Part::Command, "GET" | "PUT", ["name", name, command]) => self.run(store, name, command, call),
            _ => return no_route(),
        };
        outcome.unwrap_or_else(|(code, message)| HttpReply::of_edgex(version, code, json!({"message": message})))
    }

    fn run(&self, store: &EntryStore, name: &str, command: &str, call: &Call) -> Result<HttpReply, Refusal> {
        let device = store.get("device", name)?;
        if device["adminState"] == "LOCKED" || device["operatingState"] == "DOWN" {
            return Err((423, format!("{name} is locked or down")));
        }
        let commands = store.commands(device)?;
        let (_, resources) = commands.get(command).ok_or((404, format!("no command {command}")))?;
        Ok(self.device_values.answer(call, resources))
    }
}

impl EntryStore {
    fn all(&self, class: &str) -> impl Iterator<Item = &Value> + use<'_> {
        self.entries.get(class).into_iter().flat_map(BTreeMap::values)
    }

    fn get(&self, class: &str, name: &str) -> Result<&Value, Refusal> {
        self.entries.get(class).and_then(|all| all.get(name)).ok_or_else(|| (404, format!("no {class} {name}")))
    }

    fn shown(&self, class: &str, entry: &Value) -> Value {
        let mut entry = entry.clone();
        if self.release == Release::Odessa && class == "deviceprofile" {
            let count = self.all("device").filter(|device| device["profileName"] == entry["name"]).count();
            entry["linkedDeviceCount"] = count.into();
        } else if self.release == Release::Odessa && entry["properties"].is_null() {
            entry["properties"] = json!({});
        }
        entry
    }

    fn page(&self, class: &str, call: &Call) -> Result<Value, Refusal> {
        let limit = match call.parameter("limit").unwrap_or(DEFAULT_LIMIT) {
            -1 => MAX_RESULT_COUNT,
            limit => limit,
        };
        let count = |number: i64| usize::try_from(number).map_err(|_| (400, "a negative number".to_owned()));
        let (offset, mut all) = (count(call.parameter("offset").unwrap_or(0))?, self.all(class).collect::<Vec<_>>());
        if limit > MAX_RESULT_COUNT {
            return Err((400, "the limit is out of range".into()));
        }
        if self.release == Release::Odessa {
            // PostgreSQL sorts by the millisecond of creation, and each query breaks ties in its own way.
            let tie =
                |entry: &Value| BuildHasherDefault::<DefaultHasher>::default().hash_one((offset, text(&entry["name"])));
            all.sort_by_cached_key(|entry| (entry["created"].as_u64().map(|time| time / MADE_AT_ONCE), tie(entry)));
        } else {
            all.sort_by_cached_key(|entry| std::cmp::Reverse(entry["modified"].as_u64()));
        }
        let rest =
            if all.is_empty() { &[] } else { all.get(offset..).ok_or((416, "the offset is out of range".into()))? };
        let page: Value = rest.iter().take(count(limit)?).map(|entry| self.shown(class, entry)).collect();
        Ok(json!({"totalCount": all.len(), format!("{}s", field_of(class)): page}))
    }

    fn delete(&mut self, class: &str, name: &str) -> Result<(), Refusal> {
        self.get(class, name)?;
        if class != "device" && self.all("device").any(|device| device[format!("{}Name", field_of(class))] == name) {
            return Err((409, format!("a device uses {name}")));
        }
        self.entries.entry(class.into()).or_default().remove(name);
        Ok(())
    }

    /// An entry that is not well formed fails the whole request; anything else fails its own item.
    fn submit(&mut self, class: &str, version: &str, call: &Call) -> Result<HttpReply, Refusal> {
        let requests = call.body.as_array().ok_or((500, "the body is not a list".to_owned()))?;
        let entries = || requests.iter().map(|request| &request[field_of(class)]);
        entries().try_for_each(|entry| validate(class, self.release, entry, call.method == "PATCH"))?;
        let items = entries().map(|entry| match self.store(class, &call.method, entry) {
            Ok(id) if call.method == "POST" => envelope(version, 201, json!({"id": id})),
            Ok(_) => envelope(version, 200, json!({})),
            Err((code, message)) => envelope(version, code, json!({"message": message})),
        });
        Ok(HttpReply::json(207, &items.collect()))
    }

    /// Returns the id.
    fn store(&mut self, class: &str, method: &str, given: &Value) -> Result<Value, Refusal> {
        let name = text(&given["name"]);
        let has_its_id = |other: &Value| given["id"].is_string() && other["id"] == given["id"];
        if method != "POST" && self.all(class).any(|other| has_its_id(other) && other["name"] != name) {
            return Err((400, "the id and the name disagree".into()));
        }
        let mut entry = match (method, self.get(class, name)) {
            ("POST", Ok(_)) => return Err((409, format!("{name} already exists"))),
            ("POST", Err(_)) => json!({"id": uuid::Uuid::new_v4()}),
            ("PUT", Ok(_)) if self.release == Release::Odessa => json!({}),
            ("PUT", old) => old.map(|old| json!({"id": old["id"], "created": old["created"]}))?,
            (_, old) => old?.clone(),
        };
        for (field, value) in given.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            entry[field] = value.clone();
        }
        // Go leaves empty fields out.
        entry
            .as_object_mut()
            .unwrap()
            .retain(|field, value| field == "location" || (*value != "" && *value != json!([])));
        if class == "device" {
            self.get("deviceservice", text(&entry["serviceName"])).map_err(|(_, message)| (400, message))?;
            if let Some(profile) = entry["profileName"].as_str() {
                let code = if self.release == Release::Odessa { 400 } else { 404 };
                self.get("deviceprofile", profile).map_err(|(_, message)| (code, message))?;
            }
        }
        self.clock += 1;
        entry["modified"] = self.clock.into();
        if method == "POST" {
            entry["created"] = self.clock.into();
        }
        let id = entry["id"].clone();
        self.entries.entry(class.into()).or_default().insert(name.into(), entry);
        Ok(id)
    }

    /// The access and the resources of each command.
    fn commands(&self, device: &Value) -> Result<BTreeMap<&str, (&str, Vec<&str>)>, Refusal> {
        let profile = self.get("deviceprofile", text(&device["profileName"]))?;
        let shown = |list: &str| items(&profile[list]).iter().filter(|item| item["isHidden"] != true);
        let of_resources = shown("deviceResources").map(|resource| {
            let name = text(&resource["name"]);
            (name, (text(&resource["properties"]["readWrite"]), vec![name]))
        });
        let compound = shown("deviceCommands").map(|command| {
            let resources = items(&command["resourceOperations"]).iter().map(|it| text(&it["deviceResource"]));
            (text(&command["name"]), (text(&command["readWrite"]), resources.collect()))
        });
        Ok(of_resources.chain(compound).collect())
    }

    fn describe_commands(&self, name: &str, version: &str, call: &Call) -> Result<Value, Refusal> {
        let device = self.get("device", name)?;
        let profile = self.get("deviceprofile", text(&device["profileName"]))?;
        let commands = self.commands(device)?.into_iter().map(|(command, (access, resources))| {
            let parameters = resources.iter().map(|name| {
                let resource = items(&profile["deviceResources"]).iter().find(|resource| resource["name"] == *name);
                json!({"resourceName": name, "valueType": resource.map(|it| &it["properties"]["valueType"])})
            });
            json!({
                "name": command,
                "get": access.contains('R'),
                "set": access.contains('W'),
                "url": format!("http://{}", call.host),
                "path": format!("/api/{version}/device/name/{name}/{command}"),
                "parameters": parameters.collect::<Value>(),
            })
        });
        let commands: Value = commands.collect();
        Ok(
            json!({"deviceCoreCommand": {"deviceName": name, "profileName": device["profileName"], "coreCommands": commands}}),
        )
    }
}

fn validate(class: &str, release: Release, entry: &Value, is_patch: bool) -> Result<(), Refusal> {
    let is_text: FieldCheck = |value| !text(value).trim().is_empty();
    let is_admin_state: FieldCheck = |value| ["LOCKED", "UNLOCKED"].contains(&text(value));
    let has_fields: FieldCheck = |value| value.as_object().is_some_and(|fields| !fields.is_empty());
    let rules: &[(&str, FieldCheck)] = match class {
        "device" => &[
            ("serviceName", is_text),
            ("profileName", if release == Release::Odessa { |_| true } else { is_text }),
            ("adminState", is_admin_state),
            ("operatingState", |value| ["UP", "DOWN", "UNKNOWN"].contains(&text(value))),
            ("protocols", if release == Release::Odessa { Value::is_object } else { has_fields }),
        ],
        "deviceservice" => &[("adminState", is_admin_state), ("baseAddress", |value| text(value).contains(':'))],
        _ => &[],
    };
    let broken = rules.iter().find(|(field, holds)| !(is_patch && entry[field].is_null() || holds(&entry[field])));
    let is_usable = |resource: &Value| {
        let properties = &resource["properties"];
        let is_number =
            |field| properties[field].is_null() || properties[field].is_number() == (release != Release::Levski);
        is_text(&properties["valueType"])
            && ["R", "W", "RW", "WR"].contains(&text(&properties["readWrite"]))
            && ["minimum", "maximum", "scale", "offset", "base", "mask", "shift"].into_iter().all(is_number)
    };
    let field = broken.map(|(field, _)| *field).or((!is_text(&entry["name"])).then_some("name"));
    let field = field.or((!items(&entry["deviceResources"]).iter().all(is_usable)).then_some("deviceResources"));
    field.map_or(Ok(()), |field| Err((400, format!("{field} is not valid"))))
}
