// The programs that Slipway can fetch, each at one pinned version.

export type ProgramName = keyof typeof PROGRAMS;

export interface Release {
  url: string;
  /** A bare SHA-256 sum, or a list of them as `sha256sum` writes it. */
  checksumUrl: string;
  /** The program's path inside the archive. With none, the download is the program. */
  member?: string;
}

export interface Program {
  name: string;
  /** Its folder in the cache. Programs that come in one package share one. */
  bundle: string;
  condaPackages: string[];
  /** The makers' own build for this platform, if they publish one. */
  release?: Release;
  /** What a person can do when nothing else works. */
  advice: string;
}

const TEMPORAL = '1.7.0';
const KUBERNETES = '1.34.3';
const HELM = '4.2.0';
const MOTO = '5.1.22';
const ETCD = { conda: '3.4.16', release: '3.6.5' };

const OS = process.platform === 'win32' ? 'windows' : process.platform;
const ARCH = process.arch === 'x64' ? 'amd64' : process.arch;

export function fileNameOf(name: string): string {
  return OS === 'windows' ? `${name}.exe` : name;
}

const TEMPORAL_FILES = `https://github.com/temporalio/cli/releases/download/v${TEMPORAL}`;
const ETCD_FILES = `https://github.com/etcd-io/etcd/releases/download/v${ETCD.release}`;
const ETCD_FOLDER = `etcd-v${ETCD.release}-${OS}-${ARCH}`;
const HELM_FILE = `https://get.helm.sh/helm-v${HELM}-${OS}-${ARCH}.${OS === 'windows' ? 'zip' : 'tar.gz'}`;

const PROGRAMS = {
  temporal: {
    bundle: `temporal-${TEMPORAL}`,
    condaPackages: [`temporalio-cli=${TEMPORAL}`],
    release: {
      url: `${TEMPORAL_FILES}/temporal_cli_${TEMPORAL}_${OS}_${ARCH}.tar.gz`,
      checksumUrl: `${TEMPORAL_FILES}/checksums.txt`,
      member: fileNameOf('temporal'),
    },
    advice: 'Install the Temporal CLI (https://docs.temporal.io/cli)',
  },
  etcd: {
    bundle: `etcd-${ETCD.conda}-${ETCD.release}`,
    condaPackages: [`etcd=${ETCD.conda}`],
    release: {
      url: `${ETCD_FILES}/${ETCD_FOLDER}.${OS === 'linux' ? 'tar.gz' : 'zip'}`,
      checksumUrl: `${ETCD_FILES}/SHA256SUMS`,
      member: `${ETCD_FOLDER}/${fileNameOf('etcd')}`,
    },
    advice: 'Install etcd 3.4 or later (https://etcd.io)',
  },
  'kube-apiserver': kubernetesServer('kube-apiserver'),
  'kube-controller-manager': kubernetesServer('kube-controller-manager'),
  'kube-scheduler': kubernetesServer('kube-scheduler'),
  kubelet: kubernetesServer('kubelet'),
  kubectl: {
    bundle: `kubectl-${KUBERNETES}`,
    condaPackages: [`kubernetes-client=${KUBERNETES}`],
    release: kubernetesRelease('kubectl'),
    advice: 'Install kubectl (https://kubernetes.io/docs/tasks/tools)',
  },
  helm: {
    bundle: `helm-${HELM}`,
    condaPackages: [`kubernetes-helm=${HELM}`],
    release: { url: HELM_FILE, checksumUrl: `${HELM_FILE}.sha256sum`, member: `${OS}-${ARCH}/${fileNameOf('helm')}` },
    advice: 'Install Helm (https://helm.sh)',
  },
  moto_server: {
    bundle: `moto-${MOTO}`,
    condaPackages: [`moto=${MOTO}`, 'flask=3', 'flask-cors'],
    advice: `Run pip install "moto[server]==${MOTO}"`,
  },
} satisfies Record<string, Omit<Program, 'name'>>;

export function describeProgram(name: ProgramName): Program {
  return { name, ...PROGRAMS[name] };
}

function kubernetesServer(name: string): Omit<Program, 'name'> {
  return {
    bundle: `kubernetes-${KUBERNETES}`,
    condaPackages: [`kubernetes-server=${KUBERNETES}`],
    release: OS === 'linux' ? kubernetesRelease(name) : undefined,
    advice: `Install the Kubernetes ${KUBERNETES} server binaries (https://kubernetes.io/releases/download)`,
  };
}

function kubernetesRelease(name: string): Release {
  const url = `https://dl.k8s.io/release/v${KUBERNETES}/bin/${OS}/${ARCH}/${fileNameOf(name)}`;
  return { url, checksumUrl: `${url}.sha256` };
}
