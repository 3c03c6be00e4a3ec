# Written by hack/generate. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: yurt-manager-mutating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-apps-openyurt-io-v1beta2-nodepool
      port: 443
  failurePolicy: Fail
  name: m.v1beta2.nodepool.kb.io
  rules:
  - apiGroups:
    - apps.openyurt.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - nodepools
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-iot-openyurt-io-v1beta1-platformadmin
      port: 443
  failurePolicy: Fail
  name: mplatformadmin.kb.io
  rules:
  - apiGroups:
    - iot.openyurt.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - platformadmins
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-raven-openyurt-io-v1beta1-gateway
      port: 443
  failurePolicy: Fail
  name: mutate.gateway.v1beta1.raven.openyurt.io
  rules:
  - apiGroups:
    - raven.openyurt.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - gateways
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-fleet-yurtmanager-io-v1alpha1-rolloutaction
      port: 443
  failurePolicy: Fail
  name: mutate.rolloutaction.fleet.yurtmanager.io
  rules:
  - apiGroups:
    - fleet.yurtmanager.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - rolloutactions
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-apps-openyurt-io-v1alpha1-yurtappdaemon
      port: 443
  failurePolicy: Fail
  name: mutate.apps.v1alpha1.yurtappdaemon.openyurt.io
  rules:
  - apiGroups:
    - apps.openyurt.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - yurtappdaemons
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-apps-openyurt-io-v1alpha1-yurtappoverrider
      port: 443
  failurePolicy: Fail
  name: mutate.apps.v1alpha1.yurtappoverrider.openyurt.io
  rules:
  - apiGroups:
    - apps.openyurt.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - yurtappoverriders
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-apps-openyurt-io-v1beta1-yurtappset
      port: 443
  failurePolicy: Fail
  name: myurtappset.kb.io
  rules:
  - apiGroups:
    - apps.openyurt.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - yurtappsets
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-apps-openyurt-io-v1alpha1-yurtstaticset
      port: 443
  failurePolicy: Fail
  name: mutate.apps.v1alpha1.yurtstaticset.openyurt.io
  rules:
  - apiGroups:
    - apps.openyurt.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - yurtstaticsets
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-core-openyurt-io-v1-node
      port: 443
  failurePolicy: Ignore
  name: mutate.core.v1.node.openyurt.io
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - nodes
    scope: "*"
  sideEffects: None
  timeoutSeconds: 3
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-core-openyurt-io-v1-node-status
      port: 443
  failurePolicy: Ignore
  name: mutate.core.v1.node-status.openyurt.io
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - nodes/status
    scope: "*"
  sideEffects: None
  timeoutSeconds: 3
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-core-openyurt-io-v1-pod
      port: 443
  failurePolicy: Ignore
  name: mutate.core.v1.pod.openyurt.io
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: "*"
  sideEffects: None
  timeoutSeconds: 3
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-core-openyurt-io-v1-endpoints
      port: 443
  failurePolicy: Ignore
  name: mutate.core.v1.endpoints.openyurt.io
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - endpoints
    scope: "*"
  sideEffects: None
  timeoutSeconds: 3
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /mutate-discovery-k8s-io-v1-endpointslice
      port: 443
  failurePolicy: Ignore
  name: mutate.discovery.v1.endpointslice.k8s.io
  rules:
  - apiGroups:
    - discovery.k8s.io
    apiVersions:
    - v1
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - endpointslices
    scope: "*"
  sideEffects: None
  timeoutSeconds: 3
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: yurt-manager-validating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /validate-apps-v1-daemonset
      port: 443
  failurePolicy: Ignore
  name: validate.daemonset.fleet.yurtmanager.io
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - daemonsets
    scope: "*"
  sideEffects: None
  timeoutSeconds: 3
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /validate-apps-openyurt-io-v1beta2-nodepool
      port: 443
  failurePolicy: Fail
  name: v.v1beta2.nodepool.kb.io
  rules:
  - apiGroups:
    - apps.openyurt.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - nodepools
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /validate-iot-openyurt-io-v1beta1-platformadmin
      port: 443
  failurePolicy: Fail
  name: vplatformadmin.kb.io
  rules:
  - apiGroups:
    - iot.openyurt.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - platformadmins
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /validate-raven-openyurt-io-v1beta1-gateway
      port: 443
  failurePolicy: Fail
  name: validate.gateway.v1beta1.raven.openyurt.io
  rules:
  - apiGroups:
    - raven.openyurt.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - gateways
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /validate-fleet-yurtmanager-io-v1alpha1-rolloutaction
      port: 443
  failurePolicy: Fail
  name: validate.rolloutaction.fleet.yurtmanager.io
  rules:
  - apiGroups:
    - fleet.yurtmanager.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - rolloutactions
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /validate-fleet-yurtmanager-io-v1alpha1-rolloutpolicy
      port: 443
  failurePolicy: Fail
  name: validate.rolloutpolicy.fleet.yurtmanager.io
  rules:
  - apiGroups:
    - fleet.yurtmanager.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - rolloutpolicies
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /validate-apps-openyurt-io-v1alpha1-yurtappdaemon
      port: 443
  failurePolicy: Fail
  name: validate.apps.v1alpha1.yurtappdaemon.openyurt.io
  rules:
  - apiGroups:
    - apps.openyurt.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - yurtappdaemons
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /validate-apps-openyurt-io-v1alpha1-yurtappoverrider
      port: 443
  failurePolicy: Fail
  name: validate.apps.v1alpha1.yurtappoverrider.openyurt.io
  rules:
  - apiGroups:
    - apps.openyurt.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - yurtappoverriders
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /validate-apps-openyurt-io-v1beta1-yurtappset
      port: 443
  failurePolicy: Fail
  name: vyurtappset.kb.io
  rules:
  - apiGroups:
    - apps.openyurt.io
    apiVersions:
    - v1beta1
    operations:
    - CREATE
    - UPDATE
    resources:
    - yurtappsets
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /validate-apps-openyurt-io-v1alpha1-yurtstaticset
      port: 443
  failurePolicy: Fail
  name: validate.apps.v1alpha1.yurtstaticset.openyurt.io
  rules:
  - apiGroups:
    - apps.openyurt.io
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - yurtstaticsets
    scope: "*"
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  - v1beta1
  clientConfig:
    service:
      name: yurt-manager-webhook-service
      namespace: kube-system
      path: /validate-core-openyurt-io-v1-node
      port: 443
  failurePolicy: Ignore
  name: validate.core.v1.node.openyurt.io
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - nodes
    scope: "*"
  sideEffects: None
  timeoutSeconds: 3
