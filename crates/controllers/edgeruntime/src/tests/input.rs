use yurt_api::kind::DAEMON_SET;

use super::*;

#[test]
fn nothing_is_written_unless_both_switches_are_on() {
    for (outer, inner) in [(false, true), (true, false)] {
        let block = json!({"enabled": outer, "kubeedge": {"enabled": inner}});
        assert!(set_spec(&mut cluster(), json!({"edgeruntime": block, "kubeedge": {"enabled": true}})).is_empty());
    }
}

#[test]
fn loose_input_gives_the_same_install_as_clean_input() {
    let mut cluster = installed(&json!({"cloudCore": {"service": {"cloudhubNodePort": 31000}}}));
    assert_eq!(node_ports(&cluster), json!([31000, 30001, 30002, 30003, 30004]));
    for addresses in [json!("192.0.2.10"), json!(["", " 192.0.2.10\r\n", null, "192.0.2.10"])] {
        let service = json!({"cloudhubNodePort": " 31000", "tunnelNodePort": ""});
        let core = json!({"cloudHub": {"advertiseAddress": addresses}, "service": service, "hostNetwork": "False"});
        let fields =
            json!({"enabled": "True", "version": "1.23.1", "cloudCore": core, "iptablesManager": {"mode": "External"}});
        assert_eq!(writes(&set_spec(&mut cluster, spec(&fields))), [""; 0]);
    }
}

#[test]
fn host_names_become_dns_names() {
    let hub =
        &config(&installed(&advertising(&json!("Edge.Example.com, 2001:DB8::1 192.0.2.1"))))["modules"]["cloudHub"];
    assert_eq!(hub["advertiseAddress"], json!(["2001:db8::1", "192.0.2.1"]));
    assert_eq!(hub["dnsNames"], json!(["edge.example.com"]));
}

#[test]
fn a_bad_field_is_named_and_changes_nothing() {
    let port = |port: Value| json!({"cloudCore": {"service": {"tunnelNodePort": port}}});
    let mut cluster = installed(&json!({}));
    for (fields, field) in [
        (port(json!("30003")), "cloudCore.service.tunnelNodePort"),
        (port(json!(70000)), "cloudCore.service.tunnelNodePort"),
        (port(json!("abc")), "cloudCore.service.tunnelNodePort"),
        (advertising(&json!(["192.0.2.1", "127.0.0.1"])), "cloudCore.cloudHub.advertiseAddress[1]"),
        (advertising(&json!("localhost")), "cloudCore.cloudHub.advertiseAddress"),
        (advertising(&json!("192.0.2.300")), "cloudCore.cloudHub.advertiseAddress"),
        (advertising(&json!("a;reboot")), "cloudCore.cloudHub.advertiseAddress"),
        (json!({"enabled": "maybe"}), "enabled"),
        (json!({"version": "v1.99.0"}), "version"),
        (json!({"cloudCore": []}), "cloudCore"),
        (json!({"cloudCore": {"resources": {"limits": {"cpu": "lots"}}}}), "cloudCore.resources.limits.cpu"),
    ] {
        assert_eq!(writes(&set_spec(&mut cluster, spec(&fields))), [""; 0]);
        assert!(
            complaint(&cluster).starts_with(&format!("spec.edgeruntime.kubeedge.{field}: ")),
            "{}",
            status(&cluster)
        );
    }
}

