//! A real Prometheus, which scrapes what a test publishes and logs each query.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::Command,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use yurt_testbed::{Process, eventually, free_port, http_get, read, scratch_dir, text, unique};

pub(super) struct Prometheus {
    server: Process,
    port: u16,
    page: Arc<Mutex<String>>,
    folder: TempDir,
}

impl Prometheus {
    pub(super) fn start() -> Self {
        let (folder, port, page) = (scratch_dir(), free_port(), Arc::new(Mutex::new(String::new())));
        let exporter = TcpListener::bind("127.0.0.1:0").unwrap();
        let config = json!({
            "global": {"scrape_interval": "500ms", "query_log_file": "queries.log"},
            "scrape_configs": [{"job_name": "tills", "static_configs": [{"targets": [exporter.local_addr().unwrap()]}]}],
        });
        fs::write(folder.path().join("prometheus.yml"), config.to_string()).unwrap();
        let served = page.clone();
        thread::spawn(move || {
            for mut stream in exporter.incoming().flatten() {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                let page = served.lock().unwrap().clone();
                write!(stream, "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n{page}").ok();
            }
        });
        let mut command = Command::new("prometheus");
        command.current_dir(&folder).args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        command.arg(format!("--web.listen-address=127.0.0.1:{port}"));
        Self { server: Process::spawn(&mut command, &folder.path().join("log")), port, page, folder }
    }

    pub(super) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Replaces every series, and returns once a query would see that.
    pub(super) fn publish(&self, series: &[String]) {
        let edition = unique("edition");
        *self.page.lock().unwrap() = format!("{}\npublished{{edition=\"{edition}\"}} 1\n", series.join("\n"));
        let ask = || {
            self.server.assert_running();
            http_get(self.port, "/api/v1/query?query=published").map(|(_, body)| body).unwrap_or_default()
        };
        eventually("the scrape", ask, |body| body.contains(&edition));
    }

    /// The queries so far that name this metric.
    pub(super) fn queries_of(&self, metric: &str) -> Vec<String> {
        let log = read(self.folder.path().join("queries.log"));
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.map(|entry| text(&entry["params"]["query"]).to_owned()).filter(|query| query.contains(metric)).collect()
    }
}
