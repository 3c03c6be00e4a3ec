//! Finds the definition behind a type such as `note` or `note@v2`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use yurt_api::{Key, Kind, Record, envbinding::ApplicationMeta, json};
use yurt_runtime::View;

/// Where KubeVela keeps the definitions that every namespace may use.
pub(crate) const SYSTEM_NAMESPACE: &str = "vela-system";
/// On an application: `@v1` also stands for the highest `v1.x.y`.
const AUTO_UPDATE: &str = "app.oam.dev/autoUpdate";
/// On a definition, like `spec.version`: the name of its revision.
const REVISION_NAME: &str = "definitionrevision.oam.dev/name";

#[derive(PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct TypeDefinition<const IS_TRAIT: bool> {
    template: String,
    version: String,
}

pub(crate) type ComponentDefinition = TypeDefinition<false>;
pub(crate) type TraitDefinition = TypeDefinition<true>;

impl<const IS_TRAIT: bool> From<Value> for TypeDefinition<IS_TRAIT> {
    fn from(body: Value) -> Self {
        Self { template: template_of(&body), version: json::text(&body["spec"]["version"]).to_owned() }
    }
}

impl<const IS_TRAIT: bool> Record for TypeDefinition<IS_TRAIT> {
    const KIND: &'static Kind = if IS_TRAIT {
        &Kind::namespaced("core.oam.dev", "v1beta1", "TraitDefinition", "traitdefinitions")
    } else {
        &Kind::namespaced("core.oam.dev", "v1beta1", "ComponentDefinition", "componentdefinitions")
    };
}

/// A definition as it once was. KubeVela keeps these for policies and workflow steps too; those stay blank here.
#[derive(PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct DefinitionRevision {
    of_component: String,
    of_trait: String,
}

impl From<Value> for DefinitionRevision {
    fn from(body: Value) -> Self {
        let template = |field| template_of(&body["spec"][field]);
        Self { of_component: template("componentDefinition"), of_trait: template("traitDefinition") }
    }
}

impl Record for DefinitionRevision {
    const KIND: &'static Kind =
        &Kind::namespaced("core.oam.dev", "v1beta1", "DefinitionRevision", "definitionrevisions");
}

fn template_of(definition: &Value) -> String {
    json::text(&definition["spec"]["schematic"]["cue"]["template"]).to_owned()
}

#[derive(Serialize)]
pub(super) struct ResolvedDefinition {
    pub(super) template: String,
    /// From the application's namespace, where more people may write than in `vela-system`.
    pub(super) local: bool,
    #[serde(skip)]
    pub(super) kind: &'static Kind,
}

/// A type without its revision.
pub(super) fn bare(of_type: &str) -> &str {
    of_type.split_once('@').map_or(of_type, |(name, _)| name)
}

/// A type as labels and names have it, which is also the name of its revision.
pub(super) fn label(of_type: &str) -> String {
    of_type.replace('@', "-")
}

/// Whether a change to the definition or revision of this name concerns a type.
pub(crate) fn concerns(name: &str, of_type: &str) -> bool {
    name == bare(of_type) || (of_type.contains('@') && name.starts_with(&format!("{}-v", bare(of_type))))
}

/// `None` leaves the type to the built-in one.
pub(super) fn find<const IS_TRAIT: bool>(
    of_type: &str,
    app: &ApplicationMeta,
    view: &View<'_>,
) -> Result<Option<ResolvedDefinition>, String> {
    let namespaces = [app.namespace(), SYSTEM_NAMESPACE];
    let definition = |template: &str, namespace: &str, kind| ResolvedDefinition {
        template: template.to_owned(),
        local: namespace != SYSTEM_NAMESPACE,
        kind,
    };
    let mut served = namespaces.iter().filter(|_| view.is_synced::<TypeDefinition<IS_TRAIT>>());
    let current = served.find_map(|space| view.get::<TypeDefinition<IS_TRAIT>>(Key::new(space, bare(of_type))));
    let as_it_is = current
        .as_ref()
        .map(|found| definition(&found.template, found.meta.namespace(), TypeDefinition::<IS_TRAIT>::KIND));
    let Some((_, wanted)) = of_type.split_once('@') else { return Ok(as_it_is) };

    let follows = app.annotations.get(AUTO_UPDATE).is_some_and(|value| value == "true");
    for namespace in namespaces.iter().filter(|_| view.is_synced::<DefinitionRevision>()) {
        let revisions = view.list_in::<DefinitionRevision>(namespace);
        let candidates = revisions.iter().filter_map(|revision| {
            let template = if IS_TRAIT { &revision.of_trait } else { &revision.of_component };
            let rank = rank(revision.meta.name(), &label(of_type), follows)?;
            (!template.is_empty()).then_some((rank, template))
        });
        if let Some((_, template)) = candidates.max() {
            return Ok(Some(definition(template, namespace, DefinitionRevision::KIND)));
        }
    }
    // Only KubeVela's controller makes revisions. Without it, a definition is the revision that it says, or the first.
    let own = current.as_ref().map_or_else(
        || Some("v1".to_owned()),
        |found| {
            let stated = Some(found.version.as_str()).filter(|version| !version.is_empty());
            let stated = stated.or_else(|| found.meta.annotations.get(REVISION_NAME));
            stated.or_else(|| (found.meta.generation <= 1).then_some("1")).map(|version| format!("v{version}"))
        },
    );
    if own.is_some_and(|own| rank(&own, wanted, follows).is_some()) {
        return Ok(as_it_is);
    }
    Err(format!(
        "there is no DefinitionRevision {}, and {} is not at that revision; remove @{wanted} to use it as it is",
        label(of_type),
        bare(of_type)
    ))
}

/// How well a revision fits: the very name best, and then the highest version that goes on from it.
fn rank(name: &str, wanted: &str, follows: bool) -> Option<(bool, Vec<u64>)> {
    if name == wanted {
        return Some((true, Vec::new()));
    }
    let rest = name.strip_prefix(wanted)?.strip_prefix('.').filter(|_| follows)?;
    Some((false, rest.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?))
}
