controllers: yurtcoordinatorcert
compares: {Service: {}, Secret: {}, CertificateSigningRequest: {named: coordinator}}
generated:
  fields: [data, request, certificate, clusterIP, clusterIPs, extra]
  names: [-node-lease-proxy-client-, -kubelet-client-]
steps:
- apply:
  - {kind: Service, metadata: {name: yurt-coordinator-apiserver}, spec: {ports: [{port: 443}]}}
  - {kind: Service, metadata: {name: yurt-coordinator-etcd}, spec: {ports: [{port: 443}]}}
  expect: [{metadata: {name: yurt-coordinator-monitoring-kubeconfig}}, {metadata: {name: yurt-coordinator-yurthub-certs}}]
- &lost
  delete: [{kind: Secret, metadata: {name: yurt-coordinator-dynamic-certs}}]
  expect: [{metadata: {name: yurt-coordinator-dynamic-certs}}]
detour:
- *lost
- apply: [{kind: Secret, metadata: {name: yurt-coordinator-dynamic-certs}, data: {apiserver.crt: bm8=}}]
  gone: [{data: {apiserver.crt: bm8=}}]
