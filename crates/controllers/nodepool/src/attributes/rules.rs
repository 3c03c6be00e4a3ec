//! What a pool may give its nodes.

use yurt_api::{
    Object,
    field::FieldError,
    keys::{self, DISPLACED_ATTRIBUTES},
    names,
    nodepool::{Attributes, NodePool},
    taint::{NO_EXECUTE, NO_SCHEDULE, PREFER_NO_SCHEDULE},
};

// Something else sets the reserved keys, and a pool that set one too would keep undoing its writes.

pub(super) fn is_reserved_label(key: &str) -> bool {
    [keys::NODE_POOL, keys::DESIRED_NODE_POOL, keys::EDGE_WORKER, keys::HOST_NETWORK, "kubernetes.io/hostname"]
        .contains(&key)
}

pub(super) fn is_reserved_annotation(key: &str) -> bool {
    [keys::POOL_ATTRIBUTES, DISPLACED_ATTRIBUTES].contains(&key)
}

pub(super) fn is_reserved_taint(key: &str) -> bool {
    key.strip_prefix("node.kubernetes.io/").is_some_and(|name| {
        matches!(name, "not-ready" | "unreachable" | "unschedulable" | "network-unavailable")
            || name.ends_with("-pressure")
    })
}

/// What would make the API server refuse every node.
pub(crate) fn malformed(attributes: &Attributes) -> Vec<FieldError> {
    let mut errors = Vec::new();
    let mut check =
        |path: String, result: Result<(), &str>| errors.extend(result.err().map(|why| FieldError::new(path, why)));
    for (key, value) in &attributes.labels {
        check(format!("spec.labels[{key}]"), names::check_key(key).and(names::check_label_value(value)));
    }
    for key in attributes.annotations.keys() {
        check(format!("spec.annotations[{key}]"), names::check_annotation_key(key));
    }
    for (index, taint) in attributes.taints.iter().enumerate() {
        let path = |field| format!("spec.taints[{index}].{field}");
        check(path("key"), names::check_key(&taint.key));
        check(path("value"), names::check_label_value(&taint.value));
        let known = [NO_SCHEDULE, PREFER_NO_SCHEDULE, NO_EXECUTE].contains(&taint.effect.as_str());
        check(
            path("effect"),
            known.then_some(()).ok_or("use NoSchedule, PreferNoSchedule or NoExecute, in this letter case"),
        );
    }
    errors
}

/// What admission refuses in addition to [`malformed`]. A pool that was stored with such a fault still works.
pub(crate) fn disallowed(pool: &Object<NodePool>) -> Vec<FieldError> {
    let attributes @ Attributes { labels, annotations, taints } = &pool.spec.attributes;
    let reserved =
        |path: String, key: &str| FieldError::new(path, format!("{key} is set by the system, so a pool cannot set it"));
    let every_member_has = |key: &str, value: &str| {
        (key, value) == (keys::NODE_POOL, pool.meta.name())
            || (pool.spec.host_network && (key, value) == (keys::HOST_NETWORK, "true"))
    };
    let mut errors = Vec::new();
    for (key, _) in labels.iter().filter(|(key, value)| is_reserved_label(key) && !every_member_has(key, value)) {
        errors.push(reserved(format!("spec.labels[{key}]"), key));
    }
    for key in annotations.keys().filter(|key| is_reserved_annotation(key)) {
        errors.push(reserved(format!("spec.annotations[{key}]"), key));
    }
    let mut identities = std::collections::BTreeSet::new();
    for (index, taint) in taints.iter().enumerate() {
        let path = format!("spec.taints[{index}].key");
        errors.extend(is_reserved_taint(&taint.key).then(|| reserved(path.clone(), &taint.key)));
        if !identities.insert((&taint.key, &taint.effect)) {
            errors
                .push(FieldError::new(path, format!("an earlier taint has the key {} and the same effect", taint.key)));
        }
    }
    // A node holds the annotations, and the record that repeats every attribute.
    let annotated: usize = annotations.iter().map(|(key, value)| key.len() + value.len()).sum();
    if annotated + serde_json::json!(attributes).to_string().len() > names::MAX_ANNOTATION_BYTES {
        let message = "too large: a node stores these and a record of all the pool's attributes, in 256 KiB together";
        errors.push(FieldError::new("spec.annotations", message));
    }
    errors
}
