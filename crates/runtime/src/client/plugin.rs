//! Runs a kubeconfig's `exec` plugin. kube can too, but it renews neither a certificate nor a token that is refused.

use std::{
    io::{ErrorKind, IsTerminal, stdin},
    process::Stdio,
};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::{io::AsyncReadExt, process::Command};

use super::{credentials::Credentials, kubeconfig::given};

const MAX_OUTPUT: u64 = 1 << 20;

#[derive(Deserialize)]
struct ExecCredential {
    status: ExecCredentialStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecCredentialStatus {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

/// An error quotes neither the plugin's arguments nor its output, since both may hold secrets.
pub(super) async fn run(plugin: &ExecConfig) -> Result<Credentials> {
    let program = given(plugin.command.as_deref()).context("the exec plugin has no command")?;
    let credentials = output(program, plugin).await.and_then(|output| parse(&output));
    credentials.with_context(|| format!("the exec plugin {program} gave no credentials"))
}

async fn output(program: &str, plugin: &ExecConfig) -> Result<Vec<u8>> {
    let interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && stdin().is_terminal();
    let needs_terminal = plugin.interactive_mode == Some(ExecInteractiveMode::Always);
    ensure!(interactive || !needs_terminal, "its interactiveMode is Always, and there is no terminal");
    let mut info =
        json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if let Some(cluster) = &plugin.cluster {
        info["spec"]["cluster"] = serde_json::to_value(cluster)?;
    }

    let mut command = Command::new(program);
    command.args(plugin.args.iter().flatten());
    command.envs(plugin.env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value"))));
    command.env("KUBERNETES_EXEC_INFO", info.to_string());
    // Standard input may hold the objects for `plan -f -`.
    command.stdin(if interactive { Stdio::inherit() } else { Stdio::null() });
    let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().map_err(|error| {
        match plugin.install_hint.as_deref().filter(|_| error.kind() == ErrorKind::NotFound) {
            Some(hint) => anyhow!("it is not installed. {}", hint.trim()),
            None => anyhow!("it does not start: {error}"),
        }
    })?;
    let mut output = Vec::new();
    let length = child.stdout.take().context("it has no output")?.take(MAX_OUTPUT).read_to_end(&mut output).await?;
    ensure!((length as u64) < MAX_OUTPUT, "it printed 1 MiB or more");
    let status = child.wait().await?;
    ensure!(status.success(), "it ended with {status}");
    Ok(output)
}

fn parse(output: &[u8]) -> Result<Credentials> {
    // kubectl takes YAML too.
    let answer = serde_saphyr::from_slice::<ExecCredential>(output).ok();
    let status = answer.context("it did not print an ExecCredential with a valid status")?.status;
    let pem = |text: Option<String>| text.filter(|text| !text.is_empty()).map(String::into_bytes);
    let (chain, key) = (pem(status.client_certificate_data), pem(status.client_key_data));
    let credentials = Credentials::new(status.token.as_deref(), chain, key, status.expiration_timestamp)?;
    ensure!(credentials.token.is_some() || credentials.certificate.is_some(), "its status has no token or certificate");
    Ok(credentials)
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn script(text: &str) -> Result<Credentials> {
        run(&serde_json::from_value(json!({"command": "sh", "args": ["-c", text]}))?).await
    }

    #[tokio::test]
    async fn a_plugin_may_answer_in_yaml() {
        let issued = script("echo 'status: {token: abc, expirationTimestamp: 2001-01-01T00:00:00Z}'").await.unwrap();
        assert_eq!((issued.token.as_deref(), issued.have_expired()), (Some("abc"), true));
    }

    #[tokio::test]
    async fn a_failure_names_its_cause_and_no_secret() {
        for (text, cause) in [
            ("echo secret; exit 3", "it ended with exit status: 3"),
            ("echo secret", "it did not print an ExecCredential with a valid status"),
            ("echo 'status: {}'", "its status has no token or certificate"),
            ("echo 'status: {clientKeyData: secret}'", "the client key comes without its certificate"),
            (r#"printf %s 'status: {token: "sec\nret"}'"#, "the token holds a line break or another control character"),
            ("exec yes secret 2>/dev/null", "it printed 1 MiB or more"),
        ] {
            let error = script(text).await.err().unwrap();
            assert_eq!(format!("{error:#}"), format!("the exec plugin sh gave no credentials: {cause}"));
        }
    }
}
