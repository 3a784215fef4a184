//! XLSX. Cells are read one by one, so a stray one far down the sheet costs nothing.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, Cursor, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError};
use sellout_contract::FileProblem;

use crate::table::{Cell, Row, Table, no_header};

const ZIP: &[u8] = b"PK\x03\x04";
/// `.xls`, and any workbook with a password.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";
const MAX_UNPACKED_BYTES: u64 = 256 << 20;

pub(crate) fn is_one(bytes: &[u8]) -> bool {
    bytes.starts_with(ZIP) || bytes.starts_with(COMPOUND_FILE)
}

pub(crate) fn read<const N: usize>(bytes: &[u8], columns: [&str; N]) -> Result<Table<N>, FileProblem> {
    check_size(bytes)?;
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let (mut found, mut fewest_missing) = (Vec::new(), columns.to_vec());
    for sheet in book.sheets_metadata().to_vec() {
        if sheet.visible != SheetVisible::Visible || sheet.typ != SheetType::WorkSheet {
            continue;
        }
        let uncalculated = uncalculated_cells(&mut book, &sheet.name).map_err(unreadable)?;
        let (mut reader, mut failure) = (book.worksheet_cells_reader(&sheet.name).map_err(unreadable)?, None);
        let digits: Vec<_> = reader.styles().iter().map(padded_digits).collect();
        let cells = std::iter::from_fn(|| {
            let (cell, style) = reader.next_cell_with_style_id().map_err(|error| failure = Some(error)).ok()??;
            let (at, digits) = (cell.get_position(), digits.get(style).copied().unwrap_or(0));
            Some((at, if uncalculated.contains(&at) { Cell::Uncalculated } else { content(cell.get_value(), digits) }))
        });
        match Table::find(rows(cells), columns) {
            Ok(table) => found.push(Table { read_as: format!("the sheet {:?}", sheet.name), ..table }),
            Err(missing) => fewest_missing = std::cmp::min_by_key(fewest_missing, missing, Vec::len),
        }
        failure.map(unreadable).map_or(Ok(()), Err)?;
        if let [one, other] = &found[..] {
            return Err(FileProblem::whole(format!(
                "{} and {} both have the columns: keep only one",
                one.read_as, other.read_as
            )));
        }
    }
    found.pop().ok_or_else(|| no_header(&fewest_missing, &columns))
}

/// By unpacking it, because the sizes that it states may be false.
fn check_size(bytes: &[u8]) -> Result<(), FileProblem> {
    let (mut archive, mut room) = (zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?, MAX_UNPACKED_BYTES);
    for index in 0..archive.len() {
        room -= io::copy(&mut archive.by_index(index).map_err(unreadable)?.take(room), &mut io::sink())
            .map_err(unreadable)?;
    }
    if room == 0 {
        Err(FileProblem::whole(format!("it unpacks to more than {} MiB: split it", MAX_UNPACKED_BYTES >> 20)))
    } else {
        Ok(())
    }
}

fn uncalculated_cells(book: &mut Xlsx<Cursor<&[u8]>>, sheet: &str) -> Result<HashSet<(u32, u32)>, XlsxError> {
    let (mut reader, mut found) = (book.worksheet_cells_reader(sheet)?, HashSet::new());
    while let Some(cell) = reader.next_cell_with_formula_metadata()? {
        found.extend((cell.formula.is_some() && cell.value == DataRef::Empty).then_some(cell.pos));
    }
    Ok(found)
}

/// People keep the zeros of an id such as `007` by giving its number the format `000`.
fn padded_digits(style: &Style) -> usize {
    let format = style.number_format.as_ref().map_or("", |format| &format.format_code);
    if format.bytes().all(|byte| byte == b'0') { format.len() } else { 0 }
}

fn rows(cells: impl Iterator<Item = ((u32, u32), Cell)>) -> impl Iterator<Item = Row> {
    let mut cells = cells.filter(|(_, cell)| *cell != Cell::Blank).peekable();
    std::iter::from_fn(move || {
        let row = cells.peek()?.0.0;
        let in_row = std::iter::from_fn(|| cells.next_if(|((next, _), _)| *next == row));
        let cells = in_row.map(|((_, column), cell)| (column as usize, cell)).collect();
        Some(Row { line: u64::from(row) + 1, cells, ..Row::default() })
    })
}

fn content(value: &DataRef<'_>, digits: usize) -> Cell {
    match value {
        DataRef::Empty => Cell::Blank,
        DataRef::Int(number) => Cell::Number(*number as f64, digits),
        DataRef::Float(number) => Cell::Number(*number, digits),
        DataRef::String(text) => Cell::of(text),
        DataRef::SharedString(text) => Cell::of(text),
        DataRef::Bool(_) => Cell::Other("true or false".to_owned()),
        DataRef::DateTime(_) | DataRef::DateTimeIso(_) | DataRef::DurationIso(_) => Cell::Other("a date".to_owned()),
        DataRef::Error(error) => Cell::Other(format!("the error {error}")),
    }
}

fn unreadable(cause: impl Display) -> FileProblem {
    FileProblem::whole(format!("it cannot be read ({cause}): save it as .xlsx or .csv, without a password"))
}
