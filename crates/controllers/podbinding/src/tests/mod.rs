mod binding;
mod fleet;
mod host_network;
mod service;
mod simulation;
mod site;
