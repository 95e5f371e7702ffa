export { ScriptedModel } from './model/scripted-model';
export { testAgent } from './test-agent';

export type { Cue, Script, ScriptedReply } from './model/script';
export type { LoggedRequest, ScriptedModelOptions } from './model/scripted-api';
export type { TestCall } from './stand-ins';
export type { CaseOptions, TestOptions, TestResult } from './test-agent';
