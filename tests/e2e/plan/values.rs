//! No output holds a user's value: each carrier gets a canary, and every output of a real run is searched for it.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use yurt_testbed::{documents, name, needed, programs, read, repository};

use super::*;

const CONTROLLERS: &str = "-nodelifecycle,*,envbinding,edgeruntime";
const FORMATS: [&str; 3] = ["text", "json", "yaml"];

fn edition(number: u8) -> String {
    read(repository("tests/e2e/plan/values.yaml")).replace("EDITION", &number.to_string())
}

fn canaries(text: &str) -> BTreeSet<&str> {
    let word = |(at, _)| text[at..].split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next().unwrap();
    text.match_indices("canary-").map(word).filter(|word| *word != "canary-").collect()
}

#[track_caller]
fn assert_no_secret(what: &str, output: &str) {
    for secret in ["sealed", &BASE64_STANDARD.encode("sealed"), "PRIVATE KEY"] {
        assert!(!output.contains(secret), "{what} has {secret}:\n{output}");
    }
}

#[track_caller]
fn assert_no_value(what: &str, output: &str) {
    let leaks: Vec<_> = output.lines().filter(|line| line.contains("canary")).collect();
    assert!(leaks.is_empty(), "{what} has {leaks:#?}");
    assert_no_secret(what, output);
}

struct PlanUser<'c> {
    cluster: &'c Cluster,
    cue: [&'c str; 3],
}

impl PlanUser<'_> {
    fn run(&self, arguments: &[&str], input: &str) -> String {
        let mut command = Command::new(manager_binary());
        command.args(arguments).arg(format!("--controllers={CONTROLLERS}")).args(self.cue);
        let output = feed(command.arg("--kubeconfig").arg(self.cluster.kubeconfig()), input);
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    /// Every value is hidden in each of `formats`, and is there when asked for. Returns the first output.
    fn check_plan(&self, files: &str, formats: &[&str]) -> String {
        let plan = |flags: &[&str]| self.run(&[&["plan", "--full", "-f", "-"], flags].concat(), files);
        let outputs: Vec<_> = formats.iter().map(|format| plan(&["-o", format])).collect();
        assert_no_value("the plan", &outputs.join("\n"));
        let shown = plan(&["--show-values"]);
        let missing: Vec<_> = canaries(files).difference(&canaries(&shown)).copied().collect();
        assert!(missing.is_empty() && !shown.contains("x refuse"), "--show-values lacks {missing:?}:\n{shown}");
        assert_no_secret("the plan with --show-values", &shown);
        outputs[0].clone()
    }

    fn apply(&self, files: &str) {
        for object in documents(files) {
            eventually("an object to be admitted", || kubectl_apply(self.cluster, &object), Result::is_ok).ok();
        }
    }
}

#[track_caller]
fn wait_complaint(cluster: &Cluster, (api_version, plural, name): (&str, &str, &str), part: &str) {
    let api = cluster.api(api_version, plural).within("default");
    api.wait_for(name, |object| object["status"].to_string().contains(part));
}

/// From now on no Deployment of `web` can be updated, and the refusal quotes its values.
fn forbid_updates(cluster: &Cluster, deployment: &str) {
    let api = |plural| cluster.api("admissionregistration.k8s.io/v1", plural);
    let rule =
        json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["deployments"]});
    let container = "object.spec.template.spec.containers[0]";
    let words = format!("'it runs ' + {container}.args[1] + ' with ' + {container}.env[0].value");
    api("validatingadmissionpolicies").create(json!({"metadata": {"name": "frozen"}, "spec": {
        "matchConstraints": {"resourceRules": [rule], "objectSelector": {"matchLabels": {"app": "web"}}},
        "validations": [{"expression": "false", "messageExpression": words}],
    }}));
    let binding = json!({"policyName": "frozen", "validationActions": ["Deny"]});
    api("validatingadmissionpolicybindings").create(json!({"metadata": {"name": "frozen"}, "spec": binding}));
    let deployments = cluster.api("apps/v1", "deployments").within("default").dry_run();
    let refusal = || deployments.try_patch(deployment, json!({"spec": {"replicas": 9}})).err();
    eventually("the policy", refusal, |error| error.as_ref().is_some_and(|it| it.message.contains("canary-variable")));
}

