//! Rule 1: only evidence passes a wave.

use serde_json::{Value, json};
use yurt_api::{keys::FLEET_PREFIX, kind::DEPLOYMENT};

use super::*;
use crate::fleet::{DesiredSpec, PoolSetup, STARTUP, StatefulSetStrategy, TICK};

#[test]
fn a_site_is_proof_only_with_all_its_pods_available_through_the_soak() {
    for workload in WorkloadKind::ALL {
        let mut fleet = lab_and_shop(workload);
        fleet.release("app:2");
        fleet.run_until(|fleet| fleet.site_in("lab").available_image() == Some("app:2"));
        fleet.run(SOAK - 3 * TICK);
        fleet.set_failing("lab", true);
        fleet.run(TICK);
        fleet.set_failing("lab", false);
        fleet.run(SOAK - TICK);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Progressing/Soaking");
        fleet.run(2 * TICK);
        assert_images(&fleet, "lab=app:2 shop=app:2");
    }
}

#[test]
fn undoing_the_canarys_deployment_passes_no_wave() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    fleet.release("broken");
    fleet.run(TICK);
    fleet.kubectl_rollout_undo("lab");
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "Waiting/NoEvidence");
    assert_eq!([&fleet.rollout()["drifted"], &fleet.rollout()["updated"]], [1, 0]);
}

#[test]
fn setting_the_canarys_image_by_hand_passes_no_wave() {
    for workload in [WorkloadKind::Deployments, WorkloadKind::AppDaemon] {
        let mut fleet = lab_and_shop(workload);
        fleet.release("broken");
        fleet.kubectl_set_image("lab", "app:by-hand");
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:by-hand shop=app:1", "Waiting/NoEvidence");
        assert_eq!(fleet.rollout()["drifted"], 1);
    }
}

#[test]
fn a_canary_with_no_replicas_passes_no_wave() {
    for workload in PER_POOL {
        let mut fleet = lab_and_shop(workload);
        fleet.edit(|spec| (spec.image, spec.lab_replicas) = ("app:2".into(), Some(0)));
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/NoEvidence");

        fleet.edit(|spec| spec.lab_replicas = None);
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Complete/Complete");
    }
}

#[test]
fn a_site_with_no_replicas_does_not_block_a_wave_that_another_proves() {
    let mut fleet = SimulatedFleet::running(WorkloadKind::Deployments, &["lab", "lab2", "shop"]);
    fleet.edit_policy(&json!({"waves": [{"name": "canary", "pools": ["lab", "lab2"]}]}));
    fleet.edit(|spec| (spec.image, spec.lab_replicas) = ("app:2".into(), Some(0)));
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:2 lab2=app:2 shop=app:2", "Complete/Complete");
}

#[test]
fn a_stateful_set_with_on_delete_waits_until_its_pods_run_the_change() {
    let spec = DesiredSpec { strategy: StatefulSetStrategy::OnDelete, ..DesiredSpec::of("app:1") };
    let mut fleet = SimulatedFleet::new(WorkloadKind::StatefulSets, spec).installed_in(&["lab", "shop"]);
    let last_good = fleet.rollout()["lastGoodRevision"].clone();
    fleet.release("app:2");
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/NoEvidence");
    assert_message_names(&fleet, "OnDelete");
    assert_eq!(fleet.rollout()["lastGoodRevision"], last_good);

    fleet.kubectl_delete_pods("lab");
    fleet.run(STARTUP + SOAK);
    assert_images(&fleet, "lab=app:2 shop=app:2");
}

#[test]
fn a_stateful_set_with_a_partition_waits_until_all_its_pods_run_the_change() {
    let spec = DesiredSpec { strategy: StatefulSetStrategy::Partition, ..DesiredSpec::of("app:1") };
    let mut fleet = SimulatedFleet::new(WorkloadKind::StatefulSets, spec).installed_in(&["lab", "shop"]);
    fleet.release("app:2");
    fleet.run(LONG);
    assert_eq!(fleet.site_in("lab").pod_images, ["app:1", "app:2"]);
    assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Waiting/NoEvidence");
    assert_message_names(&fleet, "partition");

    fleet.edit(|spec| spec.strategy = StatefulSetStrategy::RollingUpdate);
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Complete/Complete");
}

#[test]
fn a_wave_that_matches_no_pool_blocks_unless_it_is_optional() {
    for workload in WorkloadKind::ALL {
        let mut fleet = lab_and_shop(workload);
        fleet.edit_policy(&json!({"waves": [{"name": "canary", "pools": ["lba"], "soak": "1h"}]}));
        fleet.release("app:2");
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:1", "Blocked/EmptyWave");
        assert_message_names(&fleet, "canary");
        assert!(!crate::kubernetes::holds(fleet.policy(), "Healthy"));

        fleet.edit_policy(&json!({"waves": [{"name": "canary", "pools": ["lba"], "optional": true}]}));
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Complete/Complete");
    }
}

