//! What is printed instead of a run, and after one.

use std::{collections::BTreeSet, fmt::Write, path::Path};

use anyhow::Result;
use serde_json::json;

use crate::{ClusterOperation, ClusterPlan, StateFolder, secrets, setting, vars::value};

/// The steps with their commands, inventories and variables. Secrets are hidden.
pub fn dry_run(plan: &ClusterPlan, store: &StateFolder, debug: bool) -> Result<String> {
    let mut text = format!("{} on the cluster {}, with Kubespray {}\n", plan.operation, plan.cluster, plan.release);
    writeln!(text, "Commands run in the checkout. RUN is a private folder that is removed afterwards.")?;
    let mut shown = String::new();
    for (index, step) in plan.steps.iter().enumerate() {
        let arguments = step.arguments(&plan.release, &store.inventory(&step.inventory), Path::new("RUN"), debug);
        let arguments: Vec<_> = arguments.iter().map(|argument| quoted(argument)).collect();
        writeln!(text, "\nStep {} of {}: {}", index + 1, plan.steps.len(), step.title)?;
        writeln!(text, "ansible-playbook {}", arguments.join(" "))?;
        let mut vars = json!(step.vars);
        secrets::hide(&mut vars);
        writeln!(text, "vars.json: {}", value::to_file(&vars))?;
        let inventory = step.inventory.describe()?;
        if inventory != shown {
            let is_own = step.inventory.source().is_some();
            writeln!(
                text,
                "{}: {inventory}",
                if is_own { "The inventory in the playbooks" } else { "inventory.json" }
            )?;
            shown = inventory;
        }
    }
    Ok(text)
}

const INSTALL: &str =
    r#"helm install yurt-manager deploy/chart -n kube-system --wait --set image.registry="$REGISTRY""#;

/// What is left for the operator once the plan has run.
pub fn next_steps(plan: &ClusterPlan, store: &StateFolder) -> Result<String> {
    let mut text = format!("Finished {} on the cluster {}.\n", plan.operation, plan.cluster);
    if let ClusterOperation::Remove { hosts, .. } = &plan.operation {
        writeln!(text, "Now delete {} from the host list.", hosts.join(", "))?;
    }
    if plan.operation != ClusterOperation::Create {
        return Ok(text);
    }
    let artifacts =
        plan.inventory.first_control_plane().and_then(|host| setting::folder(host, &plan.vars, "artifacts"));
    let kubeconfig = artifacts.unwrap_or_else(|| store.artifacts()).join("admin.conf");
    if kubeconfig.is_file() {
        writeln!(text, "\nexport KUBECONFIG={}", quoted(&kubeconfig.to_string_lossy()))?;
    } else {
        writeln!(text, "\n# No kubeconfig is at {}. Copy admin.conf from a control-plane host.", kubeconfig.display())?;
    }
    writeln!(text, "# In a checkout of yurt-manager, with its image pushed to $REGISTRY:\n{INSTALL}")?;
    let pools: BTreeSet<_> = plan.inventory.hosts().iter().filter_map(|host| host.pool.as_ref()).collect();
    if !pools.is_empty() {
        writeln!(text, "# Once the manager is ready:\nkubectl apply -f - <<'EOF'")?;
        for pool in pools {
            let head = "apiVersion: apps.openyurt.io/v1beta2\nkind: NodePool";
            writeln!(text, "---\n{head}\nmetadata:\n  name: \"{pool}\"\nspec:\n  type: Edge")?;
        }
        writeln!(text, "EOF")?;
    }
    Ok(text)
}

/// As a word of the shell.
pub(crate) fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_alphanumeric() || "-_.,/@".contains(c)) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
