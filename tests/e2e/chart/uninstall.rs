//! What the uninstall hook does, under the rights that the chart gives it. `operations` runs it through Helm.

use std::{path::PathBuf, process::Command};

use serde_json::{Value, json};
use yurt_kubelet::{run, try_run};
use yurt_testbed::{Cluster, Resource, condition, documents, eventually_eq, items, manager_binary, name, text};

use super::{PHASES, crds, helm::Helm, identities, sets};
use crate::autonomy::{HELD, ORIGINAL, seconds, site_with_a_silent_node};

const HOOK: &str = "yurt-manager-uninstall";
const FOREIGN: &str = "example.com/other";

/// A namespace with objects that the running manager has put finalizers on, and pods that it holds.
pub(super) struct Tenant<'c> {
    cluster: &'c Cluster,
    namespace: String,
}

impl<'c> Tenant<'c> {
    pub(super) fn new(cluster: &'c Cluster) -> Self {
        let tenant = Self { cluster, namespace: cluster.namespace() };
        site_with_a_silent_node(cluster, "shop", &cluster.pods(&tenant.namespace));
        let annotations = json!({"service.openyurt.io/nodepool-labelselector": "tier=none"});
        let spec = json!({"type": "LoadBalancer", "loadBalancerClass": "example.com/lb", "ports": [{"port": 80}]});
        tenant
            .api("v1", "services")
            .create(json!({"metadata": {"name": "web", "annotations": annotations}, "spec": spec}));
        let spec =
            json!({"nodepools": [cluster.pool("empty")], "version": "napa", "components": [{"name": "yurt-iot-dock"}]});
        let platform = json!({"kind": "PlatformAdmin", "metadata": {"name": "edgex"}, "spec": spec});
        tenant.api("iot.openyurt.io/v1beta1", "platformadmins").create(platform);
        tenant.wait_managed();
        tenant
    }

    fn api(&self, api_version: &str, plural: &str) -> Resource {
        self.cluster.api(api_version, plural).within(&self.namespace)
    }

    fn dock_binding(&self) -> Value {
        self.api("rbac.authorization.k8s.io/v1", "rolebindings").get("yurt-iot-dock")
    }

    /// Those of every object in the namespace, of any kind in `kinds`.
    fn finalizers(&self, kinds: &[(&str, &str)]) -> Vec<String> {
        let objects = kinds.iter().flat_map(|(api_version, plural)| self.api(api_version, plural).list());
        let of = |object: Value| items(&object["metadata"]["finalizers"]).iter().map(|it| text(it).into()).collect();
        // Kubernetes' own, where its controllers run.
        let is_ours = |name: &String| !name.starts_with("service.kubernetes.io/");
        objects.flat_map::<Vec<String>, _>(of).filter(is_ours).collect()
    }

    fn managers_finalizers(&self) -> Vec<String> {
        self.finalizers(&[("v1", "services"), ("v1", "configmaps"), ("iot.openyurt.io/v1beta1", "platformadmins")])
    }

    pub(super) fn wait_managed(&self) {
        let all = ["poolservice.openyurt.io/resources", "kubernetes.io/platformadmin-framework", "iot.openyurt.io"];
        eventually_eq("the manager's finalizers", || self.managers_finalizers(), all);
        self.api("rbac.authorization.k8s.io/v1", "rolebindings").wait_for("yurt-iot-dock", Value::is_object);
        sets(self.cluster, &self.namespace).wait_for("edgex-yurt-iot-dock", Value::is_object);
        self.cluster.pods(&self.namespace).wait_for("shop-live", |pod| seconds(pod) == HELD);
        self.cluster.pools().wait_for("shop", |pool| condition(pool, "SiteConnected").is_object());
    }

    /// `output` is what the hook printed.
    pub(super) fn assert_let_go(&self, output: &str) {
        assert_eq!((self.managers_finalizers(), self.dock_binding()), (vec![], Value::Null));
        let pods = self.cluster.pods(&self.namespace);
        assert_eq!(["shop-live", "shop-silent"].map(|pod| seconds(&pods.get(pod))), [ORIGINAL, HELD]);
        assert!(condition(&self.cluster.pools().get("shop"), "SiteConnected").is_null());
        assert!(output.contains("Node shop-silent: these pods stay held while it is silent"), "{output}");
    }

    /// What tells that a workload or pod was deleted or replaced.
    pub(super) fn workloads(&self) -> Vec<Value> {
        let pods = self.cluster.pods(&self.namespace).labelled("app=web").list();
        let pods = pods.iter().map(|pod| json!([pod["metadata"]["uid"], pod["metadata"]["deletionTimestamp"]]));
        identities(&sets(self.cluster, &self.namespace)).into_iter().chain(pods).collect()
    }
}

/// The kinds whose finalizers come from a dock, or from a controller that does not run.
const LEFT_BEHIND: [(&str, &str); 5] = [
    ("batch/v1", "jobs"),
    ("core.oam.dev/v1alpha1", "envbindings"),
    ("iot.openyurt.io/v1alpha1", "devices"),
    ("iot.openyurt.io/v1alpha1", "deviceprofiles"),
    ("iot.openyurt.io/v1alpha1", "deviceservices"),
];

