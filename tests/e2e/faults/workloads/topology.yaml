controllers: servicetopology
compares: {Service: {}, Endpoints: {}, EndpointSlice: {}, ConfigMap: {}}
generated: {fields: [clusterIP, clusterIPs, openyurt.io/update-trigger]}
given:
- {kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
- {kind: Endpoints, metadata: {name: web}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
- {kind: EndpointSlice, metadata: {name: web-1, labels: &of {kubernetes.io/service-name: web}}, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}]}
- {kind: EndpointSlice, metadata: {name: web-2, labels: *of}, addressType: IPv4, endpoints: [{addresses: [192.0.2.2]}]}
steps:
- expect: [{metadata: {name: yurt-manager-topology-endpoints}}, {metadata: {name: yurt-manager-topology-endpointslices}}]
- &pooled
  apply: [{kind: Service, metadata: {name: web, annotations: {openyurt.io/topologyKeys: openyurt.io/nodepool}}}]
  gone: [{kind: Endpoints, metadata: {annotations: null}}, {kind: EndpointSlice, metadata: {annotations: null}}]
- &plain
  apply: [{kind: Service, metadata: {name: web, annotations: {openyurt.io/topologyKeys: null}}}]
# Each copy that was sent again says so.
history: [annotations]
detour:
- *pooled
- apply: [{kind: Service, metadata: {name: web, annotations: {openyurt.io/topologyKeys: no such topology}}}]
- *plain
