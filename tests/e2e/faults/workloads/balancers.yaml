controllers: loadbalancerset
compares: {NodePool: {}, Service: {}, PoolService: {}}
generated: {fields: [clusterIP, clusterIPs, nodePort]}
given:
- {kind: NodePool, metadata: {name: balancers-a, labels: {tier: store}}, spec: {type: Edge}}
- {kind: NodePool, metadata: {name: balancers-b, labels: {tier: store}}, spec: {type: Edge}}
- {kind: PoolService, metadata: {name: bystander, labels: {openyurt.io/service-name: web}}, spec: {}}
steps:
- &direct
  apply:
  - kind: Service
    metadata: {name: web, annotations: {service.openyurt.io/nodepool-labelselector: tier=store}}
    spec: {type: LoadBalancer, loadBalancerClass: example.com/lb, ports: [{port: 80}]}
  expect: [{metadata: {name: web-balancers-a}}, {metadata: {name: web-balancers-b}}]
- &reported
  apply:
  - kind: PoolService
    metadata: {name: web-balancers-b}
    status: {loadBalancer: {ingress: [{ip: 203.0.113.9}]}, aggregateToAnnotations: {id: b}}
  expect: [{metadata: {annotations: {aggregated.id: b}}, status: {loadBalancer: {ingress: [{ip: 203.0.113.9}]}}}]
- delete: [{kind: NodePool, metadata: {name: balancers-b}}]
  gone: [{metadata: {name: web-balancers-b}}]
- delete: [{kind: Service, metadata: {name: web}}]
  gone: [{kind: Service}, {metadata: {name: web-balancers-a}}]
detour:
- *reported
- apply: [{kind: Service, metadata: {name: web, annotations: {service.openyurt.io/nodepool-labelselector: "tier in ("}}}]
- apply: [{kind: Service, metadata: {name: web, annotations: {service.openyurt.io/nodepool-labelselector: tier=none}}}]
  gone: [{metadata: {name: web-balancers-b}}]
- *direct
