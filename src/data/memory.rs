//! The memory budget, and how it is shared out.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use sysinfo::{MemoryRefreshKind, Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// How much memory the work may use.
///
/// Two fifths are for stored blocks, counted across everything that shares the budget; blocks
/// past that go to temporary files. Two fifths are the running job's, for its tables and buffers.
/// That share is a fixed figure, so a plan never depends on what else is in memory. The rest is
/// for the explorer's own jobs and the allocator's slack.
#[derive(Clone, Debug)]
pub struct Budget {
    working: usize,
    storage: usize,
    stored: Arc<AtomicUsize>,
}

impl Budget {
    /// A budget of this many bytes.
    pub fn new(bytes: usize) -> Self {
        let share = bytes / 5 * 2;
        Self { working: share, storage: share, stored: Arc::default() }
    }

    /// The same storage, with the smaller working share of a job that runs beside another.
    pub(crate) fn beside(&self) -> Self {
        Self { working: self.working / 2, ..self.clone() }
    }

    /// What the running job may use for its tables and buffers.
    pub(crate) fn working(&self) -> usize {
        self.working
    }

    /// What a join may hold. A key table addresses 16 GiB.
    pub(crate) fn held(&self) -> usize {
        self.working.min(12 << 30)
    }

    /// Takes this much of the storage share, if it is free.
    pub(crate) fn reserve(&self, bytes: usize) -> Option<Reservation> {
        let fits = |stored: usize| (stored + bytes <= self.storage).then_some(stored + bytes);
        self.stored.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits).ok()?;
        Some(Reservation { bytes, stored: self.stored.clone() })
    }
}

impl Default for Budget {
    /// Half of what the machine or the cgroup allows.
    fn default() -> Self {
        let mut system = System::new();
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        // systemd and batch schedulers limit the process's own cgroup. A container may see only that one, as its root.
        let own = Pid::from_u32(std::process::id());
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[own]),
            false,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        let limits = system.process(own).and_then(Process::cgroup_limits).or_else(|| system.cgroup_limits());
        let allowed = limits.map_or(system.total_memory(), |limits| limits.total_memory);
        Self::new((allowed / 2) as usize)
    }
}

/// Storage that returns to the budget when dropped.
#[derive(Debug)]
pub struct Reservation {
    bytes: usize,
    stored: Arc<AtomicUsize>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.stored.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
