//! Medians, their spread, and whether each target is met.

use yurt_testbed::terminal;

use crate::contender::UPSTREAM;

/// For this manager's median, against upstream's.
#[derive(Clone, Copy)]
pub(super) enum Target {
    None,
    Zero,
    /// At most one part in this many.
    Share(u8),
    ShareAndUnder(u8, f64),
    TwoThirds,
}

pub(super) struct Figure {
    name: &'static str,
    pub(super) value: f64,
    unit: &'static str,
    target: Target,
}

impl Figure {
    pub(super) fn new(name: &'static str, value: f64, unit: &'static str, target: Target) -> Self {
        // An empty sum is a negative zero.
        Self { name, value: value + 0.0, unit, target }
    }
}

impl Target {
    fn verdict(self, upstream: f64, ours: f64) -> String {
        let (target, is_met) = match self {
            Self::None => return String::new(),
            Self::Zero => ("0".into(), ours == 0.0),
            Self::Share(1) => ("no more".into(), ours <= upstream),
            Self::Share(parts) => (format!("1/{parts}"), ours <= upstream / f64::from(parts)),
            Self::ShareAndUnder(parts, most) => {
                (format!("1/{parts}, under {most}"), ours <= upstream / f64::from(parts) && ours < most)
            }
            Self::TwoThirds => ("2/3".into(), ours <= upstream * 2.0 / 3.0),
        };
        format!("{target}: {}", if is_met { "met" } else { "MISSED" })
    }
}

/// `results` holds each manager's rounds.
pub(super) fn table(results: &[(&str, Vec<Vec<Figure>>)]) -> String {
    let row = |(index, figure): (usize, &Figure)| {
        let spreads = results.iter().map(|(_, rounds)| {
            let mut values: Vec<f64> = rounds.iter().map(|round| round[index].value).collect();
            values.sort_by(f64::total_cmp);
            let median = f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2]);
            (median, format!("{median:.1} {} ({:.1} to {:.1})", figure.unit, values[0], values[values.len() - 1]))
        });
        let (medians, cells): (Vec<_>, Vec<_>) = spreads.unzip();
        let verdict = match medians[..] {
            [upstream, ours, ..] if results[0].0 == UPSTREAM => figure.target.verdict(upstream, ours),
            _ => String::new(),
        };
        [vec![figure.name.to_owned()], cells, vec![verdict]].concat()
    };
    let names = results.iter().map(|(name, _)| *name);
    let header: Vec<_> = ["median (least to most)"].into_iter().chain(names).chain([""]).collect();
    terminal::table(&header, results[0].1[0].iter().enumerate().map(row))
}
