//! Turns a text file's bytes into text, or says why it could be two different texts.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, GB18030, GBK, UTF_8, WINDOWS_1252};
use sellout_contract::FileProblem;

use crate::File;

/// As many foreign letters in a row are a word, and no accident.
const LETTERS_OF_A_WORD: usize = 4;
/// With fewer bytes outside ASCII, the detector is often wrong.
const ENOUGH_TO_TELL: usize = 200;
const CELL_ENDS: [char; 6] = ['\r', '\n', ',', ';', '\t', '|'];

/// Every line of the text ends in `\n`.
pub(crate) fn decode(file: &File<'_>) -> Result<(String, &'static Encoding), FileProblem> {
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
    let rival = file.encoding.is_none().then(|| rival_of(encoding, file.bytes, &text)).flatten();
    let text = text.replace("\r\n", "\n").replace('\r', "\n") + "\n";
    let unsure = |is_at_fault: fn(char) -> bool, cause: String| FileProblem {
        line: text.lines().position(|line| line.contains(is_at_fault)).map(|index| index as u64 + 1),
        detail: format!("{cause}: save the file as \"CSV UTF-8\", or name its encoding"),
    };
    if is_damaged || text.contains('\0') {
        Err(unsure(|letter| ['\u{fffd}', '\0'].contains(&letter), format!("is not text in {}", encoding.name())))
    } else if let Some(rival) = rival {
        Err(unsure(|letter| !letter.is_ascii(), format!("could be {} or {}", encoding.name(), rival.name())))
    } else {
        Ok((text, encoding))
    }
}

/// A few names are valid in several encodings, UTF-8 too, and nothing in so few bytes tells which is meant.
fn rival_of(guess: &'static Encoding, bytes: &[u8], text: &str) -> Option<&'static Encoding> {
    if [GBK, GB18030].contains(&guess) || bytes.is_ascii() {
        None
    } else if guess.output_encoding() == UTF_8 {
        (is_common_hanzi(bytes) && !text.split(CELL_ENDS).any(makes_sense)).then_some(GB18030)
    } else if is_common_hanzi(bytes) {
        Some(GB18030)
    } else if bytes.iter().filter(|byte| !byte.is_ascii()).count() >= ENOUGH_TO_TELL {
        None
    } else if has_cell_of_hanzi(bytes) {
        Some(GB18030)
    } else {
        (WINDOWS_1252.decode(bytes).0 != text).then_some(WINDOWS_1252)
    }
}

fn is_common_hanzi(bytes: &[u8]) -> bool {
    bytes.split(u8::is_ascii).all(|run| run.chunks(2).all(|pair| matches!(pair, [0xb0..=0xf7, 0xa1..=0xfe])))
}

/// An accent and the letter after it also make a rare Chinese character, but leave Latin letters around it.
fn has_cell_of_hanzi(bytes: &[u8]) -> bool {
    let is_chinese = |cell: &str| !cell.is_ascii() && !cell.contains(|letter: char| letter.is_ascii_alphabetic());
    GB18030
        .decode_without_bom_handling_and_without_replacement(bytes)
        .is_some_and(|text| text.split(CELL_ENDS).any(is_chinese))
}

fn makes_sense(cell: &str) -> bool {
    let is_western =
        cell.contains(|letter: char| letter.is_ascii_alphanumeric()) && cell.chars().all(|letter| letter <= 'ſ');
    let is_word = |run: &str| run.chars().count() >= LETTERS_OF_A_WORD && run.chars().all(char::is_alphabetic);
    !cell.is_ascii() && (is_western || cell.split(|letter: char| letter.is_ascii()).any(is_word))
}
