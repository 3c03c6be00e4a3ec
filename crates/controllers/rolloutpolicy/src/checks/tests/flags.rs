use serde_json::json;
use yurt_api::rolloutpolicy::KIND;
use yurt_runtime::checks::{ContainerCommand, ListRequest};
use yurt_simulator::{CheckFixture, Simulator};

use super::{check_with, flags_of};
use crate::{CONTROLLERS, checks::DOCTOR_CHECK};

#[test]
fn sources_are_named_as_people_type_them_and_no_file_is_opened() {
    let flags = flags_of(&[
        "--metric-source= Main = HTTPS://prometheus.test:9090/prefix/ ",
        "--metric-source=",
        "--metric-source=side=http://[::1]:9090",
        "--metric-source=side=http://[::1]:9090",
        "--metric-source-ca-file=MAIN=missing.crt",
        "--metric-source-token-file=main=missing",
        "--metric-source-token-file=side=missing",
    ]);
    assert_eq!(flags.sources().unwrap().into_keys().collect::<Vec<_>>(), ["main", "side"]);
}

#[test]
fn a_faulty_source_is_refused_without_its_url() {
    for (arguments, part) in [
        ("--metric-source=a=https://me:hunter2@p.test", "may not hold a user or a password"),
        ("--metric-source=a=https://p.test/?token=hunter2", "nothing after a ?"),
        ("--metric-source=https://me:hunter2@p.test/?a=b", "write NAME=URL"),
        ("--metric-source=a=", "write NAME=URL"),
        ("--metric-source=a=p.test:9090", "write a URL such as"),
        ("--metric-source=a=ftp://p.test", "write a URL such as"),
        ("--metric-source=a=http://p.test:hunter2", "write a URL such as"),
        ("--metric-source=a=http://p.test:90900", "write a URL such as"),
        ("--metric-source=a=http://p.test --metric-source=A=http://q.test", "a: it is given twice"),
        ("--metric-source=a=http://p.test --metric-source-token-file=a=token", "in the clear"),
        ("--metric-source=a=http://p.test --metric-source-ca-file=a=ca.crt", "is not https"),
        ("--metric-source=a=https://p.test --metric-source-ca-file=ca.crt", "write NAME=FILE"),
        ("--metric-source=a=https://p.test --metric-source-token-file=b=token", "b: no --metric-source has this name"),
    ] {
        let error = flags_of(&arguments.split(' ').collect::<Vec<_>>()).sources().err().unwrap().to_string();
        assert!(error.contains(part) && !error.contains("hunter2"), "{arguments}: {error}");
    }
}

#[test]
fn admission_warns_of_an_unknown_source_and_refuses_a_misspelt_placeholder() {
    let mut cluster = Simulator::with_flags(CONTROLLERS, &["--metric-source=main=http://p.test"]).unwrap();
    cluster.put(yurt_api::nodepool::KIND, json!({"metadata": {"name": "lab"}}));
    let mut submit = |fields| {
        let spec = json!({"waves": [{"name": "lab", "pools": ["lab"], "soak": "1h"}], "checks": [check_with(&fields)]});
        let policy = json!({"metadata": {"name": "careful", "namespace": "shop"}, "spec": spec});
        cluster.submit("me", KIND, policy).unwrap()
    };
    assert_eq!(submit(json!({"source": " Main"})).warnings, [""; 0]);
    let mistyped = submit(json!({"source": "mian"}));
    assert_eq!((mistyped.refusal, mistyped.warnings.len()), (None, 1));
    assert!(mistyped.warnings[0].starts_with("spec.checks[0].source: the manager has no --metric-source called mian"));
    let refusal = submit(json!({"query": "errors{store=~'$pool'}"})).refusal.unwrap().to_string();
    assert!(refusal.starts_with("spec.checks[0].query: $pool is not a placeholder"), "{refusal}");
}

#[test]
fn the_doctor_names_a_policy_whose_source_is_unknown() {
    CheckFixture::ours(&[DOCTOR_CHECK]).passes();
    let policy = json!({"spec": {"checks": [check_with(&json!({}))]}});
    let under = |source: &str| {
        let mut fixture = CheckFixture::ours(&[DOCTOR_CHECK]).with(&ListRequest::all(KIND), "careful", &policy);
        let container = ContainerCommand { command: Vec::new(), args: vec!["--metric-source".into(), source.into()] };
        fixture.cluster.deployed_flags = Ok(container.flags_of("yurt-manager"));
        fixture
    };
    under("Main=http://p.test").passes();
    under("other=http://p.test").finds("warning metric-sources", "home/careful (source main)");
}
