//! A server's data folder: `log.sqlite`, `snapshots/ID.snapshot` and two lock files.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kith_discovery::table::Id;
use kith_wire::{Code, Error, Result};
use tempfile::NamedTempFile;

use crate::io_error;

#[derive(Clone)]
pub struct Folder {
    root: PathBuf,
}

impl Folder {
    pub fn open(root: impl Into<PathBuf>) -> Result<Self> {
        let folder = Self { root: root.into() };
        create_private_folder(&folder.snapshots())?;
        Ok(folder)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn log(&self) -> PathBuf {
        self.root.join("log.sqlite")
    }

    fn snapshots(&self) -> PathBuf {
        self.root.join("snapshots")
    }

    pub fn snapshot(&self, id: &Id) -> PathBuf {
        self.snapshots().join(format!("{}.snapshot", hex::encode(id)))
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let list = || fs::read_dir(self.snapshots())?.map(|file| Ok(file?.path())).collect::<io::Result<_>>();
        list().map_err(io_error("list", &self.snapshots()))
    }

    pub fn has_snapshots(&self) -> Result<bool> {
        Ok(self.files()?.iter().any(|file| file.extension().is_some_and(|extension| extension == "snapshot")))
    }

    /// A file that is deleted unless it is given to [`Folder::keep`].
    pub fn draft(&self) -> Result<NamedTempFile> {
        NamedTempFile::with_prefix_in("draft-", self.snapshots())
            .map_err(io_error("write to", &self.snapshots()))
    }

    /// Makes a draft durable under its name, whole or not at all.
    pub fn keep(&self, draft: NamedTempFile, id: &Id) -> Result<()> {
        let path = self.snapshot(id);
        persist(draft, &path).map_err(io_error("write", &path))
    }

    /// Takes a snapshot out of use. It stays for inspection until the next [`Folder::sweep`].
    pub fn set_aside(&self, id: &Id) -> Result<()> {
        let path = self.snapshot(id);
        fs::rename(&path, path.with_extension("damaged")).map_err(io_error("rename", &path))
    }

    /// Deletes every draft and snapshot but those `wanted`. The caller holds [`Folder::lock_drafts`].
    pub fn sweep(&self, wanted: &[Id]) -> Result<()> {
        let wanted: Vec<PathBuf> = wanted.iter().map(|id| self.snapshot(id)).collect();
        for file in self.files()?.iter().filter(|file| !wanted.contains(file)) {
            fs::remove_file(file).map_err(io_error("delete", file))?;
        }
        Ok(())
    }

    /// Held by a server for as long as it runs.
    pub fn lock_for_serving(&self) -> Result<File> {
        let (file, path) = self.lock_file("serve.lock")?;
        try_lock(file, &path)?.ok_or_else(|| {
            Error::new(
                Code::InvalidInput,
                format!("another server is using {}: each needs its own folder", self.root.display()),
            )
        })
    }

    /// Held by an import until the log names its snapshot, so that no sweep takes it for a leftover.
    pub fn lock_drafts(&self) -> Result<File> {
        let (file, path) = self.lock_file("drafts.lock")?;
        file.lock().map_err(io_error("lock", &path))?;
        Ok(file)
    }

    pub fn try_lock_drafts(&self) -> Result<Option<File>> {
        let (file, path) = self.lock_file("drafts.lock")?;
        try_lock(file, &path)
    }

    fn lock_file(&self, name: &str) -> Result<(File, PathBuf)> {
        let path = self.root.join(name);
        Ok((File::options().create(true).append(true).open(&path).map_err(io_error("open", &path))?, path))
    }
}

fn try_lock(file: File, path: &Path) -> Result<Option<File>> {
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(io_error("lock", path)(error)),
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn persist(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    if cfg!(unix) { File::open(parent(path))?.sync_all() } else { Ok(()) }
}

/// Creates a folder, and any above it, that only its owner can enter.
pub fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(io_error("create", path))
}

/// Durably replaces a file with one that only its owner can read.
pub fn write_private_file(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || {
        let mut draft = NamedTempFile::new_in(parent(path))?;
        draft.write_all(contents)?;
        persist(draft, path)
    };
    write().map_err(io_error("write", path))
}
