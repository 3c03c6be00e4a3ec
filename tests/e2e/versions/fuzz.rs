//! Random edits through every served version, beside the same edits through the newest alone.

use fastrand::Rng;
use serde_json::{Value, json};
use yurt_api::{json, keys};
use yurt_testbed::{ApiError, Cluster, Reply, name, unique};

use super::{
    kinds::{self, Choice, Kind, OWN_NAME, POOL_SUFFIXES, Setting},
    standby, writes,
};

const OBJECTS: usize = 6;
const STEPS: usize = 14;
const APPLIERS: [&str; 2] = ["first", "second"];

#[derive(Clone, Copy, Debug)]
enum Verb {
    Create,
    Patch,
    PatchStatus,
    /// Reads the object, changes it and writes it whole.
    Update,
    /// Writes a file whole.
    Replace,
    ApplyClientSide,
    /// By one of [`APPLIERS`].
    Apply(usize),
}

/// One edit, as values by JSON pointer.
struct Edit {
    verb: Verb,
    version: &'static str,
    values: Choice,
}

/// The habits of those who edit one object.
struct Team<'k> {
    kind: &'k Kind,
    applier_versions: [&'static str; 2],
    /// kubectl cannot take back what it applied in another version.
    kubectl_version: &'static str,
    regroups_in_newest: bool,
}

impl<'k> Team<'k> {
    fn new(kind: &'k Kind, rng: &mut Rng) -> Self {
        let mut any = || *rng.choice(kind.versions).unwrap();
        let (applier_versions, kubectl_version) = ([kind.versions[0], any()], any());
        Self { kind, applier_versions, kubectl_version, regroups_in_newest: rng.bool() }
    }

    fn edit(&self, verb: Verb, rng: &mut Rng) -> Edit {
        let version = match verb {
            Verb::ApplyClientSide => self.kubectl_version,
            Verb::Apply(applier) if !self.kind.appliers_move => self.applier_versions[applier],
            _ => *rng.choice(self.kind.versions).unwrap(),
        };
        let is_newest = version == self.kind.versions[0];
        let choices = |setting: &'k Setting| -> Vec<&'k Choice> {
            let is_open = !setting.is_regrouped || is_newest == self.regroups_in_newest;
            setting.choices.iter().filter(|choice| is_open && (is_newest || !choice.old.is_null())).collect()
        };
        let open: Vec<_> = self.kind.settings.iter().map(choices).filter(|choices| !choices.is_empty()).collect();

        let mut values = Choice { newest: json!({}), old: json!({}) };
        let mut add = |choice: &Choice, clears: bool| {
            for (all, own) in [(&mut values.newest, &choice.newest), (&mut values.old, &choice.old)] {
                for (pointer, value) in own.as_object().into_iter().flatten() {
                    all[pointer] = if clears { Value::Null } else { value.clone() };
                }
            }
        };
        let settings = if matches!(verb, Verb::Patch | Verb::Update) {
            let one = rng.choice(&open).unwrap();
            for choice in one {
                add(choice, true);
            }
            std::slice::from_ref(one)
        } else {
            add(&self.kind.base, false);
            &open
        };
        for choices in settings {
            if rng.bool() {
                add(rng.choice(choices).unwrap(), false);
            }
        }
        Edit { verb, version, values }
    }
}

fn set_values(object: &mut Value, values: &Value, keeps_nulls: bool) {
    let values: Value = values.to_string().replace(OWN_NAME, name(object)).parse().unwrap();
    for (pointer, value) in values.as_object().unwrap() {
        let path: Vec<&str> = pointer.split('/').skip(1).collect();
        let (last, parents) = path.split_last().unwrap();
        if value.is_null() && !keeps_nulls {
            json::take(object, &path);
        } else {
            json::object_at(object, parents).insert((*last).into(), value.clone());
        }
    }
}

fn stub(kind: &Kind, version: &str, name: &str) -> Value {
    let mut stub =
        json!({"apiVersion": format!("{}/{version}", kind.group), "kind": kind.name, "metadata": {"name": name}});
    if kind.is_namespaced {
        stub["metadata"]["namespace"] = "default".into();
    }
    stub
}

