//! The objects in the files that `-f` names.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, value::RawValue};
use serde_saphyr::Error as YamlError;
use yurt_api::extent::{JsonExtent, MAX_VALUES};

use crate::json_document::JsonDocument;

const MAX_MEBIBYTES: usize = 32;
const MAX_OBJECTS: usize = 100_000;
const MAX_FILE_VALUES: usize = 2_000_000;
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// One object, which has an `apiVersion`, a `kind` and a name.
#[derive(Debug)]
pub struct InputDocument {
    pub(crate) source: String,
    json: Box<str>,
}

impl InputDocument {
    pub fn object(&self) -> Value {
        // The same call succeeded when the file was read.
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

/// Each path is a file, a folder of them, or `-` for standard input.
pub fn read_documents(paths: &[PathBuf]) -> Result<Vec<InputDocument>> {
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

pub(crate) fn parse(source: &str, text: &str) -> Result<Vec<InputDocument>> {
    let text = text.trim_start_matches('\u{feff}');
    // JSON objects may follow each other with nothing between them, which YAML does not allow.
    let documents = match serde_json::Deserializer::from_str(text).into_iter().take(MAX_OBJECTS + 1).collect() {
        Ok(documents) => documents,
        Err(too_large) if too_large.is_data() => bail!(too_large),
        Err(_) => parse_yaml(text)?,
    };
    ensure!(documents.len() <= MAX_OBJECTS, "it holds more than {MAX_OBJECTS} documents");
    let mut contents = FileObjects { source, documents: Vec::new(), values: 0 };
    for (position, JsonDocument(json)) in documents.into_iter().filter(|it| it.0 != "null").enumerate() {
        contents.unpack(&json).with_context(|| format!("document {}", position + 1))?;
    }
    Ok(contents.documents)
}

fn parse_yaml(text: &str) -> Result<Vec<JsonDocument>> {
    let mut options = serde_saphyr::Options::default();
    // A snippet could show a secret from a neighbouring line.
    options.with_snippet = false;
    // As kubectl reads `defaultMode: 0644`.
    options.legacy_octal_numbers = true;
    if let Some(budget) = &mut options.budget {
        // A key is a node too, and a map or list is two events.
        (budget.max_documents, budget.max_nodes, budget.max_events) =
            (MAX_OBJECTS, 2 * MAX_FILE_VALUES, 4 * MAX_FILE_VALUES);
    }
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| anyhow!(describe(&error)))
}

/// Describes the error without quoting the file, because the value at fault may be a password, such as one that begins
/// with `!` and so is read as a YAML tag.
fn describe(error: &YamlError) -> String {
    match error {
        YamlError::AliasError { error, .. } => describe(error),
        YamlError::NonFiniteFloat { location, .. }
        | YamlError::QuotingRequired { location, .. }
        | YamlError::SerdeInvalidType { location, .. }
        | YamlError::SerdeInvalidValue { location, .. }
        | YamlError::UnsupportedTag { location, .. } => {
            format!("cannot read the value at line {}, column {}; put it in quotes", location.line(), location.column())
        }
        other => other.to_string(),
    }
}

/// The objects of one file.
struct FileObjects<'s> {
    source: &'s str,
    documents: Vec<InputDocument>,
    values: usize,
}

impl FileObjects<'_> {
    fn unpack(&mut self, json: &str) -> Result<()> {
        let fields: BTreeMap<String, &RawValue> =
            serde_json::from_str(json).ok().context("it is not a Kubernetes object")?;
        let is_list = fields.get("kind").is_some_and(|kind| kind.get().ends_with("List\""));
        let Some(items) = fields.get("items").filter(|_| is_list) else { return self.add(json) };
        let items: Option<Vec<&RawValue>> =
            serde_json::from_str(items.get()).ok().context("its items are not a list")?;
        for (position, item) in items.into_iter().flatten().enumerate() {
            self.unpack(item.get()).with_context(|| format!("item {}", position + 1))?;
        }
        Ok(())
    }

    fn add(&mut self, json: &str) -> Result<()> {
        let values = JsonExtent::of(json).values;
        self.values += values;
        ensure!(values <= MAX_VALUES, "it holds more than {MAX_VALUES} values");
        ensure!(self.values <= MAX_FILE_VALUES, "the file holds more than {MAX_FILE_VALUES} values");
        ensure!(self.documents.len() < MAX_OBJECTS, "the file holds more than {MAX_OBJECTS} objects");
        let object: Value = serde_json::from_str(json)?;
        for field in ["apiVersion", "kind", "metadata.name"] {
            match field.split('.').fold(&object, |value, step| &value[step]) {
                Value::String(text) if !text.is_empty() => {}
                Value::String(_) | Value::Null => bail!("it has no {field}"),
                _ => bail!("its {field} must be text; put it in quotes"),
            }
        }
        self.documents.push(InputDocument { source: self.source.to_owned(), json: json.into() });
        Ok(())
    }
}
