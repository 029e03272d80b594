export { clusterWorkflow } from './cluster/workflow.js';
export { changesWorkflow, inventoryWorkflow } from './inventory/workflow.js';
export { memoryActionWorkflow } from './memory/report.js';
export { memoryGuardWorkflow } from './memory/workflow.js';
export { nodeWorkflow } from './node/workflow.js';
export { noticeWorkflow } from './notice.js';
export { previewWorkflow } from './preview.js';
export { questionWorkflow } from './question.js';
export { rolloutWorkflow } from './rollout/workflow.js';
