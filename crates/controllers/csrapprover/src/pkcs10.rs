//! Reads the identity that a PKCS #10 request asks for.
//!
//! The signer reads the same bytes with another parser. Whatever the two could read differently is refused here.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use x509_parser::{
    asn1_rs::{Any, FromDer},
    certification_request::X509CertificationRequest,
    cri_attributes::ParsedCriAttribute,
    extensions::{GeneralName, ParsedExtension},
    oid_registry::OID_X509_EXT_SUBJECT_ALT_NAME,
    x509::{AttributeTypeAndValue, X509Name},
};

use crate::host::ServingHost;

/// In base64, as the API carries it. A request with a 4096-bit key and a hundred names takes a quarter of this.
const MAX_REQUEST: usize = 32 * 1024;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct RequestedIdentity {
    pub(crate) common_name: String,
    pub(crate) organizations: Vec<String>,
    /// The DNS names and IP addresses among its alternative names.
    pub(crate) hosts: BTreeSet<ServingHost>,
    /// It has an alternative name of another type, such as an e-mail address or a URI.
    pub(crate) has_other_names: bool,
}

impl RequestedIdentity {
    /// From a CSR's `spec.request`. `None` if that is too large, malformed or ambiguous.
    pub(crate) fn read(request: &str) -> Option<Self> {
        if request.len() > MAX_REQUEST {
            return None;
        }
        let der = sole_block(&String::from_utf8(STANDARD.decode(request).ok()?).ok()?)?;
        let ([], request) = X509CertificationRequest::from_der(&der).ok()? else { return None };
        let subject = &request.certification_request_info.subject;
        if count_attributes(subject)? != subject.iter_attributes().count() {
            return None;
        }
        let [common_name] = texts(subject.iter_common_name())?.try_into().ok()?;
        let (mut hosts, mut has_other_names) = (BTreeSet::new(), false);
        for name in alternative_names(&request)? {
            match name {
                GeneralName::DNSName(name) => hosts.extend([ServingHost::new(name)]),
                GeneralName::IPAddress(octets) => hosts.extend([ServingHost::of_octets(octets)?]),
                _ => has_other_names = true,
            }
        }
        Some(Self { common_name, organizations: texts(subject.iter_organization())?, hosts, has_other_names })
    }
}

/// PEM parsers differ in which damaged blocks they skip, so there must be only one, with no headers.
fn sole_block(pem: &str) -> Option<Vec<u8>> {
    if pem.matches("-----BEGIN").count() != 1 {
        return None;
    }
    let (_, rest) = pem.split_once("-----BEGIN CERTIFICATE REQUEST-----")?;
    let (body, _) = rest.split_once("-----END CERTIFICATE REQUEST-----")?;
    STANDARD.decode(body.split_ascii_whitespace().collect::<String>()).ok()
}

/// Counts from the raw bytes. `X509Name` silently ends at a part that it dislikes, where the signer reads on.
fn count_attributes(name: &X509Name<'_>) -> Option<usize> {
    let (_, sequence) = Any::from_der(name.as_raw()).ok()?;
    elements(&sequence)?.iter().map(|set| Some(elements(set)?.len())).sum()
}

fn elements<'a>(parent: &Any<'a>) -> Option<Vec<Any<'a>>> {
    let (mut rest, mut found) = (parent.data, Vec::new());
    while !rest.is_empty() {
        let (after, element) = Any::from_der(rest).ok()?;
        found.push(element);
        rest = after;
    }
    Some(found)
}

fn texts<'a>(attributes: impl Iterator<Item = &'a AttributeTypeAndValue<'a>>) -> Option<Vec<String>> {
    attributes.map(|attribute| attribute.as_str().ok().map(str::to_owned)).collect()
}

/// From every extension request, not only the first.
fn alternative_names<'a>(request: &'a X509CertificationRequest<'a>) -> Option<Vec<&'a GeneralName<'a>>> {
    let mut names = Vec::new();
    for attribute in request.certification_request_info.iter_attributes() {
        let ParsedCriAttribute::ExtensionRequest(requested) = attribute.parsed_attribute() else { continue };
        for extension in requested.extensions.iter().filter(|found| found.oid == OID_X509_EXT_SUBJECT_ALT_NAME) {
            let ParsedExtension::SubjectAlternativeName(listed) = extension.parsed_extension() else { return None };
            names.extend(&listed.general_names);
        }
    }
    Some(names)
}
