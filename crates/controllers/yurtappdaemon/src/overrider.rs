//! An overrider's webhooks, and a warning for one that has no effect. Its subject's controller applies it.

pub(crate) mod reasons;

use anyhow::Result;
use serde_json::Value;
use yurt_api::{
    Key, Kind, Object, Record,
    field::FieldError,
    json,
    yurtappdaemon::YurtAppDaemon,
    yurtappoverrider::{KIND, OverrideEntry, OverriderSubject, YurtAppOverrider},
    yurtappset::YurtAppSet,
};
use yurt_runtime::{
    Hook, Plan, Reconciler, Selection, View,
    admission::{AdmissionRequest, AdmissionResponse, Operation},
};
use yurt_workloads::{AppKind, admission, immutable, overrider, unknown_fields};

use crate::admission::WRITES;

const SUBJECTS: [&Kind; 2] = [YurtAppDaemon::KIND, YurtAppSet::KIND];
/// How many overriders of a namespace are searched for a rival.
const MAX_SEARCHED: usize = 5000;

pub(crate) fn reconciler() -> Reconciler {
    Reconciler::new("overriders", |key, view| Ok(plan(key, view))).watch(overrider::watch().enqueues_itself())
}

fn plan(key: &Key, view: &View<'_>) -> Plan {
    let mut plan = Plan::new();
    let Some(this) = view.is_synced::<YurtAppOverrider>().then(|| view.get::<YurtAppOverrider>(key)).flatten() else {
        return plan;
    };
    let OverriderSubject { kind, name, .. } = &this.subject;
    if let Some(fault) = subject_fault(&this.subject) {
        plan.warn(&this, reasons::INVALID_SPEC, format!("{fault}. It has no effect; create it anew"));
    } else if let Some(rival) =
        overrider::in_force(view, key.namespace(), kind, name).filter(|first| first.meta.key != *key)
    {
        plan.warn(
            &this,
            reasons::IGNORED,
            format!("{} already overrides {kind} {name}; merge the two", rival.meta.name()),
        );
    }
    plan
}

fn subject_fault(OverriderSubject { kind, name, .. }: &OverriderSubject) -> Option<FieldError> {
    if !SUBJECTS.iter().any(|subject| subject.name == kind) {
        return Some(FieldError::new("subject.kind", "use YurtAppDaemon or YurtAppSet"));
    }
    let cure = "give the subject's name, in lower case and without spaces";
    (!yurt_api::names::is_dns_subdomain(name)).then(|| FieldError::new("subject.name", cure))
}

pub(crate) fn defaulting() -> Hook {
    let name = "mutate.apps.v1alpha1.yurtappoverrider.openyurt.io";
    Hook::new(name, "/mutate-apps-openyurt-io-v1alpha1-yurtappoverrider", KIND, WRITES, |request, _| {
        request.admit_edited(|overrider| {
            // A stored subject stays as it is: respelling it would bring an overrider to life that never had an effect.
            let typed = json::text(&overrider["subject"]["kind"]).trim();
            let kind = SUBJECTS.into_iter().find(|kind| kind.name.eq_ignore_ascii_case(typed));
            let old = request.old_object::<YurtAppOverrider>();
            let is_stored_so = |name: &str| old.as_ref().is_some_and(|old| old.subject.kind == name);
            if let Some(kind) = kind.filter(|kind| request.operation == Operation::Create || is_stored_so(kind.name)) {
                json::object_at(overrider, &["subject"]).insert("kind".into(), kind.name.into());
            }
        })
    })
}

pub(crate) fn validation() -> Hook {
    admission::with_reads(Hook::new(
        "validate.apps.v1alpha1.yurtappoverrider.openyurt.io",
        "/validate-apps-openyurt-io-v1alpha1-yurtappoverrider",
        KIND,
        &[Operation::Create, Operation::Update, Operation::Delete],
        |request, view| {
            if request.operation == Operation::Delete { deletion(request, view) } else { write(request, view) }
        },
    ))
}

