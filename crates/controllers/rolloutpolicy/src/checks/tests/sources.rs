//! The bounds on a query, against small servers on loopback.

use std::{fs, sync::Arc, time::Duration};

use futures_util::future::join_all;
use jiff::Timestamp;
use parking_lot::Mutex;
use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpListener,
};
use tokio_rustls::TlsAcceptor;
use yurt_api::{Key, yurtappset};

use super::{check_with, flags_of, parsed};
use crate::checks::{
    problem::Problem,
    reader::{DueCheck, DueReadings, MetricReader},
    source::{MAX_REPLY, MetricSource, QUERIES_AT_ONCE},
};

const ONE: &str = r#"{"status": "success", "data": {"resultType": "scalar", "result": [1, "1"]}}"#;

/// Gives every request the same bytes, and then keeps the connection open.
struct TestServer {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl TestServer {
    async fn start(answer: String, tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let server = Self { url, requests: Arc::default() };
        let requests = server.requests.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (answer, tls, requests) = (answer.clone(), tls.clone(), requests.clone());
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => serve(tls.accept(stream).await?, &answer, &requests).await,
                        None => serve(stream, &answer, &requests).await,
                    }
                });
            }
        });
        server
    }

    fn source(&self, more: &[&str]) -> MetricSource {
        let flag = format!("--metric-source=main={}", self.url);
        flags_of(&[&[flag.as_str()], more].concat()).sources().unwrap().remove("main").unwrap()
    }

    fn count(&self) -> usize {
        self.requests.lock().len()
    }
}

async fn serve(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    answer: &str,
    requests: &Mutex<Vec<String>>,
) -> std::io::Result<u8> {
    let mut request = String::new();
    while !request.ends_with("&timeout=") {
        request.push(stream.read_u8().await?.into());
    }
    requests.lock().push(request);
    stream.write_all(answer.as_bytes()).await?;
    stream.flush().await?;
    loop {
        stream.read_u8().await?;
    }
}

