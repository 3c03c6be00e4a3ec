//! HTTP/1.1 to one address, over connections that are kept open.
//!
//! A site makes hundreds of small requests a second, and little else. hyper's pooled client gives each connection a task
//! of its own, and waking it costs more than the exchange does. Here the task that asks drives the connection.

use std::{
    io,
    pin::{Pin, pin},
    task::{Context, Waker},
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{HeaderValue, Method, Request, StatusCode, Uri, header, uri::Authority};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpStream;

/// A router on the way may have forgotten an older connection.
const MAX_IDLE: Duration = Duration::from_secs(90);
const MAX_HEAD: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub(super) enum ExchangeError {
    #[error("cannot be asked: {0}")]
    Request(#[from] http::Error),
    #[error("cannot be reached: {0}")]
    Connect(#[from] io::Error),
    #[error("gave no HTTP answer: {0}")]
    Head(#[from] hyper::Error),
    #[error("broke off its answer")]
    Body,
    #[error("answered with more than {} MiB", .0 >> 20)]
    TooLarge(usize),
}

pub(super) struct ConnectionPool {
    address: Authority,
    max_body: usize,
    /// With the time of their last use. A connection comes back only after a whole answer, so a request that is given
    /// up cannot leave its answer to the next.
    idle: Mutex<Vec<(Box<HttpConnection>, Instant)>>,
}

impl ConnectionPool {
    pub(super) fn new(address: Authority, max_body: usize) -> Self {
        Self { address, max_body, idle: Mutex::default() }
    }

    /// `path` is escaped already. `json` is the body, if it is not empty.
    pub(super) async fn exchange(
        &self,
        method: &Method,
        path: String,
        json: Bytes,
    ) -> Result<(StatusCode, Bytes), ExchangeError> {
        let (uri, mut kept) = (Uri::try_from(path).map_err(http::Error::from)?, self.take_idle());
        loop {
            // The server may close a kept connection just as it is used. Only a read is safe to send twice.
            let may_repeat = kept.is_some() && method == Method::GET;
            let mut connection = match kept.take() {
                Some(connection) => connection,
                None => Box::pin(HttpConnection::open(&self.address)).await?,
            };
            let mut request = Request::builder().method(method).uri(&uri).header(header::HOST, self.address.as_str());
            if !json.is_empty() {
                request = request.header(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
            }
            match connection.exchange(request.body(Full::new(json.clone()))?, self.max_body).await {
                Err(ExchangeError::Head(_)) if may_repeat => {}
                answer => return answer.inspect(|_| self.idle.lock().push((connection, Instant::now()))),
            }
        }
    }

    fn take_idle(&self) -> Option<Box<HttpConnection>> {
        let mut idle = self.idle.lock();
        std::iter::from_fn(|| idle.pop())
            .find_map(|(mut kept, used)| (used.elapsed() < MAX_IDLE && kept.is_usable()).then_some(kept))
    }
}

struct HttpConnection {
    sender: http1::SendRequest<Full<Bytes>>,
    /// `None` once the connection has ended.
    driver: Option<http1::Connection<TokioIo<TcpStream>, Full<Bytes>>>,
}

impl HttpConnection {
    async fn open(address: &Authority) -> Result<Box<Self>, ExchangeError> {
        let stream = TcpStream::connect(address.as_str()).await?;
        stream.set_nodelay(true)?;
        let (sender, driver) = http1::Builder::new().max_buf_size(MAX_HEAD).handshake(TokioIo::new(stream)).await?;
        Ok(Box::new(Self { sender, driver: Some(driver) }))
    }

    fn is_usable(&mut self) -> bool {
        self.drive(&mut Context::from_waker(Waker::noop()));
        self.driver.is_some() && self.sender.is_ready()
    }

    /// Does the reading and writing that is due. Dropping an ended driver fails the request that still waits for it.
    fn drive(&mut self, context: &mut Context<'_>) {
        self.driver.take_if(|driver| Pin::new(driver).poll(context).is_ready());
    }

    async fn exchange(
        &mut self,
        request: Request<Full<Bytes>>,
        max_body: usize,
    ) -> Result<(StatusCode, Bytes), ExchangeError> {
        let response = self.sender.send_request(request);
        let mut answer = pin!(async {
            let (head, body) = response.await?.into_parts();
            match Limited::new(body, max_body).collect().await {
                Ok(body) => Ok((head.status, body.to_bytes())),
                Err(error) if error.is::<LengthLimitError>() => Err(ExchangeError::TooLarge(max_body)),
                Err(_) => Err(ExchangeError::Body),
            }
        });
        std::future::poll_fn(|context| {
            self.drive(context);
            answer.as_mut().poll(context)
        })
        .await
    }
}

#[cfg(test)]
mod tests;
