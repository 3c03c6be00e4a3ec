//! Defaults and rules for NodePools.

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, json};
use yurt_api::{
    DecodeError, Object,
    field::FieldError,
    json::object_at,
    keys,
    kind::NODE,
    names,
    nodepool::{self, Attributes, CLOUD, EDGE, ELECT_AT_RANDOM, ELECT_BY_MARK, NodePool, ScopedResource},
};
use yurt_runtime::{
    Hook, Selection, View,
    admission::{
        AdmissionRequest, AdmissionResponse,
        Operation::{Create, Delete, Update},
    },
};

use crate::{attributes::rules, autonomy_values};

/// `leader-hub-<pool>` must fit in a label's value.
const LONGEST_NAME_WITH_LEADERS: usize = 52;

pub(crate) fn defaulting() -> Hook {
    let path = "/mutate-apps-openyurt-io-v1beta2-nodepool";
    Hook::new("m.v1beta2.nodepool.kb.io", path, nodepool::KIND, &[Create, Update], |request, _| apply_defaults(request))
}

pub(crate) fn validation() -> Hook {
    let path = "/validate-apps-openyurt-io-v1beta2-nodepool";
    Hook::new("v.v1beta2.nodepool.kb.io", path, nodepool::KIND, &[Create, Update, Delete], |request, view| {
        if request.operation == Delete { check_deletion(request, view) } else { check(request) }
    })
}

fn read(request: &AdmissionRequest) -> Result<Object<NodePool>, DecodeError> {
    #[derive(Deserialize)]
    struct AttributesAlone {
        #[serde(rename = "spec")]
        _spec: Option<Attributes>,
    }
    // The spec flattens the attributes, which hides the path of a fault in them, such as an unquoted number.
    request.object::<AttributesAlone>().and_then(|_| request.object())
}

/// An update gets only the defaults that the stored pool already has. So the same file always gives the same pool. A
/// pool from before these defaults gains none, because they could make hub leaders share more, or make the pool match
/// another selector.
fn apply_defaults(request: &AdmissionRequest) -> Result<AdmissionResponse> {
    let (pool, old) = (read(request)?, request.old_object::<NodePool>());
    let is_due = |has: &dyn Fn(&Object<NodePool>) -> bool| old.as_ref().map_or(request.operation == Create, has);
    let pool_type = if pool.spec.pool_type.is_empty() { EDGE } else { &pool.spec.pool_type };

    // A type that validation is about to refuse must not fail first as a label, with a worse message. yurthub v1.7
    // watches its own pool by the second label.
    let mut labels = vec![(keys::POOL_TYPE, pool_type.to_lowercase()), (keys::BUCKET_POOL, pool.meta.name().into())];
    labels.retain(|(key, value)| {
        !value.is_empty()
            && names::check_label_value(value).is_ok()
            && is_due(&|old| old.meta.labels.get(key) == Some(value))
    });

    let mut fields = Map::new();
    if pool.spec.pool_type.is_empty() && is_due(&|old| !old.spec.pool_type.is_empty()) {
        fields.insert("type".into(), EDGE.into());
    }
    if pool.spec.leader_election_strategy.is_empty() && is_due(&|old| !old.spec.leader_election_strategy.is_empty()) {
        fields.insert("leaderElectionStrategy".into(), ELECT_AT_RANDOM.into());
    }
    // Upstream corrects a negative number in a new pool. In an edit it is refused.
    let lacks_replicas =
        pool.spec.leader_replicas == 0 || (pool.spec.leader_replicas < 0 && request.operation == Create);
    if lacks_replicas && is_due(&|old| old.spec.leader_replicas > 0) {
        fields.insert("leaderReplicas".into(), 1.into());
    }

    let mut resources = [("", "services"), ("discovery.k8s.io", "endpointslices")]
        .map(|(group, resource)| ScopedResource {
            group: group.into(),
            version: "v1".into(),
            resource: resource.into(),
        })
        .to_vec();
    resources.retain(|resource| {
        !pool.spec.pool_scope_metadata.contains(resource)
            && is_due(&|old| old.spec.pool_scope_metadata.contains(resource))
    });
    if !resources.is_empty() {
        fields.insert("poolScopeMetadata".into(), json!([pool.spec.pool_scope_metadata.clone(), resources].concat()));
    }

    request.admit_edited(|object| {
        for (key, value) in labels {
            object_at(object, &["metadata", "labels"]).insert(key.into(), value.into());
        }
        if !fields.is_empty() {
            object_at(object, &["spec"]).extend(fields);
        }
    })
}

fn check(request: &AdmissionRequest) -> Result<AdmissionResponse> {
    let pool = read(request)?;
    let mut errors = faults(&pool);
    if request.operation == Create {
        let length = pool.meta.name().len();
        if length > names::MAX_LABEL {
            errors
                .push(FieldError::new("metadata.name", "use at most 63 characters: nodes name their pool in a label"));
        }
        let warning = "a pool whose name is over 52 characters cannot have leader hubs";
        return Ok(AdmissionResponse::invalid(errors)
            .with_warnings((length > LONGEST_NAME_WITH_LEADERS).then(|| warning.into())));
    }
    if let Some(old) = request.old_object::<NodePool>() {
        let known = faults(&old);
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
    Ok(AdmissionResponse::forbidden(errors))
}

fn faults(pool: &Object<NodePool>) -> Vec<FieldError> {
    let spec = &pool.spec;
    let mut errors = [rules::malformed(&spec.attributes), rules::disallowed(pool)].concat();
    errors.extend(autonomy_values::in_pool(&spec.attributes));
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

fn check_deletion(request: &AdmissionRequest, view: &View<'_>) -> Result<AdmissionResponse> {
    // Deleting a collection sends no name.
    let name = request.old_object::<IgnoredAny>().map_or_else(|| request.name.clone(), |pool| pool.meta.name().into());
    // Asked of the server: the cache may not have a node that joined or left a moment ago.
    let members = view.fetch_some(NODE, Selection::all().with_label_value(keys::NODE_POOL, &name), 1)?;
    Ok(AdmissionResponse::forbidden(members.first().map(|_| {
        let label = keys::NODE_POOL;
        let cure = format!("remove the label {label} from its nodes first; see kubectl get nodes -l {label}={name}");
        FieldError::new("metadata.name", format!("the pool still has nodes; {cure}"))
    })))
}