fn leave_finalizers_behind(tenant: &Tenant<'_>) {
    let manifests = ["manifests", "--only=crds", "--controllers=envbinding", "--disable-independent-webhooks=*"];
    for crd in documents(&run(Command::new(manager_binary()).env_clear().args(manifests))) {
        tenant.cluster.apply(&crd);
    }
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "none"}]});
    let device = json!({"nodePool": "shop", "notify": false, "serviceName": "a", "profileName": "a"});
    let application = json!({"apiVersion": "core.oam.dev/v1beta1", "kind": "Application"});
    let objects = [
        ("Job", "openyurt.io/node-conversion", json!({"template": {"spec": pod}})),
        (
            "EnvBinding",
            "envbinding.oam.dev/resource-tracker-finalizer",
            json!({"appTemplate": application, "envs": []}),
        ),
        ("Device", "iot.openyurt.io/device", device),
        ("DeviceProfile", "iot.openyurt.io/deviceprofile", json!({"nodePool": "shop"})),
        ("DeviceService", "iot.openyurt.io/deviceservice", json!({"nodePool": "shop", "baseAddress": "http://a"})),
    ];
    for ((api_version, plural), (kind, ours, spec)) in LEFT_BEHIND.into_iter().zip(objects) {
        let api = tenant.api(api_version, plural);
        for (name, finalizers) in [("shared", json!([ours, FOREIGN])), ("terminating", json!([ours]))] {
            api.create(json!({"kind": kind, "metadata": {"name": name, "finalizers": finalizers}, "spec": spec}));
        }
        api.delete("terminating");
    }
}

/// Applies the hook's account and roles. Returns its kubeconfig and its arguments.
pub(super) fn install_hook(cluster: &Cluster) -> (PathBuf, Vec<String>) {
    let mut objects = Helm::new(4, "kube-system").render(&["--set=controllers=nodepool"]);
    objects.retain(|object| name(object) == HOOK);
    let job = objects.remove(objects.iter().position(|object| object["kind"] == "Job").unwrap());
    for object in &objects {
        cluster.apply(object);
    }
    let pod = &job["spec"]["template"]["spec"];
    let token = cluster.account_token("kube-system", text(&pod["serviceAccountName"]));
    let arguments = items(&pod["containers"][0]["args"]).iter().map(|argument| text(argument).into());
    (cluster.kubeconfig_with_token(&token), arguments.collect())
}

#[test]
#[ignore = "needs YURT_CONDA"]
fn the_hook_leaves_no_finalizer_or_hold_and_a_manager_that_is_not_deleted_resumes() {
    let cluster = Cluster::private().start();
    let (kubeconfig, arguments) = install_hook(&cluster);
    let mut hook = Command::new(manager_binary());
    hook.env_clear().env("KUBECONFIG", kubeconfig).args(arguments);
    let manager = cluster.manager().flags(&["--apply-crds", "--leader-elect-resource-name=cloud-yurt-manager"]).start();
    let tenant = Tenant::new(&cluster);
    leave_finalizers_behind(&tenant);
    let definition = || crds(&cluster).get("yurtappsets.apps.openyurt.io")["spec"]["versions"].take();
    let (workloads, versions) = (tenant.workloads(), definition());

    let by_hand = |flags: &[&str]| {
        let mut command = Command::new(manager_binary());
        try_run(command.env_clear().env("KUBECONFIG", cluster.kubeconfig()).arg("prepare-uninstall").args(flags))
    };
    for slip in ["--working-namespace=kube-sytem", "--leader-elect-resource-name=other"] {
        let refusal = by_hand(&[slip]).unwrap_err();
        assert!(refusal.contains("there is no Lease"), "{refusal}");
    }
    assert!(manager.is_leader() && definition() == versions);

    tenant.assert_let_go(&run(&mut hook));
    assert_eq!(
        tenant.finalizers(&LEFT_BEHIND).iter().filter(|name| *name != "orphan").collect::<Vec<_>>(),
        [FOREIGN; 5]
    );
    assert_eq!(tenant.workloads(), workloads);
    assert!(!manager.is_leader() && definition() != versions);
    assert_eq!(cluster.audit().since_boot().of_other_accounts().forbidden(), []);

    // The end of the pause, without the wait.
    let leases = cluster.api("coordination.k8s.io/v1", "leases").within("kube-system");
    leases.patch("cloud-yurt-manager", json!({"spec": {"leaseDurationSeconds": 1}}));
    tenant.wait_managed();
    eventually_eq("the CRD", definition, versions);
    assert_eq!(tenant.workloads(), workloads);
    manager.assert_running();

    let refusal = try_run(hook.arg("--leader-elect=false")).unwrap_err();
    assert!(refusal.contains("cannot be paused"), "{refusal}");

    // After `helm uninstall --no-hooks`, by hand and with no flag.
    manager.stop();
    for phase in PHASES {
        let configurations = cluster.api("admissionregistration.k8s.io/v1", &format!("{phase}webhookconfigurations"));
        configurations.delete(&format!("yurt-manager-{phase}-webhook-configuration"));
    }
    tenant.assert_let_go(&by_hand(&[]).unwrap());
}
