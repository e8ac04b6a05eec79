//! Which parts of a machine's feed of changes are in the folder.

use serde::{Deserialize, Serialize};

/// The changes after the first position, up to and including the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Range(pub i64, pub i64);

/// The same positions as the fewest ranges, in order.
pub fn union(ranges: impl IntoIterator<Item = Range>) -> Vec<Range> {
    let mut ranges = Vec::from_iter(ranges.into_iter().filter(|Range(start, end)| start < end));
    ranges.sort_unstable();
    let mut joined: Vec<Range> = Vec::new();
    for Range(start, end) in ranges {
        match joined.last_mut() {
            Some(last) if start <= last.1 => last.1 = last.1.max(end),
            _ => joined.push(Range(start, end)),
        }
    }
    joined
}

/// The positions up to `end` that no range covers.
pub fn gaps(ranges: impl IntoIterator<Item = Range>, end: i64) -> Vec<Range> {
    let mut gaps = Vec::new();
    let mut reached = 0;
    for range in union(ranges) {
        gaps.push(Range(reached, range.0.min(end)));
        reached = range.1;
    }
    gaps.push(Range(reached, end));
    union(gaps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_position_is_either_covered_or_in_a_gap() {
        let all = Vec::from_iter((0..6).flat_map(|start| (start..6).map(move |end| Range(start, end))));
        let holds = |ranges: &[Range], position| ranges.iter().any(|range| range.0 < position && position <= range.1);
        for ranges in all.iter().flat_map(|first| all.iter().map(|second| [*first, *second])) {
            let gaps = gaps(ranges, 4);
            for position in 1..7 {
                assert_eq!(holds(&gaps, position), position <= 4 && !holds(&ranges, position), "{ranges:?}");
            }
        }
    }
}
