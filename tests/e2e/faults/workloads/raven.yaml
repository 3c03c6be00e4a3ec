controllers: ravenl3
compares:
  Node: {}
  Gateway: {}
  ConfigMap: {namespaces: [kube-system], named: edge-tunnel-nodes}
  Service: {namespaces: [kube-system]}
  Endpoints: {namespaces: [kube-system]}
# The hosts file holds the internal Service's address.
generated: {fields: [clusterIP, clusterIPs, nodePort, healthCheckNodePort, tunnel-nodes]}
given:
- {kind: ConfigMap, metadata: {name: raven-cfg, namespace: kube-system}, data: {enable-l7-proxy: "true", enable-l3-tunnel: "true"}}
- {kind: Node, metadata: {name: raven-1, labels: {raven.openyurt.io/gateway: site}}, spec: {podCIDR: 10.244.1.0/24}}
- {kind: Node, metadata: {name: raven-2, labels: {raven.openyurt.io/gateway: site}}, spec: {podCIDR: 10.244.2.0/24}}
steps:
- &direct
  apply:
  - kind: Gateway
    metadata: {name: site}
    spec:
      exposeType: LoadBalancer
      proxyConfig: {Replicas: 1, proxyHTTPSPort: "10250"}
      tunnelConfig: {Replicas: 1}
      endpoints: [{nodeName: raven-1, type: proxy, port: 10262}]
  expect: [{metadata: {name: x-raven-proxy-internal-svc}, subsets: [{addresses: [{nodeName: raven-1}]}]}, {spec: {type: LoadBalancer}}]
- &moved
  apply: [{kind: Gateway, metadata: {name: site}, spec: {endpoints: [{nodeName: raven-2, type: proxy, port: 10262}]}}]
  expect: [{subsets: [{addresses: [{nodeName: raven-2}]}]}]
  gone: [{subsets: [{addresses: [{nodeName: raven-1}]}]}]
- delete: [{kind: Gateway, metadata: {name: site}}]
  gone: [{kind: Service}, {kind: Endpoints}]
detour:
- *moved
- apply: [{kind: Gateway, metadata: {name: site}, spec: {proxyConfig: {proxyHTTPSPort: many}, endpoints: [{nodeName: absent, type: proxy}]}}]
  gone: [{spec: {type: LoadBalancer}}]
- *direct
