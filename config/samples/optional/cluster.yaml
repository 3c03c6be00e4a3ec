# A file for `yurt-manager cluster`, not for kubectl. Try it with:
#   yurt-manager cluster create -f cluster.yaml --dry-run
name: shop
hosts:
- name: cp1
  address: 192.0.2.11
  user: ops
  keyFile: ~/.ssh/id_ed25519
  roles: [control-plane, etcd]
- name: w1
  alias: till
  address: 192.0.2.21
  port: 2222
  user: ops
  passwordEnv: W1_PASSWORD
  roles: [node]
  pool: store-1
vars:
  kube_version: v1.34.3
  auto_renew_certificates: true
