use std::{collections::BTreeSet, fs, path::Path};

use yurt_api::keys::{self, KeyUsage};

use super::finalizers::FINALIZERS;

/// The value of every constant under `folder` whose name ends in `FINALIZER`.
fn constants(folder: &Path, found: &mut BTreeSet<String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            constants(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(path).unwrap();
            let constants = source.lines().filter_map(|line| line.split_once(" = \""));
            let values = constants
                .filter(|(name, _)| name.contains("FINALIZER:"))
                .map(|(_, value)| value.trim_end_matches("\";"));
            found.extend(values.map(Into::into));
        }
    }
}

#[test]
fn every_finalizer_that_a_controller_names_is_removed() {
    const REMOVED_BY_OTHERS: [&str; 2] = ["karmada.io/execution-controller", "orphan"];
    let declared = keys::all().filter(|key| key.usages.contains(&KeyUsage::Finalizer));
    let mut named: BTreeSet<String> = declared.map(|key| key.name.into()).collect();
    constants(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")), &mut named);
    let known = FINALIZERS.iter().map(|finalizer| finalizer.name).chain(REMOVED_BY_OTHERS);
    assert_eq!(named, known.map(Into::into).collect());
}
