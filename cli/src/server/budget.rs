//! The server's one memory budget, and its shares.
//!
//! Each share has one use, so that neither slow readers nor kept plans can take the memory that
//! work is waiting for.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use orcmeta::{Error, error};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MIB: usize = 1 << 20;
const DEFAULT_CACHE_BYTES: usize = 256 * MIB;
/// With the default cache this makes 2 GiB, in which the largest footer that the library takes fits.
const DEFAULT_BESIDE_CACHE: usize = 1792 * MIB;
pub const MIN_BESIDE_CACHE: usize = 96 * MIB;
/// A budget that has this many of the largest messages beside its cache does not shrink them.
const MESSAGES_BESIDE_CACHE: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub total: usize,
    pub cache: usize,
}

impl Budget {
    /// Chooses what is not given, for a process that may use `available` bytes. `None` if the given
    /// total has too little room beside the cache.
    pub fn new(
        (total, cache): (Option<usize>, Option<usize>),
        max_message_bytes: usize,
        available: usize,
    ) -> Option<Self> {
        let most = total.unwrap_or(available / 4 * 3);
        let cache = cache.unwrap_or(DEFAULT_CACHE_BYTES.min(most / 4));
        let least = cache.saturating_add(MIN_BESIDE_CACHE);
        let wanted = DEFAULT_BESIDE_CACHE.max(MESSAGES_BESIDE_CACHE * max_message_bytes);
        let total = total.unwrap_or(cache.saturating_add(wanted).min(most).max(least));
        (total >= least).then_some(Self { total, cache })
    }

    fn sixteenths(self, count: usize) -> usize {
        (self.total - self.cache) / 16 * count
    }

    /// For work that needs more than its thread has.
    pub fn large_work(self) -> usize {
        self.sixteenths(7)
    }

    /// Divided among the threads that work, so that small work never waits for memory.
    pub fn small_work(self) -> usize {
        self.sixteenths(1)
    }

    /// For large requests and replies on their way, and the tails that streams are sending.
    pub fn messages(self) -> usize {
        self.sixteenths(3)
    }

    /// For plans, listings and uncached tails, while their pages are fetched.
    pub fn paged(self) -> usize {
        self.sixteenths(2)
    }

    /// For the freed memory that the allocator keeps. The last two sixteenths are left to the program
    /// itself, its connections and its small messages.
    pub fn freed(self) -> usize {
        self.sixteenths(1)
    }

    /// The default number of connections, and of calls.
    pub fn places(self) -> usize {
        (self.sixteenths(2) / (56 << 10)).min(4096)
    }

    pub fn largest_message(self) -> usize {
        (self.total - self.cache) / MESSAGES_BESIDE_CACHE
    }
}

/// The error for something that its share could never hold, so that trying again is no use.
pub fn exceeded(what: &str, share: usize) -> Error {
    let mib = share / MIB;
    error!(LimitExceeded, "{what} needs more than the {mib} MiB that --memory-bytes leaves for it")
}

/// The machine's memory, or less if a control group such as a container limits this process.
pub fn available_bytes() -> usize {
    // SAFETY: `sysconf` takes any name.
    let [pages, size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|it| unsafe { libc::sysconf(it) });
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = group_limit(&groups, Path::new("/sys/fs/cgroup")).unwrap_or(usize::MAX);
    limit.min((pages as usize).saturating_mul(size as usize))
}

/// The lowest limit of the groups in `membership`, which is the text of `/proc/self/cgroup`, and of
/// the groups above them. Inside a container only the topmost of those exists under `mount`.
fn group_limit(membership: &str, mount: &Path) -> Option<usize> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(mount.join(group).join(file)).ok();
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| read(group)?.trim().parse().ok()).min()
    };
    membership.lines().filter_map(limit).min()
}

/// A share of the budget that is leased out in KiB, to those who wait in the order that they came.
#[derive(Clone)]
pub struct Pool {
    free_kib: Arc<Semaphore>,
    kib: u32,
}

/// Part of a pool, until it is dropped.
pub type Lease = OwnedSemaphorePermit;

fn kib(bytes: usize) -> u32 {
    u32::try_from(bytes.div_ceil(1024)).unwrap_or(u32::MAX)
}

impl Pool {
    pub fn new(bytes: usize) -> Self {
        Self { free_kib: Arc::new(Semaphore::new(kib(bytes) as usize)), kib: kib(bytes) }
    }

    pub fn size(&self) -> usize {
        self.kib as usize * 1024
    }

    pub fn leased(&self) -> usize {
        self.size() - self.free_kib.available_permits() * 1024
    }

    /// `bytes`, if they are free and nobody waits. It neither allocates nor blocks.
    pub fn try_lease(&self, bytes: usize) -> Option<Lease> {
        self.free_kib.clone().try_acquire_many_owned(kib(bytes)).ok()
    }

    /// Waits for `bytes`, or for the whole pool if that is less.
    pub async fn lease(&self, bytes: usize) -> Option<Lease> {
        self.free_kib.clone().acquire_many_owned(kib(bytes).min(self.kib)).await.ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_fits_the_machine_and_grows_with_the_cache() {
        let mib = |total: Option<usize>, cache: Option<usize>, available: usize| {
            let given = (total.map(|it| it * MIB), cache.map(|it| it * MIB));
            Budget::new(given, MIB, available * MIB).map(|it| (it.total / MIB, it.cache / MIB))
        };
        assert_eq!(mib(None, None, 65536), Some((2048, 256)));
        assert_eq!(mib(None, None, 512), Some((384, 96)));
        assert_eq!(mib(None, Some(8192), 65536), Some((8192 + 1792, 8192)));
        assert_eq!(mib(None, Some(900), 1024), Some((996, 900)));
        assert_eq!(mib(Some(4096), None, 1024), Some((4096, 256)));
        assert_eq!(mib(Some(300), Some(256), 65536), None);
    }

    #[test]
    fn the_lowest_limit_above_the_process_counts_in_both_kinds_of_control_group() {
        let mount = tempfile::tempdir().unwrap();
        let limit = |membership| group_limit(membership, mount.path());
        let set = |file: &str, text: &str| {
            let file = mount.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        };
        set("pod/app/memory.max", "max\n");
        assert_eq!(limit("0::/pod/app\n"), None);
        set("pod/memory.max", "5000\n");
        set("memory.max", "7000\n");
        assert_eq!([limit("0::/pod/app\n"), limit("0::/\n")], [Some(5000), Some(7000)]);
        set("memory/memory.limit_in_bytes", "3000\n");
        assert_eq!(limit("5:cpu:/a\n4:memory:/docker/seen-only-outside\n"), Some(3000));
    }
}
