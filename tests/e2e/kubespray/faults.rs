//! What happens when a host, a task or the operator stops a run.

use std::fs;

use serde_json::json;
use yurt_testbed::{Process, Signal, eventually_eq, read, wait_until};

use super::site::SshHosts;

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn a_dead_host_blocks_a_run_until_it_is_removed_as_offline() {
    let site = SshHosts::start();
    site.describe(&["cpz", "dead"]);
    site.pretend("1.34.3", &["cpz", "dead"]);
    site.fails("remove-node dead --yes", "host dead does not answer");
    site.succeeds("remove-node dead --offline --yes");
    let (record, runs) = site.take_record();
    assert_eq!(runs, ["remove-node dead"]);
    assert_eq!(record[0]["removal"], json!([false, true]));
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn what_is_unsafe_is_refused_before_any_playbook_runs() {
    let site = SshHosts::start();
    site.describe(&["cpz", "cp2", "cp3"]);
    site.pretend("1.34.3", &["cpz", "cp2", "cp3"]);
    site.write("sick", "admin-cp3\n");
    site.fails("remove-node cp2 --yes", "removing cp2 would lose etcd quorum");
    site.write("checkout/ansible_version.yml", "minimal_ansible_version: 8.0.0\nmaximal_ansible_version: 9.0.0\n");
    site.fails("create", "needs ansible-core from 8.0.0");
    site.write("key", "not a key");
    site.fails("create", "is not a usable private key");
    assert!(!site.path("record").exists());
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn a_failure_names_its_host_and_task_and_a_changed_host_key_is_refused() {
    let site = SshHosts::start();
    site.describe(&["cpz"]);
    site.write("fail-cluster", "");
    let output = site.fails("create", "host cpz, task \"Obey the test\": non-zero return code");
    assert!(output.contains("the disk is full"), "{output}");

    let known = "state dir/shop/known_hosts";
    assert!(read(site.path(known)).contains("ssh-ed25519"));
    site.write(known, &format!("[127.0.0.1]:{} {}", site.port("cpz"), read(site.path("key.pub"))));
    site.fails("create", "Host key verification failed");
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn a_run_holds_the_lock_and_an_interrupt_ends_its_children() {
    let site = SshHosts::start();
    site.describe(&["cpz"]);
    site.write("hang", "");
    let run = Process::spawn(&mut site.command("create"), &site.path("run.log"));
    wait_until("the task to hang", || {
        run.assert_running();
        site.path("hanging").exists()
    });
    site.fails("reset --yes", "another run on this cluster");

    // Ansible, its workers and ssh all name a file in the state folder.
    let state = site.path("state dir").display().to_string();
    let children = || {
        let commands =
            fs::read_dir("/proc").unwrap().flatten().filter_map(|it| fs::read(it.path().join("cmdline")).ok());
        commands.filter(|command| String::from_utf8_lossy(command).contains(&state)).count()
    };
    assert!(children() >= 3);
    run.signal(Signal::INT);
    assert_eq!(run.wait_exit(), Some(1));
    assert!(run.log().contains("interrupted"), "{}", run.log());
    eventually_eq("the children to end", children, 0);
    fs::remove_file(site.path("hang")).unwrap();
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn a_failed_create_does_not_excuse_a_running_cluster_from_being_read() {
    let site = SshHosts::start();
    site.describe(&["cpz"]);
    site.pretend("1.34.3", &["cpz"]);
    site.write("fail-cluster", "");
    site.fails("create", "the disk is full");
    fs::remove_file(site.path("version")).unwrap();
    site.fails("create", "cannot be read");
}
