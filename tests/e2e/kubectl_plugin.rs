//! The binary as a plugin of the real kubectl.

use std::{os::unix::fs::symlink, process::Command};

use tempfile::TempDir;
use yurt_kubelet::{run, try_run};
use yurt_testbed::{manager_binary, programs};

/// A folder for the `PATH`, with the two links that the manual asks for.
struct PluginFolder(TempDir);

impl PluginFolder {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        for name in ["kubectl-yurt", "kubectl_complete-yurt"] {
            symlink(manager_binary(), folder.path().join(name)).unwrap();
        }
        Self(folder)
    }

    /// It has no credentials, so it reaches no cluster.
    fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut kubectl = Command::new(programs::kubernetes(None).unwrap().join("kubectl"));
        kubectl.env_clear().env("PATH", self.0.path()).env("HOME", self.0.path()).args(arguments);
        kubectl
    }
}

#[test]
fn without_a_subcommand_it_prints_help_and_starts_no_manager() {
    let folder = PluginFolder::new();
    let help = run(&mut folder.kubectl(&["yurt"]));
    assert!(help.contains("Usage: kubectl yurt") && !help.contains("--controllers"), "{help}");
    let refusal = try_run(&mut folder.kubectl(&["yurt", "--controllers", "nodepool", "--apply-crds"])).unwrap_err();
    assert_eq!(
        refusal,
        format!("error: name one of the commands above; kubectl yurt does not run the manager\n{help}")
    );
    assert!(run(&mut folder.kubectl(&["yurt", "--version"])).starts_with("yurt-manager version: "));
}

#[test]
fn a_subcommand_runs_with_flags_on_either_side_and_a_typo_gets_a_suggestion() {
    let folder = PluginFolder::new();
    let roles = run(&mut folder.kubectl(&["yurt", "--only", "rbac", "manifests", "--working-namespace=fleet"]));
    assert!(roles.contains("namespace: fleet") && !roles.contains("kind: CustomResourceDefinition"), "{roles}");
    for (line, answer) in
        [("-A status", "found no credentials"), ("stauts -A", "a similar subcommand exists: 'status'")]
    {
        let error = try_run(folder.kubectl(&["yurt"]).args(line.split(' '))).unwrap_err();
        assert!(error.contains(answer), "{line}: {error}");
    }
    let planned = folder.kubectl(&["yurt", "-n", "shop", "plan"]).output().unwrap();
    assert_eq!(planned.status.code(), Some(2), "1 would mean that there are changes");
}

#[test]
fn kubectl_completes_its_subcommands_flags_and_values() {
    let folder = PluginFolder::new();
    for (words, expected) in [
        (&["sta"][..], "status :4"),
        (&["doctor", "--rol"], "--rollback :4"),
        (&["status", "-o", ""], "text json yaml :4"),
        (&["plan", "-f", ""], ":0"),
    ] {
        let answer = run(folder.kubectl(&["__complete", "yurt"]).args(words));
        let candidates: Vec<_> = answer.lines().filter_map(|line| line.split('\t').next()).collect();
        assert_eq!(candidates.join(" "), expected, "{words:?}");
    }
}

#[test]
fn its_own_shell_script_completes_the_plugins_file_name_and_leaves_kubectl_alone() {
    let script = run(&mut PluginFolder::new().kubectl(&["yurt", "completions", "bash"]));
    let driver = r#"eval "$1"; COMP_WORDS=(kubectl-yurt doctor --rol); COMP_CWORD=2
        [[ $(complete -p kubectl-yurt) =~ -F\ ([^ ]+) ]]
        "${BASH_REMATCH[1]}" kubectl-yurt --rol doctor; echo "${COMPREPLY[*]}" $(complete -p | wc -l)"#;
    assert_eq!(run(Command::new("bash").args(["-c", driver, "bash", &script])).trim(), "--rollback 1");
}
