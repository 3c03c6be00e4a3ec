//! HTTP/1.1 to one address, over connections that are kept open.
//!
//! A site makes hundreds of small requests a second, and little else. hyper's client passes each through a pool, two
//! channels and a task of its own, which costs several times what the exchange does. So this uses only its parser.

use std::{
    io::{self, ErrorKind},
    time::{Duration, Instant},
};

use http::{Method, StatusCode};
use httparse::Status;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

/// A router on the way may have forgotten an older connection.
const MAX_IDLE: Duration = Duration::from_secs(90);
const MAX_HEAD: usize = 64 << 10;
const MAX_HEADERS: usize = 64;
/// Holds a usual reading, and is small enough for the allocator's quickest path.
const READ_SIZE: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("cannot be reached: {0}")]
    Io(#[from] io::Error),
    #[error("answered with something that is not HTTP")]
    Garbled,
    #[error("answered with more than {} MiB", .0 >> 20)]
    TooLarge(usize),
}

pub(super) struct Connections {
    /// `host:port`.
    address: String,
    max_body: usize,
    /// With the time of their last use. A connection comes back only after a whole answer, so a request that is given
    /// up cannot leave its answer to the next.
    idle: Mutex<Vec<(TcpStream, Instant)>>,
}

impl Connections {
    pub(super) fn new(address: String, max_body: usize) -> Self {
        Self { address, max_body, idle: Mutex::default() }
    }

