// What becomes of the settings of kured that the fleet file has no key for.

/** They are about kured's own process, and go with it. */
const OWN = /^(node-id|ds-namespace|ds-name|lock-annotation|metrics-host|metrics-port|log-format)$/;

const NOTICES = 'Add a webhook or Slack under notifications, with its URL in a variable. The URL was not copied.';
const LABELS = 'A hook can label the node. Slipway sets the label that excludes it from load balancers by itself.';
const WORDING = 'Slipway words and signs its own notices.';
const REBOOT = 'The pod provider runs reboot on the node. For anything else, use the command provider.';

/** The advice, and the value with which the setting does nothing or what Slipway does too. */
const UNMATCHED: Record<string, [advice: string, idle?: RegExp]> = {
  'force-reboot': ['Slipway never reboots a node that has not drained. See policy.drain.remedies.', /^(0|f|false)$/i],
  'drain-pod-selector': ['Slipway evicts every pod that can leave.'],
  'skip-wait-for-delete-timeout': ['A pod that will not end stops the drain.', /^0$/],
  'drain-delay': [
    'To warn people first, set policy.notice. For load balancers, set policy.loadBalancers.wait.',
    /^0\D*$/,
  ],
  'reboot-delay': ['To let load balancers drain, set policy.loadBalancers.wait.', /^0\D*$/],
  'lock-ttl': ['A node keeps its place in the budget until it is back, however long that takes.', /^0\D*$/],
  'lock-release-delay': ['The next node starts once this one is well. An afterReboot hook can wait longer.', /^0\D*$/],
  'reboot-command': [REBOOT, /^((\/usr)?\/s?bin\/)?(systemctl )?reboot$/],
  'reboot-method': [`${REBOOT} Its pod is privileged.`, /^command$/],
  'reboot-signal': [REBOOT, /^39$/],
  'annotate-nodes': ['A node has the annotation slipway/maintenance while it is out.', /^(0|f|false)$/i],
  'prefer-no-schedule-taint': ['A node is tainted only when its turn comes.'],
  'pre-reboot-node-labels': [LABELS],
  'post-reboot-node-labels': [LABELS],
  'notify-url': [NOTICES],
  'slack-hook-url': [NOTICES],
  'slack-channel': ["The channel is that of Slack's incoming webhook."],
  'slack-username': [WORDING, /^kured$/],
  'message-template-drain': [WORDING],
  'message-template-reboot': [WORDING],
  'message-template-uncordon': [WORDING],
};

/** Nothing where the setting is not missed. */
export function adviceOn(name: string, value: string): string | undefined {
  const [advice, idle] = (Object.hasOwn(UNMATCHED, name) && UNMATCHED[name]) || ['Slipway does not know this setting.'];
  return OWN.test(name) || value === '' || idle?.test(value) ? undefined : advice;
}
