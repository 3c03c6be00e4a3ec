//! What the kernel says a process uses.

use std::time::Duration;

use anyhow::{Context, Result};
use yurt_testbed::{Process, read};

/// The most resident memory that the process has had, in KiB.
pub(crate) fn peak_memory(process: &Process) -> Result<f64> {
    memory(process, "VmHWM:")
}

/// A line of the kernel's account of the process, such as `VmRSS:`, in KiB.
pub(crate) fn memory(process: &Process, heading: &str) -> Result<f64> {
    let status = read(format!("/proc/{}/status", process.id()));
    let line = status.lines().find_map(|line| line.strip_prefix(heading)).context("the process has ended")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}

/// User and system time so far.
pub(crate) fn cpu(process: &Process) -> Duration {
    let stat = read(format!("/proc/{}/stat", process.id()));
    let after_name = stat.rsplit(") ").next().unwrap_or_default();
    let ticks: u64 = after_name.split(' ').skip(11).take(2).filter_map(|field| field.parse::<u64>().ok()).sum();
    Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second())
}

/// The median and the longest.
pub(crate) fn spread(mut times: Vec<Duration>) -> [String; 2] {
    times.sort();
    [times.get(times.len() / 2), times.last()]
        .map(|time| time.map_or_else(|| "-".into(), |time| format!("{:.1} ms", time.as_secs_f64() * 1000.0)))
}
