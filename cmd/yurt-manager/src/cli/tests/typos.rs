use super::arguments;
use crate::cli::parse;

#[test]
fn a_mistake_is_answered_with_what_was_meant() {
    for (line, answer) in [
        ("stauts", "a similar subcommand exists: 'status'"),
        ("stauts -A --watch", "a similar subcommand exists: 'status'"),
        ("docter --help", "'doctor'"),
        ("--kubeconfig config stauts", "'status'"),
        ("cluster upgarde", "'upgrade'"),
        ("crds aply", "a similar value exists: 'apply'"),
        ("status --wacth", "a similar argument exists: '--watch'"),
        ("--controlers nodepool", "a similar argument exists: '--controllers'"),
        ("xyzzy", "unrecognized subcommand 'xyzzy'"),
        ("--leader-elect false", "unrecognized subcommand 'false'"),
        ("-n shop status", "put the subcommand first, and its flags after it: yurt-manager status"),
    ] {
        let error = parse(&arguments(line)).unwrap_err();
        assert!(error.use_stderr() && error.to_string().contains(answer), "{line}: {error}");
    }
}

#[test]
fn empty_arguments_and_values_that_look_like_subcommands_start_the_manager() {
    for line in
        ["", "''", "'' --v=2 '' ''", "--kubeconfig '' --v 2", "--working-namespace status", "--log_dir plan -v 2"]
    {
        assert_eq!(parse(&arguments(line)).unwrap().subcommand_name(), None, "{line}");
    }
}
