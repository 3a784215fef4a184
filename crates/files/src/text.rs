//! CSV, in any encoding and with any usual separator.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, GB18030, GBK, UTF_8};
use sellout_contract::FileProblem;

use crate::File;
use crate::table::{Cell, Row, Table, no_header};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// As many foreign letters in a row are a word, and no accident.
const LETTERS_OF_A_WORD: usize = 4;

pub(crate) fn read<const N: usize>(file: &File<'_>, columns: [&str; N]) -> Result<Table<N>, FileProblem> {
    let encoding = match file.encoding {
        Some(label) => Encoding::for_label(label.as_bytes())
            .ok_or_else(|| FileProblem::whole(format!("{label:?} is no known encoding")))?,
        None => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(file.bytes, true);
            detector.guess(None, Utf8Detection::Allow)
        }
    };
    let (text, encoding, is_damaged) = encoding.decode(file.bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let line_with =
        |wanted: fn(char) -> bool| text.lines().position(|line| line.contains(wanted)).map(|index| index as u64 + 1);
    let unsure = |line, cause: String| FileProblem {
        line,
        detail: format!("{cause}: save the file as \"CSV UTF-8\", or name its encoding"),
    };
    if is_damaged || text.contains('\0') {
        return Err(unsure(
            line_with(|letter| ['\u{fffd}', '\0'].contains(&letter)),
            format!("is not text in {}", encoding.name()),
        ));
    }
    if file.encoding.is_none() && could_be_chinese(file.bytes, encoding, &text) {
        return Err(unsure(line_with(|letter| !letter.is_ascii()), format!("could be {} or GB18030", encoding.name())));
    }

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

/// A few Chinese characters are also valid in other encodings, UTF-8 too, and nothing in so few bytes tells which is meant.
fn could_be_chinese(bytes: &[u8], read_as: &Encoding, text: &str) -> bool {
    let is_common_hanzi = |pair: &[u8]| matches!(pair, [0xb0..=0xf7, 0xa1..=0xfe]);
    let is_all_hanzi = !bytes.is_ascii() && bytes.split(u8::is_ascii).all(|run| run.chunks(2).all(is_common_hanzi));
    let is_western = |cell: &str| {
        cell.contains(|letter: char| letter.is_ascii_alphanumeric()) && cell.chars().all(|letter| letter <= 'ſ')
    };
    let is_word = |run: &str| run.chars().count() >= LETTERS_OF_A_WORD && run.chars().all(char::is_alphabetic);
    let makes_sense = |cell: &str| {
        !cell.is_ascii() && (is_western(cell) || cell.split(|letter: char| letter.is_ascii()).any(is_word))
    };
    is_all_hanzi
        && ![GBK, GB18030].contains(&read_as)
        && (read_as != UTF_8 || !text.split(['\n', ',', ';', '\t', '|']).any(makes_sense))
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Text in memory, in rows of any length, cannot fail to be read.
    reader.into_records().flatten().map(|record| {
        // A record's position is before the empty lines that precede it.
        let line = record.position().map_or(0, |at| {
            at.line() + text[at.byte() as usize..].bytes().take_while(|byte| *byte == b'\n').count() as u64
        });
        (line, record.iter().map(unquoted).map(Cell::of).enumerate().filter(|(_, cell)| *cell != Cell::Blank).collect())
    })
}

/// Quotes count only at the very start of a cell, and people type a space after the comma.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix(' ').and_then(|cell| cell.trim().strip_prefix('"')?.strip_suffix('"')).unwrap_or(cell)
}
