//! What a user shows to the server.

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig};
use secrecy::ExposeSecret;

use super::kubeconfig::{data_or_file, given};

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Credentials {
    pub(super) token: Option<String>,
    pub(super) certificate: Option<ClientCertificate>,
    /// Only a plugin tells.
    pub(super) expires: Option<Timestamp>,
}

/// Both are PEM.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct ClientCertificate {
    pub(super) chain: Vec<u8>,
    pub(super) key: Vec<u8>,
}

impl Credentials {
    /// From the user's fields and the files that they name.
    pub(super) fn read(user: &AuthInfo) -> Result<Self> {
        let (data, file) = (user.client_certificate_data.as_deref(), user.client_certificate.as_deref());
        let chain = data_or_file("client-certificate", data, file)?;
        let data = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
        let key = data_or_file("client-key", data, user.client_key.as_deref())?;
        Self::new(token(user)?.as_deref(), chain, key, None)
    }

    pub(super) fn new(
        token: Option<&str>,
        chain: Option<Vec<u8>>,
        key: Option<Vec<u8>>,
        expires: Option<Timestamp>,
    ) -> Result<Self> {
        let certificate = match (chain, key) {
            (Some(chain), Some(key)) => Some(ClientCertificate { chain, key }),
            (None, None) => None,
            (Some(_), None) => bail!("the client certificate comes without its key"),
            (None, Some(_)) => bail!("the client key comes without its certificate"),
        };
        let token = given(token.map(str::trim));
        if token.is_some_and(|token| token.contains(char::is_control)) {
            bail!("the token holds a line break or another control character");
        }
        Ok(Self { token: token.map(Into::into), certificate, expires })
    }

    /// The plugin to ask in place of these. As in kubectl, a user who has other credentials runs none.
    pub(super) fn plugin<'a>(&self, user: &'a AuthInfo) -> Option<&'a ExecConfig> {
        let has_other = self.token.is_some() || self.certificate.is_some() || given(user.username.as_deref()).is_some();
        user.exec.as_ref().filter(|_| !has_other)
    }

    pub(super) fn have_expired(&self) -> bool {
        self.expires.is_some_and(|expiry| expiry <= Timestamp::now())
    }
}

/// The file wins, since only it can be rotated.
fn token(user: &AuthInfo) -> Result<Option<String>> {
    let inline = given(user.token.as_ref().map(ExposeSecret::expose_secret)).map(String::from);
    let Some(file) = given(user.token_file.as_deref()) else { return Ok(inline) };
    match std::fs::read_to_string(file) {
        Ok(token) if !token.trim().is_empty() => Ok(Some(token)),
        _ if inline.is_some() => Ok(inline),
        Ok(_) => bail!("the tokenFile {file} is empty"),
        Err(error) => Err(error).with_context(|| format!("cannot read the tokenFile {file}")),
    }
}