/// Plays Kubernetes' controllers and a kubelet, whose complaints quote the command.
fn fail_pods(cluster: &Cluster, deployment: &str) {
    let refusal = r#"admission webhook "guard.example.com" denied the request: canary-argument-2 is no argument"#;
    let deployments = cluster.api("apps/v1", "deployments").within("default");
    let conditions = json!([
        {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": refusal},
        {"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"},
    ]);
    let generation = &deployments.get(deployment)["metadata"]["generation"];
    deployments.patch_status(deployment, json!({"observedGeneration": generation, "conditions": conditions}));

    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{deployment}-1"), "uid": "1", "controller": true});
    let metadata = json!({"name": "web", "labels": {"apps.openyurt.io/pool-name": "lab"}, "ownerReferences": [owner]});
    let pods = cluster.pods("default");
    pods.create(json!({"metadata": metadata, "spec": {"containers": [{"name": "web", "image": "web:2"}]}}));
    let waiting =
        json!({"reason": "RunContainerError", "message": r#"exec: "canary-command-2": executable file not found"#});
    let last = json!({"terminated": {"exitCode": 128, "reason": "StartError", "message": "canary-last-words"}});
    let status = json!({"name": "web", "image": "web:2", "state": {"waiting": waiting}, "lastState": last});
    pods.patch_status("web", json!({"containerStatuses": [status]}));
}

#[test]
#[ignore = "needs YURT_SHARED"]
fn no_output_holds_a_value() {
    const WEB: (&str, &str, &str) = ("apps.openyurt.io/v1beta1", "yurtappsets", "web");
    const SHOP: (&str, &str, &str) = ("core.oam.dev/v1alpha1", "envbindings", "shop");

    let cluster = Cluster::private().start();
    cluster.apply_yaml(&read(needed("YURT_SHARED").join("upstream/kubevela/core.oam.dev_componentdefinitions.yaml")));
    let cue = programs::conda("cue", &["cue=0.16"], &["cue"]).unwrap().join("cue");
    let operator = PlanUser { cluster: &cluster, cue: ["--cue-timeout=60s", "--cue-path", cue.to_str().unwrap()] };
    let manager = cluster.manager().controllers(CONTROLLERS).flags(&operator.cue).flags(&["--v=10"]).start();
    cluster.api("v1", "secrets").within("kube-system").wait_for("yurt-manager-envbinding", Value::is_object);

    let creation = operator.check_plan(&edition(1), &["text"]);
    for kind in ["Deployment", "ControllerRevision", "ConfigMap default/shop", "ConfigMap default/yurt-static-set-hub"]
    {
        assert!(creation.contains(&format!("+ create {kind}")), "{kind} in {creation}");
    }
    operator.apply(&edition(1));
    let _node = cluster.node("lab-0").pool("lab").start();
    let deployments = cluster.api("apps/v1", "deployments").within("default");
    let web = name(&deployments.labelled("app=web").wait_for_list(|found| found.len() == 1)[0]).to_owned();
    cluster.api("batch/v1", "jobs").within("default").wait_for("shop-once", Value::is_object);

    let update = operator.check_plan(&edition(2), &FORMATS);
    for line in [
        r#"~ spec.template.spec.containers[web].env[ENCRYPTION_KEY].value: "(hidden)" → "(hidden)""#,
        r#"~ spec.template.spec.containers[web].image: "web:1" → "web:2""#,
        r#"+ spec.template.spec.containers[web].args: "(hidden)""#,
        r#"~ data.hub.spec.containers[hub].image: "hub:1" → "hub:2""#,
        r#"~ data.DATABASE: "(hidden)" → "(hidden)""#,
        r#"properties.image: "till:1" → "till:2""#,
    ] {
        assert!(update.contains(line), "{line} in {update}");
    }

    // The server quotes the Job's whole template, and cue the parameter that it rejects.
    operator.apply(&edition(2));
    wait_complaint(&cluster, SHOP, "spec.template: Invalid value: (hidden): field is immutable");
    let rejected = edition(2).replace("canary-parameter-2", "canary-parameter-3");
    operator.apply(rejected.rsplit("---\n").next().unwrap());
    wait_complaint(&cluster, SHOP, "parameter.text: invalid value (hidden)");
    deployments.wait_for(&web, |it| it["spec"]["template"]["spec"]["containers"][0]["image"] == "web:2");
    fail_pods(&cluster, &web);
    wait_complaint(&cluster, WEB, "denied the request: (hidden) is no argument");
    let sites = operator.run(&["status", "yas/web", "--pools"], "");
    assert!(sites.contains("RunContainerError: container web: executable file not found"), "{sites}");
    assert_no_value("the sites", &sites);
    // The write that scales holds no value, but the policy sees them all.
    forbid_updates(&cluster, &web);
    let scaled = json!({"workloadTemplate": {"deploymentTemplate": {"spec": {"replicas": 2}}}});
    cluster.api(WEB.0, WEB.1).within("default").patch("web", json!({"spec": {"workload": scaled}}));
    manager.wait_for_log("it runs (hidden) with (hidden)");

    for command in ["plan", "doctor", "status", "status yas/web --pools", "status envbind/shop"] {
        for format in ["text", "json"] {
            let output = operator.run(&command.split(' ').chain(["-o", format]).collect::<Vec<_>>(), "");
            assert!(!output.starts_with("error"), "{command}: {output}");
            assert_no_value(command, &output);
        }
    }
    let events = || json!(cluster.api("v1", "events").list()).to_string();
    assert_no_value("an Event", &eventually("the refusal's Event", events, |events| events.contains("it runs")));
    for object in documents(&edition(2)) {
        let live = cluster.api_of(&object).get(name(&object));
        assert_no_value(name(&object), &live["status"].to_string());
    }
    assert_no_value("the log", &manager.log());
}

/// Each release words its refusals in its own way.
#[test]
fn the_servers_refusals_lose_their_values_and_keep_their_causes() {
    for cluster in [Cluster::private().version(programs::VERSIONS[0]).start(), Cluster::shared()] {
        let namespace = cluster.namespace();
        let api = |api_version, plural| cluster.api(api_version, plural).within(&namespace);
        let (pods, jobs, revisions) =
            (api("v1", "pods"), api("batch/v1", "jobs"), api("apps/v1", "controllerrevisions"));
        let spec = |args: Value| {
            let container = json!({"name": "a", "image": "a", "args": args, "env": [{"name": "A", "value": "canary"}]});
            json!({"restartPolicy": "Never", "nodeSelector": {"no": "node"}, "containers": [container]})
        };
        let pod =
            |args: Value| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec(args)});
        let job = |word: &str| json!({"metadata": {"name": "a"}, "spec": {"template": {"spec": spec(json!([word]))}}});
        pods.create(pod(json!(["canary-1"])));
        jobs.create(job("canary-1"));
        revisions.create(json!({"metadata": {"name": "a"}, "revision": 1, "data": job("canary-1")}));
        let applied = feed(
            cluster.kubectl().args(["apply", "--server-side", "--validate=false", "-n", &namespace, "-f", "-"]),
            &pod(json!("canary")).to_string(),
        );
        let keyless = json!({"spec": {"containers": [{"name": "a", "env": [{"value": "canary"}]}]}});
        for (said, cause) in [
            (pods.try_patch("a", pod(json!(["canary-2"]))).unwrap_err().message, "pod updates may not change"),
            (pods.try_patch("a", pod(json!("canary"))).unwrap_err().message, "patch: Invalid value"),
            (pods.try_create(pod(json!("canary"))).unwrap_err().message, "cannot be handled as a Pod"),
            (pods.try_strategic_patch("a", keyless).unwrap_err().message, "(hidden)"),
            (
                jobs.try_patch("a", job("canary-2")).unwrap_err().message,
                "spec.template: Invalid value: (hidden): field is",
            ),
            (
                revisions.try_patch("a", json!({"data": job("canary-2")})).unwrap_err().message,
                "(hidden): field is immutable",
            ),
            (String::from_utf8(applied.stderr).unwrap(), "args: expected list"),
        ] {
            let kept = yurt_redact::message(&said);
            assert!(kept.contains(cause) && !kept.contains("canary"), "{said}\nbecame\n{kept}");
        }
    }
}
