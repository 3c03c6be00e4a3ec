use serde_json::{Value, json};

use crate::input;

#[test]
fn files_are_read_as_kubectl_reads_them() {
    let names = |text: &str| -> Vec<Value> {
        input::parse("f", text).unwrap().into_iter().map(|found| found.object()["metadata"]["name"].clone()).collect()
    };
    let [a, b] = ["a", "b"].map(|name| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}}));
    for text in [
        format!("\u{feff}---\r\n# none\r\n---\r\n{a}\r\n---\r\n{b}\r\n---\r\n"),
        format!("{a}{b}"),
        format!("kind: List\nitems:\n- {a}\n- kind: PodList\n  items: [{b}]\n- {{kind: List, items: null}}"),
    ] {
        assert_eq!(names(&text), ["a", "b"], "{text}");
    }
    let volume =
        input::parse("f", "{apiVersion: v1, kind: Pod, metadata: {name: a}, mode: 0644, 80: [1.5, ~, 'a,']}").unwrap();
    assert_eq!((&volume[0].object()["mode"], &volume[0].object()["80"]), (&json!(0o644), &json!([1.5, null, "a,"])));
    for (text, cause) in [
        ("- 1", "document 1: it is not a Kubernetes object"),
        ("{apiVersion: v1, kind: Pod, metadata: {name: 7}}", "metadata.name must be text"),
        ("{apiVersion: v1, kind: Pod, metadata: 7}", "it has no metadata.name"),
        ("password: hunter2\n\tkind: [", "at line "),
        ("password: *hunter2", "at line "),
        ("password: !!int hunter2", "at line "),
        ("password: !hunter2!a b", "at line "),
    ] {
        let error = format!("{:#}", input::parse("f", text).unwrap_err());
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn reading_stops_at_the_first_object_that_is_too_large() {
    let zeros = |count| "0,".repeat(count) + "0";
    // The text is malformed after the zeros, so a parser that went on would complain of that.
    let too_many = zeros(100_000);
    for text in [
        format!("[{too_many}, }}"),
        format!(r#"{{"kind": "List", "items": [{too_many}, }}"#),
        format!("kind: List\nitems:\n- data:\n{}\t}}", "  - 0\n".repeat(101_000)),
    ] {
        let error = input::parse("f", &text).unwrap_err().to_string();
        assert!(error.contains("more than 100000 values"), "{error}");
    }
    let half =
        format!(r#"{{"apiVersion": "v1", "kind": "Pod", "metadata": {{"name": "a"}}, "a": [{}]}}"#, zeros(60_000));
    let within = |kind| input::parse("f", &format!(r#"{{"items": [{half}, {half}], "kind": "{kind}"}}"#));
    assert_eq!(within("List").unwrap().len(), 2);
    assert!(format!("{:#}", within("Pod").unwrap_err()).contains("more than 100000 values"));
}
