//! Blanks secrets in Ansible's output: those that we were given, and those that Kubespray and kubeadm generate.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read},
    path::PathBuf,
};

use serde_json::json;

use crate::secrets::HIDDEN;

/// Kubespray keeps two or three one-line credentials.
const MOST_CREDENTIALS: usize = 32;
const MOST_CREDENTIAL_BYTES: u64 = 4096;
/// Anything shorter is a file that is still being written.
const SHORTEST_CREDENTIAL: usize = 8;

pub(crate) struct Redactor {
    /// The longest first.
    known: BTreeSet<(Reverse<usize>, String)>,
    credential_folders: BTreeSet<PathBuf>,
}

impl Redactor {
    pub(crate) fn new(secrets: &[String], credential_folders: BTreeSet<PathBuf>) -> Self {
        Self { known: secrets.iter().flat_map(|secret| forms(secret)).collect(), credential_folders }
    }

    /// A task may generate a credential and print it at once, so this is due before each line.
    pub(crate) fn read_credentials(&mut self) {
        let entries = self.credential_folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        for file in entries.map(|entry| entry.path()).filter(|path| path.is_file()).take(MOST_CREDENTIALS) {
            let text = File::open(file).and_then(|file| io::read_to_string(file.take(MOST_CREDENTIAL_BYTES)));
            let text = text.unwrap_or_default();
            self.known.extend(forms(text.trim()).filter(|(_, form)| form.len() >= SHORTEST_CREDENTIAL));
        }
    }

    pub(crate) fn clean(&self, text: &str) -> String {
        let text = self.known.iter().fold(text.to_owned(), |text, (_, secret)| text.replace(secret, HIDDEN));
        // What is generated on a host is known only by its shape.
        let text = blank(&text, |c| c.is_ascii_alphanumeric() || "-_.".contains(c), |_, run| is_web_token(run));
        let text = blank(&text, |c| c.is_ascii_alphanumeric() || c == '.', |_, run| holds_bootstrap_token(run));
        let text = blank(&text, |c| c.is_ascii_alphanumeric() || "+/".contains(c), |_, run| is_base64(run));
        blank(&text, |c| c.is_ascii_hexdigit(), |before, run| run.len() >= 64 && !before.ends_with("sha256:"))
    }
}

/// Ansible prints values as JSON, and output is read a line at a time.
fn forms(secret: &str) -> impl Iterator<Item = (Reverse<usize>, String)> {
    let quoted = json!(secret).to_string();
    let escaped = quoted.get(1..quoted.len() - 1).map(str::to_owned);
    let all = escaped.into_iter().chain(secret.lines().map(str::to_owned));
    all.filter(|form| !form.trim().is_empty()).map(|form| (Reverse(form.len()), form))
}

/// Hides each unbroken run of an alphabet's characters that is a secret, given the text before it.
fn blank(text: &str, in_alphabet: fn(char) -> bool, is_secret: fn(&str, &str) -> bool) -> String {
    let (mut clean, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = rest.find(in_alphabet) {
        let (gap, tail) = rest.split_at(start);
        let (run, after) = tail.split_at(tail.find(|c| !in_alphabet(c)).unwrap_or(tail.len()));
        clean.push_str(gap);
        clean.push_str(if is_secret(&clean, run) { HIDDEN } else { run });
        rest = after;
    }
    clean + rest
}

/// A ServiceAccount's token.
fn is_web_token(run: &str) -> bool {
    run.contains("eyJ") && run.contains(".eyJ")
}

/// Six characters, a dot and sixteen more. The `n` of an escaped line break may stand before them.
fn holds_bootstrap_token(run: &str) -> bool {
    let mut pairs = run.split('.').zip(run.split('.').skip(1));
    pairs.any(|(id, secret)| (6..=7).contains(&id.len()) && secret.len() == 16 && !secret.contains(char::is_uppercase))
}

/// A line of a key, an encoded file or a generated password. Paths and names have fewer capitals.
fn is_base64(run: &str) -> bool {
    let is_common = |class: fn(&u8) -> bool| run.bytes().filter(class).count() * 8 >= run.len();
    run.len() >= 32 && is_common(u8::is_ascii_uppercase) && is_common(u8::is_ascii_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_kubeadm_generates_is_blanked_and_what_explains_a_failure_is_not() {
        let redactor = Redactor::new(&[], BTreeSet::new());
        let hex = "0123456789abcdef".repeat(4);
        for (line, clean) in [
            ("kubeadm join --token abcdef.0123456789abcdef.".to_owned(), "kubeadm join --token ********"),
            (format!(r#""Using certificate key:\n{hex}""#), r#""Using certificate key:\n********""#),
            ("client-key-data: LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQo=".into(), "client-key-data: ********="),
            ("Bearer eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln-_bmF0 é".into(), "Bearer ******** é"),
        ] {
            assert_eq!(redactor.clean(&line), clean);
        }
        let plain =
            format!("pause@sha256:{hex} at /root/.ansible/tmp/AnsiballZ_command.py, /etc/kubernetes/ssl/apiserver");
        assert_eq!(redactor.clean(&plain), plain);
    }
}
