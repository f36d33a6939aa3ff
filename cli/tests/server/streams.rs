//! `StreamOrcFooter`, and the command's own client.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use orcmeta::proto::StreamOrcFooterRequest;
use orcmeta::transfer::Receiver;
use prost::Message;
use tonic::Code;

use crate::common::{Run, data, orcmeta};
use crate::harness::*;

const SENT: &str = r#"sent_bytes_total{method="StreamOrcFooter"}"#;

fn big() -> StreamOrcFooterRequest {
    request!(StreamOrcFooterRequest { path: "big.orc" })
}

#[test]
fn a_client_with_default_limits_gets_a_100_mb_tail_bit_for_bit() {
    let (root, tail) = noisy_root(100);
    let server = Server::start(&root, &[]);
    assert!(server.client().tail(big()).unwrap() == tail);
    let footer = server.client().tail(StreamOrcFooterRequest { omit_statistics: true, ..big() });
    assert_eq!(footer.unwrap(), tail[100_000_000..]);
}

#[test]
fn a_cursor_finishes_a_killed_replicas_stream_with_no_chunk_sent_twice() {
    let ((one, tail), (other, _)) = (noisy_root(12), noisy_root(12));
    let (first, second) = (Server::start(&one, &[]), Server::start(&other, &[]));
    let (mut chunks, mut receiver) = (first.client().stream(big()).unwrap(), Receiver::new());
    receive(&mut chunks, &mut receiver, 4).unwrap();
    drop(first);
    assert!(receive(&mut chunks, &mut receiver, usize::MAX).is_err());
    let rest =
        StreamOrcFooterRequest { cursor: receiver.cursor().unwrap().encode().into(), ..big() };
    receive(&mut second.client().stream(rest).unwrap(), &mut receiver, usize::MAX).unwrap();
    assert!(payload(receiver) == tail);
}

#[test]
fn a_stream_resumes_from_an_index_only_with_the_same_version() {
    let (root, tail) = noisy_root(1);
    let server = Server::start(&root, &[]);
    let (client, mut receiver) = (server.client(), Receiver::new());
    let small = StreamOrcFooterRequest { max_message_bytes: 65536, ..big() };
    let (headers, mut chunks, _) =
        RUNTIME.block_on(client.stub().stream_orc_footer(small.clone())).unwrap().into_parts();
    let version = headers.get_bin("orcmeta-version-bin").unwrap().to_bytes().unwrap();
    let first = RUNTIME.block_on(chunks.message()).unwrap().unwrap();
    assert!(first.encoded_len() <= 65536);
    receiver.push(&first.encode_to_vec()).unwrap();
    drop(chunks);
    let from = |start_chunk, version| {
        client.stream(StreamOrcFooterRequest { start_chunk, version, ..small.clone() })
    };
    receive(&mut from(1, version.clone()).unwrap(), &mut receiver, 2).unwrap();
    receive(
        &mut from(3, first.transfer.unwrap().content_version).unwrap(),
        &mut receiver,
        usize::MAX,
    )
    .unwrap();
    assert!(payload(receiver) == tail);
    refused(from(1, Default::default()), Code::InvalidArgument);
    refused(from(1000, version.clone()), Code::OutOfRange);

    let conditional = || {
        let request = StreamOrcFooterRequest { if_none_match: version.clone(), ..big() };
        let (headers, mut chunks, _) =
            RUNTIME.block_on(client.stub().stream_orc_footer(request)).unwrap().into_parts();
        (
            headers.contains_key("orcmeta-not-modified"),
            RUNTIME.block_on(chunks.message()).unwrap().is_some(),
        )
    };
    assert_eq!(conditional(), (true, false));
    replace(&root.path().join("big.orc"), &noisy_file(1, 2).0);
    assert_eq!(conditional(), (false, true));
    refused(from(1, version.clone()), Code::Aborted);
}

#[test]
fn replacing_the_file_ends_its_stream_and_its_cursor() {
    let (root, _) = noisy_root(12);
    let server = Server::start(&root, &[]);
    let (client, mut receiver) = (server.client(), Receiver::new());
    let mut chunks = client.stream(big()).unwrap();
    receive(&mut chunks, &mut receiver, 2).unwrap();
    let (file, tail) = noisy_file(12, 2);
    replace(&root.path().join("big.orc"), &file);
    assert!(
        refused(receive(&mut chunks, &mut receiver, usize::MAX), Code::Aborted)
            .contains("replaced")
    );
    let rest =
        StreamOrcFooterRequest { cursor: receiver.cursor().unwrap().encode().into(), ..big() };
    assert!(refused(client.stream(rest), Code::Aborted).contains("changed"));
    assert!(client.tail(big()).unwrap() == tail);
}

