//! Reads spreadsheets as people really save them, and writes CSV that a spreadsheet opens unharmed.
//!
//! A file gives the same rows however it was saved. Where it could mean two things, the answer is a problem that names
//! the line, and never a guess.

mod encoding;
mod export;
mod numbers;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod workbook;

use std::collections::HashMap;
use std::str::FromStr;

pub use iso_currency::Currency;
use sellout_contract::{BuyerId, FileProblem, ItemName, Money, Sku};

pub use crate::export::{orders_csv, orders_csv_header};
use crate::numbers::{Notation, Unit};
pub use crate::numbers::{as_written, decimals_of};
use crate::table::{Cell, Table};

/// A file's good rows. They may be used only if there are no problems.
pub struct Parsed<Row> {
    /// With the line of each.
    pub rows: Vec<(u64, Row)>,
    pub problems: Vec<FileProblem>,
    /// Such as `CSV in UTF-8`.
    pub read_as: String,
    pub ignored_columns: Vec<String>,
}

/// A blank cell is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ItemLine {
    pub sku: Sku,
    pub name: Option<ItemName>,
    pub price: Option<Money>,
    pub stock: Option<i64>,
}

pub struct File<'a> {
    pub bytes: &'a [u8],
    /// A label such as `gb18030`, for text that does not show its own.
    pub encoding: Option<&'a str>,
    pub currency: Currency,
}

impl File<'_> {
    pub fn items(&self) -> Parsed<ItemLine> {
        let mut first_lines = HashMap::new();
        self.parse(["sku", "name", "price", "stock"], 2, |line, [sku, name, price, stock], notation| {
            let sku: Sku = named("sku", sku)?.ok_or("sku: is blank")?;
            not_a_total("sku", sku.as_str())?;
            if let Some(first) = first_lines.insert(sku.clone(), line) {
                return Err(format!("sku: {sku:?} is on line {first} too"));
            }
            let not_negative = |column, cell, unit| match number(column, cell, notation, unit)? {
                Some(..0) => Err(format!("{column}: must not be negative")),
                number => Ok(number),
            };
            let price = not_negative("price", price, Unit::Money(self.currency))?.and_then(Money::new);
            Ok(ItemLine { sku, name: named("name", name)?, price, stock: not_negative("stock", stock, Unit::Count)? })
        })
    }

    pub fn credits(&self) -> Parsed<(BuyerId, i64)> {
        self.parse(["buyer", "amount"], 1, |_, [buyer, amount], notation| {
            let amount = number("amount", amount, notation, Unit::Money(self.currency))?;
            let buyer: BuyerId = named("buyer", buyer)?.ok_or("buyer: is blank")?;
            not_a_total("buyer", buyer.as_str())?;
            Ok((buyer, amount.ok_or("amount: is blank")?))
        })
    }

    /// The columns from `first_number` on hold numbers.
    fn parse<Row, const N: usize>(
        &self,
        columns: [&str; N],
        first_number: usize,
        mut read: impl FnMut(u64, &[Cell; N], Notation) -> Result<Row, String>,
    ) -> Parsed<Row> {
        let table =
            if workbook::is_one(self.bytes) { workbook::read(self.bytes, columns) } else { text::read(self, columns) };
        let Table { rows: cells, mut problems, read_as, ignored_columns, is_comma_separated, .. } =
            table.unwrap_or_else(Table::unreadable);
        let notation = Notation::of(cells.iter().flat_map(|(_, cells)| &cells[first_number..]), is_comma_separated);
        let mut rows = Vec::with_capacity(cells.len());
        for (line, cells) in &cells {
            match read(*line, cells, notation) {
                Ok(row) => rows.push((*line, row)),
                Err(detail) => problems.push(FileProblem { line: Some(*line), detail }),
            }
        }
        if rows.is_empty() && problems.is_empty() {
            problems.push(FileProblem::whole("there are no rows below the header"));
        }
        Parsed { rows, problems, read_as, ignored_columns }
    }
}

fn named<T: FromStr<Err = String>>(column: &str, cell: &Cell) -> Result<Option<T>, String> {
    cell.text().and_then(|text| text.map(|text| text.parse()).transpose()).map_err(|cause| format!("{column}: {cause}"))
}

/// A sheet often ends in a sum, which would otherwise be credited or stocked a second time.
fn not_a_total(column: &str, name: &str) -> Result<(), String> {
    const TOTALS: &str = "total,totals,subtotal,grand total,sum,summe,gesamt,somme,totale,合计,总计,小计,合計,總計";
    let word = name.trim_end_matches([':', '：', ' ']).to_lowercase();
    if TOTALS.split(',').any(|total| total == word) {
        return Err(format!("{column}: {name:?} looks like a sum of other rows: delete this row"));
    }
    Ok(())
}

fn number(column: &str, cell: &Cell, notation: Notation, unit: Unit) -> Result<Option<i64>, String> {
    notation.read(cell, unit).map_err(|cause| format!("{column}: {cause}"))
}