#[test]
fn a_hand_edit_lasts_and_never_counts_as_updated() {
    for workload in PER_POOL {
        let mut fleet = lab_and_shop(workload);
        fleet.kubectl_set_image("shop", "app:by-hand");
        fleet.edit(|spec| spec.replicas = Some(1));
        fleet.restart_manager();
        fleet.lose_records();
        fleet.run(LONG);
        assert_images(&fleet, "lab=app:1 shop=app:by-hand");
        assert_eq!([&fleet.rollout()["drifted"], &fleet.rollout()["updated"]], [1, 1]);

        complete_release(&mut fleet, "app:2");
        assert_eq!([&fleet.rollout()["drifted"], &fleet.rollout()["updated"]], [0, 2]);
    }
}

#[test]
fn a_rollout_restart_and_an_autoscalers_replicas_are_not_drift() {
    let spec = DesiredSpec { replicas: None, ..DesiredSpec::of("app:1") };
    let mut fleet = SimulatedFleet::new(WorkloadKind::Deployments, spec).installed_in(&["lab", "shop"]);
    fleet.release("app:2");
    fleet.kubectl_rollout_restart("lab");
    fleet.edit_workload("lab", |spec| spec["replicas"] = json!(3));
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=app:2 shop=app:2", "Complete/Complete");
    assert_eq!((fleet.site_in("lab").replicas, &fleet.rollout()["drifted"]), (3, &json!(0)));
}

#[test]
fn the_template_that_was_live_at_adoption_is_not_drift() {
    let mut fleet = lab_and_shop(WorkloadKind::Deployments);
    let mut upstreams = fleet.workload_in("shop").unwrap().clone();
    for field in ["labels", "annotations"] {
        if let Value::Object(entries) = &mut upstreams["metadata"][field] {
            entries.retain(|key, _| !key.starts_with(FLEET_PREFIX));
        }
    }
    upstreams["metadata"].as_object_mut().unwrap().retain(|_, value| !value.is_null());
    upstreams["spec"]["template"]["spec"]["dnsPolicy"] = json!("ClusterFirst");
    fleet.cluster.put(DEPLOYMENT, upstreams.clone());
    fleet.restart_manager();
    fleet.run(STARTUP);
    assert_eq!(fleet.workload_in("shop").unwrap()["spec"], upstreams["spec"]);
    assert_eq!([&fleet.rollout()["drifted"], &fleet.rollout()["updated"]], [0, 2]);

    fleet.kubectl_set_image("shop", "app:by-hand");
    assert_eq!(fleet.rollout()["drifted"], 1);
}

#[test]
fn a_change_that_spares_the_canary_starts_with_one_pool_under_the_canarys_soak() {
    for workload in PER_POOL {
        let mut fleet = SimulatedFleet::running(workload, &["lab", "shop", "shop2", "shop3"]);
        for pool in ["shop", "shop2", "shop3"] {
            fleet.relabel(pool, |pool| pool.next = true);
        }
        fleet.edit(|spec| spec.next_image = Some("app:2".into()));
        fleet.run_until(|fleet| fleet.site_in("shop").available_image() == Some("app:2"));
        fleet.run(SOAK - 2 * TICK);
        assert_images_and_state(&fleet, "lab=app:1 shop=app:2 shop2=app:1 shop3=app:1", "Progressing/Soaking");
        fleet.run(2 * TICK);
        assert_images(&fleet, "lab=app:1 shop=app:2 shop2=app:2 shop3=app:2");
    }
}

#[test]
fn a_wave_whose_pools_the_workload_does_not_select_is_not_empty() {
    let mut fleet = SimulatedFleet::new(WorkloadKind::Deployments, DesiredSpec::of("app:1"));
    let unselected = PoolSetup { selected: false, ..PoolSetup::default() };
    fleet.install([("lab", unselected), ("shop", PoolSetup::default()), ("shop2", PoolSetup::default())]);
    fleet.run(STARTUP);
    release_broken(&mut fleet);
    assert_images_and_state(&fleet, "shop=broken shop2=app:1", "Halted/Failed");
}

#[test]
fn dropping_a_failed_site_clears_no_failure() {
    for workload in WorkloadKind::ALL {
        let mut fleet = SimulatedFleet::running(workload, &["lab", "lab2", "shop"]);
        fleet.edit_policy(&json!({"waves": [{"name": "canary", "pools": ["lab", "lab2"]}]}));
        fleet.set_failing("lab2", true);
        fleet.release("app:2");
        fleet.run(LONG);
        fleet.remove_pool("lab2");
        fleet.run(LONG);
        assert_images_and_state(&fleet, "lab=app:2 shop=app:1", "Halted/Failed");
    }
}

#[test]
fn a_canary_node_is_not_skipped_while_its_daemon_pod_is_being_replaced() {
    let mut fleet = lab_and_shop(WorkloadKind::DaemonSet);
    fleet.release("app:2");
    assert_eq!(fleet.site_in("lab").live, None);
    fleet.release("broken");
    fleet.run(LONG);
    assert_images_and_state(&fleet, "lab=broken shop=app:1", "Halted/Failed");
}