#[test]
fn appending_past_the_flushed_length_is_no_change_but_rewriting_is() {
    let (root, tail) = noisy_root(4);
    let (path, side) = (root.path().join("big.orc"), root.path().join("big.orc_flush_length"));
    let mut writer = fs::File::options().append(true).open(&path).unwrap();
    let length = writer.metadata().unwrap().len();
    fs::write(&side, length.to_be_bytes()).unwrap();
    let server = Server::start(&root, &[]);
    let (client, mut receiver) = (server.client(), Receiver::new());
    let mut chunks = client.stream(big()).unwrap();
    while !receiver.is_complete() {
        writer.write_all(b"more rows").unwrap();
        receive(&mut chunks, &mut receiver, 1).unwrap();
        client.schema_of("big.orc").unwrap();
    }
    assert!(payload(receiver) == tail);
    assert_eq!(server.metric("cache_misses_total"), 1.0);

    let (file, other_tail) = noisy_file(4, 2);
    fs::write(&path, file).unwrap();
    assert!(client.tail(big()).unwrap() == other_tail);
    fs::write(&side, (length + 1).to_be_bytes()).unwrap();
    assert!(refused(client.schema_of("big.orc"), Code::FailedPrecondition).contains("shorter"));
    fs::remove_file(&side).unwrap();
    fs::create_dir(&side).unwrap();
    assert!(refused(client.schema_of("big.orc"), Code::InvalidArgument).contains("side file"));
}

#[test]
fn commands_print_the_same_through_a_server() {
    let server = Server::start(data_folder(), &[]);
    for command in ["schema", "stripes", "stats", "dump"] {
        let local =
            orcmeta().current_dir(data_folder()).args([command, "codec_zlib.orc", "--json"]).json();
        let remote = orcmeta()
            .args([command, "codec_zlib.orc", "--json", "--server", &server.address.to_string()])
            .json();
        assert_eq!(remote, local, "{command}");
    }
    let missing = orcmeta().args(["schema", "absent.orc", "--server", &server.url()]).exits(1);
    assert!(
        missing.stderr.contains("absent.orc") && missing.stderr.contains("No such file"),
        "{missing:?}"
    );
    let folder = orcmeta().args(["stripes", ".", "--server", &server.url()]).exits(1);
    assert!(folder.stderr.contains("a directory; name a file"), "{folder:?}");
    orcmeta()
        .args(["schema", "a.orc", "--server-ca", "ca.pem", "--server", &server.url()])
        .exits(2);
    orcmeta().arg("schema").arg(data("decimals")).args(["--server", "ftp://127.0.0.1"]).exits(2);
}

/// Starts `orcmeta chunk` on `big.orc` through these replicas.
fn copy_through(replicas: &[&str], out: &std::path::Path) -> Process {
    let mut command = orcmeta();
    command.args(["chunk", "big.orc", "--server", &replicas.join(","), "--out"]).arg(out);
    Process(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap())
}

#[test]
fn the_command_moves_to_the_next_replica_by_itself() {
    let ((root, tail), out) = (noisy_root(12), tempfile::tempdir().unwrap());
    let (first, second) = (Server::start(&root, &[]), Server::start(&root, &[]));
    let (relay, chunks) = (Relay::new(first.address, 5_000_000), out.path().join("chunks"));
    let mut command = copy_through(&[&relay.url, &second.url()], &chunks);
    relay.cut_after(|| drop(first));
    assert!(command.0.wait().unwrap().success());
    // Five chunks of 900 KiB came through the relay.
    eventually(|| second.metric(SENT) > 0.0);
    assert!((7.3e6..7.5e6).contains(&second.metric(SENT)), "{}", second.metric(SENT));
    let (chunks, whole) = (fs::read_dir(chunks).unwrap(), out.path().join("tail"));
    orcmeta()
        .arg("assemble")
        .args(chunks.map(|entry| entry.unwrap().path()))
        .arg("--out")
        .arg(&whole)
        .exits(0);
    assert!(fs::read(whole).unwrap() == tail);
}

#[test]
fn the_command_fails_clearly_if_the_file_is_replaced_midway() {
    let ((root, _), out) = (noisy_root(12), tempfile::tempdir().unwrap());
    let server = Server::start(&root, &[]);
    let relay = Relay::new(server.address, 2_000_000);
    let mut command = copy_through(&[&relay.url, &server.url()], out.path());
    relay.cut_after(|| replace(&root.path().join("big.orc"), &noisy_file(12, 2).0));
    assert_eq!(command.0.wait().unwrap().code(), Some(1));
    assert!(std::io::read_to_string(command.0.stderr.take().unwrap()).unwrap().contains("changed"));
    assert_eq!(fs::read_dir(out.path()).unwrap().count(), 0);
}
