//! The Service and the Deployment of a component of the catalogue.

use k8s_openapi::{
    api::{
        apps::v1::{DeploymentSpec, DeploymentStrategy},
        core::v1::{
            Affinity, ConfigMapEnvSource, Container, ContainerPort, EmptyDirVolumeSource, EnvFromSource, EnvVar,
            HostPathVolumeSource, PersistentVolumeClaimVolumeSource, PodAffinityTerm, PodAntiAffinity, PodSpec,
            PodTemplateSpec, SecurityContext, ServicePort, ServiceSpec, Volume, VolumeMount,
        },
    },
    apimachinery::pkg::{
        apis::meta::v1::{LabelSelector, ObjectMeta},
        util::intstr::IntOrString,
    },
};
use yurt_api::keys::NODE_POOL;

use super::{COMMON_VARIABLES, CatalogueComponent, DataFolder, SECRET_STORE};
use crate::{
    pod_parts::{container, labels, selector, without_surge, words},
    storage::template::POOL,
};

impl CatalogueComponent {
    pub(super) fn service(&self) -> Option<ServiceSpec> {
        let number = i32::from(self.port?);
        let port = ServicePort {
            name: Some(format!("tcp-{number}")),
            protocol: Some("TCP".into()),
            port: number,
            target_port: Some(IntOrString::Int(number)),
            ..ServicePort::default()
        };
        Some(ServiceSpec {
            selector: Some(labels(&[("app", self.name)])),
            ports: Some(vec![port]),
            ..ServiceSpec::default()
        })
    }

    pub(super) fn deployment(&self, is_napa: bool, registry: &str) -> DeploymentSpec {
        let [napa_tag, minnesota_tag] = self.tags;
        let image = format!("{registry}/{}:{}", self.image, if is_napa { napa_tag } else { minnesota_tag });
        let folders = self.folders.iter().chain(self.napa_folders.iter().filter(|_| is_napa));
        let kept: Vec<&DataFolder> = folders.clone().filter(|folder| folder.claim.is_some()).collect();
        let (volumes, mounts): (Vec<_>, Vec<_>) = folders
            .map(|folder| (folder.volume(), mount(folder.name, folder.path)))
            .chain((is_napa && self.uses_local_time).then(local_time))
            .unzip();
        let app = [("app", self.name)];
        let mut pod = PodSpec {
            hostname: Some(self.name.into()),
            init_containers: self.owner.map(|owner| vec![chown(&kept, owner, &image)]),
            containers: vec![Container { volume_mounts: unless_empty(mounts), ..self.container(&image) }],
            volumes: unless_empty(volumes),
            ..PodSpec::default()
        };
        // Two pods of one service would fight over its registration.
        let mut strategy = without_surge();
        if !kept.is_empty() {
            // Two pods must never have the same data open. A rolling update does not wait for the old one to end, and
            // no strategy waits for one that was evicted or deleted. The scheduler does.
            strategy = DeploymentStrategy { type_: Some("Recreate".into()), rolling_update: None };
            pod.affinity = Some(one_in_each_pool(selector(&app)));
        }
        let metadata = ObjectMeta { labels: Some(labels(&app)), ..ObjectMeta::default() };
        DeploymentSpec {
            selector: selector(&app),
            strategy: Some(strategy),
            template: PodTemplateSpec { metadata: Some(metadata), spec: Some(pod) },
            ..DeploymentSpec::default()
        }
    }

    fn container(&self, image: &str) -> Container {
        let identity = [(SECRET_STORE, "false"), ("SERVICE_HOST", self.name)];
        let env = identity.iter().filter(|_| self.is_service).chain(self.env);
        let env =
            env.map(|(name, value)| EnvVar { name: (*name).into(), value: Some((*value).into()), value_from: None });
        let common = ConfigMapEnvSource { name: COMMON_VARIABLES.into(), optional: None };
        let port = |number: u16| ContainerPort {
            name: Some(format!("tcp-{number}")),
            protocol: Some("TCP".into()),
            container_port: number.into(),
            ..ContainerPort::default()
        };
        Container {
            args: unless_empty(words(self.args)),
            env: unless_empty(env.collect()),
            env_from: Some(vec![EnvFromSource { config_map_ref: Some(common), ..EnvFromSource::default() }]),
            ports: self.port.map(|number| vec![port(number)]),
            ..container(self.name, image)
        }
    }
}

impl DataFolder {
    fn volume(&self) -> Volume {
        let claim = |stem| PersistentVolumeClaimVolumeSource { claim_name: format!("{stem}-{POOL}"), read_only: None };
        Volume {
            name: self.name.into(),
            persistent_volume_claim: self.claim.map(claim),
            empty_dir: self.claim.is_none().then(EmptyDirVolumeSource::default),
            ..Volume::default()
        }
    }
}

fn mount(name: &str, path: &str) -> VolumeMount {
    VolumeMount { name: name.into(), mount_path: path.into(), ..VolumeMount::default() }
}

/// Gives a container its node's time zone.
fn local_time() -> (Volume, VolumeMount) {
    let (name, path) = ("anonymous-volume1", "/etc/localtime");
    let file = HostPathVolumeSource { path: path.into(), type_: Some("FileOrCreate".into()) };
    (Volume { name: name.into(), host_path: Some(file), ..Volume::default() }, mount(name, path))
}

/// An init container that gives the folders to `owner`. A new one belongs to root, and `fsGroup` skips a node's folder.
fn chown(folders: &[&DataFolder], owner: &str, image: &str) -> Container {
    let paths: Vec<&str> = folders.iter().map(|folder| folder.path).collect();
    Container {
        // A file server may refuse this, and let everyone write instead.
        command: Some(words(&["sh", "-c", &format!("chown {owner} {} || true", paths.join(" "))])),
        security_context: Some(SecurityContext { run_as_user: Some(0), ..SecurityContext::default() }),
        volume_mounts: Some(folders.iter().map(|folder| mount(folder.name, folder.path)).collect()),
        ..container("own-data", image)
    }
}

fn one_in_each_pool(pods: LabelSelector) -> Affinity {
    let term =
        PodAffinityTerm { label_selector: Some(pods), topology_key: NODE_POOL.into(), ..PodAffinityTerm::default() };
    let apart = PodAntiAffinity {
        required_during_scheduling_ignored_during_execution: Some(vec![term]),
        preferred_during_scheduling_ignored_during_execution: None,
    };
    Affinity { pod_anti_affinity: Some(apart), ..Affinity::default() }
}

fn unless_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}
