//! From the sample to running pods, and back.

use serde_json::json;
use yurt_kubelet::run;
use yurt_testbed::{Cluster, Request, documents, eventually_eq, items, read, repository, wait_until};

use super::{FRAMEWORK, OPTIONAL, edit_entry, has_image, platform, platforms, set_image, sets, specs};

const DOCK: &str = "yurt-iot-dock";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

#[test]
fn the_sample_gets_ready_in_two_pools_and_its_dock_has_rights_in_its_namespace_alone() {
    let cluster = Cluster::shared();
    let (namespace, pools) = (cluster.namespace(), [cluster.pool("factory"), cluster.pool("lab")]);
    let _nodes = pools.each_ref().map(|pool| cluster.site(pool, 1));
    let mut sample = documents(&read(repository("config/samples/optional/platformadmin.yaml"))).remove(0);
    (sample["metadata"]["namespace"], sample["spec"]["nodepools"]) = (json!(namespace), json!(pools));
    cluster.create(sample);
    let platforms = platforms(&cluster, &namespace);
    let ready = platforms.wait_for("edgex", |platform| platform["status"]["ready"] == true);
    let kubectl = |arguments: &str| run(cluster.kubectl().args(["-n", &namespace]).args(arguments.split(' ')));
    kubectl("wait platformadmin/edgex --for=condition=ComponentAvailable --timeout=5m");
    assert!(kubectl("get platformadmins").contains("READYCOMPONENTNUM"));
    assert_eq!(json!([ready["status"]["readyComponentNum"], ready["status"]["unreadyComponentNum"]]), json!([7, null]));

    let docks = cluster.pods(&namespace).labelled(&format!("app={DOCK}")).list();
    let mut told: Vec<_> = docks.iter().map(|pod| &pod["metadata"]["labels"]["apps.openyurt.io/pool-name"]).collect();
    told.sort_by_key(ToString::to_string);
    assert_eq!(json!(told), json!(pools));
    assert_eq!(docks[0]["spec"]["serviceAccountName"], DOCK);
    let (guarded, level) = (cluster.namespace(), json!({"pod-security.kubernetes.io/enforce": "restricted"}));
    cluster.api("v1", "namespaces").patch(&guarded, json!({"metadata": {"labels": level}}));
    let admits = |spec| cluster.pods(&guarded).dry_run().try_create(json!({"metadata": {"name": DOCK}, "spec": spec}));
    let mut unconfined = docks[0]["spec"].clone();
    unconfined["securityContext"] = json!({});
    wait_until("Pod Security to take effect", || admits(&unconfined).is_err());
    admits(&docks[0]["spec"]).unwrap();
    let dock = cluster.as_user(&format!("system:serviceaccount:{namespace}:{DOCK}"), &[]);
    let may_list = |path: String| dock.get_path(&path).is_ok();
    wait_until("the dock's rights", || {
        may_list(format!("/apis/iot.openyurt.io/v1alpha1/namespaces/{namespace}/devices"))
    });
    assert!(may_list(format!("/api/v1/namespaces/{namespace}")) && !may_list(format!("/api/v1/namespaces/{guarded}")));
    assert!(!may_list("/apis/iot.openyurt.io/v1alpha1/devices".into()));
    assert!(!may_list(format!("/api/v1/namespaces/{namespace}/pods")));

    platforms.delete("edgex");
    platforms.wait_gone("edgex");
    for plural in ["configmaps", "services", "serviceaccounts"] {
        cluster
            .api("v1", plural)
            .within(&namespace)
            .labelled("iot.openyurt.io/generate")
            .wait_for_list(<[_]>::is_empty);
    }
    sets(&cluster, &namespace).wait_for_list(<[_]>::is_empty);
}

#[test]
fn admission_fills_in_defaults_and_refuses_with_the_cause() {
    let cluster = Cluster::shared();
    let (first, second, pool) = (cluster.namespace(), cluster.namespace(), cluster.pool("site"));
    let tried = platforms(&cluster, &first).dry_run().create(platform("a", &json!({"nodepools": [pool]})));
    assert_eq!(tried["spec"], json!({"version": "napa", "platform": "edgex", "nodepools": [pool]}));
    platforms(&cluster, &first).create(platform("a", &tried["spec"]));
    for (spec, cause) in [
        (json!({"version": "nappa"}), "is not an EdgeX release"),
        (json!({"version": "odessa"}), "cannot install odessa"),
        (json!({"nodepools": ["no-such-pool"]}), "there is no pool"),
        (json!({"nodepools": [pool]}), "is used by another PlatformAdmin"),
        (json!({"security": true}), "secure mode cannot be installed"),
    ] {
        let error = platforms(&cluster, &second).try_create(platform("a", &spec)).unwrap_err();
        assert!(error.code == 422 && error.message.contains(cause), "{error:?}");
    }
    platforms(&cluster, &first).delete("a");
    platforms(&cluster, &first).wait_gone("a");
}

