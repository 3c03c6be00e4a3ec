use serde_json::json;
use yurt_api::{
    json,
    kind::{CONFIG_MAP, NODE, SERVICE},
};

use super::GatewayFixture;

const MAP: &str = "kube-system/edge-tunnel-nodes";
const OWN_ADDRESSES: &str = "192.0.2.1\ta\n192.0.2.2\tb\n192.0.2.3\tc";

fn hosts(site: &GatewayFixture) -> &str {
    json::text(&site.0.get(CONFIG_MAP, MAP).unwrap()["data"]["tunnel-nodes"])
}

#[test]
fn a_node_resolves_to_its_first_internal_or_last_external_address() {
    let mut site = GatewayFixture::new();
    let address = |role: &str, address: &str| json!({"type": role, "address": address});
    let external =
        [address("InternalIP", "junk"), address("ExternalIP", "192.0.2.7"), address("ExternalIP", "203.0.113.8")];
    site.edit(NODE, "a", &json!({"status": {"addresses": external}}));
    site.edit(NODE, "b", &json!({"status": {"addresses": [address("Hostname", "b")]}}));
    assert_eq!(hosts(&site), "192.0.2.3\tc\n203.0.113.8\ta");
}

#[test]
fn the_proxy_is_used_only_while_it_is_on_and_has_an_address() {
    let mut site =
        GatewayFixture::with_gateway(&[], &json!({"exposeType": "PublicIP", "proxyConfig": {"proxyHTTPPort": "80"}}));
    let service = "kube-system/x-raven-proxy-internal-svc";
    site.edit(SERVICE, service, &json!({"spec": {"clusterIP": "None"}}));
    assert_eq!(hosts(&site), OWN_ADDRESSES);
    site.edit(
        SERVICE,
        service,
        &json!({"spec": {"clusterIP": "10.96.0.9"}, "metadata": {"finalizers": ["example.com/hold"]}}),
    );
    assert_eq!(hosts(&site), "10.96.0.9\ta\n10.96.0.9\tb\n10.96.0.9\tc");
    site.switch("enable-l7-proxy", "false");
    assert_eq!(hosts(&site), OWN_ADDRESSES);
}

#[test]
fn an_edited_emptied_or_deleted_map_is_repaired_and_its_other_keys_are_kept() {
    let mut site = GatewayFixture::new();
    site.settle();
    site.edit(CONFIG_MAP, MAP, &json!({"data": null}));
    site.edit(CONFIG_MAP, MAP, &json!({"data": {"tunnel-nodes": "edited", "other": "kept"}}));
    assert_eq!(site.0.get(CONFIG_MAP, MAP).unwrap()["data"], json!({"tunnel-nodes": OWN_ADDRESSES, "other": "kept"}));
    site.0.delete(CONFIG_MAP, MAP);
    site.settle();
    assert_eq!(hosts(&site), OWN_ADDRESSES);
}

#[test]
fn a_growing_fleet_is_warned_of_long_before_the_map_is_full_and_never_overfills_it() {
    let mut site = GatewayFixture::new();
    let grow_to = |site: &mut GatewayFixture, count: usize| {
        for index in site.0.list(NODE).len()..count {
            site.add_node(&format!("{index:0>245}"), "", 1);
        }
        site.settle();
        site.0.measure("yurt_manager_gateway_dns_bytes")[0].value
    };
    // Each line takes 256 bytes, so about 4096 fit.
    assert_eq!(grow_to(&mut site, 3200), i64::try_from(hosts(&site).len()).unwrap());
    assert!(site.0.events().is_empty());
    grow_to(&mut site, 3300);
    assert_eq!((site.messages("HostsFileNearlyFull").len(), hosts(&site).lines().count()), (1, 3300));
    assert!(grow_to(&mut site, 4200) > 1 << 20);
    assert_eq!((site.messages("HostsFileTooLarge").len(), hosts(&site).lines().count()), (1, 4098));
    assert_eq!(site.messages("NotInHostsFile").len(), 100);

    site.add_node("elsewhere", "", 9);
    site.set_address("a", "198.51.100.1");
    assert!(hosts(&site).len() <= 1 << 20);
    assert!(hosts(&site).ends_with("192.0.2.9\telsewhere\n198.51.100.1\ta"), "other sites are still served");
}
