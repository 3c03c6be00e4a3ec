use std::{fs, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;
use crate::kubeedge::{JoinCommand, JoinSources};

fn join(cluster: &Simulator, has_broker: bool) -> JoinCommand {
    let token = json!({"data": {"tokendata": BASE64_STANDARD.encode("a.b")}});
    let (deployment, service, config) = (get(cluster, DEPLOYMENT), get(cluster, SERVICE), get(cluster, CONFIG_MAP));
    JoinCommand::of(&JoinSources { deployment, service, config, token: &token, has_broker }, None).unwrap()
}

#[test]
fn a_newer_keadm_is_told_to_open_the_stream_on_the_exposed_port() {
    let cluster = installed(&json!({"version": "v1.18.0"}));
    assert_eq!(
        join(&cluster, true).command,
        "keadm join --cloudcore-ipport=192.0.2.10:30000 --certport=30002 --token=a.b --kubeedge-version=v1.18.0 \
         --set=modules.edgeStream.enable=true,modules.edgeStream.server=192.0.2.10:30004"
    );
    assert!(join(&cluster, true).advice.is_empty() && join(&cluster, false).advice[0].contains("mosquitto.enabled"));

    let cluster =
        installed(&json!({"cloudCore": {"hostNetWork": true, "cloudHub": {"advertiseAddress": "2001:db8::1"}}}));
    assert!(join(&cluster, true).command.ends_with("true,modules.edgeStream.server=[2001:db8::1]:10004'"));
}

#[test]
fn after_an_older_keadm_the_command_edits_the_stream_and_nothing_else() {
    let module = |name: &str| format!("  {name}:\n    enable: false\n    server: 127.0.0.1:10004\n");
    let before = format!("modules:\n{}", ["edgeHub", "edgeStream", "edged"].map(module).concat());
    for (address, server) in [("192.0.2.10", "192.0.2.10:30004"), ("2001:db8::1", "[2001:db8::1]:30004")] {
        let mut fields = advertising(&json!(address));
        fields["version"] = "v1.17.5".into();
        let command = join(&installed(&fields), true).command;
        let [keadm, edit, restart] = command.split(" && ").collect::<Vec<_>>()[..] else { panic!("{command}") };
        assert!(keadm.ends_with("--kubeedge-version=v1.17.5") && restart == "systemctl restart edgecore");

        let folder = yurt_testbed::scratch_dir();
        let file = folder.path().join("edgecore.yaml");
        fs::write(&file, &before).unwrap();
        let edit = edit.strip_suffix("/etc/kubeedge/config/edgecore.yaml").unwrap().to_owned() + "edgecore.yaml";
        assert!(Command::new("sh").current_dir(folder.path()).args(["-c", &edit]).status().unwrap().success());
        let mut expected: Value = serde_saphyr::from_str(&before).unwrap();
        expected["modules"]["edgeStream"] = json!({"enable": true, "server": server});
        assert_eq!(serde_saphyr::from_str::<Value>(&fs::read_to_string(file).unwrap()).unwrap(), expected);
    }
}

#[test]
fn the_command_follows_what_an_adopted_cloudcore_serves() {
    let mut cluster = adoption::released();
    cluster.patch(DEPLOYMENT, CLOUDCORE, &json!({"spec": {"template": {"spec": {"hostNetwork": null}}}})).unwrap();
    let file = "modules: {cloudHub: {advertiseAddress: [192.0.2.7], websocket: {enable: false}, quic: {enable: true}}}";
    cluster.patch(CONFIG_MAP, CLOUDCORE, &json!({"data": {"cloudcore.yaml": file}})).unwrap();
    let join = join(&cluster, true);
    assert!(
        join.command.contains("=192.0.2.7:10001 --certport=10002 ") && join.command.ends_with("--hub-protocol=quic")
    );
    assert!(join.advice[0].contains("modules.cloudStream is off"));
}
