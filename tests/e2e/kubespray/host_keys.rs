//! A password goes only to a host whose key a person has vouched for.

use std::process::Command;

use yurt_testbed::read;

use super::site::{SshHosts, finish};

const UNKNOWN: &str = "is not known, or a jump host's on the way";

/// How often sshd was offered a password, and how often it let anyone in.
fn passwords_and_logins(site: &SshHosts) -> [usize; 2] {
    let log = read(site.path("sshd.log"));
    [" password for ", "Accepted "].map(|words| log.matches(words).count())
}

fn edit(site: &SshHosts, old: &str, new: &str) {
    let file = read(site.path("cluster.yaml"));
    assert!(file.contains(old), "{file}");
    site.write("cluster.yaml", &file.replace(old, new));
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn no_setting_and_no_key_of_first_use_lets_a_password_out_until_the_advice_is_followed() {
    let site = SshHosts::start();
    site.describe(&["cpz"]);
    // As a run without a password, or an earlier release, leaves it.
    site.write("state dir/shop/known_hosts", &site.known_host("cpz"));
    let careless =
        "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o NoHostAuthenticationForLocalhost=yes";
    edit(&site, "vars:\n", &format!("vars:\n  ansible_ssh_args: {careless}\n  ansible_host_key_checking: false\n"));
    assert!(finish(site.command("create").env("ANSIBLE_BECOME_PASS", "hunter2"), 1).contains(UNKNOWN));
    edit(&site, "vars:\n", "vars:\n  ansible_sudo_pass: hunter2\n");
    site.fails("create", UNKNOWN);
    edit(&site, "ansible_sudo_pass: hunter2", "ansible_ssh_executable: /usr/bin/ssh");
    edit(&site, "keyFile: key", "passwordEnv: WORKER_PASSWORD");
    site.fails("create", "ansible_ssh_executable is set");
    edit(&site, "  ansible_ssh_executable: /usr/bin/ssh\n", "");
    let refusal = site.fails("create", UNKNOWN);
    assert_eq!(passwords_and_logins(&site), [0, 0]);

    let commands = refusal.lines().filter(|line| line.starts_with("  ssh-key") || line.starts_with("  cat "));
    let shown = finish(Command::new("sh").arg("-ec").arg(commands.collect::<Vec<_>>().join("\n")), 0);
    let on_the_host = finish(Command::new("ssh-keygen").arg("-lf").arg(site.path("host_key.pub")), 0);
    assert!(shown.contains(on_the_host.split(' ').nth(1).unwrap()), "{shown}");
    site.succeeds("create");
    assert!(passwords_and_logins(&site)[0] > 0);
}

#[test]
#[ignore = "needs YURT_NAMESPACES, ansible-playbook, sshd, sshpass"]
fn a_jump_host_must_be_known_too_and_hashed_entries_count() {
    let site = SshHosts::start();
    let (jump, host) = (site.port("w2"), site.port("cpz"));
    let settings = "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nIdentityAgent none\nUser root\n";
    let key = site.path("key");
    site.write(
        "config",
        &format!("{settings}Host jump\nHostName 127.0.0.1\nPort {jump}\nIdentityFile {}\n", key.display()),
    );
    let inventory = format!(
        "[etcd]\ncpz ansible_host=127.0.0.1 ansible_port={host} ansible_user=root\n[kube_control_plane]\ncpz\n\
         [all:vars]\nansible_password=\"{{{{ lookup('env', 'WORKER_PASSWORD') }}}}\"\n"
    );
    site.write("hosts.ini", &inventory);
    site.write("cluster.yaml", &format!("name: shop\ninventory: hosts.ini\n{}  kube_version: v1.34.3\n", site.vars()));
    edit(&site, "-F none", &format!("-F {} -o ProxyJump=jump", site.path("config").display()));
    site.write(".ssh/known_hosts", &site.known_host("cpz"));
    site.fails("create", &format!("ssh-keyscan -t ed25519 -p {jump} 127.0.0.1 >"));
    assert_eq!(passwords_and_logins(&site), [0, 0]);

    site.write(".ssh/known_hosts", &(site.known_host("cpz") + &site.known_host("w2")));
    finish(Command::new("ssh-keygen").arg("-Hf").arg(site.path(".ssh/known_hosts")), 0);
    site.succeeds("create");
    assert_eq!(site.take_record().1, ["cluster cpz"]);
}
