version: 1
name: acme
clusters:
  dev:
    context: aks-dev # optional `kubeconfig: PATH`; with neither, what kubectl or a pod would use
    provider: { type: azure, cloud: AzureUSGovernment }
    policy: # overrides the stage's policy, which overrides the fleet's
      drain: { remedies: [accept-downtime] }
    memoryGuard: { interval: 30s, availableBelow: 10% }
    inventory: { interval: 5m }
  qa:
    context: metal-qa
    provider:
      type: command # argument lists, never a shell; exit 0 means accepted
      reboot: [/opt/bin/power-cycle, "{node}"]
      addNode: [/opt/bin/add-node, "{node}"] # adds a node like this one, and prints its name
      removeNode: [/opt/bin/remove-node, "{node}"]
  prod:
    context: eks-prod
    provider: { type: aws, terminationQueue: "https://sqs.eu-west-1.amazonaws.com/111122223333/nodes" }
    windows: # none: always open. A window belongs to the day on which it starts
      - { days: [fri, sat], start: "22:00", end: "04:00", timezone: Europe/Zurich }
    freezes: # both dates included
      - { from: 2026-12-20, through: 2027-01-04, timezone: Europe/Zurich, reason: year end }
policy:
  action: reboot # reboot | hold
  maxUnavailable: 1 # a count or a percentage
  drain:
    timeout: 15m
    remedies: [] # allowed ways past a blocked drain, in order: add-replica, add-node, accept-downtime
  loadBalancers: { wait: 0s } # where no API can tell when a node has drained
  reboot: { timeout: 20m }
stages: # none: one stage with every cluster
  - { name: dev, clusters: [dev], soak: 1h }
  - { name: qa, clusters: [qa], soak: 24h }
  - { name: prod, clusters: [prod], canary: 1, approval: true }
schedules:
  - { name: monthly, cron: "0 9 1 * *", timezone: Europe/Zurich }
notifications:
  - { type: webhook, urlFromEnv: OPS_WEBHOOK }
