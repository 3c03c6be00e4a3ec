//! Defaults and rules for NodePools.

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use yurt_api::{
    DecodeError, Object,
    field::FieldError,
    json::{self, object_at},
    keys,
    kind::NODE,
    names,
    nodepool::{self, Attributes, CLOUD, EDGE, ELECT_AT_RANDOM, ELECT_BY_MARK, NodePool, Spec},
};
use yurt_runtime::{
    Hook, Selection, View,
    admission::{
        Operation::{Create, Delete, Update},
        Request, Verdict,
    },
};

use crate::attributes::rules;

/// `leader-hub-<pool>` must fit in a label's value.
const LONGEST_NAME_WITH_LEADERS: usize = 52;

pub(crate) fn defaulting() -> Hook {
    let path = "/mutate-apps-openyurt-io-v1beta2-nodepool";
    Hook::new("m.v1beta2.nodepool.kb.io", path, nodepool::KIND, &[Create], |request, _| apply_defaults(request))
}

pub(crate) fn validation() -> Hook {
    let path = "/validate-apps-openyurt-io-v1beta2-nodepool";
    Hook::new("v.v1beta2.nodepool.kb.io", path, nodepool::KIND, &[Create, Update, Delete], |request, view| {
        if request.operation == Delete { check_deletion(request, view) } else { check(request) }
    })
}

fn read(request: &Request) -> Result<Object<NodePool>, DecodeError> {
    #[derive(Deserialize)]
    struct AttributesAlone {
        #[serde(rename = "spec")]
        _spec: Option<Attributes>,
    }
    // The spec flattens the attributes, which hides the path of a fault in them, such as an unquoted number.
    request.object::<AttributesAlone>().and_then(|_| request.object())
}

fn apply_defaults(request: &Request) -> Result<Verdict> {
    let pool = read(request)?;
    let or = |given: &str, default: &str| if given.is_empty() { default } else { given }.to_owned();
    let pool_type = or(&pool.spec.pool_type, EDGE);
    request.admit_edited(|object| {
        let labels = object_at(object, &["metadata", "labels"]);
        // A type that validation is about to refuse must not fail first as a label, with a worse message.
        if names::check_label_value(&pool_type).is_ok() {
            labels.insert(keys::POOL_TYPE.into(), pool_type.to_lowercase().into());
        }
        // yurthub v1.7 watches its own pool by this label.
        if !pool.meta.name().is_empty() && names::check_label_value(pool.meta.name()).is_ok() {
            labels.insert(keys::BUCKET_POOL.into(), pool.meta.name().into());
        }

        let mut resources = json::items(&object["spec"]["poolScopeMetadata"]).to_vec();
        for (group, resource) in [("", "services"), ("discovery.k8s.io", "endpointslices")] {
            let default = json!({"group": group, "version": "v1", "resource": resource});
            if !resources.contains(&default) {
                resources.push(default);
            }
        }
        let spec = object_at(object, &["spec"]);
        spec.insert("type".into(), pool_type.into());
        spec.insert("leaderElectionStrategy".into(), or(&pool.spec.leader_election_strategy, ELECT_AT_RANDOM).into());
        spec.insert("leaderReplicas".into(), pool.spec.leader_replicas.max(1).into());
        spec.insert("poolScopeMetadata".into(), Value::Array(resources));
    })
}

fn check(request: &Request) -> Result<Verdict> {
    let pool = read(request)?;
    let mut errors = faults(&pool.spec);
    if request.operation == Create {
        let length = pool.meta.name().len();
        if length > names::MAX_LABEL {
            errors
                .push(FieldError::new("metadata.name", "use at most 63 characters: nodes name their pool in a label"));
        }
        let warning = "a pool whose name is over 52 characters cannot have leader hubs";
        return Ok(Verdict::invalid(errors).with_warnings((length > LONGEST_NAME_WITH_LEADERS).then(|| warning.into())));
    }
    if let Some(old) = request.old_object::<NodePool>() {
        let known = faults(&old.spec);
        errors.retain(|error| !known.contains(error));
        // A field that is at fault may change, or the pool could never be repaired.
        let changed = [
            ("spec.type", old.spec.pool_type != pool.spec.pool_type),
            ("spec.hostNetwork", old.spec.host_network != pool.spec.host_network),
            ("spec.interConnectivity", old.spec.inter_connectivity != pool.spec.inter_connectivity),
        ];
        let frozen =
            changed.into_iter().filter(|(path, changed)| *changed && !known.iter().any(|error| error.path == *path));
        errors.extend(frozen.map(|(path, _)| FieldError::new(path, "cannot change; create another pool instead")));
    }
    Ok(Verdict::forbidden(errors))
}

fn faults(spec: &Spec) -> Vec<FieldError> {
    let mut errors = [rules::malformed(&spec.attributes), rules::unwise(&spec.attributes)].concat();
    for (path, value, [first, second]) in [
        ("spec.type", &spec.pool_type, [EDGE, CLOUD]),
        ("spec.leaderElectionStrategy", &spec.leader_election_strategy, [ELECT_AT_RANDOM, ELECT_BY_MARK]),
    ] {
        if value != first && value != second {
            errors.push(FieldError::new(path, format!("{value:?} is not {first} or {second}; letter case matters")));
        }
    }
    if spec.pool_type == CLOUD && spec.host_network {
        errors.push(FieldError::new("spec.hostNetwork", "a Cloud pool cannot be on the host network"));
    }
    if spec.leader_replicas < 0 {
        errors.push(FieldError::new("spec.leaderReplicas", format!("{} is negative", spec.leader_replicas)));
    }
    for (index, entry) in spec.pool_scope_metadata.iter().enumerate() {
        let path = format!("spec.poolScopeMetadata[{index}]");
        let (group, resource) = (&entry.group, &entry.resource);
        let plain = names::is_dns_label(resource) && names::is_dns_label(&entry.version);
        if !plain || !(group.is_empty() || names::is_dns_subdomain(group)) {
            let named = format!("{group}/{}/{resource}", entry.version);
            errors.push(FieldError::new(
                path,
                format!("{named} must name one resource, in lower case, with no wildcard"),
            ));
        } else if resource == "secrets" {
            errors.push(FieldError::new(path, "secrets cannot be shared: every leader hub could read all of them"));
        }
    }
    errors
}

fn check_deletion(request: &Request, view: &View<'_>) -> Result<Verdict> {
    // Deleting a collection sends no name.
    let name = request.old_object::<IgnoredAny>().map_or_else(|| request.name.clone(), |pool| pool.meta.name().into());
    // Asked of the server: the cache may not have a node that joined or left a moment ago.
    let members = view.fetch_some(NODE, Selection::all().with_label_value(keys::NODE_POOL, &name), 1)?;
    Ok(Verdict::forbidden(members.first().map(|node| {
        let node = json::text(&node["metadata"]["name"]);
        let cure = format!("remove the label {} from its nodes first", keys::NODE_POOL);
        FieldError::new("metadata.name", format!("the pool still has nodes, such as {node}; {cure}"))
    })))
}
