# The kubelet starts the container again, and it then reads its new list of API servers.
- name: Restart the API server proxies
  hosts: kube_node
  gather_facts: false
  serial: 20%
  any_errors_fatal: true
  vars:
    yurt_script: |
      set -e
      PATH={{ bin_dir | default('/usr/local/bin') | quote }}:$PATH:/opt/bin
      containers=$(crictl ps --quiet --name '^(nginx-proxy|haproxy)$' --label io.kubernetes.pod.namespace=kube-system)
      for container in $containers; do crictl stop "$container"; done
  tasks:
    - name: Stop the proxy's container
      raw: "sh -c {{ yurt_script | quote }}"
