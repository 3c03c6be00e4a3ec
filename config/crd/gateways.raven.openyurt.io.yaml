# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gateways.raven.openyurt.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: yurt-manager-webhook-service
          namespace: kube-system
          path: /convert
          port: 443
      conversionReviewVersions:
      - v1
      - v1beta1
  group: raven.openyurt.io
  names:
    categories:
    - yurt
    kind: Gateway
    listKind: GatewayList
    plural: gateways
    shortNames:
    - gw
    singular: gateway
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.activeEndpoint.nodeName
      name: ActiveEndpoint
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A Gateway connects one site to the others through Raven, for sites that share no network. Its members are the nodes
          whose label raven.openyurt.io/gateway has its name. It lists the members that may carry the traffic, and the manager
          elects which of them do. This older version shows no endpoint's type or port, and keeps them across an edit.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which members may carry the traffic, and how other sites reach them.
            properties:
              endpoints:
                description: |-
                  The nodes that may carry the traffic, in order of preference. An endpoint that is added through this version is
                  a tunnel on port 4500.
                items:
                  properties:
                    config:
                      additionalProperties:
                        type: string
                      description: Settings for raven-agent, such as the WireGuard public key that it writes here.
                      type: object
                    natType:
                      description: >-
                        The kind of NAT that the node is behind. raven-agent finds this out and writes
                        it.
                      type: string
                    nodeName:
                      description: The name of the node, which must be a Ready member of the Gateway to be elected.
                      type: string
                    publicIP:
                      description: |-
                        The IP address that other sites dial. If it is empty, a LoadBalancer Gateway's status shows the IP of the
                        endpoint's load balancer. Otherwise raven-agent finds a tunnel's address by itself, and you must set that of an
                        exposed proxy.
                      type: string
                    publicPort:
                      description: >-
                        The port at which the node is reached through its NAT. raven-agent finds this
                        out and writes it.
                      format: int64
                      type: integer
                    underNAT:
                      description: |-
                        Whether the node is behind NAT, which by default it is not. All endpoints of a Gateway must agree, and a Gateway
                        behind NAT cannot have an exposeType.
                      type: boolean
                  required:
                  - nodeName
                  type: object
                type: array
              exposeType:
                description: |-
                  How other sites reach this one. With PublicIP they dial the publicIP of an active endpoint, and with
                  LoadBalancer each active endpoint gets a Service of that type. By default other sites cannot dial this one, and
                  it dials out to them.
                type: string
              nodeSelector:
                description: |-
                  For information only, because the label raven.openyurt.io/gateway alone decides which nodes are members.
                  Admission adds that label to this selector.
                properties:
                  matchExpressions:
                    description: >-
                      An object must also meet each of these requirements, which can allow several
                      values or rule values out.
                    items:
                      description: A requirement tests one label of an object.
                      properties:
                        key:
                          description: This is the key of the label to test.
                          type: string
                        operator:
                          description: |-
                            This says how the label is tested. With `In` it must have one of the values, and with `NotIn` it must be absent
                            or have none of them. With `Exists` it must be present, and with `DoesNotExist` it must be absent.
                          type: string
                        values:
                          description: >-
                            These are the values for `In` and `NotIn`, which need at least one. Leave them
                            out for the other operators.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: An object must have each of these labels, with exactly the value given here.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
            type: object
          status:
            default:
              observedGeneration: -1
            description: |-
              Which members carry the traffic now, and what is routed to each member. The manager writes this, and raven-agent
              reads it.
            properties:
              activeEndpoint:
                description: >-
                  The first of the endpoints that carry the traffic now. Version v1beta1 shows
                  all of them.
                properties:
                  config:
                    additionalProperties:
                      type: string
                    description: Settings for raven-agent, such as the WireGuard public key that it writes here.
                    type: object
                  natType:
                    description: >-
                      The kind of NAT that the node is behind. raven-agent finds this out and writes
                      it.
                    type: string
                  nodeName:
                    description: The name of the node, which must be a Ready member of the Gateway to be elected.
                    type: string
                  publicIP:
                    description: |-
                      The IP address that other sites dial. If it is empty, a LoadBalancer Gateway's status shows the IP of the
                      endpoint's load balancer. Otherwise raven-agent finds a tunnel's address by itself, and you must set that of an
                      exposed proxy.
                    type: string
                  publicPort:
                    description: >-
                      The port at which the node is reached through its NAT. raven-agent finds this
                      out and writes it.
                    format: int64
                    type: integer
                  underNAT:
                    description: |-
                      Whether the node is behind NAT, which by default it is not. All endpoints of a Gateway must agree, and a Gateway
                      behind NAT cannot have an exposeType.
                    type: boolean
                required:
                - nodeName
                type: object
              conditions:
                description: |-
                  The conditions Ready, Reconciling and Stalled, and EndpointsIdle while a setting keeps listed endpoints from
                  carrying traffic.
                items:
                  description: >-
                    A condition states one fact about an object, in the form that `kubectl wait`
                    reads.
                  properties:
                    lastTransitionTime:
                      description: >-
                        This is the time at which the status last changed. A new reason or message
                        alone does not move it.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        This explains the present status to a person. Its wording may change between
                        releases.
                      type: string
                    reason:
                      description: This is the cause of the present status, as one word that programs can rely on.
                      type: string
                    status:
                      description: This says whether the fact holds. It is `True`, `False` or `Unknown`.
                      type: string
                    type:
                      default: ""
                      description: >-
                        This names the fact, such as `Ready`. An object has at most one condition of
                        each type.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              nodes:
                description: Every member of the Gateway, whether or not it is Ready, sorted by name.
                items:
                  properties:
                    nodeName:
                      description: The name of the node.
                      type: string
                    privateIP:
                      description: The node's InternalIP, or empty if it has none.
                      type: string
                    subnets:
                      description: |-
                        The networks that other sites route to the node. These are its pod CIDR or its Calico address blocks, and for
                        the active tunnel endpoint also those in the Gateway's annotation raven.openyurt.io/extra-allowed-source-cidrs.
                      items:
                        type: string
                      type: array
                  required:
                  - nodeName
                  - privateIP
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.exposeType
      name: Expose
      type: string
    - jsonPath: .status.activeEndpoints[?(@.type=="tunnel")].nodeName
      name: Tunnel
      type: string
    - jsonPath: .status.activeEndpoints[?(@.type=="proxy")].nodeName
      name: Proxy
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          A Gateway connects one site to the others through Raven, for sites that share no network. Its members are the nodes
          whose label raven.openyurt.io/gateway has its name. It lists the members that may carry the traffic, and the manager
          elects which of them do.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which members may carry the traffic, and how other sites reach them.
            properties:
              endpoints:
                description: |-
                  The nodes that may carry the traffic, in order of preference. List a node twice if it should be both a proxy and
                  a tunnel.
                items:
                  properties:
                    config:
                      additionalProperties:
                        type: string
                      description: Settings for raven-agent, such as the WireGuard public key that it writes here.
                      type: object
                    natType:
                      description: >-
                        The kind of NAT that the node is behind. raven-agent finds this out and writes
                        it.
                      type: string
                    nodeName:
                      description: The name of the node, which must be a Ready member of the Gateway to be elected.
                      type: string
                    port:
                      description: >-
                        The port that other sites dial, from 1 to 65535. The default is 10262 for a
                        proxy and 4500 for a tunnel.
                      format: int64
                      type: integer
                    publicIP:
                      description: |-
                        The IP address that other sites dial. If it is empty, a LoadBalancer Gateway's status shows the IP of the
                        endpoint's load balancer. Otherwise raven-agent finds a tunnel's address by itself, and you must set that of an
                        exposed proxy.
                      type: string
                    publicPort:
                      description: >-
                        The port at which the node is reached through its NAT. raven-agent finds this
                        out and writes it.
                      format: int64
                      type: integer
                    type:
                      description: |-
                        What the endpoint carries. A proxy carries requests to nodes, and a tunnel carries packets between pods. Write
                        proxy or tunnel, in lower case.
                      type: string
                    underNAT:
                      description: |-
                        Whether the node is behind NAT, which by default it is not. All endpoints of a Gateway must agree, and a Gateway
                        behind NAT cannot have an exposeType.
                      type: boolean
                  required:
                  - nodeName
                  - type
                  type: object
                type: array
              exposeType:
                description: |-
                  How other sites reach this one. With PublicIP they dial the publicIP of an active endpoint, and with
                  LoadBalancer each active endpoint gets a Service of that type. By default other sites cannot dial this one, and
                  it dials out to them.
                type: string
              nodeSelector:
                description: |-
                  For information only, because the label raven.openyurt.io/gateway alone decides which nodes are members.
                  Admission adds that label to this selector.
                properties:
                  matchExpressions:
                    description: >-
                      An object must also meet each of these requirements, which can allow several
                      values or rule values out.
                    items:
                      description: A requirement tests one label of an object.
                      properties:
                        key:
                          description: This is the key of the label to test.
                          type: string
                        operator:
                          description: |-
                            This says how the label is tested. With `In` it must have one of the values, and with `NotIn` it must be absent
                            or have none of them. With `Exists` it must be present, and with `DoesNotExist` it must be absent.
                          type: string
                        values:
                          description: >-
                            These are the values for `In` and `NotIn`, which need at least one. Leave them
                            out for the other operators.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: An object must have each of these labels, with exactly the value given here.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              proxyConfig:
                description: >-
                  Settings of the proxy, which carries requests from the cloud to nodes, such as
                  those of kubectl logs.
                properties:
                  Replicas:
                    description: >-
                      How many proxy endpoints are active at once. The default is 1, and 0 elects
                      none. Note the capital R.
                    format: int64
                    type: integer
                  proxyHTTPPort:
                    description: |-
                      The plain HTTP ports of nodes that the cloud can reach through the proxy, separated by commas. By default there
                      are none.
                    type: string
                  proxyHTTPSPort:
                    description: |-
                      The HTTPS ports of nodes that the cloud can reach through the proxy, separated by commas. The kubelet's is
                      10250. By default there are none.
                    type: string
                type: object
              tunnelConfig:
                description: >-
                  Settings of the tunnel, which carries packets between the pods of different
                  sites.
                properties:
                  Replicas:
                    description: |-
                      How many tunnel endpoints are active at once. It is 1, which is the default, or 0 to elect none. Note the
                      capital R.
                    format: int64
                    type: integer
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: |-
              Which members carry the traffic now, and what is routed to each member. The manager writes this, and raven-agent
              reads it.
            properties:
              activeEndpoints:
                description: >-
                  The endpoints that carry the traffic now, sorted by node. Each is a copy of its
                  entry in spec.endpoints.
                items:
                  properties:
                    config:
                      additionalProperties:
                        type: string
                      description: Settings for raven-agent, such as the WireGuard public key that it writes here.
                      type: object
                    natType:
                      description: >-
                        The kind of NAT that the node is behind. raven-agent finds this out and writes
                        it.
                      type: string
                    nodeName:
                      description: The name of the node, which must be a Ready member of the Gateway to be elected.
                      type: string
                    port:
                      description: >-
                        The port that other sites dial, from 1 to 65535. The default is 10262 for a
                        proxy and 4500 for a tunnel.
                      format: int64
                      type: integer
                    publicIP:
                      description: |-
                        The IP address that other sites dial. If it is empty, a LoadBalancer Gateway's status shows the IP of the
                        endpoint's load balancer. Otherwise raven-agent finds a tunnel's address by itself, and you must set that of an
                        exposed proxy.
                      type: string
                    publicPort:
                      description: >-
                        The port at which the node is reached through its NAT. raven-agent finds this
                        out and writes it.
                      format: int64
                      type: integer
                    type:
                      description: |-
                        What the endpoint carries. A proxy carries requests to nodes, and a tunnel carries packets between pods. Write
                        proxy or tunnel, in lower case.
                      type: string
                    underNAT:
                      description: |-
                        Whether the node is behind NAT, which by default it is not. All endpoints of a Gateway must agree, and a Gateway
                        behind NAT cannot have an exposeType.
                      type: boolean
                  required:
                  - nodeName
                  - type
                  type: object
                type: array
              conditions:
                description: |-
                  The conditions Ready, Reconciling and Stalled, and EndpointsIdle while a setting keeps listed endpoints from
                  carrying traffic.
                items:
                  description: >-
                    A condition states one fact about an object, in the form that `kubectl wait`
                    reads.
                  properties:
                    lastTransitionTime:
                      description: >-
                        This is the time at which the status last changed. A new reason or message
                        alone does not move it.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        This explains the present status to a person. Its wording may change between
                        releases.
                      type: string
                    reason:
                      description: This is the cause of the present status, as one word that programs can rely on.
                      type: string
                    status:
                      description: This says whether the fact holds. It is `True`, `False` or `Unknown`.
                      type: string
                    type:
                      default: ""
                      description: >-
                        This names the fact, such as `Ready`. An object has at most one condition of
                        each type.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              nodes:
                description: Every member of the Gateway, whether or not it is Ready, sorted by name.
                items:
                  properties:
                    nodeName:
                      description: The name of the node.
                      type: string
                    privateIP:
                      description: The node's InternalIP, or empty if it has none.
                      type: string
                    subnets:
                      description: |-
                        The networks that other sites route to the node. These are its pod CIDR or its Calico address blocks, and for
                        the active tunnel endpoint also those in the Gateway's annotation raven.openyurt.io/extra-allowed-source-cidrs.
                      items:
                        type: string
                      type: array
                  required:
                  - nodeName
                  - privateIP
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
