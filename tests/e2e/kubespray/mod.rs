//! kubespray.
