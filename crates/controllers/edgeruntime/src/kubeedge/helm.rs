//! Helm's records of the releases that we adopted.
//!
//! `helm uninstall` deletes what the manifest in its latest record lists, and does not look at the live objects'
//! annotations. So the objects that are ours now are marked as kept in that manifest.

use std::{
    collections::BTreeSet,
    io::{Read, Write},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Value, json};
use yurt_api::{json, kind::SECRET, time::after};
use yurt_runtime::{Change, FetchPending, ObjectRef, Selection, View};

use super::{CLOUDCORE, NAMESPACE, objects::LiveObjects};
use crate::{live::LiveObject, overlay::overlaid, reconcile::StagedWrites};

const POLICY: &str = "helm.sh/resource-policy";
const MAX_RECORDS: usize = 5000;
const MAX_RECORD_BYTES: u64 = 16 << 20;
const UNWATCHED_INTERVAL: Duration = Duration::from_mins(5);

/// The release in our namespace that made this object.
pub(super) fn release_of(object: &Value) -> Option<&str> {
    let marks = &object["metadata"]["annotations"];
    marks["meta.helm.sh/release-name"].as_str().filter(|_| marks["meta.helm.sh/release-namespace"] == NAMESPACE)
}

/// Every revision of every release in our namespace.
pub(super) fn records<'a>(view: &View<'a>) -> Result<&'a [Value], FetchPending> {
    view.fetch_some(SECRET, Selection::all().in_namespace(NAMESPACE).with_label_value("owner", "helm"), MAX_RECORDS)
}

pub(super) fn label<'v>(record: &'v Value, name: &str) -> &'v str {
    json::text(&record["metadata"]["labels"][name])
}

/// Adds the step that keeps `helm uninstall` from deleting our objects. Returns a warning where that cannot be done.
pub(super) fn protect(
    view: &View<'_>,
    records: &[Value],
    live: &LiveObjects<'_>,
    writes: &mut StagedWrites,
) -> Vec<String> {
    let (live_objects, mut warnings) = (live.installed(), Vec::new());
    for release in live_objects.iter().filter_map(|live_object| release_of(live_object.object)).collect::<BTreeSet<_>>()
    {
        let revisions = records.iter().filter(|record| label(record, "name") == release);
        let Some(record) = revisions.max_by_key(|record| label(record, "version").parse::<u64>().ok()) else {
            continue;
        };
        // Only the records of the usual release are watched, and `helm upgrade` writes a new one.
        if release != CLOUDCORE {
            writes.requeue_at(after(view.now(), UNWATCHED_INTERVAL));
        }
        // Helm writes the record again when it has finished.
        if ["pending-", "uninstall"].iter().any(|status| label(record, "status").starts_with(status)) {
            continue;
        }
        match marking(record, &live_objects) {
            Ok(change) => writes.then([change]),
            Err(UnreadableRelease) => warnings.push(format!(
                "Helm still has a record of release {release} that cannot be read, and uninstalling it would delete \
                 CloudCore; forget it with: kubectl -n {NAMESPACE} delete secret -l owner=helm,name={release}"
            )),
        }
    }
    warnings
}

/// It has no cause, because a parser would quote the record, which holds keys.
struct UnreadableRelease;

fn marking(record: &Value, live_objects: &[&LiveObject<'_>]) -> Result<Option<Change>, UnreadableRelease> {
    let mut release = decode(json::text(&record["data"]["release"])).ok_or(UnreadableRelease)?;
    let manifest = release["manifest"].as_str().ok_or(UnreadableRelease)?;
    let documents: Option<Vec<String>> = manifest.split("\n---\n").map(|text| marked(text, live_objects)).collect();
    let marked = documents.ok_or(UnreadableRelease)?.join("\n---\n");
    if marked == manifest {
        return Ok(None);
    }
    release["manifest"] = marked.into();
    let patch = json!({"data": {"release": encode(&release).ok_or(UnreadableRelease)?}});
    Ok(Some(Change::merge(ObjectRef::of_json(SECRET, record), patch, "uninstalling it would delete CloudCore")))
}

/// One document of a manifest, with the annotation if it is one of `live_objects`.
fn marked(text: &str, live_objects: &[&LiveObject<'_>]) -> Option<String> {
    let parse = |text: &str| serde_saphyr::from_str::<Value>(text).ok();
    let object = parse(text)?;
    let wanted = overlaid(&object, &json!({"metadata": {"annotations": {POLICY: "keep"}}}));
    if wanted == object || !live_objects.iter().any(|live_object| live_object.is_described_by(&object)) {
        return Some(text.to_owned());
    }
    // The chart's own text stays wherever it can, so that `helm get manifest` still reads as the chart does.
    let insertions = [
        ("\n  annotations:\n", format!("\n  annotations:\n    {POLICY}: keep\n")),
        ("\nmetadata:\n", format!("\nmetadata:\n  annotations:\n    {POLICY}: keep\n")),
    ];
    let mut edits = insertions.iter().map(|(line, with)| text.replacen(line, with, 1));
    Some(edits.find(|edited| parse(edited).as_ref() == Some(&wanted)).unwrap_or_else(|| format!("{wanted}\n")))
}

/// A record is JSON, compressed and put in base64 by Helm, and put in base64 again as a Secret's data.
pub(crate) fn decode(data: &str) -> Option<Value> {
    let compressed = BASE64_STANDARD.decode(BASE64_STANDARD.decode(data).ok()?).ok()?;
    let mut text = Vec::new();
    GzDecoder::new(compressed.as_slice()).take(MAX_RECORD_BYTES).read_to_end(&mut text).ok()?;
    serde_json::from_slice(&text).ok()
}

pub(crate) fn encode(release: &Value) -> Option<String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(release.to_string().as_bytes()).ok()?;
    Some(BASE64_STANDARD.encode(BASE64_STANDARD.encode(encoder.finish().ok()?)))
}
