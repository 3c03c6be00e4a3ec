//! Workloads under a RolloutPolicy, with Kubernetes' own controllers making their pods.

mod canary;
mod drift;
mod outage;
mod quota;
mod stateful_sets;
mod upgrade;
mod waves;
