use super::*;

#[test]
fn damaged_bytes_give_valid_json_or_an_error() {
    let setting = |name, default| std::env::var(name).map_or(default, |text: String| text.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(setting("YURT_FUZZ_SEED", 1));
    let samples = [list(&["a", "b"]), event("MODIFIED", &thing("a"))];
    let mut outcomes = [0; 2];
    for _ in 0..5000 * setting("YURT_FUZZ_ROUNDS", 1) {
        let which = random.usize(..2);
        let mut body = samples[which].clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..body.len());
            match random.u8(..6) {
                0 => drop(body.remove(at)),
                1 => body.insert(at, random.u8(..)),
                2 => drop(body.splice(at..=at, varint(random.u64(..)))),
                _ => body[at] = random.u8(..),
            }
        }
        let chunk = random.usize(1..200);
        let is_read = if which == 0 { read_list(&body, chunk).is_ok() } else { read_events(&body, chunk).is_ok() };
        outcomes[usize::from(is_read)] += 1;
    }
    assert!(outcomes.iter().all(|count| *count > 0), "{outcomes:?}");
}
