//! `yurt-manager cluster`, with the real Ansible.

mod comparison;
mod faults;
mod host_keys;
mod operations;
mod real;
mod site;
mod variables;
