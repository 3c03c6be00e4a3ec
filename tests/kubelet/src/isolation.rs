//! Moves a test into namespaces of its own.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Write},
    os::unix::process::parent_id,
    process::{Command, Stdio},
    thread,
};

use yurt_testbed::{Cluster, ClusterSetup, programs};

use crate::{NODE_ADDRESS, NODE_NAME, RealNode};

const INSIDE: &str = "YURT_TEST_ISOLATED";

/// Proof that this process runs in the test's own namespaces.
pub struct Inside(());

impl Inside {
    /// A control plane that pods can reach. As under kubeadm, it calls webhooks at their Service's cluster IP.
    pub fn cluster(&self) -> ClusterSetup {
        let flags = [
            "--endpoint-reconciler-type=lease",
            "--enable-aggregator-routing=false",
            "--kubelet-preferred-address-types=InternalIP",
        ];
        let setup = Cluster::private().address(NODE_ADDRESS).api_server_flags(&flags);
        setup.controller_manager(&[]).scheduler().service_account_admission()
    }

    /// Starts containerd, the kubelet and kube-proxy, and waits until the node is Ready.
    pub fn node<'c>(&self, cluster: &'c Cluster) -> RealNode<'c> {
        RealNode::start(cluster)
    }
}

/// Runs `body` in new user, mount, network and PID namespaces, by starting the calling test again in them. It must be
/// all that the test does. Nothing that it starts outlives it.
pub fn isolated(body: impl FnOnce(&Inside)) {
    if env::var_os(INSIDE).is_some() && parent_id() == 1 {
        return body(&Inside(()));
    }
    // They may have to be downloaded, which cannot be done in there.
    programs::kubernetes(None).unwrap();
    let test = thread::current().name().expect("call this on the test's own thread").to_owned();
    let (output, sink) = io::pipe().unwrap();
    let mut child = Command::new("unshare")
        // The shell waits for its ids to be mapped; the next exec then gains the namespace's capabilities.
        // It is bash because dash drops variables such as CARGO_BIN_EXE_yurt-manager.
        .args(["--user", "bash", "-c", r#"echo && read -r _ && exec "$@""#, "-"])
        .args(["setpriv", "--pdeathsig=KILL", "unshare", "--fork", "--kill-child", "--mount-proc"])
        .args(["--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup"])
        .args(["bash", "-c", include_str!("config/furnish.sh"), "-"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", &test, "--include-ignored", "--nocapture"])
        .envs([(INSIDE, "1"), ("NODE_NAME", NODE_NAME), ("NODE_ADDRESS", NODE_ADDRESS)])
        .stdin(Stdio::piped())
        .stdout(sink.try_clone().unwrap())
        .stderr(sink)
        .spawn()
        .expect("cannot run unshare");

    let mut lines = BufReader::new(output).lines().map_while(Result::ok);
    assert_eq!(lines.next().as_deref(), Some(""), "cannot make a user namespace");
    for map in ["uid_map", "gid_map"] {
        fs::write(format!("/proc/{}/{map}", child.id()), "0 0 65536").expect("only root can map 65,536 ids");
    }
    child.stdin.take().unwrap().write_all(b"\n").unwrap();

    let mut passed = false;
    for line in lines {
        passed |= line.starts_with("test result: ok. 1 passed");
        println!("| {line}");
    }
    assert!(child.wait().unwrap().success() && passed, "{test} failed inside its namespaces");
}
