apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: iptables
clientConnection: {kubeconfig: /etc/kubernetes/kubelet.conf}
iptables: {minSyncPeriod: 10ms, localhostNodePorts: false}
oomScoreAdj: 0
# Zero leaves the machine's connection tracking as it is.
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