fn write(cluster: &Cluster, kind: &Kind, name: &str, version: &str, edit: &Edit) -> Result<Reply, ApiError> {
    let values = if version == kind.versions[0] { &edit.values.newest } else { &edit.values.old };
    let mut file = stub(kind, version, name);
    let resource = writes::resource(cluster, &file);
    set_values(&mut file, values, true);
    match edit.verb {
        Verb::Create => resource.param("fieldManager", "creator").try_create(file),
        Verb::Patch => resource.param("fieldManager", "patcher").try_patch(name, file),
        Verb::PatchStatus => {
            let status = json!({"status": {"conditions": [{"type": "Seen", "status": "True", "reason": version}]}});
            resource.subresource("status").param("fieldManager", "reporter").try_patch(name, status)
        }
        Verb::Update => {
            let mut object = resource.get(name);
            set_values(&mut object, values, false);
            resource.param("fieldManager", "updater").try_replace(object)
        }
        Verb::Replace => writes::replace(cluster, &file),
        Verb::ApplyClientSide => writes::apply_client_side(cluster, &file),
        Verb::Apply(applier) => writes::force_apply(cluster, APPLIERS[applier], &file),
    }
}

/// What the controllers read of it.
fn content(cluster: &Cluster, kind: &Kind, name: &str) -> Value {
    let mut object = writes::resource(cluster, &stub(kind, kind.versions[0], name)).get(name);
    let [mut labels, mut annotations] = ["labels", "annotations"].map(|map| object["metadata"][map].take());
    json::object_at(&mut labels, &[]);
    json::object_at(&mut annotations, &[])
        .retain(|key, _| !key.starts_with(keys::FLEET_PREFIX) && key != keys::LAST_APPLIED);
    json!({"labels": labels, "annotations": annotations, "spec": object["spec"]})
        .to_string()
        .replace(name, OWN_NAME)
        .parse()
        .unwrap()
}

/// How many writes the server took, or the story of the first difference.
fn follow_twins(cluster: &Cluster, kind: &Kind, rng: &mut Rng) -> Result<usize, String> {
    let (team, [mixed, plain]) = (Team::new(kind, rng), ["mixed", "plain"].map(unique));
    for pool in [&mixed, &plain].map(|name| POOL_SUFFIXES.map(|suffix| format!("{name}-{suffix}"))).as_flattened() {
        if kind.name == "PlatformAdmin" {
            cluster.pools().create(json!({"kind": "NodePool", "metadata": {"name": pool}}));
        }
    }
    let first = [Verb::Create, Verb::ApplyClientSide, Verb::Apply(0), Verb::Apply(1)];
    let later = [Verb::Patch, Verb::Patch, Verb::PatchStatus, Verb::Update, Verb::Replace, Verb::ApplyClientSide];
    let later = [later.as_slice(), &[Verb::Apply(0); 4], &[Verb::Apply(1); 3]].concat();
    let (mut story, mut taken) = (Vec::new(), 0);
    for step in 0..STEPS {
        let verb = *rng.choice(if step == 0 { first.as_slice() } else { &later }).unwrap();
        let edit = team.edit(verb, rng);
        let outcomes = [(&mixed, edit.version), (&plain, kind.versions[0])]
            .map(|(name, version)| write(cluster, kind, name, version, &edit).err().map(|error| error.to_string()));
        story.push(format!("{verb:?} in {}: {} {outcomes:?}", edit.version, edit.values.newest));
        let [seen, expected] = [&mixed, &plain].map(|name| content(cluster, kind, name));
        if seen != expected || outcomes[0].is_some() != outcomes[1].is_some() {
            let [extra, missing] = [json::merge_diff(&expected, &seen), json::merge_diff(&seen, &expected)];
            return Err(format!("{}\nthrough every version: {extra}\nthrough the newest: {missing}", story.join("\n")));
        }
        taken += usize::from(outcomes[0].is_none());
    }
    Ok(taken)
}

#[test]
fn edits_through_every_version_end_as_they_do_through_the_newest() {
    let setting = |variable| std::env::var(variable).map_or(1, |text| text.trim().parse::<u64>().unwrap());
    let (cluster, _manager) = standby();
    let (mut failures, mut taken, mut sent) = (Vec::new(), 0, 0);
    for seed in (0..setting("YURT_FUZZ_ROUNDS")).map(|round| setting("YURT_FUZZ_SEED").wrapping_add(round)) {
        for kind in [kinds::pools(), kinds::sets(), kinds::gateways(), kinds::platforms()] {
            let mut rng = Rng::with_seed(seed);
            for _ in 0..OBJECTS {
                match follow_twins(&cluster, &kind, &mut rng) {
                    Ok(count) => (taken, sent) = (taken + count, sent + STEPS),
                    Err(story) => failures.push(format!("seed {seed}, {}:\n{story}", kind.name)),
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(taken * 10 >= sent * 9, "the server took only {taken} of {sent} writes");
}
