//! Kubeconfigs that kubectl takes.

use std::{net::TcpStream, path::Path, process::Command};

use serde_json::{Value, json};
use x509_parser::pem::parse_x509_pem;
use yurt_testbed::{Cluster, Process, free_port, read, scratch_dir, text, wait_until};

use super::{admin, kubeconfig, program, put, relays, server};

/// The complaint of a command, unless it reached the server and was let in.
fn connect(environment: &[(&str, &str)]) -> Result<(), String> {
    let output = program(&["status", "pool/absent"]).envs(environment.iter().copied()).output().unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    if complaint.contains("there is no NodePool absent") { Ok(()) } else { Err(complaint) }
}

fn connect_with(cluster: &Value, user: &Value, environment: &[(&str, &str)]) -> Result<(), String> {
    let folder = scratch_dir();
    let file = put(folder.path(), "config", &kubeconfig(cluster, user));
    connect(&[&[("KUBECONFIG", file.to_str().unwrap())], environment].concat())
}

#[test]
fn the_list_in_kubeconfig_may_name_missing_and_blank_files() {
    let (cluster, folder) = (Cluster::shared(), scratch_dir());
    let blank = put(folder.path(), "blank", "apiVersion: v1\nkind: Config\nclusters: null\ncurrent-context: \"\"\n");
    let missing = folder.path().join("missing");
    let list = format!("{}::{}:{}", missing.display(), blank.display(), cluster.kubeconfig().display());
    assert_eq!(connect(&[("KUBECONFIG", &list)]), Ok(()));
    let complaint = connect(&[("KUBECONFIG", missing.to_str().unwrap())]).unwrap_err();
    assert!(complaint.contains("no file in $KUBECONFIG exists"), "{complaint}");

    let broken = put(folder.path(), "broken", "users:\n- name: a\n  user: {token: secret}\n user: [\n");
    let complaint = connect(&[("KUBECONFIG", broken.to_str().unwrap())]).unwrap_err();
    assert!(complaint.contains("line 4") && !complaint.contains("secret"), "{complaint}");
}

#[test]
fn fields_may_be_empty_and_a_token_may_end_its_line() {
    let (cluster, folder) = (Cluster::shared(), scratch_dir());
    let mut entry = server(&cluster);
    entry["server"] = cluster.url().trim_start_matches("https://").into();
    (entry["certificate-authority-data"], entry["tls-server-name"]) = ("".into(), "".into());
    let file = put(folder.path(), "token", &format!("{}\n", text(&admin(&cluster)["token"])));
    let user = json!({"token": "old", "tokenFile": file, "client-certificate": "", "username": "", "password": ""});
    assert_eq!(connect_with(&entry, &user, &[]), Ok(()));
}

#[test]
fn proxies_are_used_when_kubectl_uses_them() {
    let cluster = Cluster::shared();
    let (user, dead) = (admin(&cluster), format!("http://127.0.0.1:{}", free_port()));
    assert_eq!(connect_with(&server(&cluster), &user, &[("HTTPS_PROXY", &dead)]), Ok(()));

    // Only the proxies know this name.
    let mut remote = server(&cluster);
    (remote["server"], remote["tls-server-name"]) = ("https://api.test".into(), "localhost".into());
    let http = format!("http://me:secret@{}", relays::http_proxy(&cluster));
    assert_eq!(connect_with(&remote, &user, &[("HTTPS_PROXY", &http), ("NO_PROXY", "other.test,")]), Ok(()));
    let complaint = connect_with(&remote, &user, &[("HTTPS_PROXY", &http.replace("secret", "wrong"))]).unwrap_err();
    assert!(complaint.contains("through the proxy http://127.0.0.1:") && !complaint.contains("wrong"), "{complaint}");
    for proxy in [http, format!("socks5://me:secret@{}", relays::socks_proxy(&cluster))] {
        remote["proxy-url"] = proxy.into();
        assert_eq!(connect_with(&remote, &user, &[("HTTPS_PROXY", &dead)]), Ok(()));
    }
}

