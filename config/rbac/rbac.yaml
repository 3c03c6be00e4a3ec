# Written by hack/generate. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: yurt-manager
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-manager
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resourceNames:
  - platformadmin-framework
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - endpoints
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - get
  - create
- apiGroups:
  - ""
  resources:
  - limitranges
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - ""
  resources:
  - nodes/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - list
  - watch
  - create
- apiGroups:
  - ""
  resources:
  - persistentvolumes
  verbs:
  - list
  - watch
  - create
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - pods/finalizers
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - pods/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - podtemplates
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - resourcequotas
  verbs:
  - list
- apiGroups:
  - ""
  resourceNames:
  - yurt-iot-dock
  resources:
  - serviceaccounts
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - services/finalizers
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - services/status
  verbs:
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - yurt-manager-mutating-webhook-configuration
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - yurt-manager-node-self-edits
  resources:
  - validatingadmissionpolicies
  verbs:
  - list
  - watch
  - create
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - yurt-manager-node-self-edits
  resources:
  - validatingadmissionpolicybindings
  verbs:
  - list
  - watch
  - create
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - yurt-manager-validating-webhook-configuration
  resources:
  - validatingwebhookconfigurations
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - gateways.raven.openyurt.io
  - nodepools.apps.openyurt.io
  - platformadmins.iot.openyurt.io
  - yurtappsets.apps.openyurt.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - deviceprofiles.iot.openyurt.io
  - devices.iot.openyurt.io
  - deviceservices.iot.openyurt.io
  - nodebuckets.apps.openyurt.io
  - poolservices.network.openyurt.io
  - rolloutactions.fleet.yurtmanager.io
  - rolloutpolicies.fleet.yurtmanager.io
  - yurtappdaemons.apps.openyurt.io
  - yurtappoverriders.apps.openyurt.io
  - yurtstaticsets.apps.openyurt.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - create
  - patch
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps.openyurt.io
  resources:
  - nodebuckets
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps.openyurt.io
  resources:
  - nodepools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resourceNames:
  - yurt-manager-dry-run
  resources:
  - nodepools
  verbs:
  - create
  - patch
- apiGroups:
  - apps.openyurt.io
  resources:
  - nodepools/finalizers
  verbs:
  - update
- apiGroups:
  - apps.openyurt.io
  resources:
  - nodepools/status
  verbs:
  - patch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappdaemons
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappdaemons/finalizers
  verbs:
  - update
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappdaemons/status
  verbs:
  - patch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappoverriders
  verbs:
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappsets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappsets/finalizers
  verbs:
  - update
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappsets/status
  verbs:
  - patch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtstaticsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtstaticsets/finalizers
  verbs:
  - update
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtstaticsets/status
  verbs:
  - patch
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
  - watch
  - create
  - delete
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - certificates.k8s.io
  resources:
  - certificatesigningrequests/approval
  verbs:
  - update
- apiGroups:
  - certificates.k8s.io
  resourceNames:
  - kubernetes.io/kube-apiserver-client
  - kubernetes.io/kubelet-serving
  resources:
  - signers
  verbs:
  - approve
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - yurt-manager-podbinding
  resources:
  - leases
  verbs:
  - list
  - watch
- apiGroups:
  - crd.projectcalico.org
  resources:
  - blockaffinities
  verbs:
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutactions
  verbs:
  - list
  - watch
  - delete
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutactions/status
  verbs:
  - patch
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutpolicies
  verbs:
  - list
  - watch
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutpolicies/status
  verbs:
  - patch
- apiGroups:
  - iot.openyurt.io
  resources:
  - deviceprofiles
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - iot.openyurt.io
  resources:
  - deviceprofiles/status
  verbs:
  - patch
- apiGroups:
  - iot.openyurt.io
  resources:
  - devices
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - iot.openyurt.io
  resources:
  - devices/status
  verbs:
  - patch
- apiGroups:
  - iot.openyurt.io
  resources:
  - deviceservices
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - iot.openyurt.io
  resources:
  - deviceservices/status
  verbs:
  - patch
- apiGroups:
  - iot.openyurt.io
  resources:
  - platformadmins
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - iot.openyurt.io
  resources:
  - platformadmins/status
  verbs:
  - patch