fn fetch_subject<'v>(overrider: &Object<YurtAppOverrider>, view: &View<'v>) -> Result<Option<&'v Value>> {
    let Some(kind) = SUBJECTS.into_iter().find(|kind| kind.name == overrider.subject.kind) else { return Ok(None) };
    if !yurt_api::names::is_dns_subdomain(&overrider.subject.name) {
        return Ok(None);
    }
    Ok(view.fetch(kind, &Key::new(overrider.meta.namespace(), &overrider.subject.name))?)
}

/// Deleting it would change every pool at a stroke, so its entries have to be emptied first, or its subject deleted.
fn deletion(request: &AdmissionRequest, view: &View<'_>) -> Result<AdmissionResponse> {
    let Some(old) = request.old_object::<YurtAppOverrider>().filter(|old| !old.entries.is_empty()) else {
        return Ok(AdmissionResponse::admit());
    };
    let in_use = fetch_subject(&old, view)?.is_some_and(|subject| !json::is_terminating(subject));
    let OverriderSubject { kind, name, .. } = &old.subject;
    let problem = format!("{kind} {name} still exists; delete it first, or empty this overrider's entries");
    Ok(AdmissionResponse::forbidden(in_use.then(|| FieldError::new("subject", problem))))
}

fn write(request: &AdmissionRequest, view: &View<'_>) -> Result<AdmissionResponse> {
    let this = request.object::<YurtAppOverrider>()?;
    let refuse = |path: &str, problem: &str| Ok(AdmissionResponse::invalid([FieldError::new(path, problem)]));
    let OverriderSubject { kind, name, .. } = &this.subject;
    let old = request.old_object::<YurtAppOverrider>();
    match &old {
        Some(old) if (&old.subject.kind, &old.subject.name) != (kind, name) => {
            return refuse("subject", "its kind and name cannot change; create another overrider");
        }
        Some(old) if old.entries == this.entries => return Ok(AdmissionResponse::admit()),
        Some(_) => {}
        None => {
            if let Some(fault) = subject_fault(&this.subject) {
                return Ok(AdmissionResponse::invalid([fault]));
            }
            // Asked of the server, because the cache may not have seen a rival from the same `kubectl apply` yet.
            let others = view.fetch_some(KIND, Selection::all().in_namespace(this.meta.namespace()), MAX_SEARCHED)?;
            let same_subject = |other: &&Value| other["subject"]["kind"] == *kind && other["subject"]["name"] == *name;
            let mut rivals = others.iter().filter(same_subject).map(|other| json::text(&other["metadata"]["name"]));
            if let Some(rival) = rivals.find(|rival| *rival != this.meta.name()) {
                let problem = format!("already overrides {kind} {name}; add the entries there");
                let listing = format!("kubectl get yurtappoverriders -n {}", this.meta.namespace());
                return if view.may_name_others() {
                    refuse("subject", &format!("{rival} {problem}"))
                } else {
                    refuse("subject", &format!("another overrider {problem}; see {listing}"))
                };
            }
        }
    }
    let stored = old.map(|old| old.body.entries).unwrap_or_default();
    match fetch_subject(&this, view)? {
        None => {
            let untried = format!("there is no {kind} {name} yet, so the entries were not tried");
            Ok(unknown_fields::validate_entries(&this.entries, &stored, None, view)?.with_warnings([untried]))
        }
        Some(subject) if kind == YurtAppSet::KIND.name => try_on::<YurtAppSet>(subject, &this.entries, &stored, view),
        Some(subject) => try_on::<YurtAppDaemon>(subject, &this.entries, &stored, view),
    }
}

fn try_on<A: AppKind>(
    subject: &Value,
    entries: &[OverrideEntry],
    stored: &[OverrideEntry],
    view: &View<'_>,
) -> Result<AdmissionResponse> {
    let subject = Object::<A>::from_value(subject);
    let app = subject.as_ref().map(A::app);
    Ok(unknown_fields::validate_entries(entries, stored, app.as_ref().ok(), view)?.and_then(|| match app {
        Ok(app) => admission::validate_overrides(&app, entries.to_vec(), view)
            .with_warnings(immutable::warning_for_overrides(&app, entries, view)),
        Err(error) => {
            let why =
                if view.may_name_others() { error.to_string() } else { "it cannot be read; see its Events".into() };
            AdmissionResponse::admit().with_warnings([format!("the entries were not tried on the subject: {why}")])
        }
    }))
}
