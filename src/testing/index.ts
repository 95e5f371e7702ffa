export type { Cue, Script, ScriptedReply } from './script';
export { ScriptedModel } from './scripted-model';
export type { LoggedRequest, ScriptedModelOptions } from './scripted-model';
