use clap::FromArgMatches;

use crate::cli::{Options, command};

fn parse(arguments: &str) -> anyhow::Result<(Options, Vec<&'static str>, Vec<String>)> {
    let matches =
        command().try_get_matches_from(std::iter::once("yurt-manager").chain(arguments.split_whitespace()))?;
    let options = Options::from_arg_matches(&matches)?;
    options.election()?;
    let (install, remarks) = options.install(&matches)?;
    Ok((options, install.controllers.iter().map(|enabled| enabled.name).collect(), remarks))
}

fn runs(controllers: &str) -> Vec<&'static str> {
    parse(&format!("--disable-independent-webhooks=* --controllers {controllers}")).unwrap().1
}

#[test]
fn the_command_is_consistent() {
    command().debug_assert();
}

#[test]
fn every_flag_of_upstream_parses_with_its_default() {
    let general = "--version=false --kubeconfig= --metrics-addr=:10271 --health-probe-addr=:10272 --webhook-port=10273
        --working-namespace=kube-system --controllers= --disable-independent-webhooks= --rest-config-qps=50
        --rest-config-burst=100 --feature-gates= --leader-elect=true --leader-elect-resource-lock=leases
        --leader-elect-resource-name=yurt-manager --leader-elect-resource-namespace=kube-system
        --leader-elect-lease-duration=0s --leader-elect-renew-deadline=0s --leader-elect-retry-period=0s --v=0 -v 0 -v=0
        --vmodule= --log-flush-frequency=5s --enable-sync-nodepool-configurations=true --max-nodes-per-bucket=100
        --node-servant-image=openyurt/node-servant:latest --node-startup-grace-period=1m --node-monitor-grace-period=40s
        --node-eviction-rate=0.1 --secondary-node-eviction-rate=0.01 --large-cluster-size-threshold=50
        --unhealthy-zone-threshold=0.55";
    let older = "--logtostderr=true --add_dir_header --alsologtostderr=false --one-output --skip_headers=false
        --skip-log-headers --log_dir= --log-file= --log-backtrace-at=:0 --log_file_max_size=1800 --stderrthreshold=2
        --enable-leader-election=true --create-default-pool=false --yurtappset-workers=3";
    let workers = "csr-approver daemonpod-updater nodepool node-bucket podbinding yurtnodeconversion endpoints
        endpointslice yurtappset yurtstaticset platform-administrator load-balancer-set gateway-pickup gateway-dns
        gateway-internal-svc gateway-public-svc hubleader hubleaderconfig hubleaderrbac delegatelease coordinator-cert
        yurtappdaemon yurtappoverrider";
    let workers = workers.split_whitespace().map(|infix| format!("--concurrent-{infix}-workers=3"));
    for arguments in [general.to_owned(), older.to_owned()].into_iter().chain(workers) {
        parse(&arguments).unwrap();
    }
}

#[test]
fn every_controller_name_of_upstream_is_known() {
    let names = "csr-approver-controller csrapprover daemon-pod-updater-controller daemonpodupdater
        image-preheat-controller imagepreheat nodepool-controller nodepool node-bucket-controller nodebucket
        node-life-cycle-controller nodelifecycle pod-binding-controller podbinding yurt-node-conversion-controller
        yurtnodeconversion service-topology-endpoints-controller servicetopologyendpoints
        service-topology-endpointslice-controller servicetopologyendpointslices yurt-app-set-controller yurtappset
        yurt-static-set-controller yurtstaticset platform-admin-controller platformadmin load-balancer-set-controller
        loadbalancerset gateway-pickup-controller gatewaypickup gateway-dns-controller gatewaydns
        gateway-internal-service-controller gatewayinternalservice gateway-public-service-controller gatewaypublicservice
        hubleader-controller hubleader hubleaderconfig-controller hubleaderconfig hubleaderrbac-controller hubleaderrbac
        delegate-lease-controller delegatelease yurt-coordinator-cert-controller yurtcoordinatorcert
        yurt-app-daemon-controller yurtappdaemon yurt-app-overrider-controller yurtappoverrider ravenl3 servicetopology
        poolcoordinatorcert";
    for name in names.split_whitespace() {
        let (_, enabled, remarks) = parse(&format!("--disable-independent-webhooks=* --controllers={name}")).unwrap();
        assert!(!enabled.is_empty() && remarks.is_empty(), "{name}");
    }
}

#[test]
fn the_first_mention_of_a_controller_decides() {
    assert_eq!(runs("nodepool,-nodepool-controller"), ["nodepool-controller"]);
    assert_eq!(runs("-nodepool,nodepool,nodebucket"), ["node-bucket-controller"]);
    assert_eq!(runs("nodebucket,, --controllers=nodepool").len(), 2);
    let all_but_one = runs("*,-nodebucket");
    assert!(all_but_one.contains(&"nodepool-controller") && !all_but_one.contains(&"node-bucket-controller"));
}

#[test]
fn by_default_everything_runs_but_the_node_lifecycle() {
    let (by_default, everything) = (parse("").unwrap().1, parse("--controllers=*").unwrap().1);
    let left_out: Vec<_> = everything.into_iter().filter(|name| !by_default.contains(name)).collect();
    assert_eq!(left_out, ["node-life-cycle-controller"]);
    assert!(by_default.contains(&"node") && !parse("--disable-independent-webhooks=Node").unwrap().1.contains(&"node"));
}

#[test]
fn stand_ins_are_granted_rights_only_where_their_controller_is_switched_off_by_name() {
    assert_eq!(runs("-podbinding"), ["pod-unbinding", "site-unbinding"]);
    assert_eq!(runs("podbinding,-podbinding"), ["pod-binding-controller"]);
    assert!(runs("*,-pod-binding-controller").contains(&"pod-unbinding") && !runs("*").contains(&"pod-unbinding"));
}

#[test]
fn a_bad_value_names_its_cause() {
    for (arguments, cause) in [
        ("--controllers=-NodePol", r#""NodePol" is not in the list of known controllers; did you mean "nodepool"?"#),
        ("--webhook-port=0", "--webhook-port"),
        ("--max-nodes-per-bucket=0", "--max-nodes-per-bucket"),
        ("--metrics-addr=10271", "write it like :10271"),
        ("--leader-elect-lease-duration=5s", "renew deadline must be shorter"),
        ("--leader-elect-retry-period=2", "write it like 40s"),
        ("--working-namespace=Kube_System", "cannot name a namespace"),
        ("--leader-elect false", "false"),
    ] {
        let error = format!("{:#}", parse(arguments).err().unwrap());
        assert!(error.contains(cause), "{arguments}: {error}");
    }
}

#[test]
fn the_last_of_a_repeated_flag_wins() {
    let (options, ..) = parse("--v=4 --metrics-addr=:1 --v 2 --metrics-addr=0 --rest-config-qps -1").unwrap();
    assert_eq!((options.v, options.metrics_addr.0.len(), options.rate_limit().per_second.get()), (2, 0, 50));
}
