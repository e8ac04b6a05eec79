//! The meaning of a text as a direction, at one byte a dimension, and a sketch of it at one bit.

use super::body;
use memward_protocol::record::Content;
use memward_protocol::text;

/// The model reads no further than this, whatever the words.
const TEXT_BYTES: usize = 2_000;

/// What the model is given of a record.
pub fn text_of(content: &Content) -> String {
    let body = body(content);
    let title = content.title.trim_end_matches('…');
    let whole = if body.starts_with(title) { body } else { format!("{title}\n{body}") };
    text::head(&whole, TEXT_BYTES).into()
}

/// What the model is given of a question.
pub fn text_of_query(typed: &str) -> &str {
    text::head(typed.trim(), TEXT_BYTES)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Vector(Vec<i8>);

impl Vector {
    pub fn quantised(values: &[f32]) -> Self {
        let largest = values.iter().map(|value| value.abs()).fold(f32::MIN_POSITIVE, f32::max);
        Self(values.iter().map(|value| (value / largest * 127.0).round() as i8).collect())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.iter().map(|byte| byte.cast_signed()).collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().map(|value| value.cast_unsigned()).collect()
    }

    /// The cosine of the angle between the two.
    pub fn similarity(&self, other: &Self) -> f32 {
        self.dot(other) / (self.dot(self) * other.dot(other)).sqrt().max(1.0)
    }

    fn dot(&self, other: &Self) -> f32 {
        self.0.iter().zip(&other.0).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum::<i32>() as f32
    }

    /// One bit for each dimension, which is set if it is positive.
    pub fn sketch(&self) -> Vec<u8> {
        let signs = |eight: &[i8]| eight.iter().enumerate().map(|(bit, value)| u8::from(*value > 0) << bit).sum();
        self.0.chunks(8).map(signs).collect()
    }
}

/// Compares one whole vector with many sketches. That finds its neighbours better than its own sketch would, and is
/// as quick: for each byte of a sketch, a table has what each of its values adds to the dot product.
pub struct Probe(Vec<[i16; 256]>);

impl Probe {
    pub fn of(vector: &Vector) -> Self {
        let table = |eight: &[i8]| {
            let mut sums = [0; 256];
            for signs in 1..sums.len() {
                let lowest = eight.get(signs.trailing_zeros() as usize).copied().unwrap_or(0);
                sums[signs] = sums[signs & (signs - 1)] + i16::from(lowest);
            }
            sums
        };
        Self(vector.0.chunks(8).map(table).collect())
    }

    /// It is higher for a sketch that is likelier to be of a similar vector.
    pub fn nearness(&self, sketch: &[u8]) -> i32 {
        self.0.iter().zip(sketch).map(|(sums, signs)| i32::from(sums[usize::from(*signs)])).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn values() -> impl Strategy<Value = Vec<f32>> {
        proptest::collection::vec(-3.0_f32..3.0, 384)
    }

    proptest! {
        #[test]
        fn a_stored_vector_keeps_its_angles(a in values(), b in values()) {
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let exact = dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt();
            let stored = Vector::from_bytes(&Vector::quantised(&a).to_bytes());
            prop_assert!((stored.similarity(&Vector::quantised(&b)) - exact).abs() < 0.005);
        }

        #[test]
        fn a_probe_sums_the_dimensions_in_which_the_other_is_positive(a in values(), b in values()) {
            let [a, b] = [a, b].map(|values| Vector::quantised(&values));
            let sum: i32 = a.0.iter().zip(&b.0).filter(|(_, b)| **b > 0).map(|(a, _)| i32::from(*a)).sum();
            prop_assert_eq!(Probe::of(&a).nearness(&b.sketch()), sum);
        }
    }
}
