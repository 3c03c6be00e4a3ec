//! What a user may set in each kind that has several versions, and how each version spells it.

use serde_json::{Value, json};

/// In a value, it stands for the object's name.
pub(super) const OWN_NAME: &str = "own-name";
/// The pools that a PlatformAdmin may name, each after its own name.
pub(super) const POOL_SUFFIXES: [&str; 3] = ["a", "b", "c"];

pub(super) struct Kind {
    pub(super) group: &'static str,
    pub(super) name: &'static str,
    pub(super) is_namespaced: bool,
    /// The newest comes first.
    pub(super) versions: &'static [&'static str],
    /// What every file holds.
    pub(super) base: Choice,
    pub(super) settings: Vec<Setting>,
    /// Whether an applier may change to another version. A list that they divide differently would stay.
    pub(super) appliers_move: bool,
}

/// Values by JSON pointer, in the newest version and in the old ones. `old` is null if they cannot say it.
pub(super) struct Choice {
    pub(super) newest: Value,
    pub(super) old: Value,
}

pub(super) struct Setting {
    pub(super) choices: Vec<Choice>,
    /// One version owns in one piece what the other owns in two. So each object gets it through one of them only.
    pub(super) is_regrouped: bool,
}

fn setting(newest: &str, old: Option<&str>, values: &[Value]) -> Setting {
    let choice =
        |value| Choice { newest: json!({newest: value}), old: old.map_or(Value::Null, |old| json!({old: value})) };
    Setting { choices: values.iter().map(choice).collect(), is_regrouped: false }
}

fn shared(pointer: &str, values: &[Value]) -> Setting {
    setting(pointer, Some(pointer), values)
}

fn newer(pointer: &str, values: &[Value]) -> Setting {
    setting(pointer, None, values)
}

fn with_metadata(mut settings: Vec<Setting>) -> Vec<Setting> {
    let pointers = ["/metadata/labels/team", "/metadata/annotations/note"];
    settings.extend(pointers.map(|pointer| shared(pointer, &[json!("a"), json!("b")])));
    settings
}

pub(super) fn pools() -> Kind {
    let base = json!({"/spec/type": "Edge"});
    let scoped = |resource| json!([{"group": "", "version": "v1", "resource": resource}]);
    Kind {
        group: "apps.openyurt.io",
        name: "NodePool",
        is_namespaced: false,
        versions: &["v1beta2", "v1beta1", "v1alpha1"],
        base: Choice { newest: base.clone(), old: base },
        settings: with_metadata(vec![
            shared("/spec/labels/zone", &[json!("a"), json!("b")]),
            shared("/spec/taints", &[json!([{"key": "site", "effect": "NoSchedule"}])]),
            newer("/spec/enableLeaderElection", &[json!(true), json!(false)]),
            newer("/spec/leaderElectionStrategy", &[json!("mark"), json!("random")]),
            newer("/spec/leaderReplicas", &[json!(1), json!(3)]),
            newer("/spec/leaderNodeLabelSelector", &[json!({"hub": "yes"}), json!({"hub": "no", "rack": "1"})]),
            newer("/spec/poolScopeMetadata", &[scoped("endpoints"), scoped("nodes")]),
        ]),
        appliers_move: true,
    }
}

pub(super) fn template() -> Value {
    let labels = json!({"app": "till"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "till", "image": "till:1"}]}});
    json!({"deploymentTemplate": {"spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": pod}}})
}

pub(super) fn entry(pool: &str, replicas: u8) -> Value {
    let in_pool = json!({"key": "apps.openyurt.io/nodepool", "operator": "In", "values": [pool]});
    json!({"name": pool, "nodeSelectorTerm": {"matchExpressions": [in_pool]}, "replicas": replicas})
}

