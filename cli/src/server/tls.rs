//! The server's TLS. tonic's own offers only HTTP/2, which would refuse most scrapers of
//! `/metrics`.

use std::error::Error;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

/// All three are in PEM. With `authorities`, a client needs a certificate from one of them.
pub fn acceptor(
    chain: &str,
    key: &str,
    authorities: Option<&str>,
) -> Result<TlsAcceptor, Box<dyn Error>> {
    let certificates =
        |pem: &str| CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>();
    #[allow(deprecated, reason = "it has no post-quantum key exchange, but builds in seconds")]
    let provider = Arc::new(ring::default_provider());
    let clients = match authorities {
        Some(pem) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(pem)?);
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build()?
        }
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients)
        .with_single_cert(certificates(chain)?, PrivateKeyDer::from_pem_slice(key.as_bytes())?)?;
    config.alpn_protocols = ["h2", "http/1.1", "http/1.0"].map(Vec::from).into();
    Ok(Arc::new(config).into())
}
