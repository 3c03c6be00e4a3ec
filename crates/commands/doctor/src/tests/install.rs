use super::*;
use crate::facts::ConversionAttempt;

#[test]
fn a_cluster_without_a_manager_gets_one_finding() {
    let empty = || InstallFacts::new(DeployedManager::default(), DoctorRequest::default());
    finds(empty, "error installed", "--context", |_| ());
}

#[test]
fn flags_that_this_release_refuses_are_named() {
    finds(upstream, "error flags", "--odd", |facts| facts.request.refused_flags = Some("unexpected --odd".into()));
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
    finds(ours, "error leader", "absent", |facts| facts.leases = ObjectList::default());
    finds(ours, "error leader", "free", |facts| edit(&mut facts.leases, &json!({"spec": {"holderIdentity": ""}})));
    finds(ours, "error leader", "23:59:00", |facts| {
        facts.leases = ObjectList(Ok(vec![lease(own, "2029-12-31T23:59:00Z")]));
    });
    finds(ours, "error leader", "Two managers", |facts| add(&mut facts.leases, lease("yurt-manager", NOW)));
    finds(ours, "error leader", "without an election", |facts| facts.request.lease = None);
    stays_healthy(ours, |facts| add(&mut facts.leases, lease("yurt-manager", "2029-01-01T00:00:00Z")));
}

#[test]
fn another_account_is_not_known_to_the_webhooks() {
    finds(ours, "error account", "other", |facts| {
        edit(&mut facts.manager.deployments, &json!({"spec": {"template": {"spec": {"serviceAccountName": "other"}}}}));
        let everyone = json!([{"kind": "Group", "name": "system:serviceaccounts:home"}]);
        edit(&mut facts.cluster_role_bindings, &json!({"subjects": everyone}));
    });
}

#[test]
fn a_right_counts_only_in_the_namespace_of_its_binding() {
    let bind_in = |facts: &mut InstallFacts, namespace: &str| {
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
    finds(ours, "error crds", "absent", |facts| facts.crds = ObjectList::default());
    finds(ours, "error crds", "not established", |it| edit(&mut it.crds, &json!({"status": {"conditions": []}})));
    finds(ours, "error crds", "v1beta2 is not served", |facts| edit(&mut facts.crds, &older));
    finds(upstream, "warning stored-versions", "crds withdraw", |facts| edit(&mut facts.crds, &older));
    stays_healthy(upstream, |facts| facts.crds = ObjectList::default());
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
    let failed = ConversionAttempt { crd: "nodepools".into(), failure: Some("connection refused".into()) };
    finds(ours, "error conversion", "connection refused", |facts| facts.conversions = Ok(vec![failed]));
}

#[test]
fn the_webhook_list_must_match_the_flags() {
    finds(ours, "error webhook-entries", "is missing", |facts| {
        facts.needs.hooks.push((AdmissionPhase::Mutating, "/more"));
    });
    finds(ours, "warning webhook-entries", "/more", |facts| {
        facts.needs.hooks.push((AdmissionPhase::Validating, "/more"));
    });
    finds(ours, "error webhook-entries", "refuse every request", |facts| facts.needs.hooks.clear());
}

#[test]
fn the_webhook_service_needs_its_port_and_a_ready_endpoint() {
    let check = "error webhook-service";
    let unready = json!({"subsets": [{"notReadyAddresses": [{"ip": "192.0.2.1"}]}]});
    finds(ours, check, "home/hooks: absent", |facts| facts.services = ObjectList::default());
    finds(ours, check, "no port 443", |facts| edit(&mut facts.services, &json!({"spec": {"ports": [{"port": 1}]}})));
    finds(ours, check, "no ready endpoint", |facts| edit(&mut facts.endpoints, &unready));
}

#[test]
fn the_trusted_ca_must_have_signed_a_certificate_for_the_service() {
    let check = "error webhook-ca";
    finds(ours, check, "did not sign", |facts| facts.served = Ok(vec![certificate(HOST, 3000).1]));
    finds(ours, check, HOST, |facts| set_certificate(facts, "other.home.svc", 3000));
    finds(ours, check, "holds no certificate", |facts| facts.served = Ok(Vec::new()));
    finds(ours, check, "no CA", |facts| {
        facts.manager.configurations.0.as_mut().unwrap()[0]["webhooks"][0]["clientConfig"]["caBundle"].take();
    });
}

#[test]
fn a_certificate_is_reported_in_its_last_30_days() {
    stays_healthy(ours, |facts| set_certificate(facts, HOST, 31));
    finds(ours, "warning certificate-expiry", "2030-01-30", |facts| set_certificate(facts, HOST, 29));
    finds(ours, "error certificate-expiry", "has expired", |facts| set_certificate(facts, HOST, -1));
}
