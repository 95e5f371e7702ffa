// The same tests on workers that keep no workflow in memory, and so replay the whole history at every step.
import { workerDefaults } from '../support/harness';
import './tools.test';

workerDefaults.maxCachedWorkflows = 0;
