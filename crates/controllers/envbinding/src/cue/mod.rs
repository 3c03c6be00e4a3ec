//! Evaluates users' templates with the `cue` program.

mod dialect;
mod earlier_merge;
mod hints;
mod merge;
mod process;
mod scan;

use std::{path::PathBuf, time::Duration};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use yurt_api::{envbinding::Properties, names};
use yurt_redact::KnownValues;

pub(crate) use self::{hints::Hints, scan::mentions};
use crate::{earlier_release::ReleaseRules, result_cache::ResultCache};

const MAX_TEMPLATE: usize = 256 << 10;
/// Gives each field that is exported a value, so that a template may leave it out.
const DEFAULTS: &str = "output: {}\noutputs: {}\npatch: {}\npatchOutputs: {}\nerrs: [...]";
/// `outputs` goes as a list, to keep its order.
const EXPORT: &str = r#""output": output, "outputs": [for k, v in outputs {[k, v]}], "patch": patch,
    "patchOutputs": patchOutputs, "errs": errs"#;
/// Without it, a template that asks `if parameter.cpu != _|_` takes a wrong value for none.
const CHECK: &str = "_checked: parameter";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RenderError {
    /// The parameters are wrong, or the template does what it may not.
    Input(String),
    /// The template cannot be evaluated here.
    Template(String),
    /// The evaluation was cut short, and might succeed another time.
    Limit(String),
}

impl From<String> for RenderError {
    fn from(message: String) -> Self {
        Self::Input(message)
    }
}

impl RenderError {
    pub(crate) fn within(mut self, place: &str) -> Self {
        let (Self::Input(message) | Self::Template(message) | Self::Limit(message)) = &mut self;
        *message = format!("{place}: {message}");
        self
    }
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TemplateResult {
    pub(crate) output: Value,
    pub(crate) outputs: Vec<(String, Value)>,
    pub(crate) patch: Value,
    pub(crate) patch_outputs: Map<String, Value>,
    errs: Vec<String>,
}

pub(crate) struct Cue {
    program: PathBuf,
    time_limit: Duration,
    turn: Mutex<()>,
    results: ResultCache<Result<TemplateResult, RenderError>>,
}

impl Cue {
    pub(crate) fn new(program: PathBuf, time_limit: Duration) -> Self {
        Self { program, time_limit, turn: Mutex::new(()), results: ResultCache::default() }
    }

    /// Blocks, and runs one evaluation at a time.
    pub(crate) fn evaluate(
        &self,
        template: &str,
        rules: ReleaseRules,
        parameter: &Properties,
        context: &Value,
    ) -> Result<TemplateResult, RenderError> {
        if template.trim().is_empty() {
            return Err(RenderError::Template("its definition has no spec.schematic.cue.template".into()));
        }
        if template.len() > MAX_TEMPLATE {
            return Err(format!("its template is longer than {MAX_TEMPLATE} bytes").into());
        }
        scan::check(template)?;
        let (template, expression) = match rules {
            ReleaseRules::Current => (dialect::translate(template), format!("{{{EXPORT}, {CHECK}}}")),
            ReleaseRules::Earlier => (template.to_owned(), format!("{{{EXPORT}}}")),
        };
        // JSON is CUE, and its strings cannot interpolate, so users' text stays text.
        let parameter = json!(parameter);
        let source = format!("{template}\n\nparameter: {parameter}\ncontext: {context}\n{DEFAULTS}\n");
        let id = names::digest(format!("{expression}{source}"), 32);
        self.results.get(&id).unwrap_or_else(|| {
            let _turn = self.turn.lock();
            let export = |expression: &str| process::export(&self.program, &source, expression, self.time_limit);
            let exported = export(&expression).map_err(|fault| match &fault {
                // Of a hidden field, cue only counts the reasons.
                RenderError::Input(why) if why.ends_with("more errors)") => {
                    export("parameter").err().filter(|fuller| matches!(fuller, RenderError::Input(_))).unwrap_or(fault)
                }
                _ => fault,
            });
            let size = exported.as_ref().map_or(0, Vec::len);
            let outcome =
                exported.and_then(|exported| read(&exported)).map_err(|fault| redact(fault, &parameter, context));
            self.results.put(id, outcome.clone(), size, matches!(outcome, Err(RenderError::Limit(_))));
            outcome
        })
    }
}

fn read(exported: &[u8]) -> Result<TemplateResult, RenderError> {
    let evaluation: TemplateResult =
        serde_json::from_slice(exported).map_err(|_| RenderError::Template("its result has the wrong shape".into()))?;
    let errors: Vec<&str> = evaluation.errs.iter().map(String::as_str).filter(|error| !error.is_empty()).collect();
    if errors.is_empty() { Ok(evaluation) } else { Err(errors.join("; ").into()) }
}

/// A template's `errs` and cue's numbers have no quotes by which to find a value.
fn redact(mut fault: RenderError, parameter: &Value, context: &Value) -> RenderError {
    if let RenderError::Input(message) | RenderError::Template(message) = &mut fault {
        *message = KnownValues::of_parameters(parameter, context).strike(message);
    }
    fault
}
