//! Seeded fuzzers that mutate valid samples. A test run takes one round of each; `hack/fuzz` takes many.

mod conversion;
mod mutate;
mod objects;
mod schema;
mod texts;

use std::{
    cell::RefCell,
    collections::BTreeMap,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use anyhow::{Result, anyhow};
use fastrand::Rng;

use super::world;

const MAX_FAILURES: usize = 10;

thread_local! {
    /// The runtime catches a planner's panic, so only a hook can tell of it.
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

fn setting(variable: &str) -> u64 {
    std::env::var(variable).map_or(1, |text| text.trim().parse().unwrap_or_else(|_| panic!("{variable} is no number")))
}

/// Runs `cases` in each round, on a state that `start` makes afresh for each round and after a failure.
///
/// A case describes its input in the text that it is lent, and returns what became of it. Samples that all meet the
/// same fate would prove little, so that fails too.
fn fuzz<S>(cases: usize, start: impl Fn() -> S, case: impl Fn(&mut S, &mut Rng, &mut String) -> Result<&'static str>) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            PANIC.set(Some(panic.to_string()));
            report(panic);
        }));
    });

    let (mut outcomes, mut failures) = (BTreeMap::<_, usize>::new(), Vec::new());
    let first = setting("YURT_FUZZ_SEED");
    for seed in (0..setting("YURT_FUZZ_ROUNDS")).map(|round| first.wrapping_add(round)) {
        let (mut rng, mut state) = (Rng::with_seed(seed), start());
        for _ in 0..cases {
            let mut input = String::new();
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| case(&mut state, &mut rng, &mut input)));
            match PANIC.take().map_or_else(|| outcome.unwrap(), |panic| Err(anyhow!(panic))) {
                Ok(outcome) => *outcomes.entry(outcome).or_default() += 1,
                Err(error) => {
                    failures.push(format!("seed {seed}: {:.700}\n  after {input:.600}", format!("{error:#}")));
                    assert!(failures.len() < MAX_FAILURES, "{}", failures.join("\n"));
                    state = start();
                }
            }
        }
    }
    println!(
        "{}: {} cases, {outcomes:?}",
        std::thread::current().name().unwrap_or_default(),
        outcomes.values().sum::<usize>()
    );
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(outcomes.len() > 1, "every case ended alike: {outcomes:?}");
}
