apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
staticPodPath: /etc/kubernetes/manifests
fileCheckFrequency: 2s
volumePluginDir: /var/lib/kubelet/volume-plugins

# Only this network namespace can reach it, and `kubectl logs` then needs no client certificate.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}

# What a user namespace cannot do.
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
oomScoreAdj: 0

# No image can be pulled again, and the machine's own load must not evict a pod.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: "0%"}
