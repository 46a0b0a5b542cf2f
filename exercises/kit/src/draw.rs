//! What a scene draws. In a failing scene each value shrinks towards 0, `false`, the first
//! option or the empty list, so put the plainest case there.

use std::panic::Location;

use fastrand::Rng;

pub use crate::random::Random;
use crate::scene::tape::{self, Choice};

/// A number up to `most`, with a distribution of the check's own. `generate` must not draw.
pub fn custom(most: usize, generate: impl FnOnce(&mut Random) -> usize) -> usize {
    tape::with(|tape| tape.number(most, generate))
}

/// Any number up to `most`, each as likely as the next.
pub fn up_to(most: usize) -> usize {
    custom(most, |random| random.up_to(most))
}

/// A number up to `most`: often small, and otherwise of any magnitude, next to a power of two, or
/// `most` itself.
pub fn size(most: usize) -> usize {
    custom(most, |random| random.size(most))
}

/// A number close to `most`, for going past any limit that an answer may have.
pub fn large(most: usize) -> usize {
    custom(most, |random| random.large(most))
}

/// An index into `weights`. Each scene skews them in its own way, and anew from time to time, so
/// that queues grow long and then drain. A weight of 0 is never chosen, unless all are 0.
#[track_caller]
pub fn weighted(weights: &[usize]) -> usize {
    let place = Location::caller();
    let Some(first) = weights.iter().position(|&weight| weight > 0) else { return 0 };
    let index = custom(weights.len() - 1, |random| random.weighted(place, weights));
    if weights[index] > 0 { index } else { first }
}

/// True about once in `times`, skewed like [`weighted`].
#[track_caller]
pub fn one_in(times: usize) -> bool {
    weighted(&[times - 1, 1]) == 1
}

pub fn pick<T: Copy>(options: &[T]) -> T {
    options[up_to(options.len() - 1)]
}

/// A position in a list of `length` items, which is not empty. The two ends are favoured.
#[track_caller]
pub fn position(length: usize) -> usize {
    match weighted(&[1, 1, 2]) {
        0 => 0,
        1 => length - 1,
        _ => up_to(length - 1),
    }
}

/// Calls `step` up to `most` times. Shrinking can remove any one call, with all that it drew.
pub fn repeat(most: usize, mut step: impl FnMut()) {
    list(&|random| random.length(most), &mut step);
}

/// Like [`repeat`], but close to `most` times.
pub fn repeat_many(most: usize, mut step: impl FnMut()) {
    list(&|random| random.large(most), &mut step);
}

fn list(length: &dyn Fn(&mut Random) -> usize, step: &mut dyn FnMut()) {
    for _ in 0..tape::with(|tape| tape.open(length)) {
        tape::with(|tape| tape.pass(Choice::Item));
        step();
    }
    tape::with(|tape| tape.pass(Choice::Close));
}

/// So many bytes: letters, or bytes that parsers treat specially, or any bytes at all.
pub fn bytes(length: usize) -> Vec<u8> {
    const SPECIAL: &[u8] = b"\0\n\r \t\xff\xc3aZ";
    let (kind, seed) = (up_to(2), up_to(255));
    let mut rng = Rng::with_seed(seed as u64);
    let byte = |index: usize| match kind {
        // The alphabet slips at each round, so that no block of it repeats an earlier one soon.
        0 => b'a' + ((seed + index + index / 26 + index / 676) % 26) as u8,
        1 => SPECIAL[rng.usize(..SPECIAL.len())],
        _ => rng.u8(..),
    };
    (0..length).map(byte).collect()
}

/// Up to `most` bytes, with a length drawn by [`size`].
pub fn some_bytes(most: usize) -> Vec<u8> {
    bytes(size(most))
}

/// `whole`, cut as a network might cut it. No piece is empty.
pub fn pieces(whole: &[u8]) -> Vec<&[u8]> {
    let (mut pieces, mut rest) = (Vec::new(), whole);
    repeat(8, || {
        let length = rest.len().min(1 + size(whole.len()));
        pieces.extend(rest.split_off(..length).filter(|piece| !piece.is_empty()));
    });
    let length = if one_in(3) { piece_size(rest.len()) } else { usize::MAX };
    pieces.extend(rest.chunks(length));
    pieces
}

/// A size that cuts `total` bytes into any number of pieces, up to a few thousand.
pub fn piece_size(total: usize) -> usize {
    1 + total / 2500 + size(total)
}

/// A 64-bit name for the thing with this number. Numbers stay apart, but in some scenes only in
/// bits that a careless cast would lose. `style` is drawn once for a scene, up to 3.
pub fn token(style: usize, number: usize) -> u64 {
    let number = number as u64;
    match style {
        0 => number,
        1 => number << 32,
        2 => u64::MAX - number,
        _ => number.wrapping_mul(0x9e37_79b9_7f4a_7c15),
    }
}
