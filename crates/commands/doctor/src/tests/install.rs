use super::*;
use crate::facts::Conversion;

#[test]
fn a_cluster_without_a_manager_gets_one_finding() {
    finds(Facts::default, "error installed", "--context", |_| ());
}

#[test]
fn flags_that_this_release_refuses_are_named() {
    finds(upstream, "error flags", "--odd", |facts| facts.intent.refused_flags = Some("unexpected --odd".into()));
}

#[test]
fn unready_pods_are_an_error_only_if_none_is_ready() {
    let status =
        json!({"conditions": [], "containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]});
    let crashing = json!({"metadata": {"labels": {"app": "m"}}, "status": status});
    finds(ours, "error pods", "home/pod: CrashLoopBackOff", |facts| edit(&mut facts.manager_pods, &crashing));
    finds(upstream, "warning pods", "image was swapped", |facts| add(&mut facts.manager_pods, object("b", &crashing)));
}

#[test]
fn exactly_one_manager_must_lead() {
    let own = "cloud-yurt-manager";
    finds(ours, "error leader", "absent", |facts| facts.leases = List::default());
    finds(ours, "error leader", "free", |facts| edit(&mut facts.leases, &json!({"spec": {"holderIdentity": ""}})));
    finds(ours, "error leader", "23:59:00", |facts| facts.leases = List(Ok(vec![lease(own, "2029-12-31T23:59:00Z")])));
    finds(ours, "error leader", "Two managers", |facts| add(&mut facts.leases, lease("yurt-manager", NOW)));
    finds(ours, "error leader", "without an election", |facts| facts.intent.lease = None);
    stays_healthy(ours, |facts| add(&mut facts.leases, lease("yurt-manager", "2029-01-01T00:00:00Z")));
}

#[test]
fn another_account_is_not_known_to_the_webhooks() {
    finds(ours, "error account", "other", |facts| {
        edit(&mut facts.site.deployments, &json!({"spec": {"template": {"spec": {"serviceAccountName": "other"}}}}));
        let everyone = json!([{"kind": "Group", "name": "system:serviceaccounts:home"}]);
        edit(&mut facts.cluster_role_bindings, &json!({"subjects": everyone}));
    });
}

#[test]
fn a_right_counts_only_in_the_namespace_of_its_binding() {
    let bind_in = |facts: &mut Facts, namespace: &str| {
        facts.needs.grants.push(Grant::new(&[Verb::Get], yurt_api::kind::ROLE).in_namespace("home").named("x"));
        let place = json!({"namespace": namespace});
        let rules = json!([{"apiGroups": ["*"], "resources": ["roles"], "resourceNames": ["x"], "verbs": ["*"]}]);
        let user = json!({"kind": "User", "name": "system:serviceaccount:home:yurt-manager"});
        facts.roles = one("r", &json!({"metadata": place, "rules": rules}));
        facts.role_bindings =
            one("b", &json!({"metadata": place, "roleRef": {"kind": "Role", "name": "r"}, "subjects": [user]}));
    };
    stays_healthy(ours, |facts| bind_in(facts, "home"));
    finds(ours, "error permissions", "get roles.rbac.authorization.k8s.io x in home", |facts| bind_in(facts, "away"));
}

#[test]
fn upstreams_roles_under_our_pods_are_an_image_swap() {
    let rules = json!([{"apiGroups": ["*"], "resources": ["customresourcedefinitions"], "verbs": ["update"]}]);
    finds(ours, "error permissions", "swapping only the image", |it| {
        edit(&mut it.cluster_roles, &json!({"rules": rules}));
    });
}

#[test]
fn crds_must_exist_and_serve_the_newest_version() {
    let older = json!({"spec": {"versions": [{"name": "v1beta1", "served": true}]}});
    finds(ours, "error crds", "absent", |facts| facts.crds = List::default());
    finds(ours, "error crds", "not established", |it| edit(&mut it.crds, &json!({"status": {"conditions": []}})));
    finds(ours, "error crds", "v1beta2 is not served", |facts| edit(&mut facts.crds, &older));
    finds(upstream, "warning stored-versions", "crds withdraw", |facts| edit(&mut facts.crds, &older));
    stays_healthy(upstream, |facts| facts.crds = List::default());
    stays_healthy(going_back, |facts| edit(&mut facts.crds, &older));
}

#[test]
fn old_stored_versions_point_to_the_command_that_moves_them() {
    let stored = json!({"status": {"storedVersions": ["v1beta1", "v1beta2"]}});
    for start in [ours, upstream] {
        finds(start, "warning stored-versions", "crds move-storage", |facts| edit(&mut facts.crds, &stored));
    }
}

#[test]
fn a_failed_conversion_is_quoted() {
    let failed = Conversion { crd: "nodepools".into(), failure: Some("connection refused".into()) };
    finds(ours, "error conversion", "connection refused", |facts| facts.conversions = List(Ok(vec![failed])));
}

#[test]
fn the_webhook_list_must_match_the_flags() {
    finds(ours, "error webhook-entries", "is missing", |facts| {
        facts.needs.hooks.push((AdmissionPhase::Mutating, "/more"))
    });
    finds(ours, "warning webhook-entries", "/more", |facts| {
        facts.needs.hooks.push((AdmissionPhase::Validating, "/more"))
    });
    finds(ours, "error webhook-entries", "refuse every request", |facts| facts.needs.hooks.clear());
}

#[test]
fn the_node_policy_must_exist_exactly_where_it_is_served_and_kept() {
    let keep = |facts: &mut Facts| facts.needs.grants.push(Grant::new(&[], kind::ADMISSION_POLICY));
    let store_policy = |facts: &mut Facts| facts.node_policy = one("p", &json!({"kind": kind::ADMISSION_POLICY.name}));
    finds(ours, "warning node-policy", "ValidatingAdmissionPolicy yurt-manager-node-self-edits", keep);
    finds(ours, "warning node-policy", "switched off", store_policy);
    finds(ours, "warning node-policy", "ValidatingAdmissionPolicyBinding", |facts| {
        keep(facts);
        store_policy(facts);
    });
    stays_healthy(ours, |facts| {
        keep(facts);
        facts.server_minor = Some(29);
    });
}

#[test]
fn the_webhook_service_needs_its_port_and_a_ready_endpoint() {
    let check = "error webhook-service";
    let unready = json!({"subsets": [{"notReadyAddresses": [{"ip": "192.0.2.1"}]}]});
    finds(ours, check, "home/hooks: absent", |facts| facts.services = List::default());
    finds(ours, check, "no port 443", |facts| edit(&mut facts.services, &json!({"spec": {"ports": [{"port": 1}]}})));
    finds(ours, check, "no ready endpoint", |facts| edit(&mut facts.endpoints, &unready));
}

#[test]
fn the_trusted_ca_must_have_signed_a_certificate_for_the_service() {
    let check = "error webhook-ca";
    finds(ours, check, "did not sign", |facts| facts.served = List(Ok(vec![certificate(HOST, 3000).1])));
    finds(ours, check, HOST, |facts| set_certificate(facts, "other.home.svc", 3000));
    finds(ours, check, "holds no certificate", |facts| facts.served = List::default());
    finds(ours, check, "no CA", |facts| {
        facts.site.configurations.0.as_mut().unwrap()[0]["webhooks"][0]["clientConfig"]["caBundle"].take();
    });
}

#[test]
fn a_certificate_is_reported_in_its_last_30_days() {
    stays_healthy(ours, |facts| set_certificate(facts, HOST, 31));
    finds(ours, "warning certificate-expiry", "2030-01-30", |facts| set_certificate(facts, HOST, 29));
    finds(ours, "error certificate-expiry", "has expired", |facts| set_certificate(facts, HOST, -1));
}

#[test]
fn exactly_one_program_must_run_the_node_lifecycle() {
    finds(ours, "error node-lifecycle", "Both", |facts| set_args(facts, &["--controllers=*"]));
    finds(ours, "error node-lifecycle", "Neither", |facts| set_controller_manager(facts, "*,-nodelifecycle"));
    finds(ours, "error node-lifecycle", "Neither", |it| set_controller_manager(it, "-node-lifecycle-controller,*"));
    let report = diagnose(&Facts { controller_managers: List::default(), ..ours() });
    assert_eq!(report.not_checked.iter().map(|it| it.check).collect::<Vec<_>>(), ["node-lifecycle"]);
}

#[test]
fn exactly_one_program_must_evict() {
    let hand_over = |facts: &mut Facts, minor, eviction: &str, also: &str| {
        facts.server_minor = Some(minor);
        set_args(facts, &["--controllers=*", "--taint-eviction", eviction]);
        set_controller_manager(facts, &format!("*,-nodelifecycle,{also}"));
    };
    let (check, off) = ("warning node-lifecycle", "-taint-eviction-controller");
    stays_healthy(ours, |facts| hand_over(facts, 28, "auto", ""));
    stays_healthy(ours, |facts| hand_over(facts, 29, "auto", ""));
    stays_healthy(ours, |facts| hand_over(facts, 29, "on", off));
    finds(ours, check, "Nothing evicts", |facts| hand_over(facts, 28, "off", ""));
    finds(ours, check, "Nothing evicts", |facts| hand_over(facts, 29, "auto", off));
    finds(ours, check, "Both programs evict", |facts| hand_over(facts, 29, "ON", ""));
}

#[test]
fn a_ready_node_that_is_long_silent_betrays_a_missing_lifecycle() {
    let ready = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": "2029-12-31T23:00:00Z"});
    let node = || one("n", &json!({"status": {"conditions": [ready]}}));
    finds(ours, "warning silent-nodes", "23:00:00", |facts| facts.nodes = node());
    stays_healthy(ours, |facts| (facts.nodes, facts.node_leases) = (node(), List(Ok(vec![lease("n", NOW)]))));
}
