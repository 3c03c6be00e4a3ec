//! `envbinding import`, and its binding on a real API server.

use std::process::Command;

use yurt_testbed::{documents, manager_binary, repository, scratch_dir};

use super::{
    ocm::{hub, join, works},
    *,
};

/// The YAML examples of the manual: an Application, and the binding that it becomes.
fn examples() -> [String; 2] {
    let page = read(repository("docs/how-to/envbinding-import.md"));
    let mut blocks = page.split("```yaml\n").skip(1).map(|block| block.split("```").next().unwrap().to_owned());
    [blocks.next().unwrap(), blocks.next().unwrap()]
}

/// The exit code, standard output and standard error.
fn import(file: &str, flags: &[&str]) -> (i32, String, String) {
    let folder = scratch_dir();
    let path = folder.path().join("app.yaml");
    std::fs::write(&path, file).unwrap();
    let output =
        Command::new(manager_binary()).args(["envbinding", "import", "-f"]).arg(path).args(flags).output().unwrap();
    let [printed, told] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), printed, told)
}

#[test]
fn it_prints_all_or_nothing_unless_a_part_is_asked_for() {
    let [application, binding] = examples();
    let (code, printed, _) = import(&application, &[]);
    assert_eq!((code, documents(&printed)), (0, documents(&binding)));

    let suspended = format!("{application}    - {{name: approve, type: suspend}}\n");
    let both = format!("{}---\n{suspended}", application.replacen("name: shop", "name: other", 1));
    let (code, printed, told) = import(&both, &[]);
    assert!(
        code == 1 && printed.is_empty() && told.contains("no equal: default/shop: spec.workflow.steps[2]"),
        "{told}"
    );
    let (code, printed, told) = import(&both, &["--partial"]);
    assert!(code == 0 && told.contains("no equal"), "{told}");
    assert_eq!(documents(&printed)[1..], documents(&binding));

    let (code, _, told) = import(&format!("{application}---\n{application}"), &[]);
    assert!(code == 1 && told.contains("default/shop is given twice"), "{told}");
    assert!(import(&both.replacen("Application", "application", 1), &["--partial"]).2.contains("did you mean"));
    assert!(import(&binding, &[]).2.contains("no Application"));
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn the_binding_reaches_this_cluster_and_another_and_the_server_drops_none_of_its_typos() {
    let (hub, _manager) = hub();
    add_namespace(&hub, "shop-test", &json!({}));
    join(&hub, "store-1", &json!({"tier": "store"}));
    let binding = documents(&import(&examples()[0], &[]).1).remove(0);
    for (holder, typo) in [
        ("/spec", "outputResourceTo"),
        ("/spec/appTemplate/spec", "policies"),
        ("/spec/envs/0", "placment"),
        ("/spec/envs/0/placement", "clusterSelecter"),
        ("/spec/envs/1/placement/clusterSelector", "matchLabels"),
        ("/spec/envs/1/patch", "component"),
        ("/spec/envs/1/patch/components/0/traits/0", "disabled"),
    ] {
        let mut mistaken = binding.clone();
        mistaken.pointer_mut(holder).unwrap()[typo] = json!({"name": "a"});
        let refusal = bindings(&hub).try_create(mistaken).unwrap_err().message;
        assert!(refusal.contains(&format!(".{typo}: ")), "{refusal}");
    }

    bindings(&hub).create(binding);
    let deployments = hub.api("apps/v1", "deployments").within("shop-test");
    deployments.wait_for("web", Value::is_object);
    let work = works(&hub, "store-1").wait_for("shop-stores", Value::is_object);
    let web = &work["spec"]["workload"]["manifests"][0];
    assert_eq!((&web["metadata"]["namespace"], &web["spec"]["replicas"]), (&json!("shop"), &json!(3)));
    bindings(&hub).delete("shop");
    bindings(&hub).wait_gone("shop");
    assert!(deployments.names().is_empty() && works(&hub, "store-1").names().is_empty());
}
