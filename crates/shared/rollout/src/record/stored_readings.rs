//! The form in which [`CheckReadings`] are stored. Each pool is named once, however many checks judge it.
//!
//! Verdicts are letters in the order of the pools: `p` passed, `f` failed, `n` no data, and `-` not judged. A number
//! repeats the letter after it, so `120pf` means that 120 pools passed and the next one failed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{CheckReading, CheckReadings, FailedPools, ReadingVerdict};
use crate::Digest;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct StoredReadings {
    pools: Vec<SmolStr>,
    checks: BTreeMap<Digest, StoredReading>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct StoredReading {
    at: Timestamp,
    #[serde(skip_serializing_if = "String::is_empty")]
    problem: String,
    verdicts: String,
    /// The failures that stand, as the verdicts of earlier readings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    standing: Vec<(Timestamp, String)>,
}

impl From<CheckReadings> for StoredReadings {
    fn from(CheckReadings { checks, standing }: CheckReadings) -> Self {
        let judged = checks.values().flat_map(|reading| [&reading.passed, &reading.failed, &reading.no_data]).flatten();
        let pools: BTreeSet<_> = judged.chain(standing.values().flat_map(BTreeMap::keys)).collect();
        let pools: Vec<SmolStr> = pools.into_iter().cloned().collect();
        let mut stored = BTreeMap::<Digest, StoredReading>::new();
        for (check, reading) in checks {
            let verdicts = encode(&pools, &|pool| match reading.verdict(pool) {
                Some(ReadingVerdict::Passed) => 'p',
                Some(ReadingVerdict::Failed) => 'f',
                Some(ReadingVerdict::NoData(_)) => 'n',
                None => '-',
            });
            let CheckReading { at, problem, .. } = reading;
            stored.insert(check, StoredReading { at, problem, verdicts, standing: Vec::new() });
        }
        for (check, failed) in standing {
            let times: BTreeSet<_> = failed.values().collect();
            let failed_at = |at| encode(&pools, &|pool| if failed.get(pool) == Some(at) { 'f' } else { '-' });
            stored.entry(check).or_default().standing = times.into_iter().map(|at| (*at, failed_at(at))).collect();
        }
        Self { pools, checks: stored }
    }
}

impl TryFrom<StoredReadings> for CheckReadings {
    type Error = &'static str;

    fn try_from(StoredReadings { pools, checks }: StoredReadings) -> Result<Self, Self::Error> {
        let mut readings = Self::default();
        if checks.len() > crate::policy::MAX_CHECKS {
            return Err("there are more readings than a policy has checks");
        }
        for (check, StoredReading { at, problem, verdicts, standing }) in checks {
            let mut failures = FailedPools::new();
            for (at, verdicts) in standing {
                for pool in decode(&pools, &verdicts)?.failed {
                    if failures.insert(pool, at).is_some() {
                        return Err("two failures of one pool stand");
                    }
                }
            }
            if !failures.is_empty() {
                readings.standing.insert(check.clone(), failures);
            }
            readings.checks.insert(check, CheckReading { at, problem, ..decode(&pools, &verdicts)? });
        }
        Ok(readings)
    }
}

fn encode(pools: &[SmolStr], letter_of: &dyn Fn(&str) -> char) -> String {
    let letters: Vec<char> = pools.iter().map(|pool| letter_of(pool)).collect();
    let mut text = String::new();
    for run in letters.chunk_by(|a, b| a == b) {
        if run.len() > 1 {
            _ = write!(text, "{}", run.len());
        }
        text.push(run[0]);
    }
    text
}

fn decode(mut pools: &[SmolStr], verdicts: &str) -> Result<CheckReading, &'static str> {
    const DAMAGED: &str = "the verdicts do not match the pools";
    let mut reading = CheckReading::default();
    for run in verdicts.split_inclusive(|letter: char| !letter.is_ascii_digit()) {
        let (count, letter) = run.split_at_checked(run.len() - 1).ok_or(DAMAGED)?;
        let count = if count.is_empty() { 1 } else { count.parse().map_err(|_| DAMAGED)? };
        let (judged, rest) = pools.split_at_checked(count).ok_or(DAMAGED)?;
        pools = rest;
        let verdict = match letter {
            "p" => &mut reading.passed,
            "f" => &mut reading.failed,
            "n" => &mut reading.no_data,
            "-" => continue,
            _ => return Err(DAMAGED),
        };
        verdict.extend(judged.iter().cloned());
    }
    Ok(reading)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn ten_checks_of_ten_thousand_pools_with_the_longest_names_fit_into_a_config_map() {
        let mut random = fastrand::Rng::with_seed(7);
        let pools: Vec<SmolStr> = (0..10_000).map(|number| format!("{number:063}").into()).collect();
        let mut readings = CheckReadings::default();
        for check in 0..10 {
            let (mut reading, mut standing) =
                (CheckReading { problem: "why".into(), ..CheckReading::default() }, FailedPools::new());
            for pool in &pools {
                match random.u8(..4) {
                    0 => _ = reading.passed.insert(pool.clone()),
                    1 => _ = reading.failed.insert(pool.clone()),
                    2 => _ = reading.no_data.insert(pool.clone()),
                    _ => _ = standing.insert(pool.clone(), Timestamp::from_second(random.i64(0..6)).unwrap()),
                }
            }
            readings.checks.insert(check.to_string().into(), reading);
            readings.standing.insert(check.to_string().into(), standing);
        }
        let text = json!(readings).to_string();
        assert!(text.len() < 900_000, "{}", text.len());
        assert!(serde_json::from_str::<CheckReadings>(&text).unwrap() == readings);
    }

    #[test]
    fn damaged_verdicts_read_as_no_readings() {
        let read = |verdicts| {
            serde_json::from_value::<CheckReadings>(
                json!({"pools": ["a", "b"], "checks": {"c": {"verdicts": verdicts}}}),
            )
        };
        assert_eq!(read("-p").unwrap().latest("c", "b"), Some((Timestamp::UNIX_EPOCH, ReadingVerdict::Passed)));
        for verdicts in ["3p", "ppp", "2", "x", "é", "99999999999999999999p"] {
            assert!(read(verdicts).is_err(), "{verdicts}");
        }
    }
}