fn http(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

async fn problem_of(source: &MetricSource) -> Option<Problem> {
    source.query("up", None).await.err().map(|error| error.problem)
}

#[tokio::test]
async fn a_query_is_posted_below_the_sources_path() {
    for path in ["/thanos", "/thanos/", "/thanos/api/v1/query"] {
        let mut server = TestServer::start(http("200 OK", ONE), None).await;
        server.url.push_str(path);
        assert_eq!(server.source(&[]).query("a+b&c", None).await.unwrap().len(), 1);
        let request = server.requests.lock().remove(0);
        assert!(request.starts_with("POST /thanos/api/v1/query HTTP/1.1\r\n"), "{request}");
        assert!(request.contains("\r\n\r\nquery=a%2Bb%26c&") && !request.contains("authorization"), "{request}");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_only_a_200_is_believed() {
    let elsewhere = TestServer::start(http("200 OK", ONE), None).await;
    let moved = |code| format!("{code} Moved\r\nlocation: {}/api/v1/query", elsewhere.url);
    for (status, problem) in [
        (moved(302), Problem::Redirect),
        (moved(307), Problem::Redirect),
        ("401 No".into(), Problem::Unauthorized),
        ("404 No".into(), Problem::Garbled),
        ("503 No\r\nretry-after: 0".into(), Problem::SourceError),
    ] {
        let server = TestServer::start(http(&status, ONE), None).await;
        assert_eq!((problem_of(&server.source(&[])).await, server.count()), (Some(problem), 1), "{status}");
    }
    assert_eq!(elsewhere.count(), 0);
}

#[tokio::test]
async fn a_reply_is_cut_off_at_the_size_limit_even_if_it_names_no_length() {
    let full = ONE.to_owned() + &" ".repeat(MAX_REPLY - ONE.len());
    let server = TestServer::start(http("200 OK", &full), None).await;
    assert_eq!(problem_of(&server.source(&[])).await, None);
    let server = TestServer::start(format!("HTTP/1.1 200 OK\r\n\r\n{full} "), None).await;
    assert_eq!(problem_of(&server.source(&[])).await, Some(Problem::TooLarge));
}

#[tokio::test]
async fn a_source_that_stalls_before_or_within_its_reply_is_given_up() {
    for answer in ["", "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{"] {
        let mut source = TestServer::start(answer.into(), None).await.source(&[]);
        source.timeout = Duration::from_millis(200);
        assert_eq!(problem_of(&source).await, Some(Problem::Timeout));
    }
    let server = TestServer::start("this is not HTTP\r\n\r\n".into(), None).await;
    assert_eq!(problem_of(&server.source(&[])).await, Some(Problem::Unreachable));
}

#[tokio::test]
async fn only_so_many_queries_run_at_once_and_the_rest_wait_for_a_bounded_time() {
    let server = TestServer::start(String::new(), None).await;
    let source = server.source(&[]);
    let queries = join_all((0..4 * QUERIES_AT_ONCE).map(|_| problem_of(&source)));
    let clock = async {
        while server.count() < QUERIES_AT_ONCE {
            tokio::task::yield_now().await;
        }
        let other = TestServer::start(http("200 OK", ONE), None).await;
        assert_eq!(problem_of(&other.source(&[])).await, None, "another source is not held up");
        assert_eq!(server.count(), QUERIES_AT_ONCE);
        tokio::time::pause();
    };
    let (problems, ()) = tokio::join!(queries, clock);
    assert_eq!([problems[0], problems[problems.len() - 1]], [Some(Problem::Timeout), Some(Problem::Busy)]);
}

/// A server's TLS for `host`, and the authority that signed it.
fn certified(host: &str) -> (TlsAcceptor, String) {
    let mut params = rcgen::CertificateParams::default();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
    let authority = rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let leaf = rcgen::CertificateParams::new([host.to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that kube uses")]
    let builder = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![leaf.into()], key)
        .unwrap();
    (Arc::new(config).into(), authority.pem())
}

#[tokio::test]
async fn the_token_goes_only_to_a_server_that_the_ca_file_vouches_for_and_both_files_may_rotate() {
    let folder = tempfile::tempdir().unwrap();
    let (ca, token) = (folder.path().join("ca.crt"), folder.path().join("token"));
    let flags = [
        format!("--metric-source-ca-file=main={}", ca.display()),
        format!("--metric-source-token-file=main={}", token.display()),
    ];
    let ((tls, authority), (misnamed_tls, other_authority)) = (certified("127.0.0.1"), certified("other.test"));
    let server = TestServer::start(http("200 OK", ONE), Some(tls)).await;
    let misnamed = TestServer::start(http("200 OK", ONE), Some(misnamed_tls)).await;
    let source = server.source(&[&flags[0], &flags[1]]);

    assert_eq!(problem_of(&source).await, Some(Problem::Token));
    fs::write(&token, "two\nlines").unwrap();
    assert_eq!(problem_of(&source).await, Some(Problem::Token));
    fs::write(&token, "first\r\n").unwrap();
    assert_eq!(problem_of(&source).await, Some(Problem::Authorities));
    fs::write(&ca, "").unwrap();
    assert_eq!(problem_of(&source).await, Some(Problem::Authorities));
    fs::write(&ca, &other_authority).unwrap();
    for untrusted in [&source, &server.source(&[&flags[1]]), &misnamed.source(&[&flags[0], &flags[1]])] {
        assert_eq!(problem_of(untrusted).await, Some(Problem::Untrusted));
    }
    assert_eq!(server.count() + misnamed.count(), 0);

    fs::write(&ca, (other_authority + &authority).replace('\n', "\r\n")).unwrap();
    for secret in ["first", "second"] {
        assert_eq!(problem_of(&source).await, None);
        assert!(server.requests.lock().remove(0).contains(&format!("authorization: Bearer {secret}\r\n")));
        fs::write(&token, "second").unwrap();
    }
}

#[tokio::test]
async fn a_token_that_the_source_quotes_is_kept_out_of_the_log() {
    let token = tempfile::NamedTempFile::new().unwrap();
    fs::write(&token, "hunter2").unwrap();
    let refusal = http("403 Forbidden", r#"{"status": "error", "error": "hunter2 has expired"}"#);
    let flag = format!("--metric-source-token-file=main={}", token.path().display());
    let error = TestServer::start(refusal, None).await.source(&[&flag]).query("up", None).await.unwrap_err();
    assert_eq!(error.detail, "HTTP 403 Forbidden (hidden) has expired");
}

#[tokio::test]
async fn a_reading_that_could_not_be_stored_is_not_taken_again() {
    let server = TestServer::start(http("200 OK", ONE), None).await;
    let reader = MetricReader::new([("main".into(), server.source(&[]))].into());
    let at = |second| Timestamp::from_second(second).unwrap();
    let take = async |now, stored: Option<i64>| {
        let (check, pools) = (parsed(&check_with(&json!({"poolLabel": ""}))), vec!["a".into()]);
        let checks = vec![DueCheck { check, pools, stored_at: stored.map(at), stored_problem: String::new() }];
        let due = DueReadings { kind: yurtappset::KIND, workload: Key::new("shop", "web"), now: at(now), checks };
        let reading = reader.take(due).await.into_values().next().unwrap();
        (reading.at.as_second(), server.count())
    };
    assert_eq!([take(0, None).await, take(1, None).await], [(0, 1), (0, 1)]);
    assert_eq!([take(10, Some(0)).await, take(11, Some(0)).await], [(10, 2), (10, 2)]);
    assert_eq!(take(70, Some(0)).await, (70, 3));
}
