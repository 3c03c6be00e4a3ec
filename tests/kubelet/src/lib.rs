//! A real kubelet with real containers, in namespaces of its own.
