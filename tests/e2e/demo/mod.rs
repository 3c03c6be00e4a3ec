//! `hack/demo`, as a user runs it.

mod tutorial;
mod week;

use std::{path::Path, process::Command};

use tempfile::TempDir;
use yurt_testbed::{PATIENCE, Process, Signal, eventually_within, read, repository, scratch_dir};

fn demo(arguments: &[&str]) -> (Process, TempDir) {
    let folder = scratch_dir();
    (Process::spawn(Command::new(repository("hack/demo")).args(arguments), &folder.path().join("output")), folder)
}

/// The output, with single spaces between columns.
fn run_once(commands: &[&str]) -> String {
    let (demo, _folder) = demo(&[&["--once"], commands].concat());
    let status = eventually_within(PATIENCE * 6, "the demo to end", || demo.exit_status(), Option::is_some);
    assert!(status.unwrap().success(), "{}", demo.log());
    demo.log().split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_in_order(output: &str, parts: &[&str]) {
    let found = parts.iter().try_fold(output, |rest, part| rest.split_once(part).map(|(_, rest)| rest).ok_or(part));
    assert!(found.is_ok(), "{:?} is missing from:\n{output}", found.unwrap_err());
}

#[test]
#[ignore = "needs YURT_BINARIES"]
fn shows_the_samples_ready_and_a_dark_site_keeping_its_pods() {
    let output = run_once(&["cut factory", "restore factory", "cut store"]);
    assert_in_order(
        &output,
        &[
            "web factory 3/3 nginx:1.28",
            "web lab 1/1 nginx:1.29",
            "web store 2/2 nginx:1.28",
            "factory offline 0/3 site",
            "factory kept 4 of 4 pods. Its ready endpoints: 3.",
            "factory healthy 3/3 site",
            "store kept 0 of",
            "$ yurt-manager status\n",
            "store offline 0/3 none",
            "GATEWAYS (2)",
            "factory healthy 3 factory-",
        ],
    );
}

#[test]
#[ignore = "needs YURT_BINARIES"]
fn shows_a_bad_image_stopping_at_the_canary_and_a_good_one_passing() {
    let output = run_once(&["rollout broken", "rollout 9"]);
    let good = ["factory=1.27 lab=9 store=1.27", "factory=9 lab=9 store=9 Complete", "██████████ 3/3 Complete"];
    assert_in_order(&output, &[&["factory=1.27 lab=broken store=1.27", "RolledBack"][..], &good].concat());
    assert!(!output.contains("store=broken") && !output.contains("factory=broken"), "{output}");
}

/// Returns once the demo invites commands, with its cluster's folder and the ids of its children.
fn running_demo() -> (Process, TempDir, String, Vec<String>) {
    let (demo, folder) = demo(&[]);
    let look = || {
        demo.assert_running();
        demo.log()
    };
    let output = eventually_within(PATIENCE * 3, "the demo's prompt", look, |output| output.contains("demo>"));
    let kubeconfig = output.split_whitespace().find_map(|word| word.strip_prefix("KUBECONFIG=")).unwrap();
    let scratch = Path::new(kubeconfig).ancestors().nth(2).unwrap().display().to_string();
    let parent = format!("PPid:\t{}\n", demo.id());
    let all = Path::new("/proc").read_dir().unwrap().flatten().map(|entry| entry.path().join("status"));
    let children = all.filter(|status| std::fs::read_to_string(status).is_ok_and(|status| status.contains(&parent)));
    let children: Vec<_> = children.map(|status| status.display().to_string()).collect();
    assert!(children.len() >= 5 && read(kubeconfig).contains("127.0.0.1"), "{children:?}");
    (demo, folder, scratch, children)
}

#[test]
#[ignore = "needs YURT_BINARIES"]
fn leaves_nothing_behind_when_interrupted_or_killed() {
    for signal in [Signal::INT, Signal::KILL] {
        let (demo, _folder, scratch, children) = running_demo();
        demo.signal(signal);
        if demo.wait_exit().is_some() {
            assert!(!Path::new(&scratch).exists() && !demo.log().contains("error"), "{}", demo.log());
        }
        let is_alive =
            |status: &&String| std::fs::read_to_string(status).is_ok_and(|status| !status.contains("(zombie)"));
        let left = || (Path::new(&scratch).exists(), children.iter().filter(is_alive).count());
        yurt_testbed::eventually_eq("whether files are left, and how many processes", left, (false, 0));
    }
}
