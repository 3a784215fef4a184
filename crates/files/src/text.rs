//! CSV, with any usual separator.

use sellout_contract::FileProblem;

use crate::table::{Cell, Row, Table, no_header};
use crate::{File, encoding};

const SEPARATORS: [u8; 4] = *b",;\t|";

pub(crate) fn read<const N: usize>(file: &File<'_>, columns: [&str; N]) -> Result<Table<N>, FileProblem> {
    let (text, encoding) = encoding::decode(file)?;
    let mut fewest_missing = columns.to_vec();
    for separator in SEPARATORS {
        match Table::find(rows(&text, separator), columns) {
            Ok(table) => {
                return Ok(Table {
                    read_as: format!("CSV in {}", encoding.name()),
                    is_comma_separated: separator == b',',
                    ..table
                });
            }
            Err(missing) => fewest_missing = std::cmp::min_by_key(fewest_missing, missing, Vec::len),
        }
    }
    Err(no_header(&fewest_missing, &columns))
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    std::iter::from_fn(move || {
        let start = reader.position().clone();
        // Text in memory, in rows of any length, cannot fail to be read.
        reader.read_record(&mut record).ok().filter(|has_more| *has_more)?;
        let written = &text[start.byte() as usize..reader.position().byte() as usize];
        // The reader forgives a quote that is never closed, or is closed by the next stray one.
        let is_open =
            |cell: &str| cell.contains('\n') && !written.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        let cells = record.iter().map(unquoted).map(Cell::of).enumerate();
        Some(Row {
            // A record's position is before the empty lines that precede it.
            line: start.line() + written.bytes().take_while(|byte| *byte == b'\n').count() as u64,
            cells: cells.filter(|(_, cell)| *cell != Cell::Blank).collect(),
            width: record.len(),
            may_split_a_number: separator == b',' && record.iter().zip(record.iter().skip(1)).any(are_one_number),
            has_open_quote: record.iter().any(is_open),
        })
    })
}

fn are_one_number((left, right): (&str, &str)) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    left.ends_with(is_digit)
        && !left.contains(char::is_alphabetic)
        && right.starts_with(is_digit)
        && !(left.contains('.') && right.len() > 2)
}

/// Quotes count only at the very start of a cell, and people type a space after the comma.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix(' ').and_then(|cell| cell.trim().strip_circumfix('"', '"')).unwrap_or(cell)
}
