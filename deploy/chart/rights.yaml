# Generated from core/rights.ts and the providers by `npx vitest run test/unit/deploy --update`.
base:
  - group: ""
    resource: nodes
    verbs:
      - get
      - list
      - watch
      - patch
  - group: ""
    resource: pods
    verbs:
      - list
      - watch
  - group: ""
    resource: pods/eviction
    verbs:
      - create
  - group: ""
    resource: namespaces
    verbs:
      - list
      - watch
  - group: ""
    resource: persistentvolumeclaims
    verbs:
      - list
      - watch
  - group: ""
    resource: persistentvolumes
    verbs:
      - list
      - watch
  - group: ""
    resource: services
    verbs:
      - list
  - group: apps
    resource: daemonsets
    verbs:
      - list
      - watch
  - group: apps
    resource: deployments
    verbs:
      - get
      - list
      - watch
  - group: apps
    resource: statefulsets
    verbs:
      - get
      - list
      - watch
  - group: autoscaling
    resource: horizontalpodautoscalers
    verbs:
      - list
      - watch
  - group: policy
    resource: poddisruptionbudgets
    verbs:
      - list
      - watch
  - group: storage.k8s.io
    resource: volumeattachments
    verbs:
      - list
      - watch
  - group: batch
    resource: jobs
    verbs:
      - list
      - watch
    optional: whether an eviction fails a Job
  - group: admissionregistration.k8s.io
    resource: mutatingwebhookconfigurations
    verbs:
      - list
      - watch
    optional: webhooks that the uncordon must pass
  - group: admissionregistration.k8s.io
    resource: validatingwebhookconfigurations
    verbs:
      - list
      - watch
    optional: webhooks that the uncordon must pass
  - group: ""
    resource: events
    verbs:
      - create
    namespace: default
  - group: ""
    resource: configmaps
    verbs:
      - create
    namespace: LEDGER
  - group: ""
    resource: configmaps
    verbs:
      - get
      - list
      - watch
      - patch
    namespace: LEDGER
    name: slipway-ledger
add-replica:
  - group: apps
    resource: deployments/scale
    verbs:
      - get
      - patch
  - group: autoscaling
    resource: horizontalpodautoscalers
    verbs:
      - get
      - patch
add-node:
  - group: ""
    resource: nodes
    verbs:
      - delete
accept-downtime:
  - group: ""
    resource: pods
    verbs:
      - delete
uptime:
  - group: ""
    resource: nodes/proxy
    verbs:
      - get
node-pods:
  - group: ""
    resource: pods
    verbs:
      - create
      - get
      - delete
    namespace: NODE_PODS
memory-guard:
  - group: ""
    resource: nodes/proxy
    verbs:
      - get
inventory:
  - group: ""
    resource: configmaps
    verbs:
      - get
      - patch
    namespace: LEDGER
    name: slipway-inventory
pod-provider:
  - group: ""
    resource: pods
    verbs:
      - create
      - get
      - list
      - delete
    namespace: REBOOT_PODS
