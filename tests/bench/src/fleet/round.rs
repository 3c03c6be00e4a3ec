//! One manager, measured once.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::json;
use yurt_testbed::{Audit, Cluster, Manager, eventually, terminal::step};

use super::{
    Flags, admission, join,
    link::Link,
    load::Load,
    percentile,
    report::{Figure, Target},
    settle::{PodRequests, wait_drained},
};
use crate::{
    contender::Contender,
    usage::{cpu, peak_memory},
};

const SINGLE_JOINS: u32 = 100;
/// Longer than any pause that either manager makes between two writes of one burst.
const CALM: Duration = Duration::from_secs(4);

pub(super) struct Bench<'a> {
    cluster: &'a Cluster,
    flags: &'a Flags,
    link: &'a Link,
    load: &'a Load,
    /// The share of a core that the load alone costs the API server.
    idle_server: f64,
}

/// What has been used since some moment.
struct Meter {
    start: Instant,
    server: Duration,
    audit: Audit,
}

impl<'a> Bench<'a> {
    pub(super) fn calibrate(cluster: &'a Cluster, flags: &'a Flags, link: &'a Link, load: &'a Load) -> Self {
        let mut bench = Self { cluster, flags, link, load, idle_server: 0.0 };
        // The median of short spans leaves out the server's garbage collections, which come minutes apart.
        let mut shares = step("The API server under the load alone", || {
            [(); 5].map(|()| {
                let (start, before) = (Instant::now(), bench.server_cpu());
                sleep(Duration::from_secs(flags.rest) / 5);
                bench.server_cpu().saturating_sub(before).div_duration_f64(start.elapsed())
            })
        });
        shares.sort_by(f64::total_cmp);
        bench.idle_server = shares[2];
        eprintln!("  It uses {:.0} % of a core.", bench.idle_server * 100.0);
        bench
    }

    fn server_cpu(&self) -> Duration {
        self.cluster.with_server("kube-apiserver", cpu)
    }

    fn meter(&self, contender: &Contender) -> Meter {
        Meter { start: Instant::now(), server: self.server_cpu(), audit: contender.audit(self.cluster) }
    }

    /// Seconds of the API server's CPU beyond those that the load accounts for.
    fn caused(&self, meter: &Meter) -> f64 {
        let used = self.server_cpu().saturating_sub(meter.server);
        used.as_secs_f64() - self.idle_server * meter.start.elapsed().as_secs_f64()
    }

    /// With no earlier leader to wait for.
    fn cold_start(&self, contender: &Contender) -> Result<Manager> {
        let leases = self.cluster.api("coordination.k8s.io/v1", "leases").within("kube-system");
        leases.try_delete("yurt-manager").ok();
        let (mut requests, manager) = (PodRequests::from_now(self.cluster)?, contender.launch());
        requests.wait_watch(&manager)?;
        wait_drained(&manager, self.flags)?;
        Ok(manager)
    }

    /// The first start writes what a takeover must, which a restart need not.
    pub(super) fn take_over(&self, contender: &Contender) -> Result<()> {
        let (audit, _manager) = (contender.audit(self.cluster), self.cold_start(&contender.unlimited())?);
        audit.wait_quiet(Duration::from_secs(3));
        Ok(())
    }

    pub(super) fn round(&self, contender: &Contender, round: u32) -> Result<Vec<Figure>> {
        let label = |what: &str| format!("{}, round {round}: {what}", contender.name);
        let mut figures = Vec::new();
        let leader = step(&label("cold start"), || self.start(contender, &mut figures))?;
        step(&label("rest"), || self.rest(contender, &leader, &mut figures));
        let times = step(&label("admission"), || admission::measure(self.cluster, &leader, self.flags))?;
        let names = ["Admission p99, Pod", "Admission p99, Node", "Admission p99, EndpointSlice"];
        figures
            .extend(names.into_iter().zip(times).map(|(name, time)| Figure::new(name, time, "ms", Target::Share(2))));
        let manager = step(&label("handover"), || self.hand_over(contender, &leader, &mut figures))?;
        step(&label("joins"), || self.joins(contender, &manager, &mut figures))?;
        step(&label("relist"), || self.relist(contender, &manager))?;
        let peak = peak_memory(&manager)? / 1024.0;
        figures.insert(0, Figure::new("Peak memory", peak, "MiB", Target::ShareAndUnder(15, 128.0)));
        eprintln!("  {}", figures.iter().map(|it| format!("{:.1}", it.value)).collect::<Vec<_>>().join(" "));
        Ok(figures)
    }

    fn start(&self, contender: &Contender, figures: &mut Vec<Figure>) -> Result<Manager> {
        let meter = self.meter(contender);
        let manager = self.cold_start(contender)?;
        figures.extend([
            Figure::new("Cold start to settled", meter.start.elapsed().as_secs_f64(), "s", Target::TwoThirds),
            Figure::new("Manager CPU for the start", cpu(&manager).as_secs_f64(), "s", Target::None),
            Figure::new("API server CPU caused by the start", self.caused(&meter), "s", Target::Share(1)),
            Figure::new("Writes on a restart", writes(&meter.audit), "", Target::Zero),
        ]);
        manager.wait_ready();
        Ok(manager)
    }

