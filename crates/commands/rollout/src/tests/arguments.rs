use yurt_api::{kind::DAEMON_SET, yurtappset};

use crate::{WorkloadArgument, short_names};

fn parse(line: &str, namespace: Option<&str>) -> Result<WorkloadArgument, String> {
    let words: Vec<String> = line.split(' ').map(Into::into).collect();
    WorkloadArgument::parse(&words, namespace).map_err(|error| error.to_string())
}

#[test]
fn a_workload_is_named_as_kubectl_and_status_name_it() {
    let expected = WorkloadArgument { kind: yurtappset::KIND, namespace: Some("shop".into()), name: "web".into() };
    for line in ["yas/web", "yas web", "YurtAppSet/Web", "yurtappsets.apps.openyurt.io/web", "yas/shop/web"] {
        assert_eq!(parse(line, Some(" Shop ")).as_ref(), Ok(&expected), "{line}");
    }
    assert_eq!(parse("yas/shop/web", Some("")), Ok(expected));
    assert_eq!(parse("daemonset.apps/agent", None).unwrap().kind, DAEMON_SET);
    assert_eq!(short_names(), ["yas", "yad", "yss", "ds"]);
}

#[test]
fn a_mistake_in_the_name_is_explained() {
    for (line, words) in [
        ("web", "KIND/NAME"),
        ("yas/", "KIND/NAME"),
        ("yas/web yas/till", "name one workload"),
        ("yas web till", "name one workload"),
        ("yas/shop till", "name one workload"),
        ("deployment/web", "use one of yas, yad, yss, ds"),
        ("yurtapset/web", "did you mean YurtAppSet?"),
        ("yas/other/web", "-n names another namespace"),
        ("yas/we_b", "cannot name a YurtAppSet"),
    ] {
        let error = parse(line, Some("shop")).unwrap_err();
        assert!(error.contains(words), "{line}: {error}");
    }
}
