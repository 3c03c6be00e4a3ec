//! Aligned columns. Text from the cluster never reaches the terminal as a control sequence.

use yurt_api::text::one_line;

const GUTTER: usize = 2;

/// One line for each row, without its line break.
pub(crate) fn aligned<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> Vec<String> {
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default());
    let line = |row: &[String; COLUMNS]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{:1$}", one_line(cell), width + GUTTER));
        cells.collect::<Vec<_>>().concat().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
