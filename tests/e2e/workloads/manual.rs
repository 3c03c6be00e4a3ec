//! The examples in the documentation work as they are written.

use std::process::Command;

use serde_json::json;
use yurt_testbed::{Cluster, documents, manager_binary, read, repository};

use super::Shop;

/// The text of each fenced block in this language.
fn blocks<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    page.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_objects_and_commands_of_the_manual_work() {
    let cluster = Cluster::shared();
    let (shop, lab) = (Shop::new(&cluster), cluster.pool("lab"));
    cluster.site(&lab, 1);
    for page in ["docs/how-to/workloads.md", "docs/how-to/rollouts.md"].map(|path| read(repository(path))) {
        let objects =
            blocks(&page, "yaml").into_iter().flat_map(|yaml| documents(&yaml.replace("[lab]", &format!("[{lab}]"))));
        for mut object in objects {
            object["metadata"]["namespace"] = json!(shop.namespace);
            // Other tests' pools are not ours to run in.
            if let Some(selector) = object.pointer_mut("/spec/nodepoolSelector") {
                *selector = json!({"matchLabels": {"no": "pool"}});
            }
            cluster.apply(&object);
        }
        for command in blocks(&page, "sh").into_iter().flat_map(str::lines) {
            // A failure must not take as long as a real rollout may.
            let command = command.replace("--timeout=2h", "--timeout=2m");
            let mut program =
                if command.starts_with("kubectl ") { cluster.kubectl() } else { Command::new(manager_binary()) };
            let arguments =
                command.split(' ').skip(1).map(|word| word.trim_matches('\'')).chain(["--namespace", &shop.namespace]);
            let output = program.env("KUBECONFIG", cluster.kubeconfig()).args(arguments).output().unwrap();
            let complaint = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success() && !output.stdout.is_empty(), "{command}: {complaint}");
        }
    }
}
