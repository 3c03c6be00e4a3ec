# Changes nothing. It uses raw because a new host may have no Python yet.
- name: Inspect the hosts
  hosts: k8s_cluster:etcd
  gather_facts: false
  vars:
    yurt_kube: "{{ kube_config_dir | default('/etc/kubernetes') }}"
    yurt_script: |
      PATH={{ bin_dir | default('/usr/local/bin') | quote }}:$PATH:/opt/bin
      kube={{ yurt_kube | quote }}
      kubeadm_certs={{ kube_cert_dir | default(yurt_kube + '/ssl') | quote }}/etcd
      certs={{ etcd_cert_dir | default(etcd_config_dir | default('/etc/ssl/etcd') + '/ssl') | quote }}
      admin=$certs/admin-{{ inventory_hostname }}
      echo
      awk '/^MemTotal:/ { print "memory", int($2 / 1024) }' /proc/meminfo
      if [ -e "$kube/kubelet.conf" ]; then echo joined; fi
      if [ -e "$kube/admin.conf" ]; then
        ask() { kubectl --kubeconfig "$kube/admin.conf" --request-timeout 30s "$@"; }
        echo control-plane
        if version=$(ask get --raw /version) && nodes=$(ask get nodes --no-headers \
          -o custom-columns=NAME:.metadata.name,VERSION:.status.nodeInfo.kubeletVersion,RUNTIME:.status.nodeInfo.containerRuntimeVersion) &&
          sets=$(ask get daemonsets --all-namespaces -o name) &&
          kubeadm=$(ask get configmap kubeadm-config --namespace kube-system --ignore-not-found \
            -o 'jsonpath={.data.ClusterConfiguration}'); then
          echo "$version" | sed -n 's/.*"gitVersion": *"\([^"]*\)".*/api \1/p'
          echo "$nodes" | sed 's/^/node /'
          echo "$nodes" | awk '{ print "runtime", $1, $3 }'
          echo "$sets" | sed -n 's|^daemonset.apps/|daemonset |p'
          echo "$kubeadm" | awk '/^  (dnsDomain|podSubnet|serviceSubnet|local|external):/ { print "kubeadm", $1, $2 }'
        fi
      fi
      if [ -e "$admin.pem" ]; then
        set -- --cacert "$certs/ca.pem" --cert "$admin.pem" --key "$admin-key.pem"
      elif [ -e "$kubeadm_certs/server.crt" ]; then
        set -- --cacert "$kubeadm_certs/ca.crt" --cert "$kubeadm_certs/server.crt" --key "$kubeadm_certs/server.key"
      fi
      if [ -n "$1" ]; then
        etcd() { ETCDCTL_API=3 etcdctl --endpoints https://127.0.0.1:2379 "$@"; }
        if etcd "$@" endpoint health >/dev/null 2>&1; then
          echo etcd-healthy
          etcd "$@" member list | sed 's/^/member /'
        fi
      fi
      echo end
  tasks:
    - name: Read the host's part in the cluster
      raw: "{{ yurt_command }}"
      vars:
        yurt_command: "sh -c {{ yurt_script | quote }}"
      changed_when: false
