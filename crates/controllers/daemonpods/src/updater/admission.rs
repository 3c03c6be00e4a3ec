//! The DaemonSet webhook. It refuses nothing, and only warns of a slip in our annotations.

use yurt_api::kind::DAEMON_SET;
use yurt_runtime::{
    Hook,
    admission::{AdmissionResponse, Operation},
};

pub(super) fn warnings() -> Hook {
    yurt_warnings::for_workload(Hook::new(
        "validate.daemonset.fleet.yurtmanager.io",
        "/validate-apps-v1-daemonset",
        DAEMON_SET,
        &[Operation::Create, Operation::Update],
        |_, _| Ok(AdmissionResponse::admit()),
    ))
}
