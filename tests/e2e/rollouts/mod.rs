//! Workloads under a RolloutPolicy, with Kubernetes' own controllers making their pods.

mod actions;
mod canary;
mod checks;
mod drift;
mod mid_wave;
mod outage;
mod pre_pull;
mod pre_pull_real_node;
mod quota;
mod stateful_sets;
mod upgrade;
mod verbs;
mod waves;
