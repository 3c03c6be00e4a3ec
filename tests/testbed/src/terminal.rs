//! What the demo and the benchmark share: progress, tables, and an exit that leaves nothing behind.

use std::{
    panic,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use indicatif::ProgressBar;
use tokio::signal::unix::{SignalKind, signal};

use crate::{net::RUNTIME, process::sweep};

static EXITING: AtomicBool = AtomicBool::new(false);

/// Runs `main`. However it ends, Ctrl-C included, the servers and their files are gone before the program exits.
pub fn run(main: fn() -> anyhow::Result<()>) -> ! {
    panic::set_hook(Box::new(|failure| {
        // Once the servers are being killed, every request fails, and that is no news.
        while EXITING.load(Ordering::SeqCst) {
            thread::park();
        }
        eprintln!("error: {}", failure.payload_as_str().unwrap_or("unknown"));
    }));
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let mut signals = RUNTIME.block_on(async { signal(kind) }).expect("cannot handle signals");
        RUNTIME.spawn(async move {
            signals.recv().await;
            exit(128 + kind.as_raw_value());
        });
    }
    let outcome = panic::catch_unwind(|| main().inspect_err(|error| eprintln!("error: {error:#}")));
    exit(i32::from(!matches!(outcome, Ok(Ok(())))))
}

fn exit(code: i32) -> ! {
    EXITING.store(true, Ordering::SeqCst);
    sweep();
    std::process::exit(code)
}

/// Shows a spinner on a terminal while `work` runs, then a line with the time that it took.
pub fn step<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let (spinner, start) = (ProgressBar::new_spinner().with_message(what.to_owned()), Instant::now());
    spinner.enable_steady_tick(Duration::from_millis(100));
    let result = work();
    spinner.finish_and_clear();
    eprintln!("✓ {what} ({:.1} s)", start.elapsed().as_secs_f64());
    result
}

/// Aligned columns under a header.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = [header.iter().map(ToString::to_string).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column)));
        cells.collect::<Vec<_>>().join("   ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
