//! Feeds a parser damaged copies of input that it accepts, which reach far deeper than random bytes do.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Whatever parsers split on, overflow on or count wrongly.
const SPLINTERS: &[&str] = &[
    "",
    " ",
    "\0",
    "\r\n",
    "\t",
    "/",
    "//",
    "://",
    ":",
    "@",
    "?",
    "&",
    "=",
    "#",
    "%",
    "%2",
    "%00",
    "%ff",
    ",",
    ";",
    "-",
    "+",
    ".",
    "\"",
    "'",
    "\\",
    "[",
    "]",
    "{",
    "}",
    "0",
    "-1",
    "1e999",
    "9223372036854775808",
    "null",
    "é",
    "🎟",
    "\u{feff}",
    "\\ud800",
];

/// `check` must not panic. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a run longer, or another.
#[track_caller]
pub fn fuzz(samples: &[impl AsRef<[u8]>], check: impl Fn(&[u8])) {
    let samples: Vec<Vec<u8>> = samples.iter().map(|sample| sample.as_ref().into()).collect();
    let splinter = select(SPLINTERS).prop_map(|text| text.as_bytes().to_vec());
    let piece = (select(samples.clone()), any::<Index>(), 0..24_usize).prop_map(|(sample, at, length)| {
        sample.iter().copied().skip(at.index(sample.len() + 1)).take(length).collect()
    });
    let insertion = prop_oneof![4 => splinter, 2 => piece, 1 => prop::collection::vec(any::<u8>(), 1..3)];
    let edits = prop::collection::vec((any::<Index>(), prop_oneof![0..2_usize, 0..12_usize], insertion), 0..5);
    let inputs = (select(samples), edits).prop_map(|(mut input, edits)| {
        for (at, removed, inserted) in edits {
            let at = at.index(input.len() + 1);
            input.splice(at..input.len().min(at + removed), inserted);
        }
        input
    });
    let config = Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(proptest::test_runner::contextualize_config(config)).run(&inputs, |input| {
        check(&input);
        Ok(())
    });
    if let Err(proptest::test_runner::TestError::Fail(why, input)) = outcome {
        panic!("{why}, for {:?}", String::from_utf8_lossy(&input));
    }
}

/// For parsers of text.
#[track_caller]
pub fn fuzz_text(samples: &[&str], check: impl Fn(&str)) {
    fuzz(samples, |input| check(&String::from_utf8_lossy(input)));
}
