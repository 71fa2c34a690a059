//! Creating, changing and expiring rooms, safely beside other matchmakers that share the store.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use kith_crypto::hash::Hash;
use kith_matching::aided::Room;
use kith_matching::aided::messages::Enter;
use kith_net::random;
use kith_wire::{Code, Error, Result};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Service;
use super::store::{Store, instance};
use super::unix_time;

pub struct Rooms {
    pub store: Box<dyn Store>,
    in_use: Mutex<HashMap<String, Weak<Handle>>>,
}

/// What this process's connections to one room share.
pub struct Handle {
    id: Hash,
    instance: String,
    pub changed: Notify,
    /// Held through a long job, so that a party that asks again waits for it.
    pub turn: Arc<tokio::sync::Mutex<()>>,
}

fn gone() -> Error {
    Error::new(Code::InvalidInput, "the room has expired or been closed; all parties must start again")
}

impl Rooms {
    pub fn new(store: Box<dyn Store>) -> Self {
        Self { store, in_use: Mutex::default() }
    }

    /// Finds or creates the room, and checks the party's pass.
    pub fn enter(&self, service: &Service, enter: &Enter) -> Result<(Arc<Handle>, Room)> {
        let room = loop {
            if let Some(room) = self.find(&enter.room)? {
                break room;
            }
            let founding = enter.founding.clone().ok_or_else(gone)?;
            if let Some(sign_in) = &service.sign_in {
                let hint = |error: Error| Error { message: format!("{} (--token)", error.message), ..error };
                sign_in.verify(&founding.token).map_err(hint)?;
            }
            if self.store.rooms()?.len() >= service.settings.max_rooms {
                return Err(Error::new(Code::QuotaExceeded, "the matchmaker is at its limit of rooms"));
            }
            let room = Room::new(
                founding,
                &enter.pass,
                random::bytes(),
                unix_time(),
                service.settings.room_seconds,
            )?;
            if self.store.replace(&enter.room, None, &room)? {
                tracing::info!(guarantee = room.guarantee.name(), parties = room.parties, "room created");
                break room;
            }
        };
        room.admit(&enter.pass)?;
        let mut in_use = self.in_use.lock();
        in_use.retain(|_, handle| handle.strong_count() > 0);
        let instance = instance(&room);
        let handle = in_use.get(&instance).and_then(Weak::upgrade).unwrap_or_else(|| {
            Arc::new(Handle { id: enter.room, instance, changed: Notify::new(), turn: Arc::default() })
        });
        in_use.insert(handle.instance.clone(), Arc::downgrade(&handle));
        Ok((handle, room))
    }

    /// Deletes the room if it is over.
    fn find(&self, id: &Hash) -> Result<Option<Room>> {
        match self.store.load(id)? {
            Some(room) if room.is_over(unix_time()) => self.store.delete(id, &room).map(|()| None),
            room => Ok(room),
        }
    }

    pub fn load(&self, handle: &Handle) -> Result<Room> {
        self.find(&handle.id)?.filter(|room| instance(room) == handle.instance).ok_or_else(gone)
    }

    /// Applies `change` to the latest record, again if another party got in between.
    pub fn update<T>(&self, handle: &Handle, change: impl Fn(&mut Room) -> Result<T>) -> Result<(Room, T)> {
        loop {
            let old = self.load(handle)?;
            let mut new = old.clone();
            let value = change(&mut new)?;
            if new == old {
                return Ok((new, value));
            }
            new.board.revision += 1;
            if self.store.replace(&handle.id, Some(&old), &new)? {
                handle.changed.notify_waiters();
                if new.is_over(unix_time()) {
                    self.store.delete(&handle.id, &new)?;
                }
                return Ok((new, value));
            }
        }
    }

    /// One unreadable room does not keep the others from expiring.
    pub fn sweep(&self) -> Result<()> {
        let failures: Vec<Error> = self.store.rooms()?.iter().filter_map(|id| self.find(id).err()).collect();
        failures.into_iter().next().map_or(Ok(()), Err)
    }
}