pub(super) fn sets() -> Kind {
    const TWEAKS: &str = "/spec/workload/workloadTweaks";
    let scaled = |pool: &str, replicas: u8| json!({"pools": [pool], "tweaks": {"replicas": replicas}});
    let placed = |counts: &[(&str, u8)]| Choice {
        newest: json!({
            "/spec/pools": counts.iter().map(|(pool, _)| *pool).collect::<Value>(),
            TWEAKS: counts.iter().map(|(pool, replicas)| scaled(pool, *replicas)).collect::<Value>(),
        }),
        old: json!({"/spec/topology": {"pools": counts.iter().map(|(pool, count)| entry(pool, *count)).collect::<Value>()}}),
    };
    let image = json!({"pools": ["a"], "tweaks": {"containerImages": [{"name": "till", "targetImage": "till:2"}]}});
    let mut placements = vec![placed(&[("a", 3)]), placed(&[("b", 4), ("a", 2)]), placed(&[("c", 5)])];
    let newest_only = [
        json!({"/spec/pools": ["a"]}),
        json!({"/spec/pools": ["a"], TWEAKS: [image]}),
        json!({TWEAKS: [scaled("a", 3)]}),
    ];
    placements.extend(newest_only.map(|newest| Choice { newest, old: Value::Null }));
    let selectors = [
        json!({"matchLabels": {"tier": "store"}}),
        json!({"matchLabels": {"tier": "depot", "zone": "a"}}),
        json!({"matchExpressions": [{"key": "tier", "operator": "Exists"}]}),
    ];
    Kind {
        group: "apps.openyurt.io",
        name: "YurtAppSet",
        is_namespaced: true,
        versions: &["v1beta1", "v1alpha1"],
        base: Choice {
            newest: json!({"/spec/workload/workloadTemplate": template()}),
            old: json!({"/spec/workloadTemplate": template(), "/spec/selector": {"matchLabels": {"app": "till"}}}),
        },
        settings: with_metadata(vec![
            Setting { choices: placements, is_regrouped: true },
            newer("/spec/nodepoolSelector", &selectors),
            shared("/spec/revisionHistoryLimit", &[json!(3), json!(4)]),
            setting(
                "/spec/workload/workloadTemplate/deploymentTemplate/spec/minReadySeconds",
                Some("/spec/workloadTemplate/deploymentTemplate/spec/minReadySeconds"),
                &[json!(5), json!(6)],
            ),
        ]),
        appliers_move: false,
    }
}

pub(super) fn gateways() -> Kind {
    let tunnel = |node: &str| Choice {
        newest: json!({"/spec/endpoints": [{"nodeName": node, "type": "tunnel", "port": 4500}]}),
        old: json!({"/spec/endpoints": [{"nodeName": node}]}),
    };
    let mut endpoints = newer("/spec/endpoints", &[json!([{"nodeName": "c", "type": "proxy", "port": 7}])]);
    endpoints.choices.extend(["a", "b"].map(tunnel));
    let base = json!({"/spec/nodeSelector/matchLabels/site": "a"});
    let mut newest = json!({"/spec/proxyConfig/Replicas": 1, "/spec/tunnelConfig/Replicas": 1});
    json_patch::merge(&mut newest, &base);
    Kind {
        group: "raven.openyurt.io",
        name: "Gateway",
        is_namespaced: false,
        versions: &["v1beta1", "v1alpha1"],
        base: Choice { newest, old: base },
        settings: with_metadata(vec![
            endpoints,
            shared("/spec/exposeType", &[json!("PublicIP"), json!("LoadBalancer")]),
            newer("/spec/proxyConfig/proxyHTTPPort", &[json!("80"), json!("81")]),
            newer("/spec/proxyConfig/proxyHTTPSPort", &[json!("443")]),
        ]),
        appliers_move: false,
    }
}

pub(super) fn platforms() -> Kind {
    let [a, b, c] = POOL_SUFFIXES.map(|suffix| format!("{OWN_NAME}-{suffix}"));
    let placed = |pools: &[&String]| Choice {
        newest: json!({"/spec/nodepools": pools}),
        old: json!({"/spec/poolName": pools[0], "/metadata/annotations/AdditionalNodepools": json!(pools[1..]).to_string()}),
    };
    let base = json!({"/spec/version": "minnesota"});
    Kind {
        group: "iot.openyurt.io",
        name: "PlatformAdmin",
        is_namespaced: true,
        versions: &["v1beta1", "v1alpha2"],
        base: Choice { newest: base.clone(), old: base },
        settings: with_metadata(vec![
            Setting { choices: vec![placed(&[&a, &b]), placed(&[&c, &b, &a])], is_regrouped: true },
            shared("/spec/imageRegistry", &[json!("a.example"), json!("b.example")]),
        ]),
        appliers_move: false,
    }
}
