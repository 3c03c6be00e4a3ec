//! What two runs must agree on: the objects without their generated values, and the harm done on the way.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};
use yurt_fault_proxy::Write;
use yurt_testbed::{name, text};

use super::workload::Generated;

/// `9` stands for a digit, `f` for a hexadecimal one, and `x` for a digit or a letter.
const TIME: &str = "9999-99-99T99:99:99";
const UID: &str = "ffffffff-ffff-ffff-ffff-ffffffffffff";
/// What follows `r` and the number in a rollout's ID. It is a digest of its workload's UID and content.
const ID_DIGEST: &str = "-xxxxxx";
const RENDERED: &str = "fleet.yurtmanager.io/rendered";
const BOOKKEEPING: [&str; 6] = ["creationTimestamp", "generation", "managedFields", "name", "resourceVersion", "uid"];

/// Every field of every object, by its path.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct State(BTreeMap<String, String>);

impl State {
    pub(super) fn of(objects: &[Value], generated: &Generated) -> Self {
        let names = objects.iter().map(|object| (text(&object["metadata"]["uid"]), name(object))).collect();
        let ids: Vec<&str> = objects.iter().map(|object| text(&object["status"]["rollout"]["id"])).collect();
        let mut state = Self::default();
        for object in objects {
            let mut fields = object.clone();
            fields["metadata"].as_object_mut().unwrap().retain(|field, _| !BOOKKEEPING.contains(&field.as_str()));
            let title =
                format!("{} {}/{}", text(&object["kind"]), text(&object["metadata"]["namespace"]), name(object));
            let mut title = generated.stem(&title).to_owned();
            while state.0.contains_key(&format!("{title} > kind")) {
                title.push_str(" (a twin)");
            }
            let reading =
                Reading { generation: &object["metadata"]["generation"], generated, names: &names, ids: &ids };
            reading.flatten(&title, "", &fields, &mut state);
        }
        state
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Leaves out some kinds and fields.
    pub(super) fn without(mut self, names: &[String]) -> Self {
        let is_about = |path: &str, name: &String| {
            path.starts_with(&format!("{name} ")) || path.split(" > ").any(|field| field == name)
        };
        self.0.retain(|path, _| !names.iter().any(|name| is_about(path, name)));
        self
    }

    /// The first few differences, if there are any.
    pub(super) fn difference_from(&self, expected: &Self) -> Option<String> {
        let paths: BTreeSet<&String> = self.0.keys().chain(expected.0.keys()).collect();
        let shown = |state: &Self, path| state.0.get(path).map_or("absent".to_owned(), |value| format!("{value:.400}"));
        let differing = paths.into_iter().filter(|path| self.0.get(*path) != expected.0.get(*path)).take(8);
        let lines =
            differing.map(|path| format!("\n    {path} is {}, not {}", shown(self, path), shown(expected, path)));
        Some(lines.collect::<Vec<_>>().concat()).filter(|lines| !lines.is_empty())
    }
}

struct Reading<'a> {
    generation: &'a Value,
    generated: &'a Generated,
    /// By UID.
    names: &'a HashMap<&'a str, &'a str>,
    /// The ID of each workload's present rollout.
    ids: &'a [&'a str],
}

impl Reading<'_> {
    fn flatten(&self, path: &str, field: &str, value: &Value, state: &mut State) {
        let leaf = match value {
            _ if self.generated.is_timing(field, value) => return,
            _ if self.generated.fields.iter().any(|name| name == field) => "generated".into(),
            _ if field == "observedGeneration" => if value == self.generation { "current" } else { "behind" }.into(),
            // Its last part is the generation of the manager's write.
            Value::String(label) if field == RENDERED => label
                .strip_suffix(&format!(".{}", self.generation))
                .map_or(label.clone(), |rest| format!("{rest}.current")),
            Value::Object(fields) => {
                return fields.iter().for_each(|(key, it)| self.flatten(&format!("{path} > {key}"), key, it, state));
            }
            Value::Array(all) => {
                for (position, item) in all.iter().enumerate() {
                    // Two controllers add theirs in either order.
                    let key = match field {
                        "conditions" => text(&item["type"]).into(),
                        "taints" => format!("{}:{}", text(&item["key"]), text(&item["effect"])),
                        _ => position.to_string(),
                    };
                    self.flatten(&format!("{path} > {key}"), "", item, state);
                }
                return;
            }
            Value::String(text) => match serde_json::from_str(text) {
                Ok(inner @ Value::Object(_)) => return self.flatten(path, field, &inner, state),
                _ => self.masked(text),
            },
            other => other.to_string(),
        };
        // A condition or a taint that is there twice shows as both values.
        state.0.entry(path.into()).or_default().push_str(&leaf);
    }

    /// Hides times, and gives a UID as the name of the object that has it. A rollout's ID keeps its number, and says
    /// whether it is a present one.
    fn masked(&self, mut rest: &str) -> String {
        let mut masked = String::new();
        while let Some(first) = rest.chars().next() {
            if let Some(id) = rollout_id(rest).filter(|_| !masked.ends_with(char::is_alphanumeric)) {
                masked.push_str(&id[..id.len() - ID_DIGEST.len()]);
                masked.push_str(if self.ids.contains(&id) { "-<present>" } else { "-<other>" });
                rest = &rest[id.len()..];
                continue;
            }
            let (shown, length) = if starts_like(rest, TIME) {
                let fraction = rest[TIME.len()..].bytes().take_while(|byte| *byte == b'.' || byte.is_ascii_digit());
                ("<time>", TIME.len() + fraction.count())
            } else if starts_like(rest, UID) {
                (self.names.get(&rest[..UID.len()]).copied().unwrap_or("<nobody>"), UID.len())
            } else {
                (&rest[..first.len_utf8()], first.len_utf8())
            };
            masked.push_str(shown);
            rest = &rest[length..];
        }
        masked
    }
}

