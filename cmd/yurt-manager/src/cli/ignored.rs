//! Flags of upstream's releases that change nothing here. They parse so that old manifests start.

use clap::{Arg, ArgMatches, parser::ValueSource, value_parser};

const SWITCHES: &[&str] = &[
    "add-dir-header",
    "alsologtostderr",
    "create-default-pool",
    "logtostderr",
    "one-output",
    "skip-headers",
    "skip-log-headers",
];

const VALUES: &[&str] = &[
    "feature-gates",
    "leader-elect-resource-lock",
    // Upstream ignores it too, and both must find the same Lease.
    "leader-elect-resource-namespace",
    "log-backtrace-at",
    "log-dir",
    "log-file",
    "log-file-max-size",
    "log-flush-frequency",
    "stderrthreshold",
    "vmodule",
    // Declared by v1.4.
    "csrapprover-workers",
    "daemonpodupdater-workers",
    "delegatelease-controller",
    "platformadmin-workers",
    "podbinding-controller",
    "servicetopology-endpoints-workers",
    "servicetopology-endpointslice-workers",
    "yurtappdaemon-workers",
    "yurtappoverrider-workers",
    "yurtappset-workers",
    "yurtcoordinatorcert-workers",
    "yurtstaticset-workers",
];

pub(crate) fn flags() -> impl Iterator<Item = Arg> {
    let flag = |name: String| {
        let underscored = name.contains('-').then(|| name.replace('-', "_"));
        Arg::new(name.clone()).long(name).aliases(underscored).hide(true)
    };
    let switches = SWITCHES.iter().map(move |name| flag((*name).into()).value_parser(value_parser!(bool)));
    switches.chain(VALUES.iter().map(move |name| flag((*name).into())))
}

/// Logs each of them that was given.
pub(crate) fn report_ignored(matches: &ArgMatches) {
    for name in SWITCHES.iter().chain(VALUES) {
        if matches.value_source(name) == Some(ValueSource::CommandLine) {
            tracing::info!("--{name} is accepted and has no effect");
        }
    }
}
