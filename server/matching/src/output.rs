//! Output that appears whole or not at all: it is written aside, and published once everything has succeeded.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    Stdout,
    File(PathBuf),
}

impl Output {
    /// Starts the output aside. Dropping the result leaves no trace, so this also serves as an early check.
    pub fn stage(&self) -> Result<Staged> {
        let staged = |(file, rename)| Staged {
            output: self.clone(),
            file: BufWriter::with_capacity(1 << 16, file),
            rename,
        };
        self.open_aside().map(staged).map_err(|error| self.failure(&error))
    }

    fn open_aside(&self) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
        match self {
            Self::File(path) if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Self::File(path) if path.is_file() || !path.exists() => {
                // Through a symbolic link, not over it.
                let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
                let folder = target.parent().unwrap_or(Path::new("."));
                fs::metadata(folder)?;
                let (file, aside) =
                    tempfile::Builder::new().prefix(".kith-").tempfile_in(folder)?.into_parts();
                Ok((file, Some((aside, target))))
            }
            // Standard output, pipes and devices cannot be renamed onto.
            _ => Ok((tempfile::tempfile()?, None)),
        }
    }

    fn failure(&self, error: &io::Error) -> Error {
        let name = match self {
            Self::Stdout => "standard output".into(),
            Self::File(path) => path.display().to_string(),
        };
        Error::own("it cannot write its output", format!("cannot write {name}: {error}"))
    }
}

pub struct Staged {
    output: Output,
    file: BufWriter<File>,
    rename: Option<(TempPath, PathBuf)>,
}

impl Staged {
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| self.output.failure(&error))
    }

    /// Puts everything on the disk, so that a full one is noticed before anything is published.
    pub fn sync(&mut self) -> Result<()> {
        let sync = |file: &File| if self.rename.is_some() { file.sync_data() } else { Ok(()) };
        self.file
            .flush()
            .and_then(|()| sync(self.file.get_ref()))
            .map_err(|error| self.output.failure(&error))
    }

    pub fn publish(mut self) -> Result<()> {
        self.sync()?;
        let (mut file, _) = self.file.into_parts();
        let mut copy_to = |target: &mut dyn Write| {
            file.rewind()?;
            io::copy(&mut file, target)?;
            target.flush()
        };
        let published = match (self.rename, &self.output) {
            (Some((aside, target)), _) => aside.persist(target).map_err(|failure| failure.error),
            (None, Output::File(path)) => File::create(path).and_then(|mut device| copy_to(&mut device)),
            (None, Output::Stdout) => copy_to(&mut io::stdout().lock()),
        };
        match published {
            // A reader such as `head` has all that it wants.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(self.output.failure(&error)),
            _ => Ok(()),
        }
    }
}