/// The ID with which the text begins, if it does.
fn rollout_id(text: &str) -> Option<&str> {
    let digits = text.strip_prefix('r')?.bytes().take_while(u8::is_ascii_digit).count();
    (digits > 0 && starts_like(&text[1 + digits..], ID_DIGEST)).then(|| &text[..1 + digits + ID_DIGEST.len()])
}

fn starts_like(text: &str, shape: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        b'f' => byte.is_ascii_hexdigit(),
        b'x' => byte.is_ascii_alphanumeric(),
        _ => byte == wanted,
    };
    text.len() >= shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}

/// How often the manager created each object, deleted it, or changed its pod template, which restarts its pods.
#[derive(Default)]
pub(super) struct Harm(BTreeMap<String, usize>);

impl Harm {
    pub(super) fn of(writes: &[Write], generated: &Generated) -> Self {
        let (mut harm, mut deleted, mut templates) = (Self::default(), BTreeSet::new(), HashMap::new());
        for Write { method, resource, path, code, reply } in writes {
            let reply: Value = serde_json::from_slice(reply).unwrap();
            let uid = text(reply.pointer("/details/uid").unwrap_or(&reply["metadata"]["uid"])).to_owned();
            let template = &reply["spec"]["template"];
            let what = if method == "DELETE" {
                deleted.insert(uid).then(|| format!("deleted {path}"))
            } else {
                let is_new_template = templates.insert(uid, template.clone()).is_some_and(|last| last != *template);
                let title = format!("{resource} {}/{}", text(&reply["metadata"]["namespace"]), name(&reply));
                let restarted = is_new_template.then(|| format!("restarted the pods of {title}"));
                restarted.or((*code == 201).then(|| format!("created {title}")))
            };
            if let Some(what) = what {
                *harm.0.entry(generated.stem(&what).into()).or_default() += 1;
            }
        }
        harm
    }

    /// The first thing that was done more often than in the `clean` run.
    pub(super) fn beyond(&self, clean: &Self) -> Option<String> {
        self.0.iter().find_map(|(what, times)| {
            // The API server deletes a Service's Endpoints with it, unless the manager's own deletion comes first.
            let alike = [what.clone(), what.replace("/endpoints/", "/services/")];
            let allowed = alike.iter().filter_map(|what| clean.0.get(what)).max().copied().unwrap_or_default();
            (*times > allowed).then(|| format!("it {what} {times} times, and {allowed} times in the clean run"))
        })
    }
}

#[test]
fn states_differ_in_content_and_in_owners_but_not_in_generated_values() {
    let state = |uid: char, owner: char, time: &str, port: u16, image: &str| {
        let [uid, owner] = [uid, owner].map(|digit| UID.replace('f', &digit.to_string()));
        let metadata = json!({"name": "web", "uid": uid, "annotations": {"note": format!("of {owner} at {time}")}});
        let object = json!({"kind": "Pod", "metadata": metadata, "spec": {"port": port, "image": image}});
        State::of(&[object], &Generated { fields: vec!["port".into()], ..Generated::default() })
    };
    let (clean, later) = (state('1', '1', "2020-01-01T00:00:00Z", 1, "a"), "2021-02-03T04:05:06.789Z");
    assert_eq!(state('2', '2', later, 2, "a").difference_from(&clean), None);
    assert!(state('2', '2', later, 2, "b").difference_from(&clean).unwrap().contains("image is b, not a"));
    assert!(state('2', '3', later, 2, "a").difference_from(&clean).unwrap().contains("of <nobody>"));
}

#[test]
fn a_rollout_id_counts_by_its_number_and_by_whether_it_is_the_present_one() {
    let state = |id: &str, named: &str| {
        let status = json!({"rollout": {"id": id, "message": format!("it is for {named}")}});
        State::of(
            &[json!({"kind": "YurtAppSet", "metadata": {"name": "web"}, "status": status})],
            &Generated::default(),
        )
    };
    let clean = state("r2-00aa11", "r2-00aa11");
    assert_eq!(state("r2-bb22cc", "r2-bb22cc").difference_from(&clean), None);
    assert!(state("r3-bb22cc", "r3-bb22cc").difference_from(&clean).unwrap().contains("id is r3-<present>, not r2"));
    assert!(state("r2-bb22cc", "r2-00aa11").difference_from(&clean).unwrap().contains("is it is for r2-<other>"));
}

#[test]
fn a_template_that_changes_and_changes_back_is_harm() {
    let write = |image: &str| {
        let reply = json!({"metadata": {"namespace": "a", "name": "web", "uid": "1"}, "spec": {"template": image}});
        let (method, reply) = ("PATCH".parse().unwrap(), reply.to_string().into());
        Write { method, resource: "deployments".into(), path: String::new(), code: 200, reply }
    };
    let harm =
        |images: &[&str]| Harm::of(&images.iter().copied().map(write).collect::<Vec<_>>(), &Generated::default());
    let clean = harm(&["1", "2"]);
    assert_eq!(harm(&["1", "1", "2", "2"]).beyond(&clean), None);
    let excess = harm(&["1", "2", "1", "2"]).beyond(&clean).unwrap();
    assert!(excess.starts_with("it restarted the pods of deployments a/web 3 times"), "{excess}");
}
