use super::{catalog, query};
use crate::StatusQuery;

fn read(arguments: &[&str], namespace: Option<&str>) -> String {
    match StatusQuery::parse(&catalog(), &arguments.iter().map(ToString::to_string).collect::<Vec<_>>(), namespace) {
        Ok(StatusQuery { kind, name, namespace, .. }) => {
            let kind = kind.map(|listed| listed.kind.name.to_owned());
            [kind, namespace, name].map(|part| part.unwrap_or("*".into())).join(" ")
        }
        Err(error) => error.to_string(),
    }
}

#[test]
fn an_object_may_be_named_in_any_of_kubectls_ways() {
    for typed in [
        &["yas/web"][..],
        &["YurtAppSet/Web"],
        &["yurtappsets", "web"],
        &["YAS/shop/web"],
        &["yurtappset.apps.openyurt.io/web"],
        &[" yas/ web\r"],
        &["yas", "shop/web"],
    ] {
        assert_eq!(read(typed, Some(" Shop")), "YurtAppSet shop web", "{typed:?}");
    }
    assert_eq!(read(&[""], Some("")), "* * *");
    assert_eq!(read(&["pools/"], Some("shop")), "NodePool * *");
    assert_eq!(read(&["csr/node-csr-Ab"], None), "CertificateSigningRequest * node-csr-Ab");
}

#[test]
fn only_one_workload_has_sites() {
    let has_sites = |typed: &str| query(typed).with_sites(&catalog()).is_ok();
    assert!(["yas/a", "ds/a"].into_iter().all(has_sites));
    assert!(!["", "yas", "np/a", "gw/a"].into_iter().any(has_sites));
    let refusal = query("").with_sites(&catalog()).err().unwrap();
    assert_eq!(refusal.to_string(), "--pools needs one workload: yas/NAME or ds/NAME");
}

#[test]
fn a_mistake_is_named() {
    assert!(read(&["factory"], None).starts_with(r#""factory" is no kind; write KIND or KIND/NAME, with nodepools, "#));
    assert!(read(&["gateways.gateway.networking.k8s.io"], None).contains("is no kind"));
    assert_eq!(read(&["yas/a/web"], Some("b")), "-n names another namespace");
    assert_eq!(read(&["np/a", "np/b"], None), "name one object at most, as KIND/NAME");
    assert_eq!(read(&[], Some("a,b")), r#""a,b" cannot name a namespace"#);
}
