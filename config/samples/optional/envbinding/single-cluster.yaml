# One web shop, in the namespaces labelled stage=test and stage=prod.
apiVersion: core.oam.dev/v1alpha1
kind: EnvBinding
metadata:
  name: shop
  namespace: default
spec:
  engine: single-cluster
  appTemplate:
    apiVersion: core.oam.dev/v1beta1
    kind: Application
    metadata:
      name: shop
    spec:
      components:
      - name: web
        type: webservice
        properties:
          image: nginx:1.27
          cpu: "0.5"
          ports:
          - port: 80
            expose: true
  envs:
  - name: test
    placement:
      namespaceSelector:
        labels:
          stage: test
    patch:
      components:
      - name: web
        type: webservice
        properties:
          image: nginx:1.28
  - name: prod
    placement:
      namespaceSelector:
        labels:
          stage: prod
    patch:
      components:
      - name: web
        type: webservice
        traits:
        - type: scaler
          properties:
            replicas: 3
        - type: gateway
          properties:
            name: public
            domain: shop.example.com
            http:
              /: 80
