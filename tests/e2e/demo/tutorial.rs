//! The tutorial's commands, run as they are written.

use std::process::Command;

use yurt_testbed::{page, scratch_dir};

use super::{assert_in_order, running_demo};

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One shell runs every `sh` block. What a block prints must hold the `text` block that follows it.
#[test]
#[ignore = "needs YURT_BINARIES"]
fn every_command_works_and_prints_what_the_page_shows() {
    const END_OF_BLOCK: &str = "<end of block>";
    let (demo, _folder, ..) = running_demo();
    let log = demo.log();
    let mut script = format!("{}\n", log.lines().find(|line| line.contains("export KUBECONFIG=")).unwrap());
    let steps = page::steps("docs/tutorial/first-application.md");
    script.extend(steps.iter().flat_map(|step| [&step.script, "echo '", END_OF_BLOCK, "'\n"]));
    let shown: Vec<String> = steps.iter().map(|step| single_spaced(&step.shown)).collect();
    assert!(shown.iter().any(|text| !text.is_empty()));

    let folder = scratch_dir();
    let output = Command::new("bash").args(["-eu", "-c", &script]).current_dir(folder.path()).output().unwrap();
    let (printed, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{printed}\n{errors}");
    for (printed, shown) in printed.split(END_OF_BLOCK).zip(&shown) {
        assert_in_order(&single_spaced(printed), &[shown]);
    }
}
