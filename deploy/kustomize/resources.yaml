# Written by hack/generate. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: yurt-manager-mutating-webhook-configuration
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
    sideEffects: None
    timeoutSeconds: 3
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: yurt-manager-validating-webhook-configuration
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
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
      scope: '*'
    sideEffects: None
    timeoutSeconds: 3
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "kube-system"
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: "yurt-manager"
      app.kubernetes.io/instance: "yurt-manager"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-hub-multiplexer
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: hubs
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
rules:
  - {"apiGroups":[""],"resources":["events"],"verbs":["get","create"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resourceNames":["yurt-manager-mutating-webhook-configuration"],"resources":["mutatingwebhookconfigurations"],"verbs":["list","watch","patch"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resourceNames":["yurt-manager-validating-webhook-configuration"],"resources":["validatingwebhookconfigurations"],"verbs":["list","watch","patch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["gateways.raven.openyurt.io","nodepools.apps.openyurt.io","platformadmins.iot.openyurt.io","yurtappsets.apps.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["list","watch","patch"]}
  - {"apiGroups":["coordination.k8s.io"],"resourceNames":["yurt-manager-podbinding"],"resources":["leases"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["nodes"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["list","watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["gateways.raven.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["certificates.k8s.io"],"resources":["certificatesigningrequests"],"verbs":["get","list","watch"]}
  - {"apiGroups":["certificates.k8s.io"],"resources":["certificatesigningrequests/approval"],"verbs":["update"]}
  - {"apiGroups":["certificates.k8s.io"],"resourceNames":["kubernetes.io/kube-apiserver-client","kubernetes.io/kubelet-serving"],"resources":["signers"],"verbs":["approve"]}
  - {"apiGroups":["raven.openyurt.io"],"resources":["gateways"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["get","list","watch","create","patch","delete"]}
  - {"apiGroups":[""],"resources":["limitranges"],"verbs":["list"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["list","watch","create","delete"]}
  - {"apiGroups":[""],"resources":["pods/status"],"verbs":["patch"]}
  - {"apiGroups":[""],"resources":["resourcequotas"],"verbs":["list"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["nodepools.apps.openyurt.io","rolloutactions.fleet.yurtmanager.io","rolloutpolicies.fleet.yurtmanager.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["apps"],"resources":["controllerrevisions"],"verbs":["list","watch"]}
  - {"apiGroups":["apps"],"resources":["daemonsets"],"verbs":["list","watch","patch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["nodepools"],"verbs":["list","watch"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutactions"],"verbs":["list","watch"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutactions/status"],"verbs":["patch"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutpolicies"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["pods/finalizers"],"verbs":["update"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["yurtstaticsets.apps.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["apps"],"resources":["daemonsets"],"verbs":["get"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtstaticsets"],"verbs":["get"]}
  - {"apiGroups":["batch"],"resources":["jobs"],"verbs":["list","watch","create","delete"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["nodepools.apps.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["nodepools/status"],"verbs":["patch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resourceNames":["yurt-hub-multiplexer"],"resources":["clusterroles"],"verbs":["list","watch","create","patch","escalate"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["list","watch","patch"]}
  - {"apiGroups":[""],"resources":["services/finalizers"],"verbs":["update"]}
  - {"apiGroups":[""],"resources":["services/status"],"verbs":["patch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["nodepools.apps.openyurt.io","poolservices.network.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["nodepools/finalizers"],"verbs":["update"]}
  - {"apiGroups":["network.openyurt.io"],"resources":["poolservices"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":[""],"resources":["nodes"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":[""],"resources":["nodes/status"],"verbs":["patch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resourceNames":["yurt-manager"],"resources":["clusterroles"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["nodes"],"verbs":["list","watch","patch"]}
  - {"apiGroups":["apps.openyurt.io"],"resourceNames":["yurt-manager-dry-run"],"resources":["nodepools"],"verbs":["create","patch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["nodebuckets.apps.openyurt.io","nodepools.apps.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["nodebuckets"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":[""],"resourceNames":["platformadmin-framework"],"resources":["configmaps"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["persistentvolumeclaims"],"verbs":["list","watch","create"]}
  - {"apiGroups":[""],"resources":["persistentvolumes"],"verbs":["list","watch","create"]}
  - {"apiGroups":[""],"resourceNames":["yurt-iot-dock"],"resources":["serviceaccounts"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["get","list","watch","create","patch","delete"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["deviceprofiles.iot.openyurt.io","devices.iot.openyurt.io","deviceservices.iot.openyurt.io","nodepools.apps.openyurt.io","platformadmins.iot.openyurt.io","yurtappsets.apps.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["nodepools"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappsets"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappsets/status"],"verbs":["patch"]}
  - {"apiGroups":["iot.openyurt.io"],"resources":["deviceprofiles"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":["iot.openyurt.io"],"resources":["deviceprofiles/status"],"verbs":["patch"]}
  - {"apiGroups":["iot.openyurt.io"],"resources":["devices"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":["iot.openyurt.io"],"resources":["devices/status"],"verbs":["patch"]}
  - {"apiGroups":["iot.openyurt.io"],"resources":["deviceservices"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":["iot.openyurt.io"],"resources":["deviceservices/status"],"verbs":["patch"]}
  - {"apiGroups":["iot.openyurt.io"],"resources":["platformadmins"],"verbs":["list","watch","patch"]}
  - {"apiGroups":["iot.openyurt.io"],"resources":["platformadmins/status"],"verbs":["patch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resourceNames":["yurt-iot-dock"],"resources":["rolebindings"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resourceNames":["yurt-iot-dock"],"resources":["roles"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":["storage.k8s.io"],"resources":["storageclasses"],"verbs":["list"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["list","watch","patch"]}
  - {"apiGroups":["crd.projectcalico.org"],"resources":["blockaffinities"],"verbs":["list","watch"]}
  - {"apiGroups":["raven.openyurt.io"],"resources":["gateways/status"],"verbs":["patch"]}
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["nodepools.apps.openyurt.io","rolloutactions.fleet.yurtmanager.io","rolloutpolicies.fleet.yurtmanager.io","yurtappdaemons.apps.openyurt.io","yurtappsets.apps.openyurt.io","yurtstaticsets.apps.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["apps"],"resources":["daemonsets"],"verbs":["list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappdaemons"],"verbs":["list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappsets"],"verbs":["list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtstaticsets"],"verbs":["list","watch"]}
  - {"apiGroups":["authorization.k8s.io"],"resources":["subjectaccessreviews"],"verbs":["create"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutactions"],"verbs":["list","watch","delete"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutpolicies/status"],"verbs":["patch"]}
  - {"apiGroups":[""],"resources":["endpoints"],"verbs":["list","watch","patch"]}
  - {"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["list","watch","patch"]}
  - {"apiGroups":[""],"resources":["persistentvolumeclaims"],"verbs":["list"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["nodepools.apps.openyurt.io","rolloutactions.fleet.yurtmanager.io","rolloutpolicies.fleet.yurtmanager.io","yurtappdaemons.apps.openyurt.io","yurtappoverriders.apps.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["apps"],"resources":["controllerrevisions"],"verbs":["get","list","watch","create","patch","delete"]}
  - {"apiGroups":["apps"],"resources":["deployments"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":["apps"],"resources":["statefulsets"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappdaemons"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappdaemons/finalizers"],"verbs":["update"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappdaemons/status"],"verbs":["patch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappoverriders"],"verbs":["list","watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["nodepools.apps.openyurt.io","yurtappdaemons.apps.openyurt.io","yurtappoverriders.apps.openyurt.io","yurtappsets.apps.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["apps"],"resources":["deployments"],"verbs":["create"]}
  - {"apiGroups":["apps"],"resources":["statefulsets"],"verbs":["create"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappdaemons"],"verbs":["get"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappsets"],"verbs":["get"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["nodepools.apps.openyurt.io","rolloutactions.fleet.yurtmanager.io","rolloutpolicies.fleet.yurtmanager.io","yurtappoverriders.apps.openyurt.io","yurtappsets.apps.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappsets/finalizers"],"verbs":["update"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["get","list","watch","create","delete"]}
  - {"apiGroups":[""],"resources":["podtemplates"],"verbs":["create"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resourceNames":["nodepools.apps.openyurt.io","rolloutactions.fleet.yurtmanager.io","rolloutpolicies.fleet.yurtmanager.io","yurtstaticsets.apps.openyurt.io"],"resources":["customresourcedefinitions"],"verbs":["get","create","patch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtstaticsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtstaticsets/finalizers"],"verbs":["update"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtstaticsets/status"],"verbs":["patch"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resourceNames":["yurt-manager-node-self-edits"],"resources":["validatingadmissionpolicies"],"verbs":["list","watch","create","patch"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resourceNames":["yurt-manager-node-self-edits"],"resources":["validatingadmissionpolicybindings"],"verbs":["list","watch","create","patch"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resourceNames":["yurt-manager-validating-webhook-configuration"],"resources":["validatingwebhookconfigurations"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["endpoints"],"verbs":["get","list","watch","patch"]}
  - {"apiGroups":[""],"resources":["nodes"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["get","list","watch"]}
  - {"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["get","list","watch","patch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-manager-rollout-admin
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
rules:
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["get"]}
  - {"apiGroups":["apps"],"resources":["controllerrevisions"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps"],"resources":["daemonsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["nodepools"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappdaemons"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtstaticsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutactions"],"verbs":["get","list","watch","create","update","patch","delete","abort","approve","approve-removals","pause","pin","promote","promote-full","resume","retry","undo","unpin"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutpolicies"],"verbs":["get","list","watch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-manager-rollout-approver
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
rules:
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["get"]}
  - {"apiGroups":["apps"],"resources":["controllerrevisions"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps"],"resources":["daemonsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["nodepools"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappdaemons"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtstaticsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutactions"],"verbs":["get","list","watch","create","abort","approve","pause"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutpolicies"],"verbs":["get","list","watch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-manager-rollout-operator
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
rules:
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["get"]}
  - {"apiGroups":["apps"],"resources":["controllerrevisions"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps"],"resources":["daemonsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["nodepools"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappdaemons"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtstaticsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutactions"],"verbs":["get","list","watch","create","update","patch","delete","abort","approve","approve-removals","pause","pin","promote","resume","retry","undo","unpin"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutpolicies"],"verbs":["get","list","watch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-manager-rollout-viewer
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
rules:
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["get"]}
  - {"apiGroups":["apps"],"resources":["controllerrevisions"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps"],"resources":["daemonsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["nodepools"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappdaemons"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtappsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps.openyurt.io"],"resources":["yurtstaticsets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutactions"],"verbs":["get","list","watch"]}
  - {"apiGroups":["fleet.yurtmanager.io"],"resources":["rolloutpolicies"],"verbs":["get","list","watch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: yurt-hub-multiplexer-binding
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
    app.kubernetes.io/component: hubs
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: yurt-hub-multiplexer}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "openyurt:multiplexer"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: yurt-manager}
subjects:
  - {kind: ServiceAccount, name: yurt-manager, namespace: "kube-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "default"
rules:
  - {"apiGroups":[""],"resourceNames":["kubernetes"],"resources":["endpoints"],"verbs":["list","watch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "kube-node-lease"
rules:
  - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["list","watch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "kube-public"
rules:
  - {"apiGroups":[""],"resourceNames":["cluster-info"],"resources":["configmaps"],"verbs":["list","watch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "kube-system"
rules:
  - {"apiGroups":[""],"resources":["pods"],"verbs":["list"]}
  - {"apiGroups":[""],"resourceNames":["yurt-manager-webhook-certs"],"resources":["secrets"],"verbs":["list","watch","create","patch"]}
  - {"apiGroups":[""],"resourceNames":["yurt-manager-webhook-service"],"resources":["services"],"verbs":["list"]}
  - {"apiGroups":["coordination.k8s.io"],"resourceNames":["cloud-yurt-manager","yurt-manager"],"resources":["leases"],"verbs":["get","list","watch","create","update","patch"]}
  - {"apiGroups":[""],"resourceNames":["pool-coordinator-apiserver","pool-coordinator-etcd","yurt-coordinator-apiserver","yurt-coordinator-etcd"],"resources":["services"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["configmaps"],"verbs":["get","list","watch","create","patch","delete"]}
  - {"apiGroups":[""],"resourceNames":["yurt-manager-node-conversion"],"resources":["configmaps"],"verbs":["list","watch","create","patch"]}
  - {"apiGroups":[""],"resourceNames":["node-servant-dry-run"],"resources":["pods"],"verbs":["create","patch"]}
  - {"apiGroups":["batch"],"resources":["jobs"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":[""],"resourceNames":["yurt-manager-nodepool-takeover"],"resources":["configmaps"],"verbs":["list","watch","create","patch"]}
  - {"apiGroups":["coordination.k8s.io"],"resourceNames":["yurt-manager-podbinding"],"resources":["leases"],"verbs":["get","create","patch"]}
  - {"apiGroups":[""],"resourceNames":["raven-cfg"],"resources":["configmaps"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resourceNames":["edge-tunnel-nodes"],"resources":["configmaps"],"verbs":["list","watch","create","patch"]}
  - {"apiGroups":[""],"resourceNames":["raven-agent-config","raven-cfg"],"resources":["configmaps"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resources":["endpoints"],"verbs":["list","watch"]}
  - {"apiGroups":[""],"resourceNames":["x-raven-proxy-internal-svc"],"resources":["endpoints"],"verbs":["create","patch","delete"]}
  - {"apiGroups":[""],"resourceNames":["x-raven-proxy-internal-svc"],"resources":["services"],"verbs":["create","patch","delete"]}
  - {"apiGroups":[""],"resources":["endpoints"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":[""],"resources":["services"],"verbs":["list","watch","create","patch","delete"]}
  - {"apiGroups":[""],"resourceNames":["yurt-manager-topology-endpoints"],"resources":["configmaps"],"verbs":["list","watch","create","patch"]}
  - {"apiGroups":[""],"resourceNames":["yurt-manager-topology-endpointslices"],"resources":["configmaps"],"verbs":["list","watch","create","patch"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "default"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: yurt-manager}
subjects:
  - {kind: ServiceAccount, name: yurt-manager, namespace: "kube-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "kube-node-lease"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: yurt-manager}
subjects:
  - {kind: ServiceAccount, name: yurt-manager, namespace: "kube-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "kube-public"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: yurt-manager}
subjects:
  - {kind: ServiceAccount, name: yurt-manager, namespace: "kube-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "kube-system"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: yurt-manager}
subjects:
  - {kind: ServiceAccount, name: yurt-manager, namespace: "kube-system"}
---
apiVersion: v1
kind: Secret
metadata:
  name: yurt-manager-webhook-certs
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "kube-system"
---
apiVersion: v1
kind: Service
metadata:
  name: yurt-manager-webhook-service
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "kube-system"
spec:
  selector:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
  ports:
    - {name: https, port: 443, targetPort: webhook-server, protocol: TCP}
    - {name: metrics, port: 10271, targetPort: metrics, protocol: TCP}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "kube-system"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: yurt-manager
  labels:
    app.kubernetes.io/name: "yurt-manager"
    app.kubernetes.io/instance: "yurt-manager"
    app.kubernetes.io/version: "v0.1.0"
  namespace: "kube-system"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: "yurt-manager"
      app.kubernetes.io/instance: "yurt-manager"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: "yurt-manager"
        app.kubernetes.io/instance: "yurt-manager"
        fleet.yurtmanager.io/manager: "true"
    spec:
      serviceAccountName: yurt-manager
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: node-role.kubernetes.io/master, effect: NoSchedule}
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: node-role.kubernetes.io/control-plane
                operator: Exists
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: "yurt-manager"
              app.kubernetes.io/instance: "yurt-manager"
      containers:
        - name: yurt-manager
          image: "unset.invalid/yurt-manager:v0.1.0"
          imagePullPolicy: IfNotPresent
          command: [/usr/local/bin/yurt-manager]
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits:
              cpu: 2000m
              memory: 768Mi
            requests:
              cpu: 100m
              memory: 128Mi
          args:
            - --metrics-addr=:10271
            - --health-probe-addr=:10272
            - --webhook-port=10273
            - --v=0
            - --working-namespace=kube-system
            - --iot-dock-image=unset.invalid/yurt-manager:v0.1.0
            - --apply-crds
            - --shutdown-delay=5s
            - --leader-elect-resource-name=cloud-yurt-manager
            - --controllers=-nodelifecycle,*
            - --node-servant-image=openyurt/node-servant:v1.7.0
          ports:
            - {name: webhook-server, containerPort: 10273, protocol: TCP}
            - {name: metrics, containerPort: 10271, protocol: TCP}
            - {name: health, containerPort: 10272, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            initialDelaySeconds: 30
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
