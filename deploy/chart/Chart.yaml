apiVersion: v2
name: yurt-manager
description: The cloud side of a Kubernetes edge fleet
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.18.0-0"
