//! Orders as CSV, a page at a time.

use std::borrow::Cow;

use csv::{Terminator, WriterBuilder};
use iso_currency::Currency;
use sellout_contract::Order;

use crate::as_written;

/// A spreadsheet shows a longer whole number as `1.23E+11`.
const DIGITS_SHOWN: usize = 11;
const MONTHS: &str = "january february march april may june july august september october november december";

/// Without the byte order mark, Excel would read the rest in the machine's own encoding.
pub fn orders_csv_header() -> &'static str {
    "\u{feff}id,created_at,buyer,status,reason,sale,items,units,total,currency,payment,metadata\r\n"
}

pub fn orders_csv(orders: &[Order], currency: Currency) -> Vec<u8> {
    let mut csv = WriterBuilder::new().terminator(Terminator::CRLF).from_writer(Vec::new());
    for order in orders {
        let items: Vec<_> = order.lines.iter().map(|line| format!("{} x {}", line.quantity, line.sku)).collect();
        let items = items.join(" | ");
        let cells: [&str; 12] = [
            &order.id.to_string(),
            &order.created_at.to_string(),
            &as_text(order.buyer.as_str()),
            order.status.into(),
            order.reason.map_or("", Into::into),
            &as_text(order.sale.as_ref().map_or("", |sale| sale.as_str())),
            &without_inner_formulas(&items),
            &order.units().to_string(),
            &as_written(order.total.minor_units(), currency),
            currency.code(),
            order.payment.into(),
            &as_text(order.metadata.as_ref().map_or("", |metadata| metadata.as_json())),
        ];
        csv.write_record(cells).expect("memory takes any row");
    }
    csv.into_inner().expect("memory takes any row")
}

/// Puts an apostrophe before whatever a spreadsheet would run as a formula, or change into a number or a date.
pub(crate) fn as_text(text: &str) -> Cow<'_, str> {
    let bare = text.trim_start();
    let is_kept_number =
        text.len() <= DIGITS_SHOWN && text.parse::<u64>().is_ok_and(|number| number.to_string() == text);
    let letters =
        bare.trim_matches(|letter: char| letter.is_ascii_digit() || " -/.,:%$()".contains(letter)).to_ascii_lowercase();
    let is_number_or_date = ["", "e", "e+", "am", "pm"].contains(&&*letters)
        || (letters.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(&letters)));
    let is_changed = (is_number_or_date && bare.contains(|letter: char| letter.is_ascii_digit()))
        || ["true", "false"].contains(&&*letters);
    let text = without_inner_formulas(text);
    if is_formula(bare) || (is_changed && !is_kept_number) { format!("'{text}").into() } else { text }
}

/// Where lists are separated by semicolons, a spreadsheet starts a new cell after each, within quotes too.
fn without_inner_formulas(text: &str) -> Cow<'_, str> {
    let Some((first, rest)) = text.split_once(';') else { return text.into() };
    let guarded = |part: &str| format!(";{}{part}", if is_formula(part.trim_start_matches('"')) { "'" } else { "" });
    (first.to_owned() + &rest.split(';').map(guarded).collect::<String>()).into()
}

fn is_formula(cell: &str) -> bool {
    cell.trim_start().starts_with(['=', '+', '-', '@', '\'', '＝', '＋', '－', '＠'])
}
