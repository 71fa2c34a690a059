//! What a circuit can do without the other party.

/// One party's view of a vector of wires. The default is empty.
pub trait Wires: Clone + Default + Send + Sync {
    /// Wires that carry 0.
    fn zeros(count: usize) -> Self;

    fn len(&self) -> usize;

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[must_use]
    fn xor(&self, other: &Self) -> Self;

    #[must_use]
    fn slice(&self, start: usize, count: usize) -> Self;

    fn append(&mut self, other: &Self);

    /// `count` wires, of which wire `i` is this vector's wire `source(i)`.
    #[must_use]
    fn gather(&self, count: usize, source: impl Fn(usize) -> usize) -> Self;

    #[must_use]
    fn repeated(&self, times: usize) -> Self {
        let mut all = Self::default();
        (0..times).for_each(|_| all.append(self));
        all
    }
}
