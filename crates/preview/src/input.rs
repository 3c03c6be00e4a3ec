//! The objects in the files that `-f` names.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

const MAX_MEBIBYTES: usize = 32;
const MAX_OBJECTS: usize = 100_000;
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// One object, which has an `apiVersion`, a `kind` and a name.
#[derive(Debug)]
pub struct Document {
    pub(crate) source: String,
    pub(crate) object: Value,
}

/// Each path is a file, a folder of them, or `-` for standard input.
pub fn read_documents(paths: &[PathBuf]) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    for path in paths {
        for file in files_at(path).with_context(|| format!("cannot read {}", path.display()))? {
            let is_stdin = file == Path::new("-");
            let source = if is_stdin { "standard input".into() } else { file.display().to_string() };
            let text =
                if is_stdin { read(std::io::stdin()) } else { File::open(&file).map_err(Into::into).and_then(read) };
            let found = text.and_then(|text| parse(&source, &text)).with_context(|| format!("cannot read {source}"))?;
            documents.extend(found);
        }
    }
    ensure!(paths.is_empty() || !documents.is_empty(), "the files hold no objects");
    Ok(documents)
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if path == Path::new("-") || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| {
        let extension = file.extension().unwrap_or_default();
        file.is_file() && EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    });
    files.sort();
    Ok(files)
}

fn read(reader: impl Read) -> Result<String> {
    let (limit, mut bytes) = (MAX_MEBIBYTES << 20, Vec::new());
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limit, "it is larger than {MAX_MEBIBYTES} MiB");
    String::from_utf8(bytes).map_err(|_| anyhow!("it is not UTF-8 text"))
}

pub(crate) fn parse(source: &str, text: &str) -> Result<Vec<Document>> {
    let text = text.trim_start_matches('\u{feff}');
    // JSON objects may follow each other with nothing between them, which YAML does not allow.
    let values = match serde_json::Deserializer::from_str(text).into_iter().collect() {
        Ok(values) => values,
        Err(_) => parse_yaml(text)?,
    };
    let mut documents = Vec::new();
    for (position, value) in values.into_iter().filter(|value| !value.is_null()).enumerate() {
        unpack(source, value, &mut documents).with_context(|| format!("document {}", position + 1))?;
    }
    Ok(documents)
}

fn parse_yaml(text: &str) -> Result<Vec<Value>> {
    let mut options = serde_saphyr::Options::default();
    // A snippet could show a secret from a neighbouring line.
    options.with_snippet = false;
    // As kubectl reads `defaultMode: 0644`.
    options.legacy_octal_numbers = true;
    if let Some(budget) = &mut options.budget {
        (budget.max_documents, budget.max_nodes, budget.max_events) = (MAX_OBJECTS, 4_000_000, 8_000_000);
    }
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| anyhow!("{error}"))
}

fn unpack(source: &str, mut object: Value, documents: &mut Vec<Document>) -> Result<()> {
    ensure!(object.is_object(), "it is not a Kubernetes object");
    let is_list = object["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
    match object.get_mut("items").filter(|_| is_list).map(Value::take) {
        Some(Value::Null) => {}
        Some(Value::Array(items)) => {
            for (position, item) in items.into_iter().enumerate() {
                unpack(source, item, documents).with_context(|| format!("item {}", position + 1))?;
            }
        }
        Some(_) => bail!("its items are not a list"),
        None => {
            for field in ["apiVersion", "kind", "metadata.name"] {
                match field.split('.').fold(&object, |value, step| &value[step]) {
                    Value::String(text) if !text.is_empty() => {}
                    Value::String(_) | Value::Null => bail!("it has no {field}"),
                    _ => bail!("its {field} must be text; put it in quotes"),
                }
            }
            ensure!(documents.len() < MAX_OBJECTS, "the file holds more than {MAX_OBJECTS} objects");
            documents.push(Document { source: source.to_owned(), object });
        }
    }
    Ok(())
}
