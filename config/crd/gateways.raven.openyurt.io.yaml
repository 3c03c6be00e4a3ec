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
        description: The nodes whose label raven.openyurt.io/gateway names this gateway.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              endpoints:
                items:
                  properties:
                    config:
                      additionalProperties:
                        type: string
                      type: object
                    natType:
                      type: string
                    nodeName:
                      type: string
                    publicIP:
                      type: string
                    publicPort:
                      format: int64
                      type: integer
                    underNAT:
                      type: boolean
                  required:
                  - nodeName
                  type: object
                type: array
              exposeType:
                type: string
              nodeSelector:
                description: >-
                  Selects the objects whose labels meet every requirement. An empty selector
                  selects all.
                properties:
                  matchExpressions:
                    description: Further requirements.
                    items:
                      description: A test of one label.
                      properties:
                        key:
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: Needed by In and NotIn; not allowed otherwise.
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
                    description: Labels that must be present with these values.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
              activeEndpoint:
                properties:
                  config:
                    additionalProperties:
                      type: string
                    type: object
                  natType:
                    type: string
                  nodeName:
                    type: string
                  publicIP:
                    type: string
                  publicPort:
                    format: int64
                    type: integer
                  underNAT:
                    type: boolean
                required:
                - nodeName
                type: object
              conditions:
                items:
                  description: One fact about an object, in the form that `kubectl wait` reads.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      default: ""
                      type: string
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              nodes:
                items:
                  properties:
                    nodeName:
                      type: string
                    privateIP:
                      description: The node's InternalIP.
                      type: string
                    subnets:
                      description: The networks that are routed to the node.
                      items:
                        type: string
                      type: array
                  required:
                  - nodeName
                  - privateIP
                  type: object
                type: array
              observedGeneration:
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
        description: The nodes whose label raven.openyurt.io/gateway names this gateway.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              endpoints:
                description: The candidates, in order of preference.
                items:
                  properties:
                    config:
                      additionalProperties:
                        type: string
                      description: Settings for raven-agent, such as its WireGuard public key.
                      type: object
                    natType:
                      description: Written by raven-agent.
                      type: string
                    nodeName:
                      type: string
                    port:
                      description: >-
                        The port that other sites dial; by default 10262 for a proxy and 4500 for a
                        tunnel.
                      format: int64
                      type: integer
                    publicIP:
                      description: >-
                        The address that other sites dial. If it is empty, the status has the load
                        balancer's, or raven-agent finds a tunnel's.
                      type: string
                    publicPort:
                      description: Written by raven-agent.
                      format: int64
                      type: integer
                    type:
                      description: proxy or tunnel.
                      type: string
                    underNAT:
                      description: The node is behind NAT. All endpoints of a gateway must agree.
                      type: boolean
                  required:
                  - nodeName
                  - type
                  type: object
                type: array
              exposeType:
                description: "How other sites reach this one: PublicIP, LoadBalancer, or empty if they cannot."
                type: string
              nodeSelector:
                description: "For information only: the label raven.openyurt.io/gateway alone decides membership."
                properties:
                  matchExpressions:
                    description: Further requirements.
                    items:
                      description: A test of one label.
                      properties:
                        key:
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: Needed by In and NotIn; not allowed otherwise.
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
                    description: Labels that must be present with these values.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              proxyConfig:
                properties:
                  Replicas:
                    description: "How many proxy endpoints are active: 1 by default, 0 for none."
                    format: int64
                    type: integer
                  proxyHTTPPort:
                    description: The nodes' plain HTTP ports that the proxy serves, separated by commas.
                    type: string
                  proxyHTTPSPort:
                    description: The nodes' HTTPS ports that the proxy serves, separated by commas.
                    type: string
                type: object
              tunnelConfig:
                properties:
                  Replicas:
                    description: "How many tunnel endpoints are active: 1, which is the default, or 0."
                    format: int64
                    type: integer
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
              activeEndpoints:
                description: The elected endpoints, sorted by node.
                items:
                  properties:
                    config:
                      additionalProperties:
                        type: string
                      description: Settings for raven-agent, such as its WireGuard public key.
                      type: object
                    natType:
                      description: Written by raven-agent.
                      type: string
                    nodeName:
                      type: string
                    port:
                      description: >-
                        The port that other sites dial; by default 10262 for a proxy and 4500 for a
                        tunnel.
                      format: int64
                      type: integer
                    publicIP:
                      description: >-
                        The address that other sites dial. If it is empty, the status has the load
                        balancer's, or raven-agent finds a tunnel's.
                      type: string
                    publicPort:
                      description: Written by raven-agent.
                      format: int64
                      type: integer
                    type:
                      description: proxy or tunnel.
                      type: string
                    underNAT:
                      description: The node is behind NAT. All endpoints of a gateway must agree.
                      type: boolean
                  required:
                  - nodeName
                  - type
                  type: object
                type: array
              conditions:
                items:
                  description: One fact about an object, in the form that `kubectl wait` reads.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      default: ""
                      type: string
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              nodes:
                description: Every member, Ready or not, sorted.
                items:
                  properties:
                    nodeName:
                      type: string
                    privateIP:
                      description: The node's InternalIP.
                      type: string
                    subnets:
                      description: The networks that are routed to the node.
                      items:
                        type: string
                      type: array
                  required:
                  - nodeName
                  - privateIP
                  type: object
                type: array
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
