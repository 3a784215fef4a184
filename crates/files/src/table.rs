//! Finds the header among a file's rows, and keeps the wanted columns of the rows below it.

use sellout_contract::FileProblem;
use sellout_contract::limits::MAX_FILE_ROWS;

/// Titles and notes may stand above the header.
pub(crate) const ROWS_ABOVE_HEADER: usize = 50;
/// A spreadsheet keeps 15 digits of a number.
const EXACT_BELOW: f64 = 1e15;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Cell {
    #[default]
    Blank,
    Text(String),
    Number(f64),
    /// What a spreadsheet has made of it, such as `a date`.
    Other(String),
}

pub(crate) struct Table<const N: usize> {
    pub(crate) rows: Vec<(u64, [Cell; N])>,
    pub(crate) problems: Vec<FileProblem>,
    pub(crate) read_as: String,
    pub(crate) ignored_columns: Vec<String>,
    pub(crate) is_comma_separated: bool,
}

/// A row's line, and its cells that are not blank, each with its column.
pub(crate) type Row = (u64, Vec<(usize, Cell)>);

impl Cell {
    /// Spaces around a cell are never meant, and cannot be seen.
    pub(crate) fn of(text: &str) -> Self {
        let text = text.trim_matches(|letter: char| {
            letter.is_whitespace() || ['\u{feff}', '\u{200b}', '\u{1a}'].contains(&letter)
        });
        if text.is_empty() { Self::Blank } else { Self::Text(text.to_owned()) }
    }

    pub(crate) fn text(&self) -> Result<Option<String>, String> {
        let is_scientific = |text: &str| {
            text.split_once("E+").is_some_and(|(digits, power)| {
                digits.replace(',', ".").parse::<f64>().is_ok() && power.parse::<u8>().is_ok()
            })
        };
        match self {
            Self::Blank => Ok(None),
            Self::Text(text) if is_scientific(text) => {
                Err(format!("{text} is a long number that a spreadsheet has cut short: format the column as text"))
            }
            Self::Text(text) => Ok(Some(text.clone())),
            Self::Number(number) if number.abs() < EXACT_BELOW => Ok(Some(number.to_string())),
            Self::Number(number) => {
                Err(format!("{number} is a long number that a spreadsheet has rounded: format the column as text"))
            }
            Self::Other(what) => Err(format!("is {what}: format the column as text")),
        }
    }

    fn names(&self, column: &str) -> bool {
        matches!(self, Self::Text(text) if text.eq_ignore_ascii_case(column))
    }
}

impl<const N: usize> Table<N> {
    pub(crate) fn unreadable(problem: FileProblem) -> Self {
        Self {
            rows: Vec::new(),
            problems: vec![problem],
            read_as: String::new(),
            ignored_columns: Vec::new(),
            is_comma_separated: false,
        }
    }

    /// Fails with the columns that its likeliest header lacks.
    pub(crate) fn find(mut rows: impl Iterator<Item = Row>, columns: [&str; N]) -> Result<Self, Vec<&str>> {
        let mut fewest_missing = columns.to_vec();
        for _ in 0..ROWS_ABOVE_HEADER {
            let Some(header) = rows.next() else { break };
            let missing: Vec<_> =
                columns.into_iter().filter(|column| !header.1.iter().any(|(_, cell)| cell.names(column))).collect();
            if missing.is_empty() {
                return Ok(Self::below(header, rows, columns));
            }
            fewest_missing = std::cmp::min_by_key(fewest_missing, missing, Vec::len);
        }
        Err(fewest_missing)
    }

    fn below((header_line, header): Row, rows: impl Iterator<Item = Row>, columns: [&str; N]) -> Self {
        let places = columns.map(|column| {
            Vec::from_iter(header.iter().filter(|(_, cell)| cell.names(column)).map(|(place, _)| *place))
        });
        if let Some((column, _)) = columns.iter().zip(&places).find(|(_, places)| places.len() > 1) {
            return Self::unreadable(FileProblem {
                line: Some(header_line),
                detail: format!("the header has {column} twice"),
            });
        }
        let others = header.iter().filter(|(place, _)| !places.concat().contains(place));
        let ignored_columns = others.filter_map(|(_, cell)| cell.text().ok()?).collect();
        let mut table = Self { problems: Vec::new(), ignored_columns, ..Self::unreadable(FileProblem::whole("")) };
        let last_named = header.last().map_or(0, |(place, _)| *place);
        for (line, mut cells) in rows.filter(|(_, cells)| !cells.is_empty() && *cells != header) {
            if table.rows.len() + table.problems.len() == MAX_FILE_ROWS {
                return Self::unreadable(FileProblem::whole(format!(
                    "a file may have at most {MAX_FILE_ROWS} rows: split it"
                )));
            }
            if cells.iter().any(|(place, _)| *place > last_named) {
                let detail = "has more cells than the header: is there a comma in a name or a number, without quotes?"
                    .to_owned();
                table.problems.push(FileProblem { line: Some(line), detail });
                continue;
            }
            let take = |places: &Vec<usize>| {
                cells.iter_mut().find(|(place, _)| *place == places[0]).map(|(_, cell)| std::mem::take(cell))
            };
            table.rows.push((line, places.each_ref().map(take).map(Option::unwrap_or_default)));
        }
        table
    }
}

pub(crate) fn no_header(missing: &[&str], columns: &[&str]) -> FileProblem {
    FileProblem::whole(format!(
        "there is no column called {}: the header needs {}",
        missing.join(" or "),
        columns.join(", ")
    ))
}
