//! Defaults and rules for PlatformAdmins. Upstream v1.6 and v1.7 apply none, so a stored object may break them all.

use std::collections::BTreeSet;

use anyhow::Result;
use yurt_api::{
    Key,
    field::FieldError,
    json,
    kind::CONFIG_MAP,
    names,
    nodepool::{self, NodePool},
    platformadmin::{self, EDGEX, PlatformAdmin, Spec},
};
use yurt_runtime::{
    Hook, ObjectRef, Selection, View, Watch,
    admission::{
        AdmissionRequest, AdmissionResponse,
        Operation::{Create, Update},
    },
};

use crate::{
    catalogue,
    framework::{self, Framework},
    platforms::{NO_SECURE_MODE, not_in_catalogue},
    release::EdgexRelease,
};

const MAX_POOLS: usize = 5000;
const MAX_COMPONENTS: usize = 200;
/// Of the pools that the cache lacks, this many are looked up.
const MAX_LOOKUPS: usize = 16;
const MOST_PLATFORMS: usize = 20_000;

pub(crate) fn defaulting() -> Hook {
    let path = "/mutate-iot-openyurt-io-v1beta1-platformadmin";
    Hook::new("mplatformadmin.kb.io", path, platformadmin::KIND, &[Create, Update], |request, _| {
        apply_defaults(request)
    })
}

pub(crate) fn validation() -> Hook {
    let path = "/validate-iot-openyurt-io-v1beta1-platformadmin";
    Hook::new("vplatformadmin.kb.io", path, platformadmin::KIND, &[Create, Update], check)
        .reads(Watch::<NodePool>::all())
}

/// An update keeps what was stored: giving a release to an object that had none would start an install.
fn apply_defaults(request: &AdmissionRequest) -> Result<AdmissionResponse> {
    let spec = request.object::<PlatformAdmin>()?.body.spec;
    let defaults = match request.operation {
        Create => Spec { version: EdgexRelease::DEFAULT.to_string(), platform: EDGEX.into(), ..Spec::default() },
        _ => request.old_object::<PlatformAdmin>().unwrap_or_default().body.spec,
    };
    request.admit_edited(|object| {
        for (field, given, default) in
            [("version", spec.version, defaults.version), ("platform", spec.platform, defaults.platform)]
        {
            if given.is_empty() && !default.is_empty() {
                json::object_at(object, &["spec"]).insert(field.into(), default.into());
            }
        }
    })
}

fn check(request: &AdmissionRequest, view: &View<'_>) -> Result<AdmissionResponse> {
    let platform = request.object::<PlatformAdmin>()?;
    let (spec, old) = (&platform.spec, request.old_object::<PlatformAdmin>().unwrap_or_default().body.spec);
    let mut errors = Vec::new();
    if spec.platform != old.platform && spec.platform != EDGEX {
        errors
            .push(FieldError::new("spec.platform", format!("{:?} is not {EDGEX}; letter case matters", spec.platform)));
    }
    let release = (spec.version != old.version).then(|| EdgexRelease::named(&spec.version)).transpose();
    errors.extend(release.as_ref().err().map(|problem| FieldError::new("spec.version", problem)));
    for (path, length, before, limit) in [
        ("spec.nodepools", spec.nodepools.len(), old.nodepools.len(), MAX_POOLS),
        ("spec.components", spec.components.len(), old.components.len(), MAX_COMPONENTS),
    ] {
        errors.extend((length > limit.max(before)).then(|| FieldError::new(path, format!("list at most {limit}"))));
    }
    if !errors.is_empty() || *spec == old {
        return Ok(AdmissionResponse::invalid(errors));
    }

    let (framework, mut warnings) = (installed(request, view)?, Vec::new());
    if let Ok(Some(release)) = release {
        match framework.as_ref().map(Framework::release) {
            None if !release.is_in_catalogue() => {
                errors.push(FieldError::new("spec.version", not_in_catalogue(release)));
            }
            Some(Some(running)) if running != release => {
                let stored = format!("the release in ConfigMap {}", framework::NAME);
                let running = if view.may_name_others() { running.to_string() } else { stored };
                warnings.push(format!("spec.version changes no component: this namespace goes on running {running}"));
            }
            _ => {}
        }
    }
    if spec.security && !old.security && !framework.as_ref().is_some_and(Framework::is_secure) {
        errors.push(FieldError::new("spec.security", NO_SECURE_MODE));
    }
    for (index, component) in spec.components.iter().enumerate().filter(|(_, new)| !old.components.contains(new)) {
        let (name, path) = (&component.name, format!("spec.components[{index}].name"));
        if !names::is_dns_label(name) {
            errors.push(FieldError::new(path, format!("{name:?} must be lower-case letters, digits and '-'")));
        } else if !catalogue::knows(name) && framework.as_ref().is_none_or(|framework| framework.entry(name).is_none())
        {
            warnings.push(format!("{path}: {name} is in neither the catalogue nor the ConfigMap {}", framework::NAME));
        }
    }
    errors.extend(check_pools(&Key::new(&request.namespace, platform.meta.name()), spec, &old, view)?);
    if spec.nodepools.is_empty() {
        warnings.push("spec.nodepools is empty, so nothing is started or stopped".into());
    }
    Ok(AdmissionResponse::invalid(errors).with_warnings(warnings))
}

/// One that cannot be read counts as an empty one. The controller reports it.
fn installed(request: &AdmissionRequest, view: &View<'_>) -> Result<Option<Framework>> {
    let stored = view.fetch(CONFIG_MAP, &Key::new(&request.namespace, framework::NAME))?;
    let parse = |text| Framework::parse(text).unwrap_or_else(|_| Some(Framework::default()));
    Ok(stored.and_then(|stored| parse(json::text(&stored["data"][framework::KEY]))))
}

fn check_pools(own: &Key, spec: &Spec, old: &Spec, view: &View<'_>) -> Result<Vec<FieldError>> {
    let before: BTreeSet<&String> = old.nodepools.iter().collect();
    let added: BTreeSet<&str> =
        spec.nodepools.iter().filter(|pool| !before.contains(pool)).map(String::as_str).collect();
    if added.is_empty() {
        return Ok(Vec::new());
    }
    let fault = |problem: String| FieldError::new("spec.nodepools", problem);
    // Asked of the server: the cache may lack a pool or a PlatformAdmin from the same `kubectl apply`.
    let others = view.fetch_some(platformadmin::KIND, Selection::all(), MOST_PLATFORMS);
    let uncached = added.iter().filter(|pool| !view.is_synced::<NodePool>() || view.get::<NodePool>(pool).is_none());
    let look_up = |pool: &str| {
        if names::is_dns_subdomain(pool) { view.fetch(nodepool::KIND, &Key::cluster(pool)) } else { Ok(None) }
    };
    let lookups: Vec<_> = uncached.take(MAX_LOOKUPS).map(|pool| (pool, look_up(pool))).collect();

    let mut errors = Vec::new();
    for (pool, found) in lookups {
        errors.extend(found?.is_none().then(|| fault(format!("there is no pool {pool:?}"))));
    }
    for other in others? {
        let key = ObjectRef::of_json(platformadmin::KIND, other).key;
        let shared = json::items(&other["spec"]["nodepools"]).iter().map(json::text).find(|pool| added.contains(pool));
        let Some(pool) = shared.filter(|_| key != *own) else { continue };
        errors.push(fault(if view.may_name_others() {
            format!("pool {pool} is used by PlatformAdmin {key}")
        } else {
            format!("pool {pool} is used by another PlatformAdmin; see kubectl get platformadmins -A -o yaml")
        }));
    }
    Ok(errors)
}
