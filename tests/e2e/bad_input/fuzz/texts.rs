//! Inputs with a syntax of their own: certificate requests, durations, selectors and the cluster file.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use fastrand::Rng;
use serde_json::{Value, json};
use yurt_api::{
    kind::{CERTIFICATE_SIGNING_REQUEST as CSR, SERVICE},
    nodepool, poolservice,
};
use yurt_cluster::{Cluster, ClusterOperation, ClusterPlan, KubesprayRelease};
use yurt_runtime::flags;
use yurt_simulator::Simulator;
use yurt_testbed::{documents, read, repository, text};

use super::{
    fuzz,
    mutate::{self, pick},
};
use crate::bad_input::sample;

/// Whether the fixture's request is approved when `user` sends it as `pem`.
fn is_approved(cluster: &mut Simulator, user: &str, pem: &[u8]) -> Result<bool> {
    let mut request = sample(CSR.name, "request");
    request["spec"]["request"] = BASE64_STANDARD.encode(pem).into();
    request["spec"]["username"] = user.into();
    request["spec"]["groups"] = json!(["system:nodes"]);
    cluster.delete(CSR, "request");
    cluster.put(CSR, request);
    Ok(!cluster.settle()?.is_empty())
}

fn approver() -> Simulator {
    Simulator::with_flags(yurt_csrapprover::CONTROLLERS, &[]).unwrap()
}

fn valid_request() -> Vec<u8> {
    BASE64_STANDARD.decode(text(&sample(CSR.name, "request")["spec"]["request"])).unwrap()
}

#[test]
fn a_damaged_certificate_request_is_approved_only_for_the_node_that_it_names() {
    const NODE: &str = "system:node:till";
    let lines = String::from_utf8(valid_request()).unwrap();
    let valid =
        BASE64_STANDARD.decode(lines.lines().filter(|line| !line.starts_with('-')).collect::<String>()).unwrap();
    fuzz(1000, approver, |cluster, rng, input| {
        let mut der = valid.clone();
        (0..rng.u8(..3)).for_each(|_| mutate::bytes(rng, &mut der));
        let body = BASE64_STANDARD.encode(&der);
        let mut pem =
            format!("-----BEGIN CERTIFICATE REQUEST-----\n{body}\n-----END CERTIFICATE REQUEST-----\n").into_bytes();
        if der == valid {
            mutate::bytes(rng, &mut pem);
        }
        *input = format!("{:?}", String::from_utf8_lossy(&pem));
        ensure!(!is_approved(cluster, "system:node:stranger", &pem)?, "another node gets it");
        if !is_approved(cluster, NODE, &pem)? {
            return Ok("left pending");
        }
        for part in [NODE, "system:nodes", "openyurt:yurthub"] {
            ensure!(der.windows(part.len()).any(|window| window == part.as_bytes()), "it is approved without {part}");
        }
        Ok("approved")
    });
}

#[test]
fn a_certificate_request_may_take_32_kib() {
    for (length, approved) in [(24 * 1024, true), (24 * 1024 + 1, false)] {
        let mut pem = valid_request();
        pem.resize(length, b'\n');
        assert_eq!(is_approved(&mut approver(), "system:node:till", &pem).unwrap(), approved);
    }
}

#[test]
fn a_duration_is_the_sum_of_its_parts_or_is_refused() {
    const UNITS: [(&str, u128); 6] = [
        ("ns", 1),
        ("us", 1000),
        ("ms", 1_000_000),
        ("s", 1_000_000_000),
        ("m", 60_000_000_000),
        ("h", 3_600_000_000_000),
    ];
    fuzz(
        10_000,
        || (),
        |(), rng, input| {
            let mut sum = 0;
            for _ in 0..rng.u8(1..4) {
                let (digits, (unit, nanos)) = (rng.u32(1..22), pick(rng, &UNITS));
                let count = rng.u128(..10_u128.pow(digits));
                input.extend([count.to_string().as_str(), unit]);
                sum += count * nanos;
            }
            if rng.bool() {
                *input = mutate::text(rng, input);
                let problem = flags::duration(input).err();
                ensure!(problem.as_ref().is_none_or(|problem| !problem.is_empty()), "it is refused without a word");
                return Ok(problem.map_or("damaged, and read", |_| "damaged, and refused"));
            }
            let Ok(found) = flags::duration(input) else {
                ensure!(i64::try_from(sum).is_err(), "it is refused, and Go would take it");
                return Ok("too long");
            };
            // The parts pass through floating point.
            ensure!(found.as_nanos().abs_diff(sum) <= sum >> 48, "it reads as {found:?}, not {sum} ns");
            Ok("right")
        },
    );
}

