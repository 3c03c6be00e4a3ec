controllers: edgeruntime
compares:
  ClusterConfiguration: {namespaces: [kubesphere-system]}
  CustomResourceDefinition: {named: kubeedge.io}
  Namespace: {named: kubeedge, lasting: true}
  ClusterRole: {named: cloudcore}
  ClusterRoleBinding: {named: cloudcore}
  ServiceAccount: &there {namespaces: [kubeedge]}
  ConfigMap: *there
  Secret: *there
  Service: *there
  Deployment: *there
  DaemonSet: *there
generated: {fields: [clusterIP, clusterIPs, stream.crt, stream.key, streamCA.crt, fleet.yurtmanager.io/inputs]}
given:
- {kind: Namespace, metadata: {name: kubesphere-system}}
- {kind: Namespace, metadata: {name: kubeedge, annotations: null}}
steps:
- &direct
  apply:
  - kind: ClusterConfiguration
    metadata: {name: ks-installer, namespace: kubesphere-system}
    spec:
      edgeruntime:
        enabled: true
        kubeedge:
          enabled: true
          version: v1.8.2
          cloudCore: {cloudHub: {advertiseAddress: [203.0.113.10]}}
          edgeService: {enabled: false}
  expect: [{status: {edgeruntime: {status: enabled, addresses: [203.0.113.10]}}}]
- &moved
  apply:
  - kind: ClusterConfiguration
    metadata: {name: ks-installer, namespace: kubesphere-system}
    spec: {edgeruntime: {kubeedge: {cloudCore: {cloudHub: {advertiseAddress: [203.0.113.11]}}}}}
  expect: [{status: {edgeruntime: {status: enabled, addresses: [203.0.113.11]}}}]
- apply: [{kind: ClusterConfiguration, metadata: {name: ks-installer, namespace: kubesphere-system}, spec: {edgeruntime: {enabled: false}}}]
  expect: [{status: {edgeruntime: {status: disabled}}}]
  gone: [{kind: Deployment}]
detour:
- *moved
- apply:
  - kind: ClusterConfiguration
    metadata: {name: ks-installer, namespace: kubesphere-system}
    spec: {edgeruntime: {kubeedge: {version: v0.0.1}}}
  expect: [{status: {edgeruntime: {conditions: [{reason: InvalidSpec}]}}}]
- *direct
