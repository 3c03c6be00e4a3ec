controllers: csrapprover
compares: {CertificateSigningRequest: {named: approvals-}}
steps:
- node_user: system:node:a
  apply:
  - kind: CertificateSigningRequest
    metadata: {name: approvals-own}
    spec: &own
      signerName: kubernetes.io/kube-apiserver-client
      usages: [digital signature, key encipherment, client auth]
      # For system:node:a in openyurt:yurthub and system:nodes.
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlJQkJUQ0JyQUlCQURCS01Sa3dGd1lEVlFRS0RCQnZjR1Z1ZVhWeWREcDVkWEowYUhWaU1SVXdFd1lEVlFRSwpEQXh6ZVhOMFpXMDZibTlrWlhNeEZqQVVCZ05WQkFNTURYTjVjM1JsYlRwdWIyUmxPbUV3V1RBVEJnY3Foa2pPClBRSUJCZ2dxaGtqT1BRTUJCd05DQUFSZkl1d2k5R29UWit6OEpMVUJkYkZXZGtvYnJ3NWt1V0wzd09uTTNLcjIKL0J4VVZhWUMrZEFLQU1CdUlIZXplNHpMeTBmdEptRW1Va2cxbHgzeFdMZHVvQUF3Q2dZSUtvWkl6ajBFQXdJRApTQUF3UlFJZ052WFROa2M2VXRqdHNIWkw0aW44a0pPRGN4dTRiN25FQzdaN3hjNllKSG9DSVFDMG5BeXFzZEk4Cm45TXJVSEpHOUZCUkxGUW9rdktNY2h1VXlvcFFzbWZXbEE9PQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K
  expect: [{metadata: {name: approvals-own}, status: {conditions: [{type: Approved}]}}]
- &foreign
  node_user: system:node:b
  apply: [{kind: CertificateSigningRequest, metadata: {name: approvals-foreign}, spec: *own}]
- node_user: system:node:a
  apply:
  - {kind: CertificateSigningRequest, metadata: {name: approvals-again}, spec: *own}
  - {kind: CertificateSigningRequest, metadata: {name: approvals-once-more}, spec: *own}
  expect:
  - {metadata: {name: approvals-once-more}, status: {conditions: [{type: Approved}]}}
  - {metadata: {name: approvals-foreign}, status: {conditions: null}}
detour:
- *foreign
- delete: [{kind: CertificateSigningRequest, metadata: {name: approvals-foreign}}]