    /// `path` is in parts, and escaped already. `json` is the body, if it is not empty.
    pub(super) async fn exchange(
        &self,
        method: &Method,
        path: [&str; 2],
        json: &str,
    ) -> Result<(StatusCode, Vec<u8>), Failure> {
        let about_body = match json.len() {
            0 => String::new(),
            length => format!("Content-Type: application/json\r\nContent-Length: {length}\r\n"),
        };
        let ([base, rest], host) = (path, &self.address);
        let request =
            [method.as_str(), " ", base, rest, " HTTP/1.1\r\nHost: ", host, "\r\n", &about_body, "\r\n", json];
        let (request, mut kept) = (request.concat(), self.take_idle());
        loop {
            // The server may close a kept connection just as it is used. Only a read is safe to send twice.
            let may_repeat = kept.is_some() && method == Method::GET;
            let stream = match kept.take() {
                Some(stream) => stream,
                None => Box::pin(self.connect()).await?,
            };
            let mut exchange = Exchange { stream, received: Vec::new(), max_body: self.max_body, has_heard: false };
            match exchange.run(request.as_bytes()).await {
                Ok((head, body)) => {
                    if head.keeps_alive && exchange.received.is_empty() {
                        self.idle.lock().push((exchange.stream, Instant::now()));
                    }
                    return Ok((head.status, body));
                }
                Err(_) if may_repeat && !exchange.has_heard => {}
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn connect(&self) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(&self.address).await?;
        stream.set_nodelay(true).map(|()| stream)
    }

    fn take_idle(&self) -> Option<TcpStream> {
        let is_silent =
            |stream: &TcpStream| stream.try_read(&mut [0]).is_err_and(|it| it.kind() == ErrorKind::WouldBlock);
        let mut idle = self.idle.lock();
        let usable =
            std::iter::from_fn(|| idle.pop()).find(|(stream, used)| used.elapsed() < MAX_IDLE && is_silent(stream));
        usable.map(|(stream, _)| stream)
    }
}

/// `None` for bytes that are not HTTP. What is complete comes with its length.
type Parsed<T> = Option<Status<(usize, T)>>;

struct Head {
    status: StatusCode,
    framing: Framing,
    keeps_alive: bool,
}

/// How the end of a body is known.
#[derive(Clone, Copy, PartialEq)]
enum Framing {
    Length(usize),
    Chunks,
    Close,
}

struct Exchange {
    stream: TcpStream,
    /// What has arrived and is not yet parsed.
    received: Vec<u8>,
    max_body: usize,
    has_heard: bool,
}

impl Exchange {
    async fn run(&mut self, request: &[u8]) -> Result<(Head, Vec<u8>), Failure> {
        self.stream.write_all(request).await?;
        let mut head = self.next(parse_head).await?;
        while head.status.is_informational() {
            head = self.next(parse_head).await?;
        }
        let body = match head.framing {
            Framing::Length(length) => {
                self.receive_body(length, 0).await?;
                let rest = self.received.split_off(length);
                std::mem::replace(&mut self.received, rest)
            }
            Framing::Chunks => self.chunks().await?,
            Framing::Close => {
                while self.receive().await? {
                    self.check_size(self.received.len())?;
                }
                self.check_size(self.received.len())?;
                std::mem::take(&mut self.received)
            }
        };
        Ok((head, body))
    }

    async fn chunks(&mut self) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        loop {
            let size = self.next(|bytes| httparse::parse_chunk_size(bytes).ok()).await?;
            let size = usize::try_from(size).unwrap_or(usize::MAX);
            self.receive_body(size, body.len()).await?;
            body.extend_from_slice(&self.received[..size]);
            self.received.drain(..size);
            // An empty line ends each chunk. After the last one, trailers may come first.
            self.next(skip_headers).await?;
            if size == 0 {
                return Ok(body);
            }
        }
    }

    /// Receives until `parse` has enough, and consumes what it took.
    async fn next<T>(&mut self, parse: fn(&[u8]) -> Parsed<T>) -> Result<T, Failure> {
        loop {
            if !self.received.is_empty()
                && let Status::Complete((length, parsed)) = parse(&self.received).ok_or(Failure::Garbled)?
            {
                self.received.drain(..length);
                return Ok(parsed);
            }
            if self.received.len() > MAX_HEAD {
                return Err(Failure::Garbled);
            }
            self.receive_more().await?;
        }
    }

    /// Waits for `length` bytes of a body that had `earlier` bytes before them.
    async fn receive_body(&mut self, length: usize, earlier: usize) -> Result<(), Failure> {
        self.check_size(length.saturating_add(earlier))?;
        self.received.reserve_exact(length.saturating_sub(self.received.len()));
        while self.received.len() < length {
            self.receive_more().await?;
        }
        Ok(())
    }

    fn check_size(&self, size: usize) -> Result<(), Failure> {
        if size > self.max_body { Err(Failure::TooLarge(self.max_body)) } else { Ok(()) }
    }

    async fn receive_more(&mut self) -> io::Result<()> {
        let closed = || io::Error::new(ErrorKind::UnexpectedEof, "the connection closed before the answer was whole");
        self.receive().await?.then_some(()).ok_or_else(closed)
    }

    /// False once the server has closed the connection.
    async fn receive(&mut self) -> io::Result<bool> {
        if self.received.len() == self.received.capacity() {
            self.received.reserve(READ_SIZE);
        }
        let is_open = self.stream.read_buf(&mut self.received).await? > 0;
        self.has_heard |= is_open;
        Ok(is_open)
    }
}

fn parse_head(bytes: &[u8]) -> Parsed<Head> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let Status::Complete(length) = response.parse(bytes).ok()? else { return Some(Status::Partial) };
    let header = |name: &str| {
        let found = response.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| str::from_utf8(header.value).unwrap_or_default())
    };
    let status = StatusCode::from_u16(response.code?).ok()?;
    let framing = match (header("transfer-encoding"), header("content-length")) {
        _ if matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED) => Framing::Length(0),
        (Some(coding), _) => coding.eq_ignore_ascii_case("chunked").then_some(Framing::Chunks)?,
        (None, Some(length)) => Framing::Length(length.parse().ok()?),
        (None, None) => Framing::Close,
    };
    let closes = header("connection").is_some_and(|it| it.split(',').any(|it| it.trim().eq_ignore_ascii_case("close")));
    let keeps_alive = response.version == Some(1) && framing != Framing::Close && !closes;
    Some(Status::Complete((length, Head { status, framing, keeps_alive })))
}

fn skip_headers(bytes: &[u8]) -> Parsed<()> {
    Some(match httparse::parse_headers(bytes, &mut [httparse::EMPTY_HEADER; MAX_HEADERS]).ok()? {
        Status::Complete((length, _)) => Status::Complete((length, ())),
        Status::Partial => Status::Partial,
    })
}

#[cfg(test)]
mod tests;