/// A term, and whether labels of only `site=good` meet it.
fn term(rng: &mut Rng) -> (String, bool) {
    let (key, value, space) =
        (*pick(rng, &["site", "in", "a.io/b"]), *pick(rng, &["good", "Good", "7"]), *pick(rng, &["", " ", "\t\r\n"]));
    let (is_there, is_equal) = (key == "site", key == "site" && value == "good");
    match rng.u8(..7) {
        0 => (format!("{space}{key}"), is_there),
        1 => (format!("!{space}{key}"), !is_there),
        2 => (format!("{key}{space}={space}{value}"), is_equal),
        3 => (format!("{key}!={value}{space}"), !is_equal),
        4 => (format!("{key} in{space}(x,{space}{value})"), is_equal),
        5 => (format!("{key} notin ({value}{space},x)"), !is_equal),
        _ => (format!("{key}>{space}1"), false),
    }
}

#[test]
fn a_selector_means_what_it_says_or_is_reported() {
    let start = || {
        let mut cluster = Simulator::with_flags(yurt_loadbalancerset::CONTROLLERS, &[]).unwrap();
        cluster.put(nodepool::KIND, sample("NodePool", "good"));
        cluster
    };
    fuzz(500, start, |cluster, rng, input| {
        let (terms, holds): (Vec<_>, Vec<_>) = (0..rng.u8(1..4)).map(|_| term(rng)).unzip();
        let is_damaged = rng.bool();
        *input = if is_damaged { mutate::text(rng, &terms.join(",")) } else { terms.join(",") };
        let (children, told) = (cluster.list(poolservice::KIND).len(), cluster.events().len());
        let mut service = sample(SERVICE.name, "web");
        service["metadata"]["annotations"]["service.openyurt.io/nodepool-labelselector"] = input.as_str().into();
        cluster.put(SERVICE, service);
        cluster.settle()?;
        let now = cluster.list(poolservice::KIND).len();
        if cluster.events()[told..].iter().any(|event| event.reason == "InvalidNodePoolSelector") {
            ensure!(is_damaged && now == children, "it is refused, with {children} children before and {now} after");
            return Ok("reported");
        }
        ensure!(is_damaged || (now == 1) == holds.iter().all(|holds| *holds), "it selects {now} pools");
        Ok(if now == 1 { "selects" } else { "does not select" })
    });
}

/// Nothing here runs a program: no mutation spells `inventory`, and a plan only describes.
#[test]
fn a_cluster_file_is_refused_in_words_or_means_the_same_with_crlf() {
    let yaml = read(repository("config/samples/optional/cluster.yaml"));
    let tree = documents(&yaml).remove(0);
    let inventory = |text: &str| {
        let cluster = Cluster::parse(text, Path::new("/clusters"))?;
        ClusterPlan::new(&cluster, &KubesprayRelease::default(), &ClusterOperation::Create.into())?;
        cluster.inventory.to_json()
    };
    fuzz(
        1000,
        || (),
        |(), rng, input| {
            if rng.bool() {
                let mut bytes = yaml.clone().into_bytes();
                (0..rng.u8(1..4)).for_each(|_| mutate::bytes(rng, &mut bytes));
                *input = String::from_utf8_lossy(&bytes).into_owned();
            } else {
                let mut tree: Value = tree.clone();
                mutate::somewhere(rng, &mut tree, "");
                *input = tree.to_string();
            }
            match inventory(input) {
                Ok(plain) => {
                    let windows = inventory(&input.replace("\r\n", "\n").replace('\n', "\r\n"));
                    ensure!(windows? == plain, "line ends change the inventory");
                    Ok("planned")
                }
                Err(error) if error.to_string().trim().is_empty() => Err(anyhow!("it is refused without a word")),
                Err(_) => Ok("refused"),
            }
        },
    );
}
