apiVersion: v2
name: slipway
description: The Slipway worker, which drains, reboots and restores Kubernetes nodes
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
