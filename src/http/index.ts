export { chatHandler } from './chat-handler';

export type { ChatAccess } from './request';
export type { ChatHandlerOptions } from './chat-handler';
export type { SpendData, StopData, WaitingData } from './chunks';
export type { OutcomeData } from './outcomes';
