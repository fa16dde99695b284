//! The quick way through a log: a pattern's most preferred path, followed without going back.
//!
//! Most patterns are a row of literals and repeated classes. At each choice this takes the way that a
//! backtracking engine would try first, passing over only those that fail on the very next literal. If that
//! reaches the pattern's end, it is the regex's own match. If not, nothing is proved, and the regex decides.

use std::ops::RangeInclusive;

use regex_syntax::{
    ParserBuilder,
    hir::{Class, Hir, HirKind, Look},
};

use crate::data::{AsciiSet, BLOCK, Piece, Simd};

/// A literal, and a block of padding that lets it be compared as a block.
struct Literal(Vec<u8>);

impl Literal {
    fn new(text: &[u8]) -> Self {
        Self([text, &[0; BLOCK]].concat())
    }

    /// Where it ends, if it is at `at` and ends by `limit`.
    #[inline(always)]
    fn end(&self, bytes: &[u8], at: usize, limit: usize) -> Option<usize> {
        let own = Piece::of(&self.0, 0..self.0.len() - BLOCK);
        let end = at + own.length();
        (end <= limit && bytes[at] == self.0[0] && Piece::of(bytes, at..end).equals(own)).then_some(end)
    }
}

enum Step {
    OneOf(Vec<Literal>),
    Repeat {
        class: AsciiSet,
        counts: RangeInclusive<usize>,
        is_greedy: bool,
        next: Option<Literal>,
    },
    /// One of the two ends of a group, by the regex's numbering of them.
    Slot(usize),
    LineStart,
    LineEnd,
}

pub struct PreferredPath(Vec<Step>);

impl PreferredPath {
    /// None if the pattern has a part that is not a step.
    pub fn of(pattern: &str) -> Option<Self> {
        let mut path = Self(Vec::new());
        let tree = ParserBuilder::new().utf8(false).build().parse(pattern).ok()?;
        if !tree.properties().look_set_prefix().contains(Look::Start) {
            let class = AsciiSet::of([0..=u32::MAX]);
            path.0.push(Step::Repeat { class, counts: 0..=usize::MAX, is_greedy: false, next: None });
        }
        path.add(&tree).map(|()| path)
    }

    fn add(&mut self, tree: &Hir) -> Option<()> {
        let literal =
            |tree: &Hir| if let HirKind::Literal(text) = tree.kind() { Some(Literal::new(&text.0)) } else { None };
        let step = match tree.kind() {
            HirKind::Empty => return Some(()),
            HirKind::Concat(parts) => return parts.iter().try_for_each(|part| self.add(part)),
            HirKind::Capture(group) => {
                self.0.push(Step::Slot(group.index as usize * 2));
                self.add(&group.sub)?;
                Step::Slot(group.index as usize * 2 + 1)
            }
            HirKind::Literal(_) => {
                if let Some(Step::Repeat { next, .. }) = self.0.iter_mut().rfind(|step| !matches!(step, Step::Slot(_)))
                {
                    *next = literal(tree);
                }
                Step::OneOf(vec![literal(tree)?])
            }
            HirKind::Alternation(choices) => Step::OneOf(choices.iter().map(literal).collect::<Option<_>>()?),
            HirKind::Class(_) => Step::Repeat { class: class_of(tree)?, counts: 1..=1, is_greedy: true, next: None },
            HirKind::Repetition(repeat) => Step::Repeat {
                class: class_of(&repeat.sub)?,
                counts: repeat.min as usize..=repeat.max.map_or(usize::MAX, |most| most as usize),
                is_greedy: repeat.greedy,
                next: None,
            },
            HirKind::Look(Look::Start) => Step::LineStart,
            HirKind::Look(Look::End) => Step::LineEnd,
            HirKind::Look(_) => return None,
        };
        self.0.push(step);
        Some(())
    }

    /// Follows the path along an ASCII line of `bytes`, and fills in the groups' ends.
    #[inline(always)]
    pub fn follow(
        &self,
        simd: impl Simd,
        bytes: &[u8],
        line: &std::ops::Range<usize>,
        slots: &mut [usize],
    ) -> Option<()> {
        // A repeat has seen the literal after it already.
        let (mut at, mut literal_end) = (line.start, None);
        for step in &self.0 {
            match step {
                Step::OneOf(_) if let Some(end) = literal_end.take() => at = end,
                Step::OneOf(choices) => at = choices.iter().find_map(|choice| choice.end(bytes, at, line.end))?,
                Step::Repeat { class, counts, is_greedy, next } => {
                    let limit = line.end.min(at.saturating_add(*counts.end()));
                    let mut ends = at + counts.start()..class.end_of_run(simd, bytes, at..limit) + 1;
                    at = loop {
                        let end = if *is_greedy { ends.next_back() } else { ends.next() }?;
                        match next {
                            None => break end,
                            Some(next) if let Some(after) = next.end(bytes, end, line.end) => {
                                literal_end = Some(after);
                                break end;
                            }
                            Some(_) => {}
                        }
                    };
                }
                Step::Slot(slot) => slots[*slot] = at,
                Step::LineStart => (at == line.start).then_some(())?,
                Step::LineEnd => (at == line.end).then_some(())?,
            }
        }
        Some(())
    }
}

/// The ASCII characters that a class or a single character matches.
fn class_of(tree: &Hir) -> Option<AsciiSet> {
    Some(match tree.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            AsciiSet::of(class.iter().map(|range| range.start().into()..=range.end().into()))
        }
        HirKind::Class(Class::Bytes(class)) => {
            AsciiSet::of(class.iter().map(|range| range.start().into()..=range.end().into()))
        }
        HirKind::Literal(text) if let [byte] = *text.0 => AsciiSet::of([byte.into()..=byte.into()]),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::with_simd;

    #[test]
    fn a_path_that_ends_is_the_regexs_match() {
        let parts = [
            "a",
            "ab",
            " ",
            "1",
            r"\S+",
            r"\w*",
            r"\d{1,2}",
            ".*",
            ".+?",
            "[^ ]*?",
            "b?",
            "(?:ab|a|1)",
            "[ab]",
            "^",
            "$",
            "(?i:A)",
            r"\s*",
            "é*",
            "(?-u:[^a])+",
        ];
        let (mut random, mut ended) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..400 {
            let part = |_| match (parts[random.usize(..parts.len())], random.bool()) {
                (part, true) => format!("({part})"),
                (part, false) => part.into(),
            };
            let pattern: String = (0..4).map(part).collect();
            let Some(path) = PreferredPath::of(&pattern) else { continue };
            let regex = regex::bytes::Regex::new(&pattern).unwrap();
            for _ in 0..50 {
                let bytes: Vec<u8> = (0..random.usize(1..90)).map(|_| b"aaab 1A"[random.usize(..7)]).collect();
                let (line, mut slots) = (1..random.usize(1..=bytes.len()), vec![0; regex.captures_len() * 2]);
                if with_simd!(simd => path.follow(simd, &bytes, &line, &mut slots)).is_some() {
                    let groups = regex.captures(&bytes[line.clone()]).expect(&pattern);
                    let ends = groups.iter().skip(1).flatten().flat_map(|group| [group.start() + 1, group.end() + 1]);
                    assert_eq!(slots[2..], ends.collect::<Vec<_>>(), "{pattern} in {:?}", str::from_utf8(&bytes[line]));
                    ended += 1;
                }
            }
        }
        assert!(ended > 1000, "only {ended} paths ended");
    }
}
