//! `yurt-manager cluster`, with the real Ansible.

mod faults;
mod operations;
mod real;
mod site;
