//! Clocks for work that runs in this process.

use std::time::Instant;

use cpu_time::ProcessTime;

#[derive(Clone, Copy, Debug)]
pub struct Seconds {
    pub wall: f64,
    /// Of every thread.
    pub cpu: f64,
}

impl Seconds {
    pub const NEVER: Self = Self { wall: f64::INFINITY, cpu: f64::INFINITY };

    pub fn min(self, other: Self) -> Self {
        Self { wall: self.wall.min(other.wall), cpu: self.cpu.min(other.cpu) }
    }
}

pub struct Stopwatch(Instant, ProcessTime);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now(), ProcessTime::now())
    }

    pub fn read(&self) -> Seconds {
        Seconds { wall: self.0.elapsed().as_secs_f64(), cpu: self.1.elapsed().as_secs_f64() }
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Seconds) {
    let stopwatch = Stopwatch::start();
    (std::hint::black_box(work()), stopwatch.read())
}
