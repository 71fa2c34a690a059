//! A channel that damages one frame, as the fuzzer says.

use kith_wire::memory::MemoryChannel;
use kith_wire::{Channel, Result};

/// Changes the frame numbered `frame` of those that one end sends.
#[derive(Clone)]
pub struct Damage {
    frame: u8,
    how: u8,
    offset: usize,
    bytes: Vec<u8>,
}

impl Damage {
    /// A byte for the target's own choices, and the damage to one of the first `frames` frames.
    pub fn read(data: &[u8], frames: u8) -> Option<(u8, Self)> {
        let [flags, frame, how, low, high, ref bytes @ ..] = *data else { return None };
        let offset = u16::from_le_bytes([low, high]).into();
        Some((flags, Self { frame: frame % frames, how, offset, bytes: bytes.to_vec() }))
    }
}

pub struct Damaging(pub MemoryChannel, pub Option<Damage>);

impl Channel for Damaging {
    async fn send_frame(&mut self, mut frame: Vec<u8>) -> Result<()> {
        if let Some(Damage { how, offset, bytes, .. }) = self.1.take_if(|damage| damage.frame == 0) {
            let offset = offset % frame.len();
            match how % 4 {
                0 => frame[offset..].iter_mut().zip(bytes).for_each(|(byte, new)| *byte = new),
                1 => drop(frame.splice(offset.., bytes)),
                2 => drop(frame.splice(offset..offset, bytes)),
                _ => self.0.send_frame(bytes).await?,
            }
        }
        self.1.iter_mut().for_each(|damage| damage.frame -= 1);
        self.0.send_frame(frame).await
    }

    async fn receive_frame(&mut self) -> Result<Vec<u8>> {
        self.0.receive_frame().await
    }
}