#[test]
fn the_servers_own_certificate_may_be_the_authority() {
    let cluster = Cluster::shared();
    let entry = json!({"server": cluster.url(), "certificate-authority": cluster.folder().join("server.crt")});
    assert_eq!(connect_with(&entry, &admin(&cluster), &[]), Ok(()));
}

fn openssl(folder: &Path, arguments: &str) {
    let output = Command::new("openssl").current_dir(folder).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
}

/// An administrator with a version 1 certificate, for a key that the OpenSSL command `make_key` prints.
fn version_1_user(cluster: &Cluster, folder: &Path, make_key: &str) -> Value {
    put(folder, "ca.crt", cluster.ca());
    put(folder, "ca.key", &read(cluster.folder().join("ca.key")));
    openssl(folder, &format!("{make_key} -out key"));
    // Since OpenSSL 3.2, version 1 must be asked for.
    let help = Command::new("openssl").args(["req", "-help"]).output().unwrap();
    let request = "req -new -key key -subj /O=system:masters/CN=old";
    if String::from_utf8_lossy(&[help.stdout, help.stderr].concat()).contains("-x509v1") {
        openssl(folder, &format!("{request} -x509v1 -config /dev/null -CA ca.crt -CAkey ca.key -out crt"));
    } else {
        openssl(folder, &format!("{request} -out csr"));
        openssl(folder, "x509 -req -in csr -CA ca.crt -CAkey ca.key -CAcreateserial -out crt");
    }
    let (_, pem) = parse_x509_pem(read(folder.join("crt")).as_bytes()).unwrap();
    assert_eq!(pem.parse_x509().unwrap().version(), x509_parser::x509::X509Version::V1);
    json!({"client-certificate": folder.join("crt"), "client-key": folder.join("key")})
}

#[test]
#[ignore = "needs openssl"]
fn certificates_from_openssl_work_or_the_complaint_names_the_cure() {
    let (cluster, folder) = (Cluster::shared(), scratch_dir());
    let user = |make_key| version_1_user(&cluster, folder.path(), make_key);
    for make_key in ["genrsa", "ecparam -genkey -name prime256v1", "ecparam -genkey -name secp384r1"] {
        assert_eq!(connect_with(&server(&cluster), &user(make_key), &[]), Ok(()), "{make_key}");
    }
    let p521 = user("ecparam -genkey -name secp521r1");
    let complaint = connect_with(&server(&cluster), &p521, &[]).unwrap_err();
    let expected = "the client key is ECDSA P-521, which is not supported; use a token, or a certificate whose key is";
    assert!(complaint.contains(expected), "{complaint}");

    openssl(folder.path(), "ecparam -genkey -name prime256v1 -out key");
    let complaint = connect_with(&server(&cluster), &p521, &[]).unwrap_err();
    assert!(complaint.contains("the client key does not belong to the client certificate"), "{complaint}");
}

#[test]
#[ignore = "needs openssl"]
fn a_server_or_an_authority_with_a_p521_key_is_refused_with_the_cure() {
    for (authority, own) in [("P-521", "P-256"), ("P-256", "P-521")] {
        let (folder, address) = (scratch_dir(), format!("127.0.0.1:{}", free_port()));
        let folder = folder.path();
        let request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve";
        openssl(folder, &format!("{request}:{authority} -subj /CN=ca -keyout ca.key -out ca.crt"));
        let leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 -CA ca.crt -CAkey ca.key";
        openssl(folder, &format!("{request}:{own} -subj /CN=server {leaf} -keyout key -out crt"));
        let mut serve = Command::new("openssl");
        serve.current_dir(folder).args(["s_server", "-www", "-cert", "crt", "-key", "key", "-accept", &address]);
        let _server = Process::spawn(&mut serve, &folder.join("log"));
        wait_until("the server to listen", || TcpStream::connect(&address).is_ok());
        let entry = json!({"server": address, "certificate-authority": folder.join("ca.crt")});
        let complaint = connect_with(&entry, &json!({}), &[]).unwrap_err();
        assert!(complaint.contains("the server or its authority may use ECDSA P-521"), "{complaint}");
    }
}
