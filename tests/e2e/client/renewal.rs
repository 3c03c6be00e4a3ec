//! Credentials that expire, are refused, or are rotated.

use std::{fs, path::Path, time::Duration};

use serde_json::{Value, json};
use tempfile::TempDir;
use yurt_api::Kind;
use yurt_runtime::client::{ApiClient, ApiError};
use yurt_testbed::{Cluster, eventually, free_port, read, scratch_dir, text, wait_until};

use super::{admin, certificate, kubeconfig, put, server};

const REVIEW: &Kind = &Kind::cluster("authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews");
const PAST: i32 = 2001;
const FUTURE: i32 = 4000;

/// A client with the kubeconfig `config` in `folder`.
async fn connect(cluster: &Cluster, folder: &Path, user: &Value) -> ApiClient {
    ApiClient::connect(Some(&put(folder, "config", &kubeconfig(&server(cluster), user))), None).await.unwrap()
}

/// Whom the server takes the client for.
async fn whoami(api: &ApiClient) -> Result<String, ApiError> {
    Ok(text(&api.dry_run(REVIEW, json!({})).await?["status"]["userInfo"]["username"]).into())
}

/// Moves the client's clock on.
async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

/// An exec plugin that prints what the test has issued.
struct Plugin(TempDir);

impl Plugin {
    fn issue(&self, status: &Value) {
        let credential =
            json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
        put(self.0.path(), "issued", &credential);
    }

