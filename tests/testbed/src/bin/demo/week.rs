//! Plays the how-to page on operating a rollout, by running its commands.

use std::{io::Write, process::Command, thread::sleep, time::Duration};

use anyhow::{Result, ensure};
use yurt_testbed::{Process, page, scratch_dir};

use crate::fleet::{DemoFleet, DemoScene};

const POLL: Duration = Duration::from_millis(50);

pub(crate) fn play(fleet: &DemoFleet) -> Result<()> {
    ensure!(fleet.scene == DemoScene::Chain, "the week needs the retail chain; start again with hack/demo week");
    ensure!(fleet.sets().names().is_empty(), "the week begins without a YurtAppSet; start again with hack/demo week");
    let folder = scratch_dir();
    let path = format!("{}:{}", fleet.path(), std::env::var("PATH").unwrap_or_default());
    for (number, step) in page::steps(page::WEEK).iter().enumerate() {
        if let Some(heading) = &step.heading {
            println!("\n══ {heading} ══");
        }
        print!("\n{}", step.prompt());
        let mut shell = Command::new("bash");
        shell.args(["-eu", "-c", &step.script]).current_dir(folder.path());
        shell.env("KUBECONFIG", fleet.cluster.kubeconfig()).env("PATH", &path);
        let shell = Process::spawn(&mut shell, &folder.path().join(format!("step-{number}.log")));
        ensure!(follow(&shell)?, "that step of {} has failed", page::WEEK);
    }
    Ok(())
}

/// Prints what the shell does until it ends, and says whether it succeeded.
fn follow(shell: &Process) -> Result<bool> {
    let mut printed = 0;
    loop {
        let (exit, output) = (shell.exit_status(), shell.log());
        // The last line may still end in half a character.
        let whole = if exit.is_some() { output.len() } else { output.rfind('\n').map_or(0, |end| end + 1) };
        std::io::stdout().write_all(&output.as_bytes()[printed..whole])?;
        printed = whole;
        if let Some(exit) = exit {
            return Ok(exit.success());
        }
        sleep(POLL);
    }
}
