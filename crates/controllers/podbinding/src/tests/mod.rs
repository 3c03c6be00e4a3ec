mod binding;
mod cluster;
mod faults;
mod host_network;
mod service;
mod simulation;
mod site;
mod unbinding;
