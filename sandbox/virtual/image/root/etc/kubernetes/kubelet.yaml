apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
# Only the sandbox's own network namespace reaches a guest.
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
# These spare an emulated processor. What the kubelet reports, and when, is left as it is by default.
makeIPTablesUtilChains: false
cpuCFSQuota: false
healthzPort: 0
runtimeRequestTimeout: 10m
