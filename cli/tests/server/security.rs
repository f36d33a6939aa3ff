//! Who may listen where, and who may call.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tempfile::TempDir;
use tonic::{Code, Request};

use crate::common::{Run, orcmeta};
use crate::harness::{Server, data_folder, refused, request};

fn serve(folder: &Path, arguments: &str) -> Command {
    let mut command = orcmeta();
    command
        .current_dir(folder)
        .args(["serve", "--root"])
        .arg(data_folder())
        .args(arguments.split_whitespace());
    command
}

#[test]
fn other_addresses_than_loopback_need_tls_and_a_credential() {
    // The files do not exist, so even a server that let these through could not start.
    for arguments in ["", "--token-file t", "--tls-cert c --tls-key k"] {
        for address in ["0.0.0.0:0", "[::]:0"] {
            let mut command = orcmeta();
            command
                .args(["serve", "--root", "absent", "--listen", address])
                .args(arguments.split_whitespace());
            assert!(command.exits(2).stderr.contains("needs TLS"));
        }
    }
    assert!(orcmeta().args(["serve", "--help"]).text().contains("127.0.0.1:50051"));
}

#[test]
fn all_but_health_checks_need_a_token() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("tokens"), "old-secret\r\n\nnew-secret\n").unwrap();
    let server = Server::of(&mut serve(folder.path(), "--token-file tokens --log-level trace"));
    let client = server.client();
    let with = |header: &str| {
        let mut request = Request::new(request!(GetOrcSchemaRequest { path: "decimals.orc" }));
        request.metadata_mut().insert("authorization", header.parse().unwrap());
        client.schema(request)
    };
    with("Bearer old-secret").unwrap();
    with("bearer new-secret").unwrap();
    for header in
        ["Bearer new-secre", "Bearer new-secrets", "Bearer ", "Basic new-secret", "new-secret"]
    {
        assert!(!refused(with(header), Code::Unauthenticated).contains("secre"));
    }
    refused(client.schema_of("decimals.orc"), Code::Unauthenticated);
    refused(
        client.stream(request!(StreamOrcFooterRequest { path: "decimals.orc" })),
        Code::Unauthenticated,
    );
    assert!(client.is_serving(""));
    let token = "Authorization: Bearer new-secret\r\n";
    assert!(server.http("GET /metrics", "").contains(" 401 "));
    assert!(server.http("GET /metrics", token).contains("orcmeta_calls_total"));
    assert!(
        server.http("POST /orcmeta.v1.OrcMetadataService/GetOrcSchema", token).contains(" 404 ")
    );

    let mut schema = orcmeta();
    schema.current_dir(&folder).args(["schema", "decimals.orc", "--server", &server.url()]);
    assert!(schema.exits(1).stderr.contains("bearer token"));
    schema.args(["--token-file", "tokens"]).exits(0);
    server.terminate();
    assert!(!format!("{:?}", server.finish()).contains("secre"));
}

#[test]
fn an_empty_token_file_does_not_open_the_server() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("tokens"), " \n").unwrap();
    let printed = serve(folder.path(), "--token-file tokens --listen 127.0.0.1:0").exits(1);
    assert!(printed.stderr.contains("no token"));
}

/// Two authorities, `ca` and `other`, and the keys and certificates that they have signed.
pub fn certificates() -> TempDir {
    let folder = TempDir::new().unwrap();
    let leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    for (name, signer) in
        [("ca", ""), ("other", ""), ("server", "ca"), ("client", "ca"), ("stranger", "other")]
    {
        let mut arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={name} \
             -keyout {name}.key -out {name}.pem"
        );
        if !signer.is_empty() {
            arguments += &format!(" -CA {signer}.pem -CAkey {signer}.key {leaf}");
        }
        Command::new("openssl").current_dir(&folder).args(arguments.split(' ')).exits(0);
    }
    folder
}

#[test]
#[ignore = "needs openssl: make test-service"]
fn metrics_are_served_over_tls_whichever_protocols_a_client_of_http_1_offers() {
    let folder = certificates();
    let server =
        Server::of(&mut serve(folder.path(), "--tls-cert server.pem --tls-key server.key"));
    #[allow(deprecated)]
    let provider = std::sync::Arc::new(rustls::crypto::ring::default_provider());
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(folder.path().join("ca.pem")).unwrap()).unwrap();
    let config = rustls::ClientConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap();
    let mut config = config.with_root_certificates(roots).with_no_client_auth();
    // It never begins its handshake, and keeps nobody waiting.
    let _silent = TcpStream::connect(server.address).unwrap();
    for offer in [vec![b"http/1.1".to_vec()], Vec::new()] {
        config.alpn_protocols = offer;
        let tls = rustls::ClientConnection::new(config.clone().into(), server.address.ip().into());
        let socket = TcpStream::connect(server.address).unwrap();
        let (mut tls, mut reply) = (rustls::StreamOwned::new(tls.unwrap(), socket), String::new());
        tls.write_all(b"GET /metrics HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n").unwrap();
        tls.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.1 200") && reply.contains("orcmeta_calls_total"));
    }
}

#[test]
#[ignore = "needs openssl: make test-service"]
fn tls_admits_only_clients_that_the_server_trusts() {
    let folder = certificates();
    let server = Server::of(&mut serve(
        folder.path(),
        "--tls-cert server.pem --tls-key server.key --client-ca ca.pem",
    ));
    let schema = |scheme: &str, arguments: &str, code| {
        let mut command = orcmeta();
        command.current_dir(&folder).args(["schema", "decimals.orc", "--server"]);
        command
            .arg(format!("{scheme}://{}", server.address))
            .args(arguments.split_whitespace())
            .exits(code)
    };
    let trusted =
        schema("https", "--server-ca ca.pem --client-cert client.pem --client-key client.key", 0);
    assert!(trusted.stdout.contains("decimal"));
    std::thread::scope(|scope| {
        scope.spawn(|| schema("https", "--server-ca ca.pem", 1));
        scope.spawn(|| {
            schema(
                "https",
                "--server-ca ca.pem --client-cert stranger.pem --client-key stranger.key",
                1,
            )
        });
        scope.spawn(|| schema("http", "", 1));
        let unknown = schema(
            "https",
            "--server-ca other.pem --client-cert client.pem --client-key client.key",
            1,
        );
        assert!(unknown.stderr.contains("certificate"), "{unknown:?}");
    });
}
