//! Which object stands for which entry of EdgeX. These names are stored in clusters, so the rules may never change.

use yurt_api::{
    Meta,
    keys::{EDGEX_NAME, EDGEX_NAME_LABEL},
    names,
};

pub(crate) fn edgex_name(meta: &Meta) -> &str {
    meta.labels.non_empty(EDGEX_NAME_LABEL).or(meta.annotations.non_empty(EDGEX_NAME)).unwrap_or(meta.name())
}

/// The names that an import may take, the better first.
pub(crate) fn import_names(pool: &str, edgex_name: &str) -> impl Iterator<Item = String> + use<> {
    let plain = format!("{pool}-{}", edgex_name.to_lowercase().replace('_', "-"));
    let words = plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let digest = names::digest(format!("{pool}/{edgex_name}"), 8);
    let distinct = names::with_suffix(&words.collect::<Vec<_>>().join("-"), &digest, names::MAX_SUBDOMAIN);
    names::is_dns_subdomain(&plain).then_some(plain).into_iter().chain([distinct])
}

/// Whether the object is named as this dock or upstream's would import it. A copy under another name is not.
pub(crate) fn is_import(pool: &str, meta: &Meta) -> bool {
    import_names(pool, edgex_name(meta)).any(|name| name == meta.name())
}

/// Whether a dock made the object from an entry, even if it has not yet marked it synced.
pub(crate) fn came_from_edgex(pool: &str, meta: &Meta) -> bool {
    meta.annotations.contains(EDGEX_NAME) && is_import(pool, meta)
}
