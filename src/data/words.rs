//! Numbers, sizes and users' text, as messages and screens show them.

use std::{borrow::Cow, fmt::Write, time::Duration};

use itertools::Itertools;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1 row`, `2 rows`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

fn scaled(number: u64, units: [&str; 5]) -> String {
    let step = (number.max(1).ilog10() as usize / 3).min(units.len() - 1);
    let value = number as f64 / 1000f64.powi(step as i32);
    let decimals = usize::from(step > 0 && value < 99.95);
    format!("{value:.decimals$}{}", units[step])
}

/// `20001000` as `20.0M`.
pub fn brief(number: u64) -> String {
    scaled(number, ["", "k", "M", "G", "T"])
}

/// `946000000` as `946 MB`.
pub fn bytes(number: u64) -> String {
    scaled(number, [" B", " kB", " MB", " GB", " TB"])
}

pub fn seconds(time: Duration) -> String {
    match time.as_secs_f64() {
        short if short < 0.0995 => format!("{:.0} ms", (short * 1000.0).max(1.0)),
        middling if middling < 9.995 => format!("{middling:.2} s"),
        long if long < 99.95 => format!("{long:.1} s"),
        long => format!("{long:.0} s"),
    }
}

/// A share that never rounds to all or nothing unless it is.
pub fn percent(part: u64, whole: u64) -> String {
    let share = 100.0 * part as f64 / whole.max(1) as f64;
    if part == 0 || part == whole { format!("{share:.0}%") } else { format!("{:.1}%", share.clamp(0.1, 99.9)) }
}

/// A bar of up to `width` cells, in eighths. Anything above zero shows.
pub fn bar(part: u64, whole: u64, width: usize) -> String {
    let eighths = ((part.min(whole) as f64 / whole.max(1) as f64 * (width * 8) as f64).round() as usize)
        .max((part > 0 && width > 0).into());
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// `text` with spaces after it, or before it, up to `width` terminal columns.
pub fn padded(text: &str, width: usize, is_right_aligned: bool) -> String {
    let (text, spaces) = (clipped(text, width), |text: &str| " ".repeat(width.saturating_sub(text.width())));
    if is_right_aligned { spaces(&text) + &text } else { format!("{text}{}", spaces(&text)) }
}

/// Characters that reorder or hide the text around them.
fn is_layout_control(c: char) -> bool {
    matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200e}' | '\u{200f}' | '\u{61c}')
}

/// Text that a terminal shows and cannot obey.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.chars().any(|c| c.is_control() || is_layout_control(c)) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\0'..='\x1f' => shown.extend(char::from_u32(0x2400 + c as u32)),
            '\x7f' => shown.push('␡'),
            _ if c.is_control() || is_layout_control(c) => _ = write!(shown, "<U+{:04X}>", c as u32),
            _ => shown.push(c),
        }
    }
    Cow::Owned(shown)
}

/// `text` made visible and cut to `width` terminal columns, with `…` if it was longer.
pub fn clipped(text: &str, width: usize) -> String {
    // A cell can be megabytes long; no more than this can matter.
    let text = visible(&text[..text.floor_char_boundary(width.saturating_mul(32).saturating_add(32))]);
    if text.width() <= width {
        return text.into_owned();
    }
    let mut used = 1;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used <= width
    };
    text.graphemes(true).take_while(fits).chain((width > 0).then_some("…")).collect()
}

/// A cell as a message quotes it.
pub fn quoted(cell: impl AsRef<[u8]>) -> String {
    let cell = cell.as_ref();
    format!("\"{}\"", clipped(&String::from_utf8_lossy(&cell[..cell.len().min(1024)]), 60))
}

/// The remedy for an unknown name: the nearest known one, or else what there is.
pub fn nearest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known = known.into_iter().collect_vec();
    let likeness = |name: &str| strsim::jaro_winkler(&name.to_lowercase(), &unknown.to_lowercase());
    match known.iter().map(|name| (likeness(name), name)).rev().max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, name)) if likeness > 0.75 => format!("did you mean {}?", quoted(name)),
        Some(_) => {
            format!("choose from {}{}", known.iter().take(12).join(", "), if known.len() > 12 { ", …" } else { "" })
        }
        None => "there are none".into(),
    }
}

/// One of an option's fixed values.
pub fn choice<T: std::str::FromStr + strum::VariantNames>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| {
        format!("{} is not one of its values; {}", quoted(text), nearest(text, T::VARIANTS.iter().copied()))
    })
}

/// A regular expression's error, on one line.
pub fn regex_fault(error: regex::Error) -> String {
    format!(
        "not a valid regular expression: {}",
        error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_shown() {
        assert_eq!(visible("a\x1b[2J\n\u{202e}\u{9b}"), "a␛[2J␊<U+202E><U+009B>");
    }

    #[test]
    fn clipping_counts_terminal_columns() {
        assert_eq!(clipped("東京都港区", 6), "東京…");
        assert_eq!(clipped("abc", 3), "abc");
        assert_eq!(clipped("abc", 0), "");
    }

    #[test]
    fn sizes_and_shares() {
        assert_eq!([brief(999), brief(20_001_000), bytes(946_000_000)], ["999", "20.0M", "946 MB"]);
        assert_eq!([percent(99_999, 100_000), percent(3, 3), percent(0, 0)], ["99.9%", "100%", "0%"]);
    }
}
