//! The times in a log.

/// Microseconds since the start of the year, which some loggers leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(i64);

const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;
const DAYS_BEFORE_MONTH: [i64; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];

impl Time {
    /// Reads `MM-DD hh:mm:ss` or `MM-DD-hh:mm:ss`, and CANN's `.mmm.uuu` after it. A time in whole
    /// seconds stands for the end of that second, as it is printed after what it reports.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let number = |at: usize, digits: usize| {
            let digit =
                |sum, byte: &u8| Some(sum * 10 + i64::from(char::from(*byte).to_digit(10)?));
            text.get(at..at + digits)?.iter().try_fold(0, digit)
        };
        if !matches!(text, [_, _, b'-', _, _, b' ' | b'-', _, _, b':', _, _, b':', ..]) {
            return None;
        }
        let days = DAYS_BEFORE_MONTH.get(usize::try_from(number(0, 2)? - 1).ok()?)? + number(3, 2)?;
        let seconds = (number(6, 2)? * 60 + number(9, 2)?) * 60 + number(12, 2)?;
        let fraction = number(15, 3).filter(|_| text[14] == b'.');
        let micros = fraction.map_or(SECOND - 1, |ms| ms * 1000 + number(19, 3).unwrap_or(0));
        Some(Self(days * DAY + seconds * SECOND + micros))
    }

    /// The first time in `text` that has CANN's form, `YYYY-MM-DD-hh:mm:ss`.
    pub fn find(text: &str) -> Option<Self> {
        let bytes = text.as_bytes();
        let is_start = |at: &usize| bytes.get(at + 6) == Some(&b'-');
        let mut dashes = text.match_indices('-').map(|(at, _)| at).filter(is_start);
        dashes.find_map(|at| Self::parse(&bytes[at + 1..]))
    }

    /// Negative if `earlier` is in fact later. The two are taken to be under half a year apart.
    pub fn micros_since(self, earlier: Self) -> i64 {
        (self.0 - earlier.0 + 182 * DAY).rem_euclid(365 * DAY) - 182 * DAY
    }

    pub fn seconds_since(self, earlier: Self) -> i64 {
        self.micros_since(earlier) / SECOND
    }
}

pub fn duration(seconds: i64) -> String {
    match seconds {
        ..120 => format!("{seconds} seconds"),
        120..7200 => format!("{} minutes", seconds / 60),
        _ => format!("{} hours", seconds / 3600),
    }
}
