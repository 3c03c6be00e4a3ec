//! PostgreSQL, which is the database of EdgeX 4.

use std::{
    path::Path,
    process::{Command, Output},
};

use yurt_testbed::{Process, needed, wait_until};

use super::LOOPBACK;

const DATABASE: &str = "edgex_db";

pub(super) fn start(folder: &Path, port: u16) -> Process {
    let data = folder.join("postgres");
    let made = program("initdb").args(["--username=postgres", "--auth=trust", "--no-sync"]).arg(&data).output();
    assert!(made.as_ref().is_ok_and(|made| made.status.success()), "{made:?}");
    let mut server = program("postgres");
    server.args([
        "-h",
        LOOPBACK,
        "-p",
        &port.to_string(),
        "-k",
        "",
        "--fsync=off",
        "--dynamic_shared_memory_type=mmap",
    ]);
    let server = Process::spawn(server.arg("-D").arg(data), &folder.join("postgres.out"));
    wait_until("PostgreSQL", || {
        server.assert_running();
        run(port, "postgres", &format!("CREATE DATABASE {DATABASE}")).status.success()
    });
    server
}

pub(super) fn wipe(port: u16) {
    let tables = ["device", "device_service", "device_profile"].map(|table| format!("core_metadata.{table}"));
    let output = run(port, DATABASE, &format!("TRUNCATE {}", tables.join(", ")));
    assert!(output.status.success(), "{output:?}");
}

fn run(port: u16, database: &str, statement: &str) -> Output {
    let options = ["-X", "-h", LOOPBACK, "-p", &port.to_string(), "-U", "postgres", "-d", database, "-c", statement];
    program("psql").args(options).output().expect("cannot run psql")
}

/// In a user namespace, because PostgreSQL does not run as root.
fn program(name: &str) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--map-user=1", "--map-group=1", "--ipc"]).arg(needed("YURT_UPSTREAM_EDGEX_POSTGRES").join(name));
    command.env("LC_ALL", "C.UTF-8");
    command
}
