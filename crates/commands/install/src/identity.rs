//! Asks the API server who we are. Outside a cluster that is seldom the ServiceAccount.

use std::time::Duration;

use anyhow::Result;
use k8s_openapi::{
    ByteString,
    api::{
        authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec},
        certificates::v1::{CertificateSigningRequest, CertificateSigningRequestSpec},
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::json;
use tokio::time::sleep;
use yurt_api::{Kind, kind::CERTIFICATE_SIGNING_REQUEST as CSR};
use yurt_pki::PrivateKey;
use yurt_runtime::{
    Grant, OwnUser, Verb,
    client::{ApiClient, ApiError},
};

const SELF_REVIEW: &Kind = &Kind::cluster("authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews");
const ACCESS_REVIEW: &Kind =
    &Kind::cluster("authorization.k8s.io", "v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews");
const RETRY: Duration = Duration::from_secs(1);

/// Tells `user` its name. If the server is away, that goes on in the background.
pub async fn identify(api: &ApiClient, user: &OwnUser) {
    if !try_identify(api, user).await {
        let (api, user) = (api.clone(), user.clone());
        tokio::spawn(async move {
            sleep(RETRY).await;
            while !try_identify(&api, &user).await {
                sleep(RETRY).await;
            }
        });
    }
}

/// Whether the server gave a final answer, so that asking again would not help.
async fn try_identify(api: &ApiClient, user: &OwnUser) -> bool {
    match ask(api).await {
        Ok(Some(name)) => user.set(&name),
        Ok(None) => {}
        Err(error) if error.downcast_ref().is_some_and(|it: &ApiError| matches!(it.code, 400 | 404 | 422)) => {
            tracing::warn!("cannot learn the manager's own user name: {error}");
        }
        Err(_) => return false,
    }
    true
}

async fn ask(api: &ApiClient) -> Result<Option<String>> {
    if !may_create(api, SELF_REVIEW).await? {
        return ask_by_certificate_request(api).await;
    }
    match api.dry_run(SELF_REVIEW, json!({})).await {
        Err(error) if matches!(error.code, 403 | 404) => ask_by_certificate_request(api).await,
        review => Ok(review?["status"]["userInfo"]["username"].as_str().map(Into::into)),
    }
}

/// A server from before 1.28 has no such review, but writes the requester's name into a certificate request.
async fn ask_by_certificate_request(api: &ApiClient) -> Result<Option<String>> {
    if !may_create(api, CSR).await? {
        return Ok(None);
    }
    let request = rcgen::CertificateParams::default().serialize_request(&PrivateKey::generate()?)?.pem()?;
    let request = CertificateSigningRequest {
        metadata: ObjectMeta { generate_name: Some("yurt-manager-".into()), ..Default::default() },
        spec: CertificateSigningRequestSpec {
            signer_name: "fleet.yurtmanager.io/none".into(),
            usages: Some(vec!["client auth".into()]),
            request: ByteString(request.into_bytes()),
            ..Default::default()
        },
        status: None,
    };
    let stored = api.dry_run(CSR, json!(request)).await?;
    Ok(stored["spec"]["username"].as_str().map(Into::into))
}

/// Asked first, so that no start leaves a 403 in the audit log.
async fn may_create(api: &ApiClient, kind: &'static Kind) -> Result<bool> {
    Ok(may(api, Verb::Create, &Grant::new(&[], kind)).await?)
}

/// Whether this process may do `verb` to the objects of `grant`.
pub(crate) async fn may(api: &ApiClient, verb: Verb, grant: &Grant) -> Result<bool, ApiError> {
    let action = ResourceAttributes {
        verb: Some(verb.as_str().into()),
        group: Some(grant.kind.group.into()),
        resource: Some(grant.kind.plural.into()),
        subresource: grant.subresource.map(Into::into),
        namespace: grant.namespace.clone(),
        name: grant.name.clone(),
        ..Default::default()
    };
    let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(action), ..Default::default() };
    let review = api.dry_run(ACCESS_REVIEW, json!(SelfSubjectAccessReview { spec, ..Default::default() })).await?;
    Ok(review["status"]["allowed"] == true)
}