    async fn connect(&self, cluster: &Cluster) -> ApiClient {
        let exec = json!({
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": "sh",
            "args": ["-c", r#"cd "$FOLDER" && echo "$KUBERNETES_EXEC_INFO" >>runs && cat issued 2>/dev/null"#],
            "env": [{"name": "FOLDER", "value": self.0.path()}],
            "interactiveMode": "Never",
            "provideClusterInfo": true,
        });
        connect(cluster, self.0.path(), &json!({"exec": exec})).await
    }

    /// What each run was told.
    fn runs(&self) -> Vec<Value> {
        read(self.0.path().join("runs")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[test]
fn a_plugin_runs_again_at_expiry_and_after_a_refusal() {
    let (cluster, plugin) = (Cluster::shared(), Plugin(scratch_dir()));
    let issue = |user, last_year, expiry: Option<i32>| {
        let (chain, key) = certificate(&cluster, user, last_year);
        let expiry = expiry.map(|year| format!("{year}-01-01T00:00:00Z"));
        plugin.issue(&json!({"clientCertificateData": chain, "clientKeyData": key, "expirationTimestamp": expiry}));
    };
    block_on(async {
        // The server would still take the first certificate, over the connection that is open.
        issue("first", FUTURE, Some(PAST));
        let api = plugin.connect(&cluster).await;
        assert_eq!(whoami(&api).await.unwrap(), "first");
        assert_eq!(plugin.runs()[0]["spec"]["cluster"]["server"], cluster.url());

        fs::remove_file(plugin.0.path().join("issued")).unwrap();
        skip(1).await;
        let message = whoami(&api).await.unwrap_err().message;
        assert!(message.starts_with("cannot renew the credentials: the exec plugin sh"), "{message}");
        skip(10).await;
        assert!(whoami(&api).await.is_err() && api.cannot_authenticate());

        issue("second", FUTURE, Some(FUTURE));
        skip(1).await;
        assert_eq!((whoami(&api).await.unwrap().as_str(), api.cannot_authenticate()), ("second", false));
        let runs = plugin.runs().len();
        skip(3600).await;
        assert_eq!((whoami(&api).await.unwrap().as_str(), plugin.runs().len()), ("second", runs));

        // Neither tells its expiry. Requests that are refused together share one run.
        issue("expired", PAST, None);
        let by_certificate = plugin.connect(&cluster).await;
        plugin.issue(&json!({"token": "revoked"}));
        let by_token = plugin.connect(&cluster).await;
        plugin.issue(&admin(&cluster));
        for api in [by_certificate, by_token] {
            let runs = plugin.runs().len();
            let (a, b, c) = tokio::try_join!(whoami(&api), whoami(&api), whoami(&api)).unwrap();
            assert_eq!([a, b, c], ["admin"; 3]);
            assert_eq!(plugin.runs().len(), runs + 1);
        }
    });
}

#[test]
fn rotated_files_are_read_after_a_refusal_and_each_minute() {
    let (cluster, folder) = (Cluster::shared(), scratch_dir());
    let folder = folder.path();
    let rotate = |user, last_year| {
        let (chain, key) = certificate(&cluster, user, last_year);
        json!({"client-certificate": put(folder, "crt", &chain), "client-key": put(folder, "key", &key)})
    };
    block_on(async {
        let api = connect(&cluster, folder, &json!({"tokenFile": put(folder, "token", "revoked")})).await;
        put(folder, "token", text(&admin(&cluster)["token"]));
        assert_eq!(whoami(&api).await.unwrap(), "admin");

        let api = connect(&cluster, folder, &rotate("expired", PAST)).await;
        rotate("first", FUTURE);
        assert_eq!(whoami(&api).await.unwrap(), "first");
        rotate("second", FUTURE);
        skip(60).await;
        assert_eq!(whoami(&api).await.unwrap(), "second");

        // Half of a rotation changes nothing.
        put(folder, "crt", &certificate(&cluster, "keyless", FUTURE).0);
        skip(60).await;
        assert_eq!(whoami(&api).await.unwrap(), "second");

        // Nor does a kubeconfig that has moved on to another server, or another context.
        rotate("third", FUTURE);
        let mut elsewhere = server(&cluster);
        elsewhere["server"] = format!("https://127.0.0.1:{}", free_port()).into();
        put(folder, "config", &kubeconfig(&elsewhere, &admin(&cluster)));
        skip(60).await;
        assert_eq!(whoami(&api).await.unwrap(), "third");
        let mut switched = kubeconfig(&server(&cluster), &admin(&cluster));
        switched["current-context"] = "other".into();
        put(folder, "config", &switched);
        skip(60).await;
        assert_eq!(whoami(&api).await.unwrap(), "admin");
    });
}

/// A cluster is started and dropped outside of it.
fn block_on(test: impl Future<Output = ()>) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test);
}

#[test]
fn a_manager_that_cannot_authenticate_says_so_and_recovers_without_a_restart() {
    let (cluster, manager) = Cluster::private().start_with_manager(|manager| manager.controllers("nodepool"));
    let failing = || manager.metric("yurt_manager_authentication_failing", &[]) > 0.0;
    manager.wait_leading();
    assert!(!failing());

    // The old token dies with its account.
    let accounts = cluster.api("v1", "serviceaccounts").within("kube-system");
    accounts.delete("yurt-manager");
    accounts.create(json!({"metadata": {"name": "yurt-manager"}}));
    let (_, why) = eventually("the manager to be unready", || manager.probe("/readyz"), |(code, _)| *code == 503);
    assert!(why.contains("cannot authenticate"), "{why}");
    assert_eq!((manager.probe("/healthz").0, failing()), (503, true));
    assert!(manager.log().contains("cannot authenticate: the API server refuses the credentials"));

    let arguments = read(format!("/proc/{}/cmdline", manager.id()));
    let file = arguments.split('\0').skip_while(|argument| *argument != "--kubeconfig").nth(1).unwrap();
    fs::rename(cluster.kubeconfig_with_token(&cluster.account_token("kube-system", "yurt-manager")), file).unwrap();
    wait_until("the manager to recover", || manager.probe("/readyz").0 == 200 && manager.is_leader() && !failing());
    assert_eq!(manager.probe("/healthz").0, 200);
    cluster.pools().wait_for(&cluster.pool("site"), |pool| pool["status"]["readyNodeNum"] == 0);
}
