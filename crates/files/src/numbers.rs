//! Numbers as people write them: `19.99`, `19,99 €`, `$1,299.00`, `1 299`, `(5.00)`.

use iso_currency::Currency;
use sellout_contract::limits::MAX_AMOUNT;

use crate::table::{Cell, UNCALCULATED};

/// Never a decimal mark.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Count,
    Money(Currency),
}

/// What a file's numbers show of its decimal mark, which settles those like `1,299` that do not show it themselves.
#[derive(Clone, Copy)]
pub(crate) struct Notation(Option<char>);

pub fn decimals_of(currency: Currency) -> u32 {
    currency.exponent().unwrap_or(0).into()
}

/// With a point, and all the currency's decimals.
pub fn as_written(minor_units: i64, currency: Currency) -> String {
    let (sign, amount, decimals) =
        (if minor_units < 0 { "-" } else { "" }, minor_units.unsigned_abs(), decimals_of(currency));
    match 10_u64.pow(decimals) {
        1 => format!("{sign}{amount}"),
        scale => format!("{sign}{}.{:02$}", amount / scale, amount % scale, decimals as usize),
    }
}

impl Notation {
    pub(crate) fn of<'a>(cells: impl Iterator<Item = &'a Cell>, is_comma_separated: bool) -> Self {
        let texts = cells.filter_map(|cell| if let Cell::Text(text) = cell { Some(digits_of(text)) } else { None });
        let (mut shown, mut has_point) = (Vec::new(), false);
        for digits in texts {
            has_point |= digits.contains('.');
            shown.extend(decimal_mark(digits).filter(|mark| !shown.contains(mark)));
        }
        Self(match shown[..] {
            [mark] => Some(mark),
            // Where the comma is a decimal mark, files are separated by something else.
            [] if is_comma_separated && !has_point => Some('.'),
            _ => None,
        })
    }

    /// In minor units, exactly.
    pub(crate) fn read(self, cell: &Cell, unit: Unit) -> Result<Option<i64>, String> {
        match cell {
            Cell::Blank => Ok(None),
            Cell::Text(text) => self.read_text(text, unit).map(Some).map_err(|cause| format!("{text:?} {cause}")),
            // A spreadsheet shows 15 digits of a float, and the rest is noise.
            Cell::Number(number, _) => {
                Self(Some('.')).read(&Cell::of(&format!("{number:.14e}").parse().unwrap_or(*number).to_string()), unit)
            }
            Cell::Other(what) => Err(format!("is {what}, and not a number")),
            Cell::Uncalculated => Err(UNCALCULATED.to_owned()),
        }
    }

    fn read_text(self, text: &str, unit: Unit) -> Result<i64, String> {
        let digits = digits_of(text);
        let (before, after) = text.split_once(digits).filter(|_| !digits.is_empty()).ok_or("is not a number")?;
        let is_negative = unit.sign_in(before, after)?;
        // However its prices are written, a count of `1.000` is not clearly one.
        let usual_mark = self.0.filter(|mark| matches!(unit, Unit::Money(_)) || !digits.contains(*mark));
        let mark = match decimal_mark(digits).or(usual_mark) {
            Some(mark) => mark,
            None if digits.contains(['.', ',']) => return Err(
                "could have thousands or decimals: write it without a mark for thousands, and with the usual decimals"
                    .into(),
            ),
            None => '.',
        };
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        let groups: Vec<_> = whole.split(|letter: char| !letter.is_ascii_digit()).collect();
        // Indian numbers have groups of two before the last.
        let is_grouped = matches!(&groups[..], [first, middle @ .., last] if (1..=3).contains(&first.len()) && last.len() == 3 && middle.iter().all(|group| (2..=3).contains(&group.len())));
        if (groups.len() > 1 && !is_grouped) || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err("is not a number".into());
        }
        let (fraction, decimals) = (
            fraction.trim_end_matches('0'),
            if let Unit::Money(currency) = unit { decimals_of(currency) as usize } else { 0 },
        );
        if fraction.len() > decimals {
            return Err(if decimals == 0 {
                "is not a whole number".into()
            } else {
                format!("has more than {decimals} decimals")
            });
        }
        let amount =
            format!("0{}{fraction:0<decimals$}", groups.concat()).parse().ok().filter(|amount| *amount <= MAX_AMOUNT);
        amount.map(|amount: i64| if is_negative { -amount } else { amount }).ok_or_else(|| "is too large".into())
    }
}

impl Unit {
    /// Whether what stands around the digits makes them negative. Only a sign and this currency may stand there.
    fn sign_in(self, before: &str, after: &str) -> Result<bool, String> {
        let (signs, name): (String, String) = format!("{before}{after}")
            .chars()
            .filter(|letter| !letter.is_whitespace())
            .partition(|letter| "+-−()".contains(*letter));
        let is_ours = |currency: Currency| {
            let other_names: &[&str] = if currency == Currency::CNY { &["元", "RMB"] } else { &[] };
            let (symbol, name) = (currency.symbol().symbol, name.replace('￥', "¥"));
            name.eq_ignore_ascii_case(currency.code()) || symbol.ends_with(&name) || other_names.contains(&&*name)
        };
        match (self, &*signs) {
            (Self::Money(currency), _) if !is_ours(currency) => Err(format!("is not an amount in {}", currency.code())),
            (Self::Count, _) if !name.is_empty() => Err("is not a number".into()),
            (_, "" | "+") => Ok(false),
            (_, "-" | "−" | "()") => Ok(true),
            _ => Err("is not a number".into()),
        }
    }
}

/// From the first digit to the last, if there is nothing but marks between them.
fn digits_of(text: &str) -> &str {
    let is_part = |letter: char| letter.is_ascii_digit() || ['.', ','].contains(&letter);
    let digits =
        text.trim_start_matches(|letter| !is_part(letter)).trim_end_matches(|letter: char| !letter.is_ascii_digit());
    if digits.chars().all(|letter| is_part(letter) || GROUP_MARKS.contains(&letter)) { digits } else { "" }
}

/// The decimal mark that this number shows by itself, if it does.
fn decimal_mark(digits: &str) -> Option<char> {
    let at = digits.rfind(['.', ','])?;
    let (before, last, after) = (&digits[..at], char::from(digits.as_bytes()[at]), &digits[at + 1..]);
    if before.contains(last) {
        return Some(if last == '.' { ',' } else { '.' });
    }
    let could_group = after.len() == 3 && (1..=3).contains(&before.len()) && !before.starts_with('0');
    (!could_group).then_some(last)
}
