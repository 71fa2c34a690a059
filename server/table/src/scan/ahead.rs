//! Deals the next tile's bytes out to the kernel's calls, in order of address, for them to prefetch.

pub struct Ahead {
    /// Never dereferenced, so it may point past the table.
    row: *const u8,
    taken: usize,
    row_bytes: usize,
    row_stride: usize,
}

impl Ahead {
    pub fn new(start: *const u8, row_bytes: usize, row_stride: usize) -> Self {
        Self { row: start, taken: 0, row_bytes, row_stride }
    }

    /// Where the next `bytes` start.
    pub fn take(&mut self, bytes: usize) -> *const u8 {
        let start = self.row.wrapping_add(self.taken);
        self.taken += bytes;
        while self.taken >= self.row_bytes {
            self.taken -= self.row_bytes;
            self.row = self.row.wrapping_add(self.row_stride);
        }
        start
    }
}
