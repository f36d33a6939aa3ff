use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use orcmeta::Status;
use orcmeta::transfer::*;

use crate::support::*;

#[test]
fn it_lists_exactly_what_is_missing_in_any_order_with_duplicates() {
    let mut random = fastrand::Rng::with_seed(1);
    for seed in 0..50 {
        let (payload, chunks) = transfer("a", seed, random.usize(1..30));
        let mut missing: Vec<u32> = (0..chunks.len() as u32).collect();
        let mut receiver = Receiver::new();
        while !missing.is_empty() {
            let index = random.u32(..chunks.len() as u32);
            let was_missing = missing.contains(&index);
            missing.retain(|other| *other != index);
            let expected = match (was_missing, missing.is_empty()) {
                (false, _) => Progress::Duplicate,
                (true, false) => Progress::Accepted,
                (true, true) => Progress::Complete,
            };
            assert_eq!(receiver.push(&chunks[index as usize]), Ok(expected));
            assert_eq!(indexes(&receiver.missing()), missing);
            assert_eq!(receiver.held_bytes(), 1024 * (chunks.len() - missing.len()) as u64);
        }
        assert_eq!(receiver.push(&chunks[0]), Ok(Progress::Duplicate));
        assert_eq!(receiver.finish().unwrap().bytes(), Some(&payload));
        refused(receiver.finish(), Status::InvalidArgument, "already");
    }
}

#[test]
fn a_damaged_or_foreign_chunk_is_rejected_alone() {
    let (payload, chunks) = transfer("a", 1, 5);
    let mut receiver = Receiver::new();
    refused(receiver.push(b"ORC"), Status::Damaged, "no chunk");
    refused(receiver.finish(), Status::Incomplete, "no sound chunk");
    receiver.push(&chunks[1]).unwrap();
    refused(receiver.push(&flipped(&chunks[2], 4000)), Status::Damaged, "chunk 2 fails");
    refused(receiver.push(&transfer("a", 2, 5).1[2]), Status::Changed, "other content");
    refused(receiver.finish(), Status::Incomplete, "missing 4 of 5 chunks: 0, 2-4");
    // The same content under another id, as a second replica would send it.
    for chunk in transfer("b", 1, 5).1 {
        receiver.push(&chunk).unwrap();
    }
    assert_eq!(receiver.finish().unwrap().bytes(), Some(&payload));
}

#[test]
fn the_digest_catches_what_chunk_checksums_cannot() {
    let (payload, chunks) = transfer("a", 3, 2);
    let mut receiver = Receiver::new();
    receiver.push(&rewritten(&chunks[0], |chunk| chunk.data = noise(9, 1024))).unwrap();
    refused(receiver.push(&chunks[1]), Status::Damaged, "digest");
    refused(receiver.finish(), Status::Incomplete, "0-1");
    chunks.iter().for_each(|chunk| drop(receiver.push(chunk)));
    assert_eq!(receiver.finish().unwrap().bytes(), Some(&payload));

    let relabelled = rewritten(&transfer("a", 3, 1).1[0], |chunk| {
        chunk.transfer.as_mut().unwrap().attributes.push(Default::default());
    });
    refused(Receiver::new().push(&relabelled), Status::Damaged, "digest");
}

#[test]
fn a_declared_size_reserves_nothing_and_is_checked_at_once() {
    let first = &transfer("a", 4, 2).1[0];
    let mut receiver = Receiver::new();
    receiver.push(&declaring(first, 1 << 20)).unwrap();
    assert!(receiver.memory_bytes() < 4096);
    assert!(receiver.cursor().unwrap().encode().len() < 100);
    let too_large = declaring(first, (1 << 20) + 1);
    refused(Receiver::new().push(&too_large), Status::LimitExceeded, "max_memory_bytes");

    let huge = rewritten(&transfer("a", 4, 1).1[0], |chunk| {
        let transfer = chunk.transfer.as_mut().unwrap();
        [transfer.payload_size, transfer.chunk_size, chunk.length] = [1 << 30; 3];
        chunk.codec = 1;
    });
    refused(Receiver::new().push(&huge), Status::Corrupt, "cannot hold");
}

#[test]
fn a_compressed_chunk_that_does_not_decode_reserves_nothing_ahead() {
    let junk = rewritten(&transfer("a", 4, 2).1[0], |chunk| {
        let transfer = chunk.transfer.as_mut().unwrap();
        [transfer.chunk_size, chunk.length] = [(1 << 20) + 1; 2];
        (transfer.payload_size, transfer.chunk_count, chunk.codec) = (16 << 20, 16, 1);
    });
    let mut receiver = Receiver::new();
    refused(receiver.push(&junk), Status::Corrupt, "");
    assert!(receiver.memory_bytes() < 3 << 20, "{}", receiver.memory_bytes());
}

#[test]
fn a_cursor_stays_short_however_many_gaps_there_are() {
    let chunks = sent(&sender(&noise(5, 64 * 20_000), &options("a", 170)));
    let mut receiver = Receiver::new();
    chunks.iter().step_by(2).for_each(|chunk| drop(receiver.push(chunk)));
    let bytes = receiver.cursor().unwrap().encode();
    assert!(receiver.missing().len() == 10_000 && bytes.len() < 9000);
    for index in indexes(ChunkCursor::decode(&bytes).unwrap().missing()) {
        receiver.push(&chunks[index as usize]).unwrap();
    }
    assert!(receiver.is_complete());
}

#[test]
fn a_file_appears_only_when_complete_and_leaves_nothing_otherwise() {
    let folder = tempfile::tempdir().unwrap();
    let (path, entries) = (folder.path().join("out"), || fs::read_dir(&folder).unwrap().count());
    for payload in [prose(6, 5000), noise(6, 5000), noise(6, 0)] {
        let chunks = sent(&sender(&payload, &options("a", 1150)));
        let mut abandoned = Receiver::to_file(&path).unwrap();
        abandoned.push(&chunks[0]).unwrap();
        drop(abandoned);
        assert_eq!(entries(), 0);

        let mut receiver = Receiver::to_file(&path).unwrap().with_max_memory_bytes(1024);
        for chunk in chunks.iter().rev() {
            refused(receiver.finish(), Status::Incomplete, "chunk");
            receiver.push(chunk).unwrap();
            assert!(!path.exists() && receiver.held_bytes() == 0);
        }
        let received = receiver.finish().unwrap();
        assert_eq!((received.bytes(), received.path()), (None, Some(&*path)));
        assert_eq!((fs::read(&path).unwrap(), entries()), (payload.to_vec(), 1));
        fs::remove_file(&path).unwrap();
    }
}

#[test]
fn replacing_a_file_keeps_its_mode_and_the_links_to_it() {
    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("target"), folder.path().join("link"));
    fs::write(&target, "old").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&target, &link).unwrap();
    let (payload, chunks) = transfer("a", 7, 1);
    let mut receiver = Receiver::to_file(&link).unwrap();
    receiver.push(&chunks[0]).unwrap();
    assert_eq!(fs::read(&target).unwrap(), b"old");
    receiver.finish().unwrap();
    assert!(link.is_symlink() && fs::read(&target).unwrap() == payload);
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o600);

    refused(Receiver::to_file(folder.path()), Status::Io, "not a regular file");
    refused(Receiver::to_file(folder.path().join("no/such")), Status::NotFound, "no/such");
}
