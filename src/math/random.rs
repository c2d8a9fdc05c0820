//! Named ChaCha streams, and the draws made from them.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// The name of a sequence of random numbers. Children are independent of their parent and of each other, so work can
/// be split over threads, or reordered, without changing a draw.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Stream([u8; 32]);

impl Stream {
    /// The root stream of a seed.
    pub fn new(seed: u64) -> Self {
        Self([0; 32]).index(seed)
    }

    /// The child with this name.
    pub fn child(self, name: &str) -> Self {
        self.derive(b'n', name.as_bytes())
    }

    /// The child with this number.
    pub fn index(self, index: u64) -> Self {
        self.derive(b'i', &index.to_le_bytes())
    }

    /// Starts drawing from the beginning of the stream.
    pub fn random(self) -> Random {
        Random { generator: ChaCha8Rng::from_seed(self.0), spare_normal: None }
    }

    /// The stream that these bytes identify.
    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// The bytes that identify the stream.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    fn derive(self, kind: u8, label: &[u8]) -> Self {
        Self(blake3::Hasher::new_keyed(&self.0).update(&[kind]).update(label).finalize().into())
    }
}

/// A position in a [`Stream`].
#[derive(Debug, Clone)]
pub struct Random {
    generator: ChaCha8Rng,
    spare_normal: Option<f64>,
}

impl Random {
    /// 32 random bits.
    #[inline]
    pub fn bits(&mut self) -> u32 {
        self.generator.next_u32()
    }

    /// Uniform on [low, high).
    #[inline]
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        let unit = (self.generator.next_u64() >> 11) as f64 / (1u64 << 53) as f64;
        low + (high - low) * unit
    }

    /// Uniform on 0..count, with a bias below count / 2⁶⁴.
    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.generator.next_u64()) * count as u128) >> 64) as usize
    }

    /// Exponential, with a mean of 1.
    pub fn exponential(&mut self) -> f64 {
        -libm::log(1.0 - self.uniform(0.0, 1.0))
    }

    /// Standard normal, by Marsaglia's polar method. rand_distr's sampler calls the platform's `ln` and `exp`.
    pub fn normal(&mut self) -> f64 {
        if let Some(spare) = self.spare_normal.take() {
            return spare;
        }
        loop {
            let (a, b) = (self.uniform(-1.0, 1.0), self.uniform(-1.0, 1.0));
            let square = a * a + b * b;
            if square > 0.0 && square < 1.0 {
                let scale = (-2.0 * libm::log(square) / square).sqrt();
                self.spare_normal = Some(b * scale);
                return a * scale;
            }
        }
    }
}
