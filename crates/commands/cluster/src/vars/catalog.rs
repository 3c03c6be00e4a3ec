//! The variables whose types are known.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum VariableType {
    Text,
    Flag,
    Count,
    List,
    Map,
}

const KNOWN: [(VariableType, &str); 5] = [
    (
        VariableType::Text,
        "kube_version kubernetes_version kubespray_version download_file_url image_repo yum_repo gcr_image_repo
        quay_image_repo kube_image_repo container_manager containerd_version docker_version docker_cli_version
        docker_rh_repo_base_url docker_rh_repo_gpgkey docker_options docker_cgroup_driver docker_user docker_password
        docker_host kubelet_cgroup_driver kubelet_download_url kubectl_download_url kubeadm_download_url
        crictl_download_url cni_version cni_download_url cni_binary_checksum etcd_deployment_type etcd_version
        etcd_image_repo etcd_download_url kube_network_plugin calico_version calicoctl_download_url
        calicoctl_alternate_download_url calico_crds_download_url calico_node_image_repo calico_cni_image_repo
        calico_policy_image_repo calico_typha_image_repo calico_node_image_tag calico_cni_image_tag
        calico_policy_image_tag calico_typha_image_tag calico_flexvol_image_repo calico_flexvol_image_tag
        nodelocaldns_version nodelocaldns_image_repo dnsautoscaler_image_repo nginx_image_repo nginx_image_tag
        ingress_nginx_controller_image_repo ingress_nginx_controller_image_tag cloud_provider
        kubelet_preferred_address_types kube_pods_subnet kube_service_addresses",
    ),
    (
        VariableType::Flag,
        "download_run_once skip_downloads etcd_kubeadm_enabled enable_nodelocaldns coredns_image_is_namespaced
        ingress_nginx_enabled auto_renew_certificates override_system_hostname ignore_assert_errors kubeconfig_localhost",
    ),
    (VariableType::Count, "etcd_retries drain_grace_period drain_retries"),
    (VariableType::List, "docker_registry_mirrors docker_insecure_registries supplementary_addresses_in_ssl_keys"),
    (VariableType::Map, "ingress_nginx_configmap kube_kubeadm_apiserver_extra_args kube_kubeadm_controller_extra_args"),
];

fn known() -> impl Iterator<Item = (VariableType, &'static str)> {
    KNOWN.into_iter().flat_map(|(kind, names)| names.split_whitespace().map(move |name| (kind, name)))
}

/// Kubespray's own versions that have no `v` from v2.28 on, each without its `_version`.
const COMPONENTS: &str = "argocd aws_ebs_csi_plugin azure_csi_plugin calico calico_apiserver calico_cni calico_ctl
    calico_policy calico_typha cephfs_provisioner cert_manager cilium cilium_cli cinder_csi_plugin cni containerd coredns
    cri_dockerd crictl crio crun dnsautoscaler docker docker_cli docker_containerd etcd flannel flannel_cni gateway_api
    gcp_pd_csi_plugin helm ingress_nginx kata_containers kube kube_ovn kube_router kube_vip local_path_provisioner
    local_volume_provisioner metallb metrics_server multus nerdctl netcheck node_feature_discovery nodelocaldns pod_infra
    prometheus_operator_crds rbd_provisioner registry runc scheduler_plugins skopeo weave youki yq";

pub(super) fn is_component_version(name: &str) -> bool {
    name.strip_suffix("_version").is_some_and(|name| COMPONENTS.split_whitespace().any(|known| known == name))
}

pub(super) fn kind(name: &str) -> Option<VariableType> {
    let listed = known().find(|&(_, known)| known == name).map(|(kind, _)| kind);
    listed.or(is_component_version(name).then_some(VariableType::Text))
}

/// As a number, an unquoted 1.20 would become 1.2.
pub(super) fn keeps_its_digits(name: &str) -> bool {
    name.ends_with("_version") || name.ends_with("_image_tag")
}

/// Kubespray replaces these to suit a host or a running cluster, which it could not do to an extra variable.
pub(super) fn is_only_proposed(name: &str) -> bool {
    const NAMES: &str = "calico_datastore cilium_encryption_enabled cilium_encryption_type docker_rh_repo_base_url
        kube_encrypt_token kube_etcd_cacert_file kube_etcd_cert_file kube_etcd_key_file kubeadm_certificate_key
        kubelet_flexvolumes_plugins_dir kubelet_kubelet_cgroups kubelet_runtime_cgroups sysctl_file_path";
    NAMES.split_whitespace().any(|known| known == name)
}

/// The known variable that this one is a slip of the finger away from.
pub(super) fn probably_meant(name: &str) -> Option<&'static str> {
    let plain = name.to_lowercase().replace('-', "_");
    let nearest = known().map(|(_, known)| (strsim::osa_distance(&plain, known), known)).min();
    nearest.filter(|&(distance, known)| distance <= 1 && known != name).map(|(_, known)| known)
}

/// Set by an operation or by a host's fields. A value in `vars` would outrank those.
pub(super) fn is_reserved(name: &str) -> bool {
    const NAMES: &str = "node reset_nodes allow_ungraceful_removal skip_confirmation delete_nodes_confirmation
        reset_confirmation ansible_host ansible_port ansible_user ansible_password ansible_connection ansible_ssh_host
        ansible_ssh_port ansible_ssh_user ansible_ssh_pass ansible_ssh_password ansible_ssh_private_key_file
        ansible_private_key_file ansible_become ansible_become_user ansible_become_pass ansible_become_password";
    NAMES.split_whitespace().any(|reserved| reserved == name)
}

pub(super) fn choices(name: &str) -> &'static [&'static str] {
    match name {
        "container_manager" => &["containerd", "crio", "docker"],
        "etcd_deployment_type" => &["host", "kubeadm", "docker"],
        _ => &[],
    }
}

/// Whether the release `minor` reads a variable of this name. One that is not listed is taken to be read.
pub(super) fn is_read(name: &str, minor: u16) -> bool {
    match name {
        "kubernetes_version" | "kubespray_version" | "download_file_url" | "image_repo" | "yum_repo"
        | "docker_user" | "docker_password" | "docker_host" => false,
        "calicoctl_alternate_download_url" => (19..=20).contains(&minor),
        "etcd_kubeadm_enabled" | "coredns_image_is_namespaced" => minor < 28,
        _ if name.starts_with("calico_flexvol_") => minor < 27,
        _ if name.starts_with("ingress_nginx_") => minor < 31,
        _ => true,
    }
}
