//! `yurt-manager envbinding`.

use std::{collections::HashSet, fmt::Write, path::PathBuf};

use anyhow::{Result, ensure};
use clap::{ArgMatches, Command, FromArgMatches, Subcommand};
use serde_json::{Value, json};
use yurt_api::{json, spelling};
use yurt_envbinding::import::{self, ImportOptions, ImportedApplication, RemoteEngine};

pub(super) const NAME: &str = "envbinding";

#[derive(Clone, Copy, clap::ValueEnum)]
enum ManifestFormat {
    Yaml,
    Json,
}

#[derive(Subcommand)]
enum EnvBindingCommand {
    /// Print the EnvBinding that equals a KubeVela Application, or name what has no equal; it contacts no cluster
    #[command(after_help = "Example:\n  yurt-manager envbinding import -f app.yaml > binding.yaml")]
    Import {
        /// A file or folder with Applications and the Policies and Workflows that they name; - is standard input
        #[arg(long, short, value_name = "FILE", required = true, num_args = 1..)]
        filename: Vec<PathBuf>,

        /// The namespace of the Applications that name none [default: default]
        #[arg(long, short, value_name = "NAME")]
        namespace: Option<String>,

        /// How to reach the clusters other than this one
        #[arg(long, value_name = "ENGINE", default_value = "ocm", ignore_case = true)]
        engine: RemoteEngine,

        /// Print the binding even if something has no equal, and leave that out
        #[arg(long)]
        partial: bool,

        /// The format of the output
        #[arg(long, short, value_name = "FORMAT", default_value = "yaml", ignore_case = true)]
        output: ManifestFormat,
    },
}

pub(super) fn command() -> Command {
    EnvBindingCommand::augment_subcommands(Command::new(NAME))
        .about("Work with EnvBindings")
        .after_help("Example:\n  yurt-manager envbinding import -f app.yaml")
        .subcommand_required(true)
        .arg_required_else_help(true)
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let EnvBindingCommand::Import { filename, namespace, engine, partial, output } =
        EnvBindingCommand::from_arg_matches(matches)?;
    let objects: Vec<Value> =
        yurt_plan::read_documents(&filename)?.iter().map(yurt_plan::InputDocument::object).collect();
    for other in objects.iter().filter(|object| !import::reads(object)) {
        let [version, kind, name] = [&other["apiVersion"], &other["kind"], &other["metadata"]["name"]].map(json::text);
        let is_slip = kind != "Application" && spelling::nearest(kind, ["Application"]).is_some();
        ensure!(!is_slip, "{name} has the kind {kind:?}; did you mean Application?");
        eprintln!("note: {kind} {name} of {version} is no KubeVela Application, and is not printed");
    }
    let imports = import::applications(&objects, &ImportOptions { engine, namespace });
    ensure!(!imports.is_empty(), "the files hold no Application of core.oam.dev");
    let mut seen = HashSet::new();
    for ImportedApplication { application, .. } in &imports {
        ensure!(seen.insert(application), "the Application {application} is given twice");
    }
    for import in &imports {
        eprint!("{}", report(import));
    }
    // All or nothing, since what is printed may go straight to `kubectl apply`.
    let bindings: Vec<&Value> = imports.iter().filter_map(|import| import.binding.as_ref().ok()).collect();
    ensure!(bindings.len() == imports.len(), "nothing was imported; correct the errors above");
    ensure!(
        partial || imports.iter().all(|import| import.unequal.is_empty()),
        "nothing was imported; remove what has no equal, or give --partial to leave it out"
    );
    super::print(&match (output, &bindings[..]) {
        (ManifestFormat::Json, [only]) => format!("{only:#}\n"),
        (ManifestFormat::Json, _) => format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": bindings})),
        (ManifestFormat::Yaml, _) => {
            bindings.iter().map(serde_saphyr::to_string).collect::<Result<Vec<_>, _>>()?.join("---\n")
        }
    })
}

fn report(import: &ImportedApplication) -> String {
    let unequal = import.unequal.iter().map(|finding| ("no equal", finding.to_string()));
    let error = import.binding.as_ref().err().map(|error| ("error", error.to_string()));
    let notes = import.notes.iter().filter(|_| import.binding.is_ok()).map(|note| ("note", note.clone()));
    let mut text = String::new();
    for (label, line) in notes.chain(unequal).chain(error) {
        _ = writeln!(text, "{label}: {}: {line}", import.application);
    }
    text
}
