//! Allocations that fail with an error where the standard ones would abort the process.
//!
//! Whatever may grow past 512 KiB with the input is allocated through these, or after a
//! `try_reserve`. Mind the standard calls that allocate unseen: stable sorts, `split_off`,
//! `shrink_to_fit`, and turning a vector into an `Arc<[T]>`.

use std::mem::MaybeUninit;
use std::sync::Arc;

use bytes::Bytes;

use crate::{Result, ensure, error};

/// The longest name, path or token that a caller may give. Anything this short may be copied with
/// the standard allocations.
pub(crate) const MAX_NAME_BYTES: usize = 64 << 10;

/// Fails if `name`, which a message calls `what`, is longer than [`MAX_NAME_BYTES`].
pub(crate) fn check_name(name: &[u8], what: &str) -> Result<()> {
    let length = name.len();
    ensure!(
        length <= MAX_NAME_BYTES,
        LimitExceeded,
        "{what} has {length} bytes, more than {MAX_NAME_BYTES}"
    );
    Ok(())
}

/// The ways in which a vector grows, each failing where the standard one would abort.
pub(crate) trait Grow<T> {
    fn try_push(&mut self, value: T) -> Result<()>;

    fn try_extend(&mut self, values: impl IntoIterator<Item = T>) -> Result<()>;

    /// As `extend_from_slice`.
    fn try_append(&mut self, values: &[T]) -> Result<()>
    where
        T: Copy;
}

impl<T> Grow<T> for Vec<T> {
    #[inline]
    fn try_push(&mut self, value: T) -> Result<()> {
        reserve(self, 1).map(|()| self.push(value))
    }

    #[inline]
    fn try_extend(&mut self, values: impl IntoIterator<Item = T>) -> Result<()> {
        let values = values.into_iter();
        let (least, most) = values.size_hint();
        reserve(self, least)?;
        if most == Some(least) {
            self.extend(values);
            return Ok(());
        }
        for value in values {
            self.try_push(value)?;
        }
        Ok(())
    }

    #[inline]
    fn try_append(&mut self, values: &[T]) -> Result<()>
    where
        T: Copy,
    {
        reserve(self, values.len()).map(|()| self.extend_from_slice(values))
    }
}

pub(crate) trait Gather: Iterator + Sized {
    /// As `collect`, into a vector.
    fn try_vec(self) -> Result<Vec<Self::Item>> {
        let mut all = Vec::new();
        all.try_extend(self).map(|()| all)
    }
}

impl<I: Iterator> Gather for I {}

/// A copy of `values`.
pub(crate) fn vec_of<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    copy.try_append(values).map(|()| copy)
}

/// A copy of `pieces`, end to end.
pub(crate) fn joined(pieces: &[&[u8]]) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    reserve(&mut all, pieces.iter().map(|piece| piece.len()).sum())?;
    pieces.iter().for_each(|piece| all.extend_from_slice(piece));
    Ok(all)
}

/// The value behind `shared`, to change. If others share it, it is first replaced by what `clone`
/// makes.
pub(crate) fn unshared<T>(shared: &mut Arc<T>, clone: fn(&T) -> Result<T>) -> Result<&mut T> {
    if Arc::get_mut(shared).is_none() {
        *shared = Arc::new(clone(shared)?);
    }
    Arc::get_mut(shared).ok_or_else(|| error!(Internal, "a new value is shared"))
}

/// A copy of `text`.
pub(crate) fn text_of(text: &str) -> Result<String> {
    let mut copy = String::new();
    copy.try_reserve_exact(text.len())?;
    copy.push_str(text);
    Ok(copy)
}

