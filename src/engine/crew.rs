//! The host's threads that work on one launch.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_ecs::resource::Resource;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// As much as the main thread has on most systems, so that `--jobs` and `--threads` change no limit.
pub const STACK_BYTES: usize = 8 << 20;

/// Locks `mutex` even after a point has panicked: the other points must go on.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The cores that the running points share.
#[derive(Debug)]
pub struct Cores {
    count: usize,
    points: AtomicUsize,
}

impl Cores {
    /// How many this process may use.
    pub fn of_host() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    pub fn shared_by(points: usize, count: usize) -> Arc<Self> {
        Arc::new(Self { count, points: points.into() })
    }

    /// One point fewer runs from now on.
    pub fn leave(&self) {
        self.points.fetch_sub(1, Relaxed);
    }
}

/// How many threads a launch may use.
#[derive(Clone, Debug)]
pub enum Threads {
    Fixed(usize),
    /// An equal share, which grows as points end.
    ShareOf(Arc<Cores>),
}

impl Default for Threads {
    fn default() -> Self {
        Self::Fixed(1)
    }
}

impl Threads {
    fn count(&self) -> usize {
        match self {
            Self::Fixed(count) => *count,
            Self::ShareOf(cores) => cores.count / cores.points.load(Relaxed).max(1),
        }
    }
}

#[derive(Resource, Default)]
pub struct Crew {
    allowed: Threads,
    /// The threads besides the device's own. They are started when first wanted.
    helpers: Option<ThreadPool>,
}

impl Crew {
    pub fn new(allowed: Threads) -> Self {
        Self { allowed, helpers: None }
    }

    fn size(&self) -> usize {
        1 + self.helpers.as_ref().map_or(0, ThreadPool::current_num_threads)
    }

    /// Readies as many of the `wanted` threads as it may, and says how many that is, at least one.
    pub fn muster(&mut self, wanted: usize) -> usize {
        let allowed = self.allowed.count();
        let threads = wanted.min(allowed).max(1);
        if threads > self.size() {
            let helpers = threads.next_power_of_two().min(allowed) - 1;
            match ThreadPoolBuilder::new().num_threads(helpers).stack_size(STACK_BYTES).build() {
                Ok(pool) => self.helpers = Some(pool),
                // The host gives no more.
                Err(_) => self.allowed = Threads::Fixed(self.size()),
            }
        }
        threads.min(self.size())
    }

    /// Does `work` on each item, with a thread for each of the `desks`. A thread starts on the same
    /// items each time, as its cache has them, and then takes others' from the far end.
    pub fn share_out<D: Send, T: Send>(
        &self,
        desks: &mut [D],
        items: &mut [T],
        work: impl Fn(&mut D, &mut T) + Sync,
    ) {
        let threads = desks.len();
        let [own_desk, other_desks @ ..] = desks else { return };
        let Some(helpers) = self.helpers.as_ref().filter(|_| threads > 1) else {
            return items.iter_mut().for_each(|item| work(own_desk, item));
        };
        let share = items.len().div_ceil(threads).max(1);
        let queues: Vec<_> =
            items.chunks_mut(share).map(|own| Mutex::new(own.iter_mut())).collect();
        let take = |queue: usize, is_own: bool| {
            let mut items = queues.get(queue % threads)?.lock().ok()?;
            if is_own { items.next() } else { items.next_back() }
        };
        let work_from = |first: usize, desk: &mut D| {
            for queue in first..first + threads {
                while let Some(item) = take(queue, queue == first) {
                    work(desk, item);
                }
            }
        };
        helpers.in_place_scope(|scope| {
            for desk in other_desks {
                scope.spawn(|_| work_from(1 + helpers.current_thread_index().unwrap_or(0), desk));
            }
            work_from(0, own_desk);
        });
    }
}
