use std::sync::Arc;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use super::*;

const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}";

/// Serves one connection after another. Each gives its answers, `piece` bytes at a time, and then closes.
async fn serve(connections: &[&[&str]], piece: usize) -> (ConnectionPool, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = ConnectionPool::new(listener.local_addr().unwrap().to_string().parse().unwrap(), 1 << 20);
    let script: Vec<Vec<String>> = connections.iter().map(|it| it.iter().map(ToString::to_string).collect()).collect();
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    tokio::spawn(async move {
        for answers in script {
            let mut stream = listener.accept().await.unwrap().0;
            stream.set_nodelay(true).unwrap();
            for answer in answers {
                let mut request = Vec::with_capacity(1024);
                stream.read_buf(&mut request).await.unwrap();
                seen.lock().push(String::from_utf8(request).unwrap());
                for piece in answer.as_bytes().chunks(piece) {
                    stream.write_all(piece).await.ok();
                    tokio::task::yield_now().await;
                }
            }
        }
    });
    (client, requests)
}

async fn send(client: &ConnectionPool, method: Method, json: &str) -> String {
    match client.exchange(&method, "/api/a".into(), json.to_owned().into()).await {
        Ok((status, body)) => format!("{} {}", status.as_u16(), str::from_utf8(&body).unwrap()),
        Err(failure) => failure.to_string(),
    }
}

#[tokio::test]
async fn every_framing_is_read_however_it_arrives_and_leaves_the_connection_usable() {
    let chunked =
        "HTTP/1.1 207 x\r\ntransfer-encoding: Chunked\r\n\r\n2;a=b\r\nab\r\nA\r\n0123\r\n6789\r\n0\r\nT: v\r\n\r\n";
    let (hinted, empty) = (format!("HTTP/1.1 103 x\r\n\r\n{OK}"), "HTTP/1.1 204 x\r\n\r\n");
    for piece in [1, 2, 7, 4096] {
        let (client, _) = serve(&[&[OK, chunked, &hinted, empty, "HTTP/1.0 404 x\r\n\r\ngone"], &[OK]], piece).await;
        for expected in ["200 {}", "207 ab0123\r\n6789", "200 {}", "204 ", "404 gone", "200 {}"] {
            assert_eq!(send(&client, Method::PUT, "1").await, expected, "in pieces of {piece}");
        }
    }
}

#[tokio::test]
async fn a_broken_or_endless_answer_fails() {
    let (head, chunked) = ("HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
    let chunk = format!("80000\r\n{}\r\n", " ".repeat(0x80000));
    for (answer, cause) in [
        ("SSH-2.0\r\n".to_owned(), "no HTTP answer"),
        (format!("{head}A: {}", "a".repeat(4 * MAX_HEAD)), "no HTTP answer"),
        (format!("{head}Content-Length: 3\r\n\r\n{{}}"), "broke off"),
        (format!("{chunked}2\r\n{{}}\r\n"), "broke off"),
        (format!("{chunked}{}", chunk.repeat(3)), "more than 1 MiB"),
        (format!("{head}\r\n{}", chunk.repeat(3)), "more than 1 MiB"),
    ] {
        let outcome = send(&serve(&[&[&answer]], 1 << 16).await.0, Method::GET, "").await;
        assert!(outcome.contains(cause), "{answer:.80}: {outcome:.80}");
    }
}

#[tokio::test]
async fn only_a_read_is_repeated_when_a_kept_connection_closes() {
    for (method, is_repeated) in [(Method::GET, true), (Method::PUT, false)] {
        let (client, requests) = serve(&[&[OK, ""], &[OK]], 4096).await;
        send(&client, Method::PATCH, "[1]").await;
        assert_eq!(send(&client, method, "").await == "200 {}", is_repeated);
        let (requests, host) = (requests.lock(), &client.address);
        assert_eq!(requests.len(), if is_repeated { 3 } else { 2 });
        let head = format!("PATCH /api/a HTTP/1.1\r\nhost: {host}\r\ncontent-type: application/json\r\n");
        assert_eq!(requests[0], head + "content-length: 3\r\n\r\n[1]");
    }
}

#[tokio::test]
async fn a_connection_that_was_closed_or_said_too_much_is_not_used_again() {
    let (surplus, next) = (OK.repeat(2), "HTTP/1.1 201 x\r\nContent-Length: 0\r\n\r\n");
    for first in [OK, &surplus] {
        let (client, _) = serve(&[&[first], &[next]], 4096).await;
        send(&client, Method::GET, "").await;
        tokio::time::sleep(Duration::from_millis(20)).await;
        assert_eq!(send(&client, Method::PUT, "1").await, "201 ");
    }
}
