// Command lines that keep the real servers light, quick and on loopback.
import { LOOPBACK } from '../../worker/programs/ports.js';
import type { PlaneFiles } from './files.js';

const CONTROLLERS = [
  'daemonset',
  'deployment',
  'disruption',
  'garbagecollector',
  'job',
  'namespace',
  'nodelifecycle',
  'persistentvolume-binder',
  'podgc',
  'replicaset',
  'replicationcontroller',
  'statefulset',
  'taint-eviction-controller',
];

export function etcdFlags(files: PlaneFiles, clientUrl: string, peerUrl: string): string[] {
  return [
    `--data-dir=${files.path('etcd')}`,
    `--listen-client-urls=${clientUrl}`,
    `--advertise-client-urls=${clientUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
    '--unsafe-no-fsync',
    '--logger=zap',
    '--log-level=error',
  ];
}

export function apiServerFlags(files: PlaneFiles, port: number, etcdUrl: string, controllers: boolean): string[] {
  const key = files.signingKey();
  // Each of these leaves work for a controller that does not run here.
  const admission = [
    'ServiceAccount',
    'StorageObjectInUseProtection',
    ...(controllers ? [] : ['TaintNodesByCondition']),
  ];
  return [
    `--etcd-servers=${etcdUrl}`,
    `--bind-address=${LOOPBACK}`,
    `--advertise-address=${LOOPBACK}`,
    `--secure-port=${port}`,
    `--cert-dir=${files.path('tls')}`,
    `--token-auth-file=${files.tokenFile()}`,
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${key}`,
    `--service-account-signing-key-file=${key}`,
    '--service-cluster-ip-range=10.96.0.0/16',
    '--endpoint-reconciler-type=none',
    `--disable-admission-plugins=${admission.join(',')}`,
    '--allow-privileged',
    `--audit-policy-file=${files.auditPolicy()}`,
    `--audit-log-path=${files.write('audit.log', '')}`,
    '--audit-log-maxsize=100000',
    // The cache needs progress reports that etcd 3.4 does not send.
    '--watch-cache=false',
    '--enable-priority-and-fairness=false',
    '--profiling=false',
  ];
}

export function controllerManagerFlags(kubeconfig: string): string[] {
  return [
    `--kubeconfig=${kubeconfig}`,
    `--controllers=${CONTROLLERS.join(',')}`,
    '--leader-elect=false',
    '--secure-port=0',
    '--kube-api-qps=1000',
    '--kube-api-burst=2000',
    '--node-monitor-period=250ms',
    // Machines report their own loss, when their behaviour says so.
    '--node-monitor-grace-period=10m',
    '--pvclaimbinder-sync-period=1s',
  ];
}
