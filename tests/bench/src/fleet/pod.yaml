# A running pod of a Deployment. Each copy replaces the markers with text of the same length:
# the app (appzzzzz), the pod (qqqqqq), its namespace, its node and its address.
apiVersion: v1
kind: Pod
metadata:
  name: appzzzzz-7d9f8b6c5d-qqqqqq
  generateName: appzzzzz-7d9f8b6c5d-
  namespace: team-zz
  labels:
    app.kubernetes.io/name: appzzzzz
    app.kubernetes.io/version: 1.4.2
    pod-template-hash: 7d9f8b6c5d
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "9090"
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: appzzzzz-7d9f8b6c5d, uid: appzzzzz-0000-4000-8000-000000000000, controller: true}
spec:
  nodeName: node-zzzzzz
  serviceAccountName: appzzzzz
  containers:
  - name: app
    image: registry.example.com/apps/appzzzzz:1.4.2
    ports:
    - {name: http, containerPort: 8080}
    env:
    - {name: LOG_LEVEL, value: info}
    resources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 256Mi}
    livenessProbe: {httpGet: {path: /healthz, port: http}}
    readinessProbe: {httpGet: {path: /readyz, port: http}}
    volumeMounts:
    - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
  volumes:
  - name: token
    projected:
      sources:
      - serviceAccountToken: {path: token, expirationSeconds: 3607}
      - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
status:
  phase: Running
  hostIP: 192.0.2.1
  podIP: 10.255.255.255
  startTime: "2026-01-01T00:00:00Z"
  conditions:
  - {type: PodScheduled, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  - {type: Initialized, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  - {type: ContainersReady, status: "True", lastTransitionTime: "2026-01-01T00:00:05Z"}
  - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:05Z"}
  containerStatuses:
  - name: app
    image: registry.example.com/apps/appzzzzz:1.4.2
    imageID: registry.example.com/apps/appzzzzz@sha256:9b2a28eb47540823042a2ba401386845089bb7b62a9637d55816132c4c3c36eb
    containerID: containerd://5f1c0a7e3b9d4c2a8e6f0b1d3c5a7e9f2b4d6c8a0e1f3b5d7c9a2e4f6bqqqqqq
    ready: true
    started: true
    restartCount: 0
    state: {running: {startedAt: "2026-01-01T00:00:02Z"}}
