// The flags that several commands share, as commander hands them over.

export interface FleetOptions {
  file?: string;
  context?: string;
  cluster?: string[];
  provider?: 'aws' | 'azure' | 'pod';
}

export interface OutputOptions {
  output?: 'text' | 'json';
}

export interface OrderOptions extends FleetOptions, OutputOptions {
  reason?: string;
  yes?: boolean;
  detach?: boolean;
}

export interface SelectionOptions {
  node?: string[];
  selector?: string;
  uptimeOver?: string;
  kernelOlderThan?: string;
  needsReboot?: string;
}

export interface RunOptions extends OrderOptions, SelectionOptions {
  hold?: boolean;
  ignoreWindow?: boolean;
  ignoreFreeze?: boolean;
  ignoreNotice?: boolean;
}