- apiGroups:
  - network.openyurt.io
  resources:
  - poolservices
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - raven.openyurt.io
  resources:
  - gateways
  verbs:
  - list
  - watch
- apiGroups:
  - raven.openyurt.io
  resources:
  - gateways/status
  verbs:
  - patch
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - yurt-manager
  resources:
  - clusterroles
  verbs:
  - get
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - yurt-hub-multiplexer
  resources:
  - clusterroles
  verbs:
  - list
  - watch
  - create
  - patch
  - escalate
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - yurt-iot-dock
  resources:
  - rolebindings
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - yurt-iot-dock
  resources:
  - roles
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: yurt-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: yurt-manager
subjects:
- kind: ServiceAccount
  name: yurt-manager
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: yurt-manager
  namespace: default
rules:
- apiGroups:
  - ""
  resourceNames:
  - kubernetes
  resources:
  - endpoints
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: yurt-manager
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: yurt-manager
subjects:
- kind: ServiceAccount
  name: yurt-manager
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: yurt-manager
  namespace: kube-node-lease
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: yurt-manager
  namespace: kube-node-lease
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: yurt-manager
subjects:
- kind: ServiceAccount
  name: yurt-manager
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: yurt-manager
  namespace: kube-public
rules:
- apiGroups:
  - ""
  resourceNames:
  - cluster-info
  resources:
  - configmaps
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: yurt-manager
  namespace: kube-public
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: yurt-manager
subjects:
- kind: ServiceAccount
  name: yurt-manager
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: yurt-manager
  namespace: kube-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resourceNames:
  - raven-agent-config
  - raven-cfg
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - edge-tunnel-nodes
  - yurt-manager-node-conversion
  - yurt-manager-nodepool-takeover
  - yurt-manager-topology-endpoints
  - yurt-manager-topology-endpointslices
  resources:
  - configmaps
  verbs:
  - list
  - watch
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - endpoints
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resourceNames:
  - x-raven-proxy-internal-svc
  resources:
  - endpoints
  verbs:
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
- apiGroups:
  - ""
  resourceNames:
  - node-servant-dry-run
  resources:
  - pods
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resourceNames:
  - yurt-manager-webhook-certs
  resources:
  - secrets
  verbs:
  - list
  - watch
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resourceNames:
  - yurt-manager-webhook-service
  resources:
  - services
  verbs:
  - list
- apiGroups:
  - ""
  resourceNames:
  - pool-coordinator-apiserver
  - pool-coordinator-etcd
  - yurt-coordinator-apiserver
  - yurt-coordinator-etcd
  resources:
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - x-raven-proxy-internal-svc
  resources:
  - services
  verbs:
  - create
  - patch
  - delete
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - cloud-yurt-manager
  - yurt-manager
  resources:
  - leases
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - yurt-manager-podbinding
  resources:
  - leases
  verbs:
  - get
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: yurt-manager
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: yurt-manager
subjects:
- kind: ServiceAccount
  name: yurt-manager
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-hub-multiplexer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: yurt-hub-multiplexer-binding
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: yurt-hub-multiplexer
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: openyurt:multiplexer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-manager-rollout-viewer
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - nodepools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappdaemons
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtstaticsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutactions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutpolicies
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-manager-rollout-approver
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - nodepools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappdaemons
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtstaticsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutactions
  verbs:
  - get
  - list
  - watch
  - create
  - abort
  - approve
  - pause
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutpolicies
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-manager-rollout-operator
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - nodepools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappdaemons
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtstaticsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutactions
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - abort
  - approve
  - approve-removals
  - pause
  - pin
  - promote
  - resume
  - retry
  - undo
  - unpin
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutpolicies
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: yurt-manager-rollout-admin
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - nodepools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappdaemons
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtappsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps.openyurt.io
  resources:
  - yurtstaticsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutactions
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - abort
  - approve
  - approve-removals
  - pause
  - pin
  - promote
  - promote-full
  - resume
  - retry
  - undo
  - unpin
- apiGroups:
  - fleet.yurtmanager.io
  resources:
  - rolloutpolicies
  verbs:
  - get
  - list
  - watch
