use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};
use yurt_rollout::record::ReadingVerdict;

use super::{check_with, parsed};
use crate::checks::{problem::Problem, reply};

fn vector(series: &[(&str, &str)]) -> Value {
    let entry = |(store, value): &(&str, &str)| json!({"metric": {"store": store, "pod": "x"}, "value": [1.5, value]});
    json!({"status": "success", "data": {"resultType": "vector", "result": series.iter().map(entry).collect::<Vec<_>>()}})
}

fn result(kind: &str, result: &Value) -> Value {
    json!({"status": "success", "data": {"resultType": kind, "result": result}})
}

/// A letter for each of the pools `a`, `b` and `c`, and the cause of no data.
#[track_caller]
fn assert_judged(fields: &Value, body: &Value, letters: &str, problem: Option<Problem>) {
    let (check, pools) = (parsed(&check_with(fields)), ["a".into(), "b".into(), "c".into()]);
    let series = reply::parse(StatusCode::OK, body.to_string().as_bytes(), check.pool_label.as_deref());
    let reading = reply::judge(&check, &pools, Timestamp::UNIX_EPOCH, series.as_deref().map_err(|error| error.problem));
    let found = pools.iter().map(|pool| match reading.verdict(pool).unwrap() {
        ReadingVerdict::Passed => 'p',
        ReadingVerdict::Failed => 'f',
        ReadingVerdict::NoData(_) => 'n',
    });
    assert_eq!(found.collect::<String>(), letters);
    assert_eq!(reading.problem, problem.map(|problem| problem.to_string()).unwrap_or_default());
    assert_eq!(reading.passed.len() + reading.failed.len() + reading.no_data.len(), 3, "no other pool is judged");
}

#[test]
fn each_pool_is_judged_by_the_worst_of_its_own_series() {
    let own = json!({});
    assert_judged(&own, &vector(&[("a", "1"), ("b", "1.01"), ("z", "9")]), "pfn", Some(Problem::NoSeries));
    let several = vector(&[("a", "0"), ("a", "1e-3"), ("b", "2"), ("b", "NaN"), ("b", "0"), ("c", "NaN"), ("c", "0")]);
    assert_judged(&own, &several, "pfn", Some(Problem::NotFinite));
    assert_judged(&own, &vector(&[("a", "0"), ("b", "NaN")]), "pnn", Some(Problem::NoSeriesOrNotFinite));
    assert_judged(&json!({"poolLabel": "site"}), &vector(&[("a", "9")]), "nnn", Some(Problem::NoPoolLabel));
    assert_judged(&own, &result("scalar", &json!([1, "9"])), "nnn", Some(Problem::NoPoolLabel));
}

#[test]
fn without_a_pool_label_the_worst_series_judges_the_wave() {
    let wave = json!({"poolLabel": ""});
    assert_judged(&wave, &vector(&[("z", "0")]), "ppp", None);
    assert_judged(&wave, &vector(&[("a", "0"), ("z", "2")]), "fff", None);
    assert_judged(&wave, &result("scalar", &json!([1, "2"])), "fff", None);
    assert_judged(&wave, &result("scalar", &json!([1, "NaN"])), "nnn", Some(Problem::NotFinite));
    assert_judged(&wave, &vector(&[]), "nnn", Some(Problem::Empty));
}

#[test]
fn an_infinity_fails_beyond_a_bound_and_never_passes() {
    let body = vector(&[("a", "+Inf"), ("b", "-Inf"), ("c", "1")]);
    assert_judged(&json!({}), &body, "fnp", Some(Problem::NotFinite));
    assert_judged(&json!({"max": null, "min": 1}), &body, "nfp", Some(Problem::NotFinite));
}

#[test]
fn a_partial_result_neither_passes_nor_fails() {
    let with = |field: &str, value: Value| {
        let mut body = vector(&[("a", "0"), ("b", "2"), ("c", "0")]);
        body[field] = value;
        body
    };
    for partial in [with("warnings", json!(["store 2 is down"])), with("isPartial", json!(true))] {
        assert_judged(&json!({}), &partial, "nnn", Some(Problem::Partial));
    }
    let hint = json!(["PromQL info: metric might not be a counter"]);
    for whole in [with("warnings", hint.clone()), with("infos", hint), with("warnings", Value::Null)] {
        assert_judged(&json!({}), &whole, "pfp", None);
    }
}

#[test]
fn what_is_not_an_instant_number_is_no_data() {
    for (body, problem) in [
        (result("matrix", &json!([{"metric": {"store": "a"}, "values": [[1, "9"]]}])), Problem::WrongType),
        (result("string", &json!([1, "9"])), Problem::WrongType),
        (result("vector", &json!([{"metric": {"store": "a"}, "histogram": [1, {}]}])), Problem::NoSeriesOrNotFinite),
        (result("vector", &Value::Null), Problem::Empty),
        (result("vector", &json!("9")), Problem::Garbled),
        (json!({"status": "success"}), Problem::Garbled),
        (json!("<html>"), Problem::Garbled),
        (json!({"status": "error", "data": vector(&[("a", "9")])["data"]}), Problem::SourceError),
    ] {
        assert_judged(&json!({}), &body, "nnn", Some(problem));
    }
}
