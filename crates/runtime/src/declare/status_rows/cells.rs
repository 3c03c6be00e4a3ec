//! How counts and times are written in the cells of a row.

use jiff::Timestamp;

/// The width of a progress bar.
const BAR: usize = 10;

/// A count from an object's status, which may be absent or negative.
pub fn count(number: Option<i32>) -> usize {
    number.and_then(|number| number.try_into().ok()).unwrap_or_default()
}

/// In its largest sensible unit, as kubectl prints an age.
pub fn duration(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// A time with its age, such as `2030-01-01 08:15Z (3h)`. Without a time the cell is empty.
pub fn time_and_age(time: Option<Timestamp>, now: Timestamp) -> String {
    let write =
        |time: Timestamp| format!("{} ({})", time.strftime("%F %RZ"), duration(now.as_second() - time.as_second()));
    time.map(write).unwrap_or_default()
}

/// The bar is full only when all is done, and empty only when nothing has begun.
pub fn progress_bar(done: usize, under_way: usize, total: usize) -> String {
    if total == 0 {
        return String::new();
    }
    let filled = match done {
        0 => 0,
        _ if done >= total => BAR,
        _ => (done * BAR / total).clamp(1, BAR - 1),
    };
    let shaded = (under_way * BAR).div_ceil(total).min(BAR - filled);
    format!("{}{}{} {done}/{total}", "█".repeat(filled), "▒".repeat(shaded), "░".repeat(BAR - filled - shaded))
}