    fn rest(&self, contender: &Contender, manager: &Manager, figures: &mut Vec<Figure>) {
        let (meter, before, changes) = (self.meter(contender), cpu(manager), self.load.pod_changes());
        sleep(Duration::from_secs(self.flags.rest));
        let seconds = meter.start.elapsed().as_secs_f64();
        let (own, caused) = (cpu(manager).saturating_sub(before).as_secs_f64(), self.caused(&meter));
        let changes = f64::from(self.load.pod_changes() - changes);
        figures.extend([
            Figure::new("Manager CPU under load", own / seconds * 100.0, "% of a core", Target::Share(4)),
            Figure::new("API server CPU caused under load", caused / seconds * 100.0, "% of a core", Target::Share(1)),
            Figure::new("Pod changes a second in that time", changes / seconds, "", Target::None),
            Figure::new("Writes at rest", writes(&meter.audit), "", Target::Zero),
        ]);
    }

    /// Returns the new leader, which has no rate limit.
    fn hand_over(&self, contender: &Contender, leader: &Manager, figures: &mut Vec<Figure>) -> Result<Manager> {
        let (mut requests, standby) = (PodRequests::from_now(self.cluster)?, contender.unlimited().replica().spawn());
        requests.wait_watch(&standby)?;
        let deployments = self.cluster.api("apps/v1", "deployments").within("default");
        let victim = deployments.param("limit", "1").names().remove(0);
        let signalled = Timestamp::now();
        leader.stop();
        // Whatever is written from here on is the standby's, and this gives it a cause.
        let (audit, gone) = (contender.audit(self.cluster), Timestamp::now());
        deployments.delete(&victim);
        let first_write = || {
            sleep(Duration::from_millis(500));
            let writes = audit.writes().into_iter().filter(|write| write.resource != "events");
            writes
                .filter(|write| write.subresource != "token")
                .map(|write| write.received)
                .filter(|at| *at > gone)
                .min()
        };
        let written = eventually("the standby's first write", first_write, Option::is_some).context("no write")?;
        let time = written.duration_since(signalled).as_secs_f64() * 1000.0;
        figures.push(Figure::new("Handover on SIGTERM, to the first write", time, "ms", Target::Share(15)));
        wait_drained(&standby, self.flags)?;
        Ok(standby)
    }

    fn joins(&self, contender: &Contender, manager: &Manager, figures: &mut Vec<Figure>) -> Result<()> {
        let &Self { cluster, flags, .. } = self;
        let audit = contender.audit(cluster);
        let times = join::all_at_once(cluster, flags.joiners)?;
        join::wait_listed(cluster, flags.joiners);
        let for_join = writes_until_calm(&audit);
        figures.extend([
            Figure::new("Mass join, p99 until labelled", percentile(times, 99), "ms", Target::Share(5)),
            Figure::new("Writes for the mass join", for_join, "", Target::Share(2)),
        ]);

        self.load.paused(|| {
            let audit = contender.audit(cluster);
            join::leave(cluster, flags.joiners)?;
            writes_until_calm(&audit);
            let before = cpu(manager);
            let times = join::one_by_one(cluster, SINGLE_JOINS, flags.pools)?;
            join::wait_listed(cluster, SINGLE_JOINS);
            let each = cpu(manager).saturating_sub(before).as_secs_f64() * 1000.0 / f64::from(SINGLE_JOINS);
            figures.extend([
                Figure::new("One node joins, median until labelled", percentile(times, 50), "ms", Target::None),
                Figure::new("Manager CPU for one join", each, "ms", Target::None),
            ]);
            join::leave(cluster, SINGLE_JOINS)
        })
    }

    /// Both managers list again when a watch ends and the next is refused.
    fn relist(&self, contender: &Contender, manager: &Manager) -> Result<()> {
        let bindings = self.cluster.api("rbac.authorization.k8s.io/v1", "clusterrolebindings");
        let (name, mut requests) = (contender.account(), PodRequests::from_now(self.cluster)?);
        let subjects = bindings.get(name)["subjects"].clone();
        bindings.patch(name, json!({"subjects": null}));
        sleep(Duration::from_millis(500));
        self.link.cut();
        requests.wait_refusal(manager)?;
        sleep(Duration::from_millis(500));
        bindings.patch(name, json!({"subjects": subjects}));
        requests.wait_watch(manager)?;
        wait_drained(manager, self.flags)
    }
}

/// Leaves out the sets' statuses, which upstream rewrites whether or not a node joins.
fn writes_until_calm(audit: &Audit) -> f64 {
    let count = || audit.writes().iter().filter(|write| write.resource != "yurtappsets").map(|_| 1.0).sum::<f64>();
    let look = || {
        let before = count();
        sleep(CALM);
        (before, count())
    };
    eventually("the writes to end", look, |(before, after)| after <= before).1
}

fn writes(audit: &Audit) -> f64 {
    audit.writes().iter().map(|_| 1.0).sum()
}
