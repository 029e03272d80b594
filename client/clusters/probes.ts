export { withdrawProbes } from '../../activities/node-pods/probe.js';
