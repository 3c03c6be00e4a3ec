//! Memory, CPU, writes and join time on a settled fleet.

use std::{
    collections::BTreeSet,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use yurt_testbed::{Audit, Cluster, Manager, PATIENCE, eventually_within, name, terminal::step};

use crate::{
    Figures, Options,
    contender::Contender,
    objects::{self, GIVEN_LABEL},
    pods,
    usage::{cpu, peak_memory, spread},
};

/// For building a large fleet under a rate limit.
const BUILD_PATIENCE: Duration = Duration::from_mins(30);
/// A manager that never goes idle is measured all the same.
const LONGEST_START: Duration = Duration::from_secs(20);

pub(crate) fn measure(cluster: &Cluster, contenders: &[Contender], options: &Options) -> Result<Vec<Figures>> {
    let &Options { nodes, pools, sets, pods, .. } = options;
    step(&format!("Start {nodes} nodes"), || {
        for index in 0..nodes {
            objects::node(cluster, &objects::node_name(index), index % pools).start();
        }
    });
    for (turn, contender) in contenders.iter().enumerate() {
        step(&format!("{}: settle {pools} pools and {sets} sets", contender.name), || {
            contender.install(cluster);
            let (audit, manager) = (contender.audit(cluster), contender.spawn());
            if turn == 0 {
                populate(cluster, options);
            }
            wait_settled(&manager, &audit, turn > 0 || contenders.len() == 1);
        });
    }
    let mut without_pods = Vec::new();
    if pods > 0 {
        for contender in contenders {
            contender.install(cluster);
            let what = format!("{}: start without pods", contender.name);
            without_pods.push(step(&what, || peak_memory(&cold_start(cluster, contender).0))?);
        }
        let size = step(&format!("Load {pods} pods"), || pods::load(cluster, pods, nodes))?;
        eprintln!("  Each pod is {size} bytes of JSON.");
    }
    let turns = contenders.iter().enumerate();
    turns.map(|(turn, contender)| take_turn(cluster, contender, options, without_pods.get(turn).copied())).collect()
}

fn populate(cluster: &Cluster, options: &Options) {
    let sets = cluster.api("apps.openyurt.io/v1beta1", "yurtappsets").within("default");
    for index in 0..options.pools {
        cluster.pools().create(objects::pool(index));
    }
    for index in 0..options.sets {
        sets.create(objects::set(index));
    }
    let unfinished = || {
        sleep(Duration::from_secs(1));
        let bare_nodes = cluster.nodes().labelled(&format!("!{GIVEN_LABEL}")).param("limit", "1").list().len();
        let is_incomplete =
            |set: &&serde_json::Value| set["status"]["totalWorkloads"].as_u64() < Some(options.pools.into());
        bare_nodes + sets.list().iter().filter(is_incomplete).count()
    };
    eventually_within(BUILD_PATIENCE, "every node's label and every Deployment", unfinished, |count| *count == 0);
}

/// Upstream rewrites some statuses for ever, so only this manager is expected to fall silent.
fn wait_settled(manager: &Manager, audit: &Audit, falls_silent: bool) {
    wait_idle(manager, audit);
    if falls_silent {
        audit.wait_quiet(Duration::from_secs(3));
    }
}

/// Until it watches all that it has listed, and has then used under a tenth of a core for two seconds.
fn wait_idle(manager: &Manager, audit: &Audit) {
    let mut caught_up: Option<Instant> = None;
    loop {
        let before = cpu(manager);
        sleep(Duration::from_secs(2));
        manager.assert_running();
        let is_idle = cpu(manager).saturating_sub(before) < Duration::from_millis(200);
        if caught_up.is_some_and(|since| is_idle || since.elapsed() > LONGEST_START) {
            return;
        }
        let requests = audit.requests();
        let resources = |verb: &str| -> BTreeSet<_> {
            let served = requests.iter().filter(|request| request.verb == verb && request.code == 200);
            served.map(|request| &request.resource).collect()
        };
        let (listed, watched) = (resources("list"), resources("watch"));
        // A list is logged only when it ends, and that of the pods takes longest.
        let awaits_pods = !watched.iter().any(|resource| *resource == "pods")
            && manager
                .metric("controller_runtime_max_concurrent_reconciles", &[("controller", "pod-binding-controller")])
                > 0.0;
        if !watched.is_empty() && listed.is_subset(&watched) && !awaits_pods {
            caught_up.get_or_insert_with(Instant::now);
        }
    }
}

fn cold_start(cluster: &Cluster, contender: &Contender) -> (Manager, Audit) {
    let (audit, manager) = (contender.audit(cluster), contender.spawn());
    wait_idle(&manager, &audit);
    (manager, audit)
}

fn take_turn(
    cluster: &Cluster,
    contender: &Contender,
    options: &Options,
    without_pods: Option<f64>,
) -> Result<Figures> {
    let who = contender.name;
    // The first start takes over from the other manager, which a restart need not do.
    step(&format!("{who}: take over"), || {
        contender.install(cluster);
        cold_start(cluster, contender).0.kill();
    });
    let (manager, audit) = step(&format!("{who}: restart"), || cold_start(cluster, contender));
    let (memory_at_start, cpu_at_start, writes_at_start) = (peak_memory(&manager)?, cpu(&manager), writes(&audit));

    let audit = contender.audit(cluster);
    step(&format!("{who}: rest"), || sleep(Duration::from_secs(options.rest)));
    let cpu_at_rest = cpu(&manager).saturating_sub(cpu_at_start).div_duration_f64(Duration::from_secs(options.rest));
    let writes_at_rest = writes(&audit);

    let audit = contender.audit(cluster);
    let joins = step(&format!("{who}: {} nodes join", options.samples), || {
        (0..options.samples).map(|index| join(cluster, index, options.pools)).collect::<Result<Vec<_>>>()
    })?;
    wait_idle_briefly();
    let [median, longest] = spread(joins);
    let mut figures = vec![
        ("Peak memory", format!("{:.1} MiB", peak_memory(&manager)? / 1024.0)),
        ("CPU, whole turn", format!("{:.2} s", cpu(&manager).as_secs_f64())),
        ("CPU, restart", format!("{:.2} s", cpu_at_start.as_secs_f64())),
        ("CPU at rest, of one core", format!("{:.2} %", cpu_at_rest * 100.0)),
        ("Node created to labelled, median", median),
        ("Node created to labelled, longest", longest),
        ("Writes on restart", writes_at_start),
        ("Writes at rest", writes_at_rest),
        ("Writes for the joins", writes(&audit)),
    ];
    if let Some(before) = without_pods {
        let each = (memory_at_start - before) * 1024.0 / f64::from(options.pods);
        figures.insert(1, ("Peak memory for each added pod", format!("{each:.0} B")));
    }
    step(&format!("{who}: those nodes leave"), || leave(cluster, options));
    Ok(figures)
}

/// The last join's bucket and status follow its label.
fn wait_idle_briefly() {
    sleep(Duration::from_secs(2));
}

/// The count, and the resource that got most of them.
fn writes(audit: &Audit) -> String {
    let mut resources: Vec<_> = audit.writes().into_iter().map(|request| request.resource).collect();
    resources.sort();
    match resources.chunk_by(PartialEq::eq).max_by_key(|same| same.len()) {
        Some(most) => format!("{} ({} {})", resources.len(), most.len(), most[0]),
        None => "0".into(),
    }
}

fn newcomer(index: u32) -> String {
    format!("newcomer-{index}")
}

fn join(cluster: &Cluster, index: u32, pools: u32) -> Result<Duration> {
    let node = objects::node(cluster, &newcomer(index), index % pools).object();
    let own = cluster.nodes().param("fieldSelector", &format!("metadata.name={}", name(&node)));
    let labelled = own.labelled(GIVEN_LABEL).watch_with_existing();
    // Lets the watch open, and keeps both managers under their rate limits.
    sleep(Duration::from_millis(200));
    let start = Instant::now();
    cluster.nodes().create(node);
    labelled.next_within(PATIENCE).context("a node never got its pool's label")?;
    Ok(start.elapsed())
}

/// Puts the fleet back as it was, for the next turn.
fn leave(cluster: &Cluster, options: &Options) {
    for index in 0..options.samples {
        cluster.nodes().delete(&newcomer(index));
    }
    for resource in [cluster.pools(), cluster.api("apps.openyurt.io/v1alpha1", "nodebuckets")] {
        resource.wait_for_list(|objects| objects.iter().all(|object| !object.to_string().contains("newcomer-")));
    }
    wait_idle_briefly();
}
