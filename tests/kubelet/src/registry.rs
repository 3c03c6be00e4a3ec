//! An image registry on the loopback address of the test's own network.

use std::{fs, net::TcpStream, process::Command};

use yurt_testbed::{Cluster, Process, wait_until};

use crate::{Image, run};

/// containerd speaks plain HTTP to a loopback address.
const ADDRESS: &str = "127.0.0.1:5000";

pub struct Registry(Process);

impl Registry {
    pub(crate) fn start(cluster: &Cluster) -> Self {
        let config = cluster.folder().join("registry.yaml");
        let storage = "{filesystem: {rootdirectory: /var/lib/registry}}";
        fs::write(&config, format!("version: 0.1\nstorage: {storage}\nhttp: {{addr: '{ADDRESS}'}}\n")).unwrap();
        let mut command = Command::new("docker-registry");
        let process = Process::spawn(command.arg("serve").arg(config), &cluster.folder().join("registry.log"));
        wait_until("the registry to listen", || {
            process.assert_running();
            TcpStream::connect(ADDRESS).is_ok()
        });
        Self(process)
    }

    /// The whole name of an image there, such as `till:1`, whether or not it has been pushed.
    pub fn name_of(&self, image: &str) -> String {
        format!("{ADDRESS}/{image}")
    }

    /// Pushes with the node's containerd, and leaves nothing of the image there.
    pub fn push(&self, name: &str, image: Image) {
        let name = self.name_of(name);
        let images = |arguments: &[&str]| run(Command::new("ctr").args(["-n", "push", "images"]).args(arguments));
        images(&["import", "--no-unpack", image.archive(&name).to_str().unwrap()]);
        images(&["push", "--plain-http", &name]);
        images(&["remove", "--sync", &name]);
    }

    /// How many layers and configurations have been downloaded from a repository.
    pub fn downloads(&self, repository: &str) -> usize {
        self.0.log().matches(&format!("\"GET /v2/{repository}/blobs/sha256:")).count()
    }
}