#[test]
fn without_an_address_a_node_gives_one_and_it_stays() {
    let mut cluster = installed(&advertising(&json!([""])));
    add_node(&mut cluster, "a", &json!({"node-role.kubernetes.io/edge": ""}), "True", ("ExternalIP", "192.0.2.1"));
    add_node(&mut cluster, "b", &json!({}), "False", ("ExternalIP", "192.0.2.2"));
    assert_eq!(writes(&settle(&mut cluster)), [""; 0]);
    assert_eq!(status(&cluster)["conditions"][0]["reason"], "NoAddress");

    add_node(&mut cluster, "c", &json!({}), "True", ("InternalIP", "192.0.2.3"));
    add_node(&mut cluster, "d", &json!({}), "True", ("ExternalIP", "192.0.2.4"));
    settle(&mut cluster);
    assert_eq!(status(&cluster)["addresses"], json!(["192.0.2.4"]));
    add_node(&mut cluster, "b", &json!({}), "True", ("ExternalIP", "192.0.2.2"));
    cluster.restart();
    assert!(settle(&mut cluster).is_empty());
}

#[test]
fn either_spelling_removes_the_iptables_manager() {
    for fields in [
        json!({"iptables-manager": {"mode": "internal"}}),
        json!({"iptables-manager": {"mode": "external"}, "iptablesManager": {"mode": "internal"}}),
        json!({"iptablesManager": {"enable": false}}),
    ] {
        let mut cluster = installed(&json!({}));
        let removed = writes(&set_spec(&mut cluster, spec(&fields)));
        assert_eq!(removed.iter().filter(|write| write.starts_with("delete") && write.contains("iptables")).count(), 4);
        assert!(cluster.get(DAEMON_SET, "kubeedge/cloud-iptables-manager").is_none());
    }
}

#[test]
fn the_older_block_installs_as_its_equivalent_would() {
    let core = json!({"nodeSelector": {"tier": ""}, "cloudhubPort": "11000", "cloudHub": {"nodeLimit": "100"}});
    let modern = spec(&json!({"cloudCore": core}));
    let mut cluster = cluster();
    set_spec(&mut cluster, json!({"kubeedge": modern["edgeruntime"]["kubeedge"]}));
    assert_eq!(template(&cluster)["spec"]["nodeSelector"], json!({"tier": ""}));
    let hub = &config(&cluster)["modules"]["cloudHub"];
    assert_eq!((&hub["nodeLimit"], &hub["websocket"]["port"]), (&json!(100), &json!(11000)));
    assert_eq!(writes(&set_spec(&mut cluster, modern)), [""; 0]);
}

#[test]
fn images_follow_the_version_the_registry_and_overrides() {
    for (version, definitions) in [("v1.8.2", 6), ("v1.9.2", 6), ("v1.13.0", 9), ("v1.23.1", 13)] {
        let cluster = installed(&json!({"version": version}));
        assert_eq!(*image(&cluster), format!("kubeedge/cloudcore:{version}"));
        assert_eq!(cluster.list(CUSTOM_RESOURCE_DEFINITION).len(), 1 + definitions);
    }
    let (mut cluster, mut in_china) = (cluster(), spec(&json!({})));
    in_china["zone"] = "cn".into();
    set_spec(&mut cluster, in_china);
    assert_eq!(image(&cluster), "registry.cn-beijing.aliyuncs.com/kubesphereio/cloudcore:v1.23.1");
    set_spec(&mut cluster, spec(&json!({"cloudCore": {"image": "example.com/core:patched"}})));
    assert_eq!(image(&cluster), "example.com/core:patched");
}

#[test]
fn a_bad_spec_is_stalled_a_wait_is_reconciling_and_a_runtime_that_is_off_is_neither() {
    let mut cluster = installed(&advertising(&json!([""])));
    let mut holding_after = |edgeruntime: Value| {
        cluster.patch(KIND, CONFIGURATION, &json!({"spec": {"edgeruntime": edgeruntime}})).unwrap();
        settle(&mut cluster);
        let conditions = json::items(&status(&cluster)["conditions"]).iter();
        conditions.filter(|it| it["status"] == "True").map(|it| it["type"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(holding_after(json!({})), ["Reconciling"]);
    assert_eq!(holding_after(json!({"enabled": "perhaps"})), ["Stalled"]);
    assert_eq!(holding_after(json!({"enabled": false})), [""; 0]);
}
