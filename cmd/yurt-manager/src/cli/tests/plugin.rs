use clap::ArgMatches;

use super::arguments;
use crate::cli::{Program, plugin, plugin_completion::complete};

fn parse(line: &str) -> Result<ArgMatches, clap::Error> {
    plugin::command().try_get_matches_from(Program::Plugin.arrange(arguments(line)))
}

/// The candidates without their descriptions, and then the line for the shell.
fn offered(line: &str) -> String {
    complete(&arguments(line)).lines().filter_map(|line| line.split('\t').next()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_name_of_the_file_chooses_the_program() {
    for (path, program) in [
        ("/usr/local/bin/yurt-manager", Program::Manager),
        ("/opt/kubectl-yurt/yurt-manager", Program::Manager),
        ("", Program::Manager),
        ("bin/kubectl-yurt", Program::Plugin),
        ("kubectl-fleet", Program::Plugin),
        ("kubectl_complete-yurt", Program::PluginCompletion),
    ] {
        assert_eq!(Program::called_as(path.as_ref()), program, "{path}");
    }
    plugin::command().debug_assert();
}

#[test]
fn all_namespaces_is_accepted_wherever_kubectl_accepts_it() {
    for (line, is_set) in [
        ("status -A", true),
        ("-A status", true),
        ("status yas -Aw", true),
        ("status -A yas", true),
        ("-Ao json status yas", true),
        ("status --all-namespaces yas", true),
        ("status --all-namespaces=true", true),
        ("status -A=false -n shop", false),
        ("status", false),
        ("doctor -A", true),
        ("-A plan", true),
    ] {
        let matches = parse(line).unwrap();
        assert_eq!(matches.subcommand().unwrap().1.get_one("all_namespaces"), Some(&is_set), "{line}");
    }
}

#[test]
fn flags_may_come_before_the_subcommand() {
    for (line, arranged) in [
        ("-n plan status yas", "status -n plan yas"),
        ("-nshop --context=prod status", "status -nshop --context=prod"),
        (
            "--context prod edgeruntime --node-name a join-command",
            "edgeruntime join-command --context prod --node-name a",
        ),
        ("status plan", "status plan"),
        ("help cluster scale", "help cluster scale"),
    ] {
        assert_eq!(Program::Plugin.arrange(arguments(line)), arguments(arranged));
    }
    for (line, answer) in [("-n shop stauts", "'status'"), ("--contxt prod status", "'--context'")] {
        let error = parse(line).unwrap_err().to_string();
        assert!(error.contains(answer) && error.contains("Usage: kubectl yurt"), "{line}: {error}");
    }
}

#[test]
fn the_managers_flags_alone_name_no_subcommand() {
    for line in ["", "''", "--apply-crds", "--controllers nodepool --working-namespace status", "--unknown 3", "-- x"] {
        assert!(plugin::lacks_subcommand(&Program::Plugin.arrange(arguments(line))), "{line}");
    }
    assert!(!plugin::lacks_subcommand(&arguments("--apply-crds status")));
}

#[test]
fn kubectl_is_told_how_a_line_may_go_on() {
    for (line, expected) in [
        ("sta", "status :4"),
        ("-n shop do", "doctor :4"),
        ("cluster up", "upgrade-config upgrade :4"),
        ("crds w", "wait withdraw :4"),
        ("crds wait ''", ":4"),
        ("status --all", "--all --all-namespaces :4"),
        ("status -o ''", "text json yaml :4"),
        ("status --output=j", "json :4"),
        ("status --fail-on offline,w", "offline,waiting :4"),
        ("status -A node", "nodepools nodes :4"),
        ("status -n ''", ":4"),
        ("rollout un", "undo unpin :4"),
        ("rollout status y", "yas yad yss :4"),
        ("rollout pin yas/web --u", "--until :4"),
        ("plan -f ''", ":0"),
        ("doctor --kubeconfig=", ":0"),
        ("status --metrics", ":4"),
        ("cat", ":4"),
        ("stauts ''", ":4"),
    ] {
        assert_eq!(offered(line), expected, "{line}");
    }
    assert!(offered("").starts_with("plan status doctor "));
}