/// Gives the spare room of `bytes` back. Some allocators move a block to shrink it, and if that
/// fails, the room stays.
#[allow(unsafe_code)]
pub(crate) fn trim(bytes: &mut Vec<u8>) {
    let (length, layout) = (bytes.len(), std::alloc::Layout::array::<u8>(bytes.capacity()));
    let Some(layout) = layout.ok().filter(|layout| (1..layout.size()).contains(&length)) else {
        return bytes.shrink_to_fit();
    };
    // SAFETY: the vector's block has this layout. Once `realloc` has taken it, the vector is
    // overwritten without being dropped.
    unsafe {
        let block = std::alloc::realloc(bytes.as_mut_ptr(), layout, length);
        if !block.is_null() {
            std::ptr::write(bytes, Vec::from_raw_parts(block, length, length));
        }
    }
}

/// `count` zeroed values.
pub(crate) fn zeroed<T: bytemuck::Zeroable>(count: u64) -> Result<Vec<T>> {
    let values = usize::try_from(count)
        .ok()
        .and_then(|count| bytemuck::allocation::try_zeroed_vec::<T>(count).ok())
        .ok_or_else(|| out_of_memory(count.saturating_mul(size_of::<T>() as u64)))?;
    before_filling(values.as_ptr().cast(), size_of_val(&values[..])).map(|()| values)
}

/// Fills `bytes` with zeros, after which they may be read.
#[allow(unsafe_code)]
pub(crate) fn cleared(bytes: &mut [MaybeUninit<u8>]) -> &mut [u8] {
    bytes.fill(MaybeUninit::new(0));
    // SAFETY: every byte was just written.
    unsafe { bytes.assume_init_mut() }
}

/// `count` copies of `value`.
pub(crate) fn filled<T: Clone>(value: T, count: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    reserve(&mut values, count)?;
    values.resize(count, value);
    Ok(values)
}

/// Makes room for `more` values.
#[inline(always)]
pub(crate) fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    if values.capacity() - values.len() >= more { Ok(()) } else { grow(values, more) }
}

#[inline(never)]
fn grow<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    let bytes = more.saturating_mul(size_of::<T>()) as u64;
    values.try_reserve(more).map_err(|_| out_of_memory(bytes))?;
    before_filling(values.as_ptr().cast(), values.capacity() * size_of::<T>())
}

/// Prepares a new block. A large one is only address space until it is written, so a caller that
/// cancels work when it allocates too much, as the server does, is asked now.
fn before_filling(block: *const u8, length: usize) -> Result<()> {
    const LARGE: usize = 1 << 20;
    prefer_huge_pages(block, length);
    if length >= LARGE { crate::cancel::check() } else { Ok(()) }
}

/// All of `values`, or the first error among them.
pub(crate) fn collected<T>(values: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    reserve(&mut all, values.size_hint().0)?;
    for value in values {
        all.try_push(value?)?;
    }
    Ok(all)
}

#[cold]
fn out_of_memory(bytes: u64) -> crate::Error {
    error!(OutOfMemory, "cannot allocate {bytes} bytes")
}

/// A copy of `bytes`.
pub(crate) fn copied(bytes: &[u8]) -> Result<Bytes> {
    Ok(vec_of(bytes)?.into())
}

/// Asks for huge pages, because faulting a large block in 4 KiB at a time costs more than filling
/// it.
///
/// The advice stays on the addresses until they are unmapped. So it is given only for a block that
/// has a mapping of its own from glibc's `malloc`, which `free` unmaps. Other allocators keep their
/// mappings, and the advice would then apply to the host's data.
#[inline(never)]
#[allow(unsafe_code)]
fn prefer_huge_pages(block: *const u8, length: usize) {
    /// From this size on, glibc maps each block separately unless it is told not to.
    const OWN_MAPPING: usize = 32 << 20;
    /// Such a block follows glibc's header at the start of its mapping.
    const HEADER: usize = 2 * size_of::<usize>();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the first two calls only read, and this advice changes no contents. It covers the
    // header too, because `realloc` cannot move a mapping that advice has split.
    unsafe {
        if length >= OWN_MAPPING
            && block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize == HEADER
            && libc::mallinfo().hblkhd as u32 as usize >= length
        {
            let start = block.wrapping_sub(HEADER).cast_mut().cast();
            libc::madvise(start, HEADER + length, libc::MADV_HUGEPAGE);
        }
    }
}
