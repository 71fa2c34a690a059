//! Rooms on local disk: `rooms/ID` for each record, and `chunks/INSTANCE/` with a file for each chunk.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use kith_crypto::hash::Hash;
use kith_matching::aided::Room;
use kith_store::{create_private_folder, io_error, write_private_file};
use kith_wire::Result;
use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::settings::invalid;
use super::store::{Chunk, Store, instance, read_record, write_record};

pub struct Disk {
    root: PathBuf,
    /// Held between comparing a record and replacing it.
    replacing: Mutex<()>,
    _serving: File,
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    result.map(Some).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) })
}

impl Disk {
    pub fn open(root: &Path) -> Result<Self> {
        ["rooms", "chunks"].iter().try_for_each(|name| create_private_folder(&root.join(name)))?;
        let lock = root.join("matchmaker.lock");
        let serving = File::create(&lock).map_err(io_error("create", &lock))?;
        serving.try_lock().map_err(|_| invalid(format!("another matchmaker is using {}", root.display())))?;
        Ok(Self { root: root.into(), replacing: Mutex::new(()), _serving: serving })
    }

    fn record(&self, id: &Hash) -> PathBuf {
        self.root.join("rooms").join(hex::encode(id))
    }

    fn folder(&self, room: &Room) -> PathBuf {
        self.root.join("chunks").join(instance(room))
    }
}

impl Store for Disk {
    fn rooms(&self) -> Result<Vec<Hash>> {
        let folder = self.root.join("rooms");
        let id = |file: fs::DirEntry| hex::decode(file.file_name().to_str()?).ok()?.try_into().ok();
        Ok(fs::read_dir(&folder).map_err(io_error("list", &folder))?.flatten().filter_map(id).collect())
    }

    fn load(&self, id: &Hash) -> Result<Option<Room>> {
        let path = self.record(id);
        let record = unless_missing(fs::read(&path)).map_err(io_error("read", &path))?;
        record.as_deref().map(read_record).transpose()
    }

    fn replace(&self, id: &Hash, old: Option<&Room>, new: &Room) -> Result<bool> {
        let _alone = self.replacing.lock();
        if self.load(id)?.as_ref() != old {
            return Ok(false);
        }
        let folder = self.folder(new);
        create_private_folder(&folder)?;
        // A record that calls an upload complete must not outlive the names of its chunks.
        if cfg!(unix) {
            File::open(&folder).and_then(|folder| folder.sync_all()).map_err(io_error("write", &folder))?;
        }
        write_private_file(&self.record(id), &write_record(new)).map(|()| true)
    }

    fn delete(&self, id: &Hash, room: &Room) -> Result<()> {
        let (folder, path) = (self.folder(room), self.record(id));
        unless_missing(fs::remove_dir_all(&folder)).map_err(io_error("delete", &folder))?;
        let _alone = self.replacing.lock();
        if self.load(id)?.as_ref() == Some(room) {
            fs::remove_file(&path).map_err(io_error("delete", &path))?;
        }
        Ok(())
    }

    fn put(&self, room: &Room, chunk: Chunk, bytes: &[u8]) -> Result<bool> {
        let folder = self.folder(room);
        let write = || {
            let mut draft = NamedTempFile::new_in(&folder)?;
            draft.write_all(bytes)?;
            draft.as_file().sync_data()?;
            match draft.persist_noclobber(folder.join(chunk.name())) {
                Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
                kept => Ok(kept.is_ok()),
            }
        };
        write().map_err(io_error("write to", &folder))
    }

    fn get(&self, room: &Room, chunk: Chunk, limit: usize) -> Result<Option<Vec<u8>>> {
        let path = self.folder(room).join(chunk.name());
        let read = |file: File| {
            let mut bytes = Vec::with_capacity(limit);
            file.take(limit as u64).read_to_end(&mut bytes).map(|_| bytes)
        };
        unless_missing(File::open(&path).and_then(read)).map_err(io_error("read", &path))
    }
}