/// Without Kubernetes' controllers, so that every write and every deletion is the manager's.
#[test]
fn edits_reach_only_what_they_concern_and_a_settled_namespace_costs_no_write() {
    let (cluster, mut manager) = Cluster::private().start_with_manager(|manager| {
        manager.controllers("platformadmin,yurtappset").flags(&["--concurrent-platform-administrator-workers=2"])
    });
    let (namespace, [east, west, north]) =
        (cluster.namespace(), ["east", "west", "north"].map(|name| cluster.pool(name)));
    let (platforms, sets) = (platforms(&cluster, &namespace), sets(&cluster, &namespace));
    let api = |version, plural| cluster.api(version, plural).within(&namespace);
    let (deployments, services) = (api("apps/v1", "deployments"), api("v1", "services"));
    let others = [api("v1", "serviceaccounts"), api(RBAC, "roles"), api(RBAC, "rolebindings")];
    let counts = || [&sets, &services].into_iter().chain(&others).map(|api| api.list().len()).collect::<Vec<_>>();

    let optional: Vec<_> = OPTIONAL.split(' ').chain([DOCK]).map(|name| json!({"name": name})).collect();
    let long = "a-name-that-leaves-no-room-for-its-components";
    platforms.create(platform(long, &json!({"nodepools": [east], "components": optional})));
    eventually_eq("the whole catalogue", counts, [14, 12, 1, 1, 1]);
    platforms.create(platform("b", &json!({"nodepools": [west, north], "components": [{"name": DOCK}]})));
    deployments.wait_for_list(|all| all.len() == 14 + 2 * 6);
    others[2].wait_for(DOCK, |binding| items(&binding["metadata"]["ownerReferences"]).len() == 2);

    let address = services.get("edgex-redis")["spec"]["clusterIP"].take();
    edit_entry(&cluster, &namespace, "edgex-redis", |entry| entry["service"]["type"] = "NodePort".into());
    let service = services.wait_for("edgex-redis", |service| service["spec"]["type"] == "NodePort");
    assert_eq!(service["spec"]["clusterIP"], address);

    manager.wait_idle();
    let audit = cluster.audit();
    manager.restart();
    let ours = [("controller", "platform-admin-controller")];
    wait_until("a plan", || manager.metric("controller_runtime_reconcile_total", &ours) > 0.0);
    manager.wait_idle();
    // These are the kinds whose defaults the server fills in. The sets' status may still follow their Deployments.
    let is_shared = |write: &Request| ["services", "configmaps", "roles", "rolebindings"].contains(&&*write.resource);
    assert_eq!(audit.writes().into_iter().filter(is_shared).collect::<Vec<_>>(), []);

    let before = specs(&sets);
    edit_entry(&cluster, &namespace, "edgex-redis", |entry| entry["service"]["type"] = json!(null));
    set_image(&cluster, &namespace, "edgex-ui-go", "mine:1");
    services.wait_for("edgex-redis", |service| service["spec"]["type"] == "ClusterIP");
    deployments.wait_for_list(|all| all.iter().any(|deployment| has_image(deployment, "mine:1")));
    assert_eq!(specs(&sets).iter().filter(|set| !before.contains(set)).count(), 1);

    cluster.pools().delete(&north);
    platforms.patch("b", json!({"spec": {"nodepools": [west], "components": null}}));
    sets.wait_for("b-edgex-redis", |set| set["spec"]["pools"] == json!([west]));
    platforms.delete(long);
    eventually_eq("what the other needs", counts, [5, 4, 0, 0, 0]);
    platforms.delete("b");
    platforms.wait_for_list(<[_]>::is_empty);
    eventually_eq("nothing", counts, [0; 5]);
    api("v1", "configmaps").wait_gone(FRAMEWORK);
}
