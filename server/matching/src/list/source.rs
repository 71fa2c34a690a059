//! A file that is read twice, once for its keys and once for its rows, so that no row is held in memory.

use std::fs::File;
use std::io::{self, Read, Seek};

/// Gives the file's bytes from the start, each time it is called.
pub type Open = Box<dyn FnMut() -> io::Result<Box<dyn Read + Send>> + Send>;

/// For a pipe, which can be opened only once: keeps a copy in a temporary file that has no name.
pub fn replayable(mut open: Open) -> Open {
    let mut kept: Option<File> = None;
    Box::new(move || {
        let copy = match &mut kept {
            Some(copy) => copy,
            none => {
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut open()?, &mut copy)?;
                none.insert(copy)
            }
        };
        copy.rewind()?;
        Ok(Box::new(copy.try_clone()?))
    })
}

/// Hashes what passes, to notice a file that changes between the two readings.
pub struct Fingerprinted<'a> {
    pub source: Box<dyn Read + Send>,
    pub hasher: &'a mut blake3::Hasher,
}

impl Read for Fingerprinted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.hasher.update(&buffer[..length]);
        Ok(length)
    }
}
