//! Builds for different processors write the same bytes, and each uses what the others wrote.

use std::path::{Path, PathBuf};
use std::{env, fs};

use orcmeta::plan::{Current, Split, SplitOptions, Splits};
use orcmeta::tail::{Options, Tail};
use orcmeta::transfer::{ChunkCursor, Receiver, SenderOptions};
use orcmeta::wire::{Form, Joiner, Pager, View};

use crate::common;

const FILES: [&str; 4] = ["codec_none", "codec_zstd", "decimals", "stripes_1000"];

fn views() -> [View; 5] {
    let (start, max) = (0, u64::MAX);
    let statistics = |form| View::StripeStatistics { columns: None, form, start, max };
    [
        statistics(Form::Trusted),
        statistics(Form::Stored),
        View::Summary,
        View::Schema,
        View::Stripes { start, max },
    ]
}

fn sending() -> SenderOptions {
    SenderOptions {
        max_message_bytes: Some(1024),
        message_id: "exchange".into(),
        ..SenderOptions::default()
    }
}

fn write(tail: &Tail, folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    let put = |name: String, bytes: &[u8]| fs::write(folder.join(name), bytes).unwrap();
    for (number, view) in views().into_iter().enumerate() {
        let mut pager = Pager::new(tail, view, &[]).unwrap();
        put(format!("page-{number}"), &pager.next_page(1024).unwrap().unwrap());
    }
    let sender = tail.sender(true, &sending()).unwrap();
    put("chunk".into(), &sender.chunk(0).unwrap());
    put("cursor".into(), &sender.cursor(1).unwrap().encode());
    // From memory, since a split of a local file also records that file's identity.
    let whole = Tail::from_file_tail(&tail.file_tail().unwrap(), &Options::default()).unwrap();
    put(
        "split".into(),
        &Splits::plan(&whole, None, &SplitOptions::default())
            .unwrap()
            .get(0)
            .unwrap()
            .encode()
            .unwrap(),
    );
}

/// Finishes here the views and the transfer that another build began.
fn finish(tail: &Tail, theirs: &Path, ours: &Path) {
    let get = |name: &str| fs::read(theirs.join(name)).unwrap();
    for (number, view) in views().into_iter().enumerate() {
        let (name, mut joiner) = (format!("page-{number}"), Joiner::new(&Options::default()));
        assert_eq!(
            get(&name),
            fs::read(ours.join(&name)).unwrap(),
            "{}",
            theirs.join(&name).display()
        );
        joiner.push(&get(&name)).unwrap();
        while !joiner.is_complete() {
            joiner
                .push(&tail.encode_page(view.clone(), joiner.next_cursor(), 4096).unwrap())
                .unwrap();
        }
        if number == 0 {
            let (joined, own) =
                (joiner.statistics().unwrap(), tail.stripe_statistics(None, 0, u64::MAX).unwrap());
            for (joined, own) in joined.columns(0).zip(own.columns(0)) {
                assert!((0..own.marks.len()).all(|row| joined.cell(row) == own.cell(row)));
            }
        }
    }
    let mut receiver = Receiver::new();
    receiver.push(&get("chunk")).unwrap();
    let sender =
        tail.resume_sender(&ChunkCursor::decode(&get("cursor")).unwrap(), &sending()).unwrap();
    sender.send(|_, chunk| receiver.push(chunk).map(drop)).unwrap();
    let received = Tail::from_payload(&receiver.finish().unwrap(), &Options::default()).unwrap();
    assert_eq!(received.stripes(0, u64::MAX), tail.stripes(0, u64::MAX));
    Split::decode(&get("split"))
        .unwrap()
        .file_tail(Current::Content(tail.content_version()))
        .unwrap();
}

#[test]
#[ignore = "needs builds for other processors: make test-cross"]
fn other_processors_write_the_same_messages() {
    let root = PathBuf::from(env::var_os("ORCMETA_EXCHANGE").unwrap());
    let ours = root.join(env::consts::ARCH);
    FILES.iter().for_each(|name| write(&common::open(name), &ours.join(name)));
    for theirs in fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().path()) {
        FILES
            .iter()
            .for_each(|name| finish(&common::open(name), &theirs.join(name), &ours.join(name)));
        println!("{} finished what {:?} began", env::consts::ARCH, theirs.file_name().unwrap());
    }
}
