//! Finds the word that a misspelt one probably meant.

/// The candidate that `typed` is nearest to, if it is within one or two typing mistakes. Case and surrounding spaces do
/// not count.
pub fn nearest<'c>(typed: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let typed = typed.trim().to_lowercase();
    // Two mistakes would turn one short word into another.
    let most = if typed.len() > 5 { 2 } else { 1 };
    let distances = candidates
        .into_iter()
        .filter_map(|candidate| Some((slips(&typed, &candidate.to_lowercase(), most)?, candidate)));
    distances.min().map(|(_, candidate)| candidate)
}

/// How many letters were added, dropped, changed or swapped, if no more than `most`.
pub fn slips(typed: &str, meant: &str, most: usize) -> Option<usize> {
    // Comparing lengths first keeps a huge text cheap.
    let distance = (typed.len().abs_diff(meant.len()) <= most).then(|| strsim::osa_distance(typed, meant))?;
    (distance <= most).then_some(distance)
}

/// The end of an error message that suggests `meant`; empty if there is no suggestion.
pub fn suggestion(meant: Option<&str>) -> String {
    meant.map(|meant| format!("; did you mean {meant}?")).unwrap_or_default()
}
