//! Mutated objects of every kind, through every admission hook and past them to every planner. That takes in their
//! patches, selectors, durations, budgets and windows.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};
use yurt_api::{DecodeError, Kind};
use yurt_simulator::{AppliedWrite, Simulator};

use super::{
    fuzz, mutate,
    schema::is_storable,
    world::{CATALOG, USER, World, key_of, kind_of},
};
use crate::bad_input::sample;

#[test]
fn admission_names_the_field_or_defaults_once_and_for_all() {
    fuzz(500, World::new, |world, rng, input| {
        let kind = *rng.choice(&CATALOG.admitted).unwrap();
        let (old, creating) = (world.of_kind(kind), rng.bool());
        let mut object = if creating { sample(kind.name, "fresh") } else { old.clone() };
        *input = format!("{kind}, creating {creating}: {}", mutate::object(rng, &mut object));
        let outcome = review(&mut world.cluster, kind, &object, creating);
        if creating {
            world.cluster.delete(kind, &key_of(&object));
        } else {
            world.cluster.put(kind, old);
        }
        outcome
    });
}

fn review(cluster: &mut Simulator, kind: &'static Kind, object: &Value, creating: bool) -> Result<&'static str> {
    let key = key_of(object);
    // This fails if a hook's patch does not apply.
    let verdict = match cluster.submit(USER, kind, object.clone()) {
        Err(error) if kind.is_built_in() && error.is::<DecodeError>() => {
            return Ok("unreadable, and left to the server");
        }
        verdict => verdict?,
    };
    if let Some(refusal) = verdict.refusal {
        ensure!(refusal.errors.iter().all(|error| !error.path.is_empty() && !error.message.is_empty()), "{refusal:?}");
        if is_storable(kind, object) {
            cluster.put(kind, object.clone());
            let released = cluster.patched(kind, &key, &json!({"metadata": {"labels": {"touched": "yes"}}}))?;
            let refusal = cluster.submit(USER, kind, released)?.refusal;
            ensure!(refusal.is_none(), "once stored, its metadata cannot be edited: {refusal:?}");
            if creating {
                cluster.submit_deletion(USER, kind, &key)?;
            }
        }
        return Ok("refused");
    }
    let admitted = cluster.get(kind, &key).context("it was admitted, and is not stored")?.clone();
    if creating {
        cluster.delete(kind, &key);
    }
    let again = cluster.submit(USER, kind, admitted)?;
    ensure!(again.refusal.is_none(), "what admission made of it is refused: {:?}", again.refusal);
    ensure!(again.patch.is_empty(), "admission changes it a second time: {}", again.patch);
    Ok("admitted")
}

#[test]
fn an_object_stored_unreadable_and_without_defaults_can_be_relabelled() {
    let mut cluster = World::new().cluster;
    let mut stuck = Vec::new();
    for kind in CATALOG.admitted.iter().filter(|kind| !kind.is_built_in()) {
        let whole = sample(kind.name, "fresh");
        for field in whole["spec"].as_object().into_iter().flat_map(serde_json::Map::keys) {
            let mut broken = whole.clone();
            broken["spec"] = json!({field: [[true]]});
            cluster.put(kind, broken);
            let relabelled = cluster.patched(kind, &key_of(&whole), &json!({"metadata": {"labels": {"team": "a"}}}));
            let refusal = cluster.submit(USER, kind, relabelled.unwrap()).unwrap().refusal;
            stuck.extend(refusal.map(|refusal| format!("{kind}: {refusal}")));
        }
    }
    assert!(stuck.is_empty(), "{stuck:#?}");
}

#[test]
fn a_stored_object_of_any_shape_settles_and_leaves_its_neighbours_alone() {
    fuzz(60, World::new, store);
}

fn store(World { cluster, samples }: &mut World, rng: &mut Rng, input: &mut String) -> Result<&'static str> {
    let original = mutate::pick(rng, samples);
    let (kind, key) = (kind_of(original), key_of(original));
    let Some(before) = cluster.get(kind, &key).cloned() else { return Ok("gone") };
    let mut object = before.clone();
    // The API server vouches for the rest of a built-in kind.
    let changes = if kind.is_built_in() { mutate::texts(rng, &mut object) } else { mutate::object(rng, &mut object) };
    *input = format!("{kind} {key}: {changes}");

    let told = cluster.events().len();
    cluster.put(kind, object);
    let writes = cluster.settle_despite_failures()?;
    let is_warned = cluster.events()[told..].iter().any(|event| event.warning);
    spares_neighbour(&writes)?;
    // A restart forgets which writes are being refused, so a status that tells of them is written anew.
    if rng.u8(..4) == 0 && cluster.settle().is_ok() {
        cluster.restart();
        let mut again = cluster.settle_despite_failures()?;
        // It looks at what it has delivered by the clock, which stands still here.
        again.retain(|write| write.controller != "envbinding");
        ensure!(again.is_empty(), "a restart writes: {}, because {}", again[0].change, again[0].change.reason);
    }

    if cluster.get(kind, &key).is_some() {
        cluster.put(kind, before);
    }
    spares_neighbour(&cluster.settle_despite_failures()?)?;
    Ok(match (is_warned, writes.is_empty()) {
        (true, _) => "warned of",
        (false, false) => "acted on",
        (false, true) => "of no effect",
    })
}

fn spares_neighbour(writes: &[AppliedWrite]) -> Result<()> {
    let harm = writes.iter().find(|write| write.change.subject.key.name().starts_with("good"));
    harm.map_or(Ok(()), |AppliedWrite { change, .. }| anyhow::bail!("it causes {change}, because {}", change.reason))
}
