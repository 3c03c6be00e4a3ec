# An API server beside a kubeadm-managed etcd talks to that member alone.
- name: Check the API servers' etcd addresses
  hosts: kube_control_plane
  gather_facts: false
  vars:
    yurt_manifest: "{{ kube_config_dir | default('/etc/kubernetes') }}/manifests/kube-apiserver.yaml"
  tasks:
    - when: etcd_deployment_type | default('host') != 'kubeadm'
      block:
        - name: Read --etcd-servers
          raw: "grep -e --etcd-servers= {{ yurt_manifest | quote }}"
          register: yurt_flag
          changed_when: false
        - name: Compare it with the etcd hosts
          assert:
            that: yurt_flag.stdout.split('://') | length - 1 == groups['etcd'] | length
            fail_msg: "Set --etcd-servers in {{ yurt_manifest }} to the addresses of {{ groups['etcd'] | join(', ') }}"
