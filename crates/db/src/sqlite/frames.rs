//! Joins the frames that a commit appends to the write-ahead log.
//!
//! SQLite writes each frame in two calls, first its page and then the header before it. That is two system calls for
//! each of the hundreds of pages in a batch. The file gets the same bytes from here, in a few calls.

use std::ffi::c_int;

use super::PAGE_BYTES;

const HEADER_BYTES: usize = 24;
/// The most that SQLite itself ever asks a file to write at once.
const MOST_BYTES: usize = 64 << 10;

/// Writes bytes at an offset, or gives SQLite's code for why not.
pub(super) trait LogFile: FnMut(i64, &[u8]) -> Result<(), c_int> {}

impl<F: FnMut(i64, &[u8]) -> Result<(), c_int>> LogFile for F {}

/// Consecutive frames that have yet to be written.
#[derive(Default)]
pub(super) struct Frames {
    start: i64,
    bytes: Vec<u8>,
    /// Where in `bytes` the last page's header goes, until it has come.
    gap: Option<usize>,
    /// Whether the commit's mark has come. Some builds of SQLite pad the log after it, and may not sync again.
    is_marked: bool,
}

impl Frames {
    /// The header that marks a commit is written at once, alone and last. So if the process dies half way, recovery
    /// finds no commit, and need not trust a checksum to notice a missing page. Nothing is held from then on.
    pub(super) fn write(&mut self, at: i64, data: &[u8], mut file: impl LogFile) -> Result<(), c_int> {
        let is_header = data.len() == HEADER_BYTES;
        // A header's second word is zero, except in a commit's last frame.
        self.is_marked |= is_header && data[4..8] != [0; 4];
        if let Some(gap) = self.gap.take_if(|gap| is_header && !self.is_marked && at == self.start + *gap as i64) {
            self.bytes[gap..][..HEADER_BYTES].copy_from_slice(data);
        } else if data.len() == PAGE_BYTES as usize && !self.is_marked {
            let (frame_at, joined) = (at - HEADER_BYTES as i64, self.bytes.len());
            let follows = self.gap.is_none() && frame_at == self.start + joined as i64;
            if !follows || joined + HEADER_BYTES + data.len() > MOST_BYTES {
                self.flush(file)?;
                self.start = frame_at;
            }
            self.gap = Some(self.bytes.len());
            self.bytes.extend([0; HEADER_BYTES]);
            self.bytes.extend(data);
        } else {
            self.flush(&mut file)?;
            file(at, data)?;
        }
        Ok(())
    }

    /// What cannot be written is forgotten, because the commit then fails.
    pub(super) fn flush(&mut self, mut file: impl LogFile) -> Result<(), c_int> {
        let end = self.bytes.len();
        let (whole_frames, last_page) =
            self.gap.take().map_or((0..end, end..end), |gap| (0..gap, gap + HEADER_BYTES..end));
        let mut parts = [whole_frames, last_page].into_iter().filter(|part| !part.is_empty());
        let outcome = parts.try_for_each(|part| file(self.start + part.start as i64, &self.bytes[part]));
        self.bytes.clear();
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAME_BYTES: i64 = HEADER_BYTES as i64 + PAGE_BYTES;

    type Write = (i64, Vec<u8>);

    /// The page and then the header of the frame with this number.
    fn frame(number: i64, is_commit: bool, random: &mut fastrand::Rng) -> [Write; 2] {
        let [mut page, mut header] = [PAGE_BYTES as usize, HEADER_BYTES].map(|length| vec![0; length]);
        [&mut page, &mut header].into_iter().for_each(|bytes| random.fill(bytes));
        header[4..8].copy_from_slice(&u32::from(is_commit).to_be_bytes());
        [(number * FRAME_BYTES + HEADER_BYTES as i64, page), (number * FRAME_BYTES, header)]
    }

    fn into(written: &mut Vec<Write>) -> impl LogFile {
        |at, data: &[u8]| {
            written.push((at, data.to_vec()));
            Ok(())
        }
    }

    fn file_after(writes: &[Write]) -> Vec<u8> {
        let mut file = vec![0xEE; 200 * FRAME_BYTES as usize];
        writes.iter().for_each(|(at, data)| file[*at as usize..][..data.len()].copy_from_slice(data));
        file
    }

    #[test]
    fn a_commit_takes_few_writes_and_its_mark_goes_last() {
        let (mut random, mut frames, mut written) = (fastrand::Rng::with_seed(1), Frames::default(), Vec::new());
        let asked: Vec<_> = (0..100).flat_map(|number| frame(number, number == 99, &mut random)).collect();

        asked.iter().for_each(|(at, data)| frames.write(*at, data, into(&mut written)).unwrap());

        let lengths: Vec<_> = written.iter().map(|(_, data)| data.len() as i64).collect();
        assert_eq!(lengths, [31 * FRAME_BYTES, 31 * FRAME_BYTES, 31 * FRAME_BYTES, 6 * FRAME_BYTES, PAGE_BYTES, 24]);
        assert_eq!(written.last(), asked.last());
        assert!(file_after(&written) == file_after(&asked));
    }

    #[test]
    fn writes_in_any_order_leave_the_same_file_once_a_mark_has_come() {
        for seed in 0..200 {
            let (mut random, mut frames, mut written) = (fastrand::Rng::with_seed(seed), Frames::default(), Vec::new());
            let (mut asked, mut number) = (Vec::new(), 0);
            let marked = random.i32(90..100);
            for turn in 0..100 {
                number = if random.u8(..20) == 0 { random.i64(0..100) } else { number + 1 };
                let [page, header] = frame(number, turn == marked, &mut random);
                asked.extend(match random.u8(..30) {
                    0 if turn != marked => vec![page],
                    1 => vec![header],
                    2 => vec![header, page],
                    _ => vec![page, header],
                });
            }

            asked.iter().for_each(|(at, data)| frames.write(*at, data, into(&mut written)).unwrap());

            assert!(file_after(&written) == file_after(&asked), "seed {seed}");
        }
    }

    #[test]
    fn a_failure_reaches_the_commit_and_leaves_nothing_to_write_later() {
        let (mut random, mut frames, mut written) = (fastrand::Rng::with_seed(1), Frames::default(), Vec::new());
        let asked: Vec<_> = (0..2).flat_map(|number| frame(number, number == 1, &mut random)).collect();

        let outcomes: Vec<_> = asked.iter().map(|(at, data)| frames.write(*at, data, |_, _: &[u8]| Err(13))).collect();
        frames.flush(into(&mut written)).unwrap();

        assert_eq!((outcomes, written), (vec![Ok(()), Ok(()), Ok(()), Err(13)], vec![]));
    }
}
