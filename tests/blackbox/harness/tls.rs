//! A TLS front for a stand-in, with a certificate from an authority made for the test.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::StandIn;

impl StandIn {
    /// The stand-in's address over TLS, by the name `localhost`, and the authority's certificate in PEM.
    pub fn behind_tls(&self) -> (String, String) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "test authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let names = ["localhost".into(), "127.0.0.1".into()];
        let mut terms = CertificateParams::new(names).unwrap();
        // A Mac refuses a server's certificate that lacks its purpose, or that lasts much more than a year.
        terms.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        terms.not_before = (SystemTime::now() - Duration::from_hours(24)).into();
        terms.not_after = (SystemTime::now() + Duration::from_hours(24)).into();
        let certificate = terms.signed_by(&key, &authority).unwrap();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, which a test does not need")]
        let builder = ServerConfig::builder();
        let config = Arc::new(builder.with_no_client_auth().with_single_cert(vec![certificate.into()], key).unwrap());

        let (front, back) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.url().replace("http://", ""));
        let url = format!("https://localhost:{}", front.local_addr().unwrap().port());
        std::thread::spawn(move || {
            for stream in front.incoming().flatten() {
                // A client that distrusts the certificate hangs up, which is no fault of the stand-in's.
                let _ = relay(StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), stream), &back);
            }
        });
        (url, authority.pem())
    }
}

fn relay(mut tls: StreamOwned<ServerConnection, TcpStream>, back: &str) -> io::Result<()> {
    let request = super::stand_in::read_request(&mut tls).ok_or(io::ErrorKind::UnexpectedEof)?;
    let headers: String = request.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut back = TcpStream::connect(back)?;
    write!(back, "{} {} HTTP/1.1\r\n{headers}\r\n{}", request.method, request.path, request.body)?;
    io::copy(&mut back, &mut tls)?;
    tls.flush()
}
