export { clusterWorkflow } from './cluster/workflow.js';
export { nodeWorkflow } from './node/workflow.js';
export { previewWorkflow } from './preview.js';
export { rolloutWorkflow } from './rollout/workflow.js';
