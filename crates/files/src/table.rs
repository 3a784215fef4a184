//! Finds the header among a file's rows, and keeps the wanted columns of the rows below it.

use sellout_contract::FileProblem;
use sellout_contract::limits::MAX_FILE_ROWS;

/// Titles and notes may stand above the header.
pub(crate) const ROWS_ABOVE_HEADER: usize = 50;
/// A spreadsheet keeps 15 digits of a number.
const EXACT_BELOW: f64 = 1e15;
pub(crate) const UNCALCULATED: &str = "is a formula without its result: open the file in a spreadsheet, and save it";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Cell {
    #[default]
    Blank,
    Text(String),
    /// With the fewest digits that its format shows, which is 3 for `000`.
    Number(f64, usize),
    /// What a spreadsheet has made of it, such as `a date`.
    Other(String),
    /// A formula that a program wrote, and no spreadsheet has worked out.
    Uncalculated,
}

pub(crate) struct Table<const N: usize> {
    pub(crate) rows: Vec<(u64, [Cell; N])>,
    pub(crate) problems: Vec<FileProblem>,
    pub(crate) read_as: String,
    pub(crate) ignored_columns: Vec<String>,
    pub(crate) is_comma_separated: bool,
}

#[derive(Default)]
pub(crate) struct Row {
    pub(crate) line: u64,
    /// Those that are not blank, each with its column.
    pub(crate) cells: Vec<(usize, Cell)>,
    /// In a text file, how many cells it has with the blank ones.
    pub(crate) width: usize,
    /// Whether the comma between two of its cells could belong to a number.
    pub(crate) may_split_a_number: bool,
    pub(crate) has_open_quote: bool,
}

impl Row {
    /// Why its cells may not be under the columns that they were meant for.
    fn misfit(&self, header: &Row) -> Option<&'static str> {
        let last_column = |row: &Row| row.cells.last().map(|(column, _)| *column);
        if self.has_open_quote {
            Some("has a quote that is not closed, and would swallow the lines below it")
        } else if last_column(self) > last_column(header) || (self.width > header.width && self.may_split_a_number) {
            Some("has more cells than the header: is there a comma in a name or a number, without quotes?")
        } else {
            None
        }
    }
}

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
            Self::Number(number, digits) if number.abs() < EXACT_BELOW => Ok(Some(format!("{number:0digits$}"))),
            Self::Number(number, _) => {
                Err(format!("{number} is a long number that a spreadsheet has rounded: format the column as text"))
            }
            Self::Other(what) => Err(format!("is {what}: format the column as text")),
            Self::Uncalculated => Err(UNCALCULATED.to_owned()),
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
                columns.into_iter().filter(|column| !header.cells.iter().any(|(_, cell)| cell.names(column))).collect();
            if missing.is_empty() {
                return Ok(Self::below(header, rows, columns));
            }
            fewest_missing = std::cmp::min_by_key(fewest_missing, missing, Vec::len);
        }
        Err(fewest_missing)
    }

    fn below(header: Row, rows: impl Iterator<Item = Row>, columns: [&str; N]) -> Self {
        let places = columns.map(|column| {
            Vec::from_iter(header.cells.iter().filter(|(_, cell)| cell.names(column)).map(|(place, _)| *place))
        });
        if let Some((column, _)) = columns.iter().zip(&places).find(|(_, places)| places.len() > 1) {
            return Self::unreadable(FileProblem {
                line: Some(header.line),
                detail: format!("the header has {column} twice"),
            });
        }
        let others = header.cells.iter().filter(|(place, _)| !places.concat().contains(place));
        let ignored_columns = others.filter_map(|(_, cell)| cell.text().ok()?).collect();
        let mut table = Self { problems: Vec::new(), ignored_columns, ..Self::unreadable(FileProblem::whole("")) };
        for row in rows.filter(|row| !row.cells.is_empty() && row.cells != header.cells) {
            if table.rows.len() + table.problems.len() == MAX_FILE_ROWS {
                return Self::unreadable(FileProblem::whole(format!(
                    "a file may have at most {MAX_FILE_ROWS} rows: split it"
                )));
            }
            if let Some(detail) = row.misfit(&header) {
                table.problems.push(FileProblem { line: Some(row.line), detail: detail.to_owned() });
                continue;
            }
            let Row { line, mut cells, .. } = row;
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
