//! Splitting the Works in which an earlier release put a whole environment.

use super::*;

#[test]
fn a_split_that_stops_after_any_write_loses_nothing_and_goes_on() {
    const WRITES: usize = 7;
    for (is_online, stop) in [true, false].into_iter().flat_map(|online| (0..=WRITES).map(move |stop| (online, stop))) {
        let mut model = KarmadaModel::as_released(ALLOW, &shop());
        let before = model.member.clone();
        model.is_online = is_online;
        model.crash_after(stop);
        model.karmada();
        let carried = |work: &Value| json::items(&work["spec"]["workload"]["manifests"]).iter().map(identity).collect();
        let carried: Vec<Vec<String>> = model.hub.list(WORK).into_iter().map(carried).collect();
        assert!(before.keys().all(|object| carried.concat().contains(object)), "{carried:?}");

        // Objects whose Works were made before the stop may leave the bundle in a write of their own.
        let writes = model.run();
        assert!([WRITES, WRITES + 1].contains(&(stop + writes.len())), "stopped after {stop}: {writes:?}");
        model.is_online = true;
        assert!(model.run().is_empty() && model.deleted.is_empty());
        model.assert_ready(BINDING);
        assert!(before.iter().all(|(object, old)| model.member[object]["spec"] == old["spec"]));
        assert!(model.hub.get(WORK, BUNDLE).is_none());
    }
}

#[test]
fn a_binding_that_is_deleted_during_its_split_leaves_nothing() {
    for stop in 0..7 {
        let mut model = KarmadaModel::as_released(ALLOW, &shop());
        model.crash_after(stop);
        model.hub.delete(KIND, BINDING);
        model.run();
        assert!(model.member.is_empty() && model.hub.list(WORK).is_empty(), "{stop}: {:?}", model.objects());
    }
}

#[test]
fn what_is_dropped_before_the_split_goes_with_the_bundle() {
    let mut model = KarmadaModel::as_released(ALLOW, &shop());
    model.apply(&app(&[namespace("shop"), settings("shop", "a"), worker("web", "web:1")]));
    assert!(model.deleted == [API] && model.hub.get(WORK, BUNDLE).is_none());
    model.assert_ready(BINDING);
}

#[test]
fn a_bundle_is_left_alone_without_the_right_to_write_or_while_its_environment_fails() {
    let mut model = KarmadaModel::as_released("--karmada-allow=user:ann=*", &shop());
    assert_eq!(model.run(), [""; 0]);
    assert_eq!(condition(&model.hub, "Synced")["status"], "True");

    let mut model = KarmadaModel::as_released(ALLOW, &shop());
    assert_eq!(model.apply(&app(&[json!({"name": "web", "type": "unknown"})])), [""; 0]);
}

#[test]
fn bundles_that_differ_on_an_object_stay_until_they_agree() {
    let mut model = KarmadaModel::as_released(ALLOW, &twice(shop(), &[web(&json!({"image": "web:2"}))]));
    assert_eq!(model.run(), [""; 0]);
    assert_reports(&model.hub, "with other content");
    model.apply(&twice(shop(), &[]));
    assert!(model.hub.list(WORK).len() == 4 && model.deleted.is_empty());
    model.assert_ready(BINDING);
}

#[test]
fn a_bundle_does_not_take_another_bindings_object_with_it() {
    let mut model = KarmadaModel::as_released(ALLOW, &shop());
    model.hub.refuse(|change| (change.subject.key.as_str() == BUNDLE).then(|| ApiError::new(503, "not yet")));
    model.store(&other_app(&[namespace("shop")]));
    model.hub.settle_despite_failures().unwrap();
    model.hub.refuse(|_| None);
    model.hub.delete(KIND, BINDING);
    model.run();
    assert_eq!(model.objects(), ["Namespace shop"]);
    assert!(!model.deleted.contains(&"Namespace shop".to_owned()));
}
