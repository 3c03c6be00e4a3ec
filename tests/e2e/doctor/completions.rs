use std::process::Command;

use yurt_kubelet::{run, try_run};

use super::binary;

/// What bash offers for the last of `words`.
fn offered(words: &str) -> String {
    let driver = r#"eval "$1"; COMP_WORDS=($2); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        [[ $(complete -p yurt-manager) =~ -F\ ([^ ]+) ]]
        "${BASH_REMATCH[1]}" yurt-manager "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}""#;
    let script = run(&mut binary(&["completions", "bash"]));
    run(Command::new("bash").args(["-c", driver, "bash", &script, words])).trim().into()
}

#[test]
fn bash_completes_what_the_help_lists() {
    assert_eq!(offered("yurt-manager doc"), "doctor");
    assert_eq!(offered("yurt-manager doctor --rol"), "--rollback");
    assert_eq!(offered("yurt-manager crds mov"), "move-storage");
    assert_eq!(offered("yurt-manager cluster scale --dry"), "--dry-run");
    assert_eq!(offered("yurt-manager --logtos"), "");
}

#[test]
fn each_shell_has_a_script_and_an_unknown_one_is_told_which() {
    for shell in ["zsh", "Fish", "elvish", "powershell"] {
        assert!(run(&mut binary(&["completions", shell])).contains("rollback"), "{shell}");
    }
    assert!(try_run(&mut binary(&["completions", "csh"])).unwrap_err().contains("bash, elvish, fish"));
}
