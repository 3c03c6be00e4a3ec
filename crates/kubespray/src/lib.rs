//! Creates, scales and upgrades clusters through Kubespray.
